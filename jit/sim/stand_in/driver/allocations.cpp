#include "driver/allocations.hpp"

#include <cstring>

#include "driver/handles.hpp"

namespace ptxgen::stand_in {
namespace {

/// It is also the gap that shows up a kernel's access past the end.
constexpr std::size_t kHostAlignment = 4096;

}  // namespace

CUdeviceptr Allocations::allocate(Kind kind, std::size_t bytes) {
  if (bytes == 0) return 0;
  if (kind == Kind::device) return entries_.emplace(gpu_.allocate(bytes), Entry{}).first->first;

  void* memory = nullptr;
  expect(bytes <= gpu_.memory.free_bytes() &&
             posix_memalign(&memory, kHostAlignment, bytes + kHostAlignment) == 0,
         CUDA_ERROR_OUT_OF_MEMORY, "the host has no room for {} bytes", bytes);
  std::memset(memory, 0, bytes);
  const auto start = std::bit_cast<CUdeviceptr>(memory);
  entries_[start] = {kind, {memory, std::free}};
  gpu_.memory.map({static_cast<std::byte*>(memory), bytes},
                  kind == Kind::managed ? "managed memory" : "pinned memory");
  return start;
}

void Allocations::register_host(void* start, std::size_t bytes) {
  const auto address = std::bit_cast<CUdeviceptr>(start);
  expect(address != 0 && bytes != 0 && sim::is_on_host(address), CUDA_ERROR_INVALID_VALUE,
         "the host has no {} bytes at {}", bytes, start);
  const auto next = entries_.lower_bound(address);
  if (find(address) || (next != entries_.end() && next->first - address < bytes))
    throw Failure{CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED};
  entries_[address] = {Kind::registered};
  gpu_.memory.map({static_cast<std::byte*>(start), bytes}, "registered memory");
}

Allocations::Entry Allocations::take(Kind kind, CUdeviceptr start) {
  const auto found = entries_.find(start);
  const auto fits = [&](Kind has) {
    return has == kind || (has == Kind::managed && kind == Kind::device);
  };
  expect(
      found != entries_.end() && fits(found->second.kind),
      kind == Kind::registered ? CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED : CUDA_ERROR_INVALID_VALUE,
      "no allocation that it can free starts at {}", gpu_.memory.describe(start));
  return std::move(entries_.extract(found).mapped());
}

void Allocations::free(Kind kind, CUdeviceptr start) {
  if (start == 0) return;
  const Entry entry = take(kind, start);
  gpu_.streams.synchronize_all();
  gpu_.memory.free(start);
}

void Allocations::free_on(Stream stream, CUdeviceptr start) {
  if (start == 0) return;
  if (sim::is_on_host(start)) return free(Kind::device, start);
  static_cast<void>(take(Kind::device, start));
  gpu_.free_on(stream, start);
}

std::optional<Allocations::Extent> Allocations::find(CUdeviceptr address) const {
  const auto [segment, offset] = gpu_.memory.find(address, 1);
  if (segment == nullptr) return std::nullopt;
  const auto entry = entries_.find(address - offset);
  return Extent{entry == entries_.end() ? Kind::device : entry->second.kind, address - offset,
                segment->bytes};
}

bool Allocations::is_pageable(CUdeviceptr address, std::size_t bytes) const {
  expect(address != 0, CUDA_ERROR_INVALID_VALUE, "a pointer is null");
  const std::optional<Extent> extent = find(address);
  // Only a part of an array may have been registered.
  if (extent && extent->kind == Kind::registered)
    return bytes > extent->start + extent->bytes - address;
  return !extent && sim::is_on_host(address);
}

}  // namespace ptxgen::stand_in
