// Allocating memory, and asking about it.

#include <cstring>

#include <ptxgen/support/math.hpp>

#include "driver/context.hpp"
#include "driver/process.hpp"

using namespace ptxgen;
using namespace ptxgen::stand_in;
using Kind = Allocations::Kind;

namespace {

constexpr std::size_t kPitchAlignment = 512;

CUdeviceptr address_of(const void* pointer) { return std::bit_cast<CUdeviceptr>(pointer); }

Allocations::Extent extent_at(Context& context, CUdeviceptr address) {
  const auto extent = context.allocations.find(address);
  if (!extent) throw Failure{};
  return *extent;
}

/// For memory that the device does not know, every attribute is 0.
void describe_pointer(Context& context, void* result, CUpointer_attribute which,
                      CUdeviceptr address) {
  const auto known = context.allocations.find(address);
  const auto [kind, start, bytes] = known.value_or(Allocations::Extent{});
  const bool is_hosts = kind == Kind::pinned || kind == Kind::registered;
  const auto give = [&](auto value) {
    if (!known) value = {};
    std::memcpy(&at(static_cast<char*>(result)), &value, sizeof value);
  };
  switch (which) {
    case CU_POINTER_ATTRIBUTE_CONTEXT: return give(address_of(&context));
    case CU_POINTER_ATTRIBUTE_MEMORY_TYPE:
      return give(is_hosts ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE);
    case CU_POINTER_ATTRIBUTE_DEVICE_POINTER: return give(address);
    case CU_POINTER_ATTRIBUTE_HOST_POINTER: return give(kind == Kind::device ? 0 : address);
    case CU_POINTER_ATTRIBUTE_IS_MANAGED: return give(kind == Kind::managed ? 1 : 0);
    case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: return give(0);
    case CU_POINTER_ATTRIBUTE_BUFFER_ID:
    case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: return give(start);
    case CU_POINTER_ATTRIBUTE_RANGE_SIZE: return give(bytes);
    default: refuse(formatted("the simulator lacks pointer attribute {}", static_cast<int>(which)));
  }
}

}  // namespace

CUresult cuMemGetInfo(size_t* free, size_t* total) {
  return serve([&](Context& context) {
    if (free != nullptr) *free = context.gpu.memory.free_bytes();
    if (total != nullptr) *total = context.gpu.info().memory_bytes;
  });
}

CUresult cuMemAlloc(CUdeviceptr* start, size_t bytes) {
  return serve(
      [&](Context& context) { at(start) = context.allocations.allocate(Kind::device, bytes); });
}

CUresult cuMemAllocPitch(CUdeviceptr* start, size_t* pitch, size_t width, size_t height, unsigned) {
  return serve([&](Context& context) {
    at(pitch) = round_up(width, kPitchAlignment);
    at(start) = context.allocations.allocate(Kind::device, *pitch * height);
  });
}

CUresult cuMemAllocManaged(CUdeviceptr* start, size_t bytes, unsigned /*flags*/) {
  return serve(
      [&](Context& context) { at(start) = context.allocations.allocate(Kind::managed, bytes); });
}

CUresult cuMemAllocHost(void** start, size_t bytes) {
  return serve([&](Context& context) {
    at(start) = std::bit_cast<void*>(context.allocations.allocate(Kind::pinned, bytes));
  });
}

CUresult cuMemHostAlloc(void** start, size_t bytes, unsigned /*flags*/) {
  return cuMemAllocHost(start, bytes);
}

CUresult cuMemHostRegister(void* start, size_t bytes, unsigned /*flags*/) {
  return serve([&](Context& context) { context.allocations.register_host(start, bytes); });
}

CUresult cuMemFree(CUdeviceptr start) {
  return serve([&](Context& context) { context.allocations.free(Kind::device, start); });
}

CUresult cuMemFreeHost(void* start) {
  return serve(
      [&](Context& context) { context.allocations.free(Kind::pinned, address_of(start)); });
}

CUresult cuMemHostUnregister(void* start) {
  return serve(
      [&](Context& context) { context.allocations.free(Kind::registered, address_of(start)); });
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr* on_device, void* on_host, unsigned /*flags*/) {
  return serve([&](Context& context) {
    if (extent_at(context, address_of(on_host)).kind == Kind::device) throw Failure{};
    at(on_device) = address_of(on_host);
  });
}

CUresult cuMemGetAddressRange(CUdeviceptr* start, size_t* bytes, CUdeviceptr address) {
  return serve([&](Context& context) {
    const Allocations::Extent extent = extent_at(context, address);
    if (start != nullptr) *start = extent.start;
    if (bytes != nullptr) *bytes = extent.bytes;
  });
}

CUresult cuMemAdvise(CUdeviceptr, size_t, CUmem_advise, CUmemLocation) { return serve(ignore); }

CUresult cuPointerGetAttribute(void* result, CUpointer_attribute which, CUdeviceptr address) {
  return serve([&](Context& context) {
    extent_at(context, address);
    describe_pointer(context, result, which, address);
  });
}

CUresult cuPointerGetAttributes(unsigned count, CUpointer_attribute* which, void** results,
                                CUdeviceptr address) {
  return serve([&](Context& context) {
    for (unsigned i = 0; i < count; ++i) describe_pointer(context, results[i], which[i], address);
  });
}
