// Copies and fills. Addresses say by themselves whose memory they are in.

#include <cstring>

#include <ptxgen/support/fail.hpp>

#include "driver/api/on_stream.hpp"

using namespace ptxgen;
using namespace ptxgen::stand_in;

namespace {

enum class Return { at_once, when_host_is_done };

CUdeviceptr address_of(const void* pointer) { return std::bit_cast<CUdeviceptr>(pointer); }

void copy(Context& context, Stream stream, CUdeviceptr to, CUdeviceptr from, size_t bytes,
          Return when) {
  if (bytes == 0) return;
  sim::Gpu& gpu = context.gpu;
  const bool to_pageable = context.allocations.is_pageable(to, bytes);
  const bool from_pageable = context.allocations.is_pageable(from, bytes);
  const auto* source = std::bit_cast<const std::byte*>(from);
  if (to_pageable && from_pageable) {
    gpu.streams.synchronize(stream);
    std::memmove(std::bit_cast<void*>(to), source, bytes);
  } else if (to_pageable) {
    gpu.download(std::bit_cast<void*>(to), from, bytes, stream);
  } else if (from_pageable) {
    // The program may reuse its memory as soon as the call returns.
    gpu.check_range(to, bytes);
    gpu.write(to, bytes, stream, [staged = std::vector(source, source + bytes)](std::byte* data) {
      std::memcpy(data, staged.data(), staged.size());
    });
  } else {
    gpu.copy(to, from, bytes, stream);
  }
  if (to_pageable ||
      (when == Return::when_host_is_done && (sim::is_on_host(to) || sim::is_on_host(from))))
    gpu.streams.synchronize(stream);
}

auto copy_bytes(CUdeviceptr to, CUdeviceptr from, size_t bytes, Return when) {
  return [=](Context& context, Stream stream) { copy(context, stream, to, from, bytes, when); };
}

auto copy_rows(const CUDA_MEMCPY2D* description, Return when) {
  return [=](Context& context, Stream stream) {
    const CUDA_MEMCPY2D& rows = at(description);
    require(rows.srcMemoryType != CU_MEMORYTYPE_ARRAY && rows.dstMemoryType != CU_MEMORYTYPE_ARRAY,
            "the simulator has no arrays");
    require(rows.WidthInBytes <= std::min(rows.srcPitch, rows.dstPitch) || rows.Height <= 1,
            "a row has {} bytes, which is more than a pitch", rows.WidthInBytes);
    const CUdeviceptr to =
        rows.dstMemoryType == CU_MEMORYTYPE_HOST ? address_of(rows.dstHost) : rows.dstDevice;
    const CUdeviceptr from =
        rows.srcMemoryType == CU_MEMORYTYPE_HOST ? address_of(rows.srcHost) : rows.srcDevice;
    for (size_t y = 0; y < rows.Height; ++y) {
      copy(context, stream, to + (rows.dstY + y) * rows.dstPitch + rows.dstXInBytes,
           from + (rows.srcY + y) * rows.srcPitch + rows.srcXInBytes, rows.WidthInBytes, when);
    }
  };
}

template <class T>
auto fill(CUdeviceptr to, T value, size_t count, Return when, size_t pitch = 0, size_t rows = 1) {
  return [=](Context& context, Stream stream) {
    require(to % sizeof(T) == 0, "the address is no multiple of {}", sizeof(T));
    for (size_t y = 0; y < rows && count != 0; ++y) {
      context.gpu.write(to + y * pitch, count * sizeof(T), stream, [=](std::byte* data) {
        std::fill_n(reinterpret_cast<T*>(data), count, value);
      });
    }
    if (when == Return::when_host_is_done && sim::is_on_host(to))
      context.gpu.streams.synchronize(stream);
  };
}

}  // namespace

CUresult cuMemcpy(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return serve_on(nullptr, copy_bytes(to, from, bytes, Return::when_host_is_done));
}

CUresult cuMemcpyAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return serve_on(stream, copy_bytes(to, from, bytes, Return::at_once));
}

CUresult cuMemcpyHtoD(CUdeviceptr to, const void* from, size_t bytes) {
  return cuMemcpy(to, address_of(from), bytes);
}

CUresult cuMemcpyDtoH(void* to, CUdeviceptr from, size_t bytes) {
  return cuMemcpy(address_of(to), from, bytes);
}

CUresult cuMemcpyDtoD(CUdeviceptr to, CUdeviceptr from, size_t bytes) {
  return cuMemcpy(to, from, bytes);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
  return cuMemcpyAsync(to, address_of(from), bytes, stream);
}

CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return cuMemcpyAsync(address_of(to), from, bytes, stream);
}

CUresult cuMemcpyDtoDAsync(CUdeviceptr to, CUdeviceptr from, size_t bytes, CUstream stream) {
  return cuMemcpyAsync(to, from, bytes, stream);
}

CUresult cuMemcpy2D(const CUDA_MEMCPY2D* rows) {
  return serve_on(nullptr, copy_rows(rows, Return::when_host_is_done));
}

CUresult cuMemcpy2DAsync(const CUDA_MEMCPY2D* rows, CUstream stream) {
  return serve_on(stream, copy_rows(rows, Return::at_once));
}

CUresult cuMemsetD8(CUdeviceptr to, unsigned char value, size_t count) {
  return serve_on(nullptr, fill(to, value, count, Return::when_host_is_done));
}

CUresult cuMemsetD16(CUdeviceptr to, unsigned short value, size_t count) {
  return serve_on(nullptr, fill(to, value, count, Return::when_host_is_done));
}

CUresult cuMemsetD32(CUdeviceptr to, unsigned value, size_t count) {
  return serve_on(nullptr, fill(to, value, count, Return::when_host_is_done));
}

CUresult cuMemsetD2D8(CUdeviceptr to, size_t pitch, unsigned char value, size_t count,
                      size_t rows) {
  return serve_on(nullptr, fill(to, value, count, Return::when_host_is_done, pitch, rows));
}

CUresult cuMemsetD8Async(CUdeviceptr to, unsigned char value, size_t count, CUstream stream) {
  return serve_on(stream, fill(to, value, count, Return::at_once));
}

CUresult cuMemsetD16Async(CUdeviceptr to, unsigned short value, size_t count, CUstream stream) {
  return serve_on(stream, fill(to, value, count, Return::at_once));
}

CUresult cuMemsetD32Async(CUdeviceptr to, unsigned value, size_t count, CUstream stream) {
  return serve_on(stream, fill(to, value, count, Return::at_once));
}

CUresult cuMemsetD2D8Async(CUdeviceptr to, size_t pitch, unsigned char value, size_t count,
                           size_t rows, CUstream stream) {
  return serve_on(stream, fill(to, value, count, Return::at_once, pitch, rows));
}
