#pragma once

#include <cstdio>
#include <cstdlib>
#include <vector>

/// Ends the program with status 1 unless the condition holds.
#define CHECK(...)                                                      \
  if (!(__VA_ARGS__)) {                                                 \
    std::fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #__VA_ARGS__); \
    std::exit(1);                                                       \
  }

#define CALL(...) CHECK((__VA_ARGS__) == cudaSuccess)

template <class T>
T* uploaded(const std::vector<T>& values) {
  T* on_device = nullptr;
  CALL(cudaMalloc(&on_device, values.size() * sizeof(T)));
  CALL(cudaMemcpy(on_device, values.data(), values.size() * sizeof(T), cudaMemcpyHostToDevice));
  return on_device;
}

template <class T>
std::vector<T> downloaded(const T* on_device, std::size_t count) {
  std::vector<T> values(count);
  CALL(cudaMemcpy(values.data(), on_device, count * sizeof(T), cudaMemcpyDeviceToHost));
  return values;
}
