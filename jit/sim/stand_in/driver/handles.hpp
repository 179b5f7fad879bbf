#pragma once

#include <cuda.h>

#include <map>
#include <memory>
#include <string>

#include <ptxgen/support/format.hpp>

namespace ptxgen::stand_in {

/// What a call returns to the program, as a real driver would.
struct Failure {
  CUresult result = CUDA_ERROR_INVALID_VALUE;
  std::string reason{};  ///< For standard error, unless correct programs meet this too.
};

template <class... Args>
void expect(bool condition, CUresult result, fmt::format_string<Args...> reason, Args&&... args) {
  if (!condition) throw Failure{result, formatted(reason, std::forward<Args>(args)...)};
}

/// What the program's pointer points to.
template <class T>
T& at(T* pointer) {
  expect(pointer != nullptr, CUDA_ERROR_INVALID_VALUE, "a pointer is null");
  return *pointer;
}

/// The objects of one kind that the program has pointers to.
template <class T>
class Handles {
 public:
  explicit Handles(const char* kind) : kind_{kind} {}

  template <class... Args>
  T* add(Args&&... args) {
    auto object = std::make_unique<T>(std::forward<Args>(args)...);
    T* handle = object.get();
    objects_[handle] = std::move(object);
    return handle;
  }

  T& operator[](const void* handle) const {
    const auto found = objects_.find(handle);
    expect(found != objects_.end(), CUDA_ERROR_INVALID_HANDLE, "there is no {} {}", kind_, handle);
    return *found->second;
  }

  void remove(const void* handle) { objects_.erase(&(*this)[handle]); }

  [[nodiscard]] auto begin() const { return objects_.begin(); }
  [[nodiscard]] auto end() const { return objects_.end(); }

 private:
  const char* kind_;
  std::map<const void*, std::unique_ptr<T>> objects_;
};

}  // namespace ptxgen::stand_in
