#pragma once

#include <ptxgen/ptx/value.hpp>

namespace ptxgen::ptx {

/// The address of a `T` in one state space.
template <Space kSpace, class T>
class Ptr {
 public:
  using Element = T;

  explicit Ptr(const detail::Place& place) : place_{place} {}

  /// The address of element `index`, which may have any integer type of 32 or 64 bits.
  [[nodiscard]] Ptr operator[](In<Dynamic> index) const {
    return Ptr{detail::advance(place_, index, bit_width(place_.element) / 8)};
  }

  [[nodiscard]] Ptr plus_bytes(In<Dynamic> bytes) const {
    return Ptr{detail::advance(place_, bytes, 1)};
  }

  /// The same address, of another type of element.
  template <class U>
  [[nodiscard]] Ptr<kSpace, U> as() const {
    return Ptr<kSpace, U>{as(U::kType).place()};
  }

  [[nodiscard]] Ptr<kSpace, Dynamic> as(Type element) const {
    return Ptr<kSpace, Dynamic>{{place_.base, place_.offset, kSpace, element}};
  }

  [[nodiscard]] Type element_type() const { return place_.element; }
  [[nodiscard]] const detail::Place& place() const { return place_; }

 private:
  detail::Place place_;
};

template <class T>
using Global = Ptr<Space::global, T>;

template <class T>
using Shared = Ptr<Space::shared, T>;

template <class T>
using Local = Ptr<Space::local, T>;

template <class T>
using Constant = Ptr<Space::constant, T>;

template <Space kSpace, class T>
Val<T> load(const Ptr<kSpace, T>& address, Where where = Where::here()) {
  return Val<T>{detail::load(address.place(), where)};
}

template <Space kSpace, class T>
requires(kSpace != Space::constant) void store(const Ptr<kSpace, T>& address,
                                               std::type_identity_t<In<T>> value) {
  detail::store(address.place(), value);
}

}  // namespace ptxgen::ptx
