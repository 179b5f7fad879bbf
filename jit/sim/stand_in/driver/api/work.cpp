// Launches, and what else goes into a stream or asks about one.

#include <ptxgen/support/fail.hpp>

#include "driver/api/on_stream.hpp"

using namespace ptxgen;
using namespace ptxgen::stand_in;

namespace {

/// A pointer to each argument in the buffer that `extra` names.
std::vector<void*> unpack_arguments(const Kernel& kernel, void** extra) {
  char* buffer = nullptr;
  size_t bytes = 0;
  for (; *extra != CU_LAUNCH_PARAM_END; extra += 2) {
    if (*extra == CU_LAUNCH_PARAM_BUFFER_POINTER) buffer = static_cast<char*>(extra[1]);
    if (*extra == CU_LAUNCH_PARAM_BUFFER_SIZE) bytes = at(static_cast<size_t*>(extra[1]));
  }
  std::vector<void*> arguments;
  for (const ptx::ir::Variable& parameter : kernel.parameters()) {
    const std::size_t offset = kernel.offset_of(arguments.size());
    require(offset + parameter.bytes() <= bytes, "a buffer of {} bytes does not hold {}", bytes,
            parameter.name);
    arguments.push_back(&at(buffer) + offset);
  }
  return arguments;
}

void synchronize(Context& context, Stream stream) { context.gpu.streams.synchronize(stream); }

}  // namespace

CUresult cuLaunchKernelEx(const CUlaunchConfig* config, CUfunction function, void** arguments,
                          void** extra) {
  if (config == nullptr) return CUDA_ERROR_INVALID_VALUE;
  return serve_on(config->hStream, [&](Context& context, Stream stream) {
    Kernel& kernel = context.kernels[function];
    kernel.launch(*config, extra == nullptr ? arguments : unpack_arguments(kernel, extra).data(),
                  stream);
  });
}

CUresult cuLaunchKernel(CUfunction function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                        unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                        CUstream stream, void** arguments, void** extra) {
  const CUlaunchConfig config{grid_x,  grid_y,       grid_z, block_x, block_y,
                              block_z, shared_bytes, stream, nullptr, 0};
  return cuLaunchKernelEx(&config, function, arguments, extra);
}

CUresult cuLaunchCooperativeKernel(CUfunction function, unsigned grid_x, unsigned grid_y,
                                   unsigned grid_z, unsigned block_x, unsigned block_y,
                                   unsigned block_z, unsigned shared_bytes, CUstream stream,
                                   void** arguments) {
  CUlaunchAttribute together{CU_LAUNCH_ATTRIBUTE_COOPERATIVE, {}, {.cooperative = 1}};
  const CUlaunchConfig config{grid_x,  grid_y,       grid_z, block_x,   block_y,
                              block_z, shared_bytes, stream, &together, 1};
  return cuLaunchKernelEx(&config, function, arguments, nullptr);
}

CUresult cuStreamSynchronize(CUstream stream) { return serve_on(stream, synchronize); }

/// Work only runs while a call waits for it, so a query waits too.
CUresult cuStreamQuery(CUstream stream) { return serve_on(stream, synchronize); }

/// So does this, since the program may wait for the function by other means.
CUresult cuLaunchHostFunc(CUstream stream, CUhostFn function, void* data) {
  const CUresult result = serve_on(stream, synchronize);
  if (result == CUDA_SUCCESS) function(data);
  return result;
}

CUresult cuStreamAddCallback(CUstream stream, CUstreamCallback function, void* data, unsigned) {
  const CUresult result = serve_on(stream, synchronize);
  if (result == CUDA_SUCCESS) function(stream, result, data);
  return result;
}

CUresult cuEventRecord(CUevent handle, CUstream stream) {
  return serve_on(stream, [&](Context& context, Stream queue) {
    Event& event = context.events[handle];
    event.recorded = context.gpu.streams.record(queue);
  });
}

CUresult cuEventRecordWithFlags(CUevent event, CUstream stream, unsigned /*flags*/) {
  return cuEventRecord(event, stream);
}

CUresult cuStreamWaitEvent(CUstream stream, CUevent event, unsigned /*flags*/) {
  return serve_on(stream, [&](Context& context, Stream queue) {
    if (const auto& recorded = context.events[event].recorded)
      context.gpu.streams.wait(queue, recorded);
  });
}

CUresult cuMemAllocAsync(CUdeviceptr* start, size_t bytes, CUstream /*stream*/) {
  return cuMemAlloc(start, bytes);
}

CUresult cuMemFreeAsync(CUdeviceptr start, CUstream stream) {
  return serve_on(
      stream, [&](Context& context, Stream queue) { context.allocations.free_on(queue, start); });
}

CUresult cuMemPrefetchAsync(CUdeviceptr, size_t, CUmemLocation, unsigned, CUstream) {
  return serve(ignore);
}

CUresult cuStreamAttachMemAsync(CUstream, CUdeviceptr, size_t, unsigned) { return serve(ignore); }

CUresult cuStreamIsCapturing(CUstream /*stream*/, CUstreamCaptureStatus* status) {
  return serve([&](Context& /*context*/) { at(status) = CU_STREAM_CAPTURE_STATUS_NONE; });
}

CUresult cuStreamGetCtx(CUstream /*stream*/, CUcontext* context) {
  return cuCtxGetCurrent(context);
}

CUresult cuStreamGetFlags(CUstream stream, unsigned* flags) {
  return serve(
      [&](Context& context) { at(flags) = context.streams.find(or_default(stream)).flags; });
}

CUresult cuStreamGetId(CUstream stream, unsigned long long* id) {
  return serve([&](Context& context) {
    at(id) = context.gpu.streams.id_of(context.streams.find(or_default(stream)).stream);
  });
}

/// There is only the one.
CUresult cuStreamGetPriority(CUstream /*stream*/, int* priority) {
  return cuCtxGetStreamPriorityRange(priority, nullptr);
}
