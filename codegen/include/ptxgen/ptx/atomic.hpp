#pragma once

#include <ptxgen/ptx/kernel.hpp>

/// Atomics on Global or Shared memory. Each returns the old value. They order no other access; a
/// fence before one releases, and a fence after one acquires.
namespace ptxgen::ptx {

template <Space kSpace, class T>
Val<T> atomic_add(const Ptr<kSpace, T>& address, std::type_identity_t<In<T>> value) {
  return Val<T>{detail::atomic("add", address.place(), {value})};
}

template <Space kSpace, class T>
Val<T> atomic_min(const Ptr<kSpace, T>& address, std::type_identity_t<In<T>> value) {
  return Val<T>{detail::atomic("min", address.place(), {value})};
}

template <Space kSpace, class T>
Val<T> atomic_max(const Ptr<kSpace, T>& address, std::type_identity_t<In<T>> value) {
  return Val<T>{detail::atomic("max", address.place(), {value})};
}

template <Space kSpace, class T>
Val<T> atomic_exchange(const Ptr<kSpace, T>& address, std::type_identity_t<In<T>> value) {
  return Val<T>{detail::atomic("exch", address.place(), {value})};
}

/// Stores `value` if the bits there are those of `expected`.
template <Space kSpace, class T>
Val<T> atomic_compare_exchange(const Ptr<kSpace, T>& address, std::type_identity_t<In<T>> expected,
                               std::type_identity_t<In<T>> value) {
  return Val<T>{detail::atomic("cas", address.place(), {expected, value})};
}

/// Orders this thread's accesses for the whole GPU.
void fence(Kernel& k, Where where = Where::here());

}  // namespace ptxgen::ptx
