#pragma once

#include <cuda.h>

#include <cstdlib>
#include <map>
#include <memory>

#include "gpu.hpp"

namespace ptxgen::stand_in {

/// The memory that the program has asked for, of the device and of the host.
class Allocations {
 public:
  enum class Kind { device, managed, pinned, registered };

  explicit Allocations(sim::Gpu& gpu) : gpu_{gpu} {}

  /// 0 for no bytes.
  [[nodiscard]] CUdeviceptr allocate(Kind kind, std::size_t bytes);
  void register_host(void* start, std::size_t bytes);

  /// Waits for the device first. Managed memory counts as the device's here.
  void free(Kind kind, CUdeviceptr start);
  void free_on(Stream stream, CUdeviceptr start);

  struct Extent {
    Kind kind = Kind::device;
    CUdeviceptr start = 0;
    std::size_t bytes = 0;
  };
  /// The allocation or variable that has the address.
  [[nodiscard]] std::optional<Extent> find(CUdeviceptr address) const;

  /// Whether it is memory of the host's that the device cannot reach.
  [[nodiscard]] bool is_pageable(CUdeviceptr address, std::size_t bytes) const;

 private:
  struct Entry {
    Kind kind = Kind::device;
    std::shared_ptr<void> on_host{};
  };

  [[nodiscard]] Entry take(Kind kind, CUdeviceptr start);

  sim::Gpu& gpu_;
  std::map<CUdeviceptr, Entry> entries_;
};

}  // namespace ptxgen::stand_in
