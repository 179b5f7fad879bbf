// The device and its contexts, which are all the same one, and always current.

#include <cstdio>

#include "driver/context.hpp"
#include "driver/device_attributes.hpp"

using namespace ptxgen;
using namespace ptxgen::stand_in;

namespace {

void synchronize(Context& context) { context.gpu.streams.synchronize_all(); }

auto context_into(CUcontext* handle) {
  return [handle](Context& context) { hand_out(handle, &context); };
}

template <class T>
auto answer(T* result, std::type_identity_t<T> value) {
  return [=](Context& /*context*/) { at(result) = value; };
}

}  // namespace

CUresult cuInit(unsigned /*flags*/) { return serve(ignore); }
CUresult cuDriverGetVersion(int* version) { return serve(answer(version, kDriverVersion)); }
CUresult cuDeviceGetCount(int* count) { return serve(answer(count, 1)); }
CUresult cuDeviceGet(CUdevice* device, int ordinal) { return serve(ordinal, answer(device, 0)); }
CUresult cuDeviceGetUuid(CUuuid* uuid, CUdevice device) { return serve(device, answer(uuid, {})); }

CUresult cuDeviceGetName(char* name, int bytes, CUdevice device) {
  return serve(device, [&](Context& context) {
    std::snprintf(&at(name), std::max(bytes, 0), "%s", context.gpu.info().name.c_str());
  });
}

CUresult cuDeviceGetPCIBusId(char* address, int bytes, CUdevice device) {
  return serve(device, [&](Context& /*context*/) {
    std::snprintf(&at(address), std::max(bytes, 0), "0000:00:00.0");
  });
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
  return serve(device, [&](Context& context) { at(bytes) = context.gpu.info().memory_bytes; });
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute which, CUdevice device) {
  return serve(device,
               [&](Context& context) { at(value) = device_attribute(context.gpu.info(), which); });
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
  return serve(device, context_into(context));
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned* flags, int* is_active) {
  return serve(device, [&](Context& /*context*/) {
    at(flags) = 0;
    at(is_active) = 1;
  });
}

CUresult cuDevicePrimaryCtxSetFlags(CUdevice device, unsigned) { return serve(device, ignore); }
CUresult cuDevicePrimaryCtxRelease(CUdevice device) { return serve(device, ignore); }
CUresult cuDevicePrimaryCtxReset(CUdevice device) { return serve(device, synchronize); }

CUresult cuCtxCreate(CUcontext* context, CUctxCreateParams*, unsigned, CUdevice device) {
  return serve(device, context_into(context));
}

/// As the headers of CUDA 12 have it.
extern "C" CUresult cuCtxCreate_v2(CUcontext* context, unsigned /*flags*/, CUdevice device) {
  return serve(device, context_into(context));
}

CUresult cuCtxDestroy(CUcontext) { return serve(synchronize); }
CUresult cuCtxGetCurrent(CUcontext* context) { return serve(context_into(context)); }
CUresult cuCtxSetCurrent(CUcontext) { return serve(ignore); }
CUresult cuCtxPushCurrent(CUcontext) { return serve(ignore); }
CUresult cuCtxPopCurrent(CUcontext* context) {
  return context == nullptr ? serve(ignore) : serve(context_into(context));
}
CUresult cuCtxGetDevice(CUdevice* device) { return serve(answer(device, 0)); }
CUresult cuCtxGetDevice_v2(CUdevice* device, CUcontext) { return cuCtxGetDevice(device); }
CUresult cuCtxGetId(CUcontext, unsigned long long* id) { return serve(answer(id, 1)); }
CUresult cuCtxSynchronize() { return serve(synchronize); }
CUresult cuCtxSynchronize_v2(CUcontext) { return serve(synchronize); }
CUresult cuCtxSetCacheConfig(CUfunc_cache) { return serve(ignore); }

CUresult cuCtxGetDevResource(CUcontext, CUdevResource* resource, CUdevResourceType type) {
  if (type != CU_DEV_RESOURCE_TYPE_SM) return CUDA_ERROR_INVALID_RESOURCE_TYPE;
  return serve([&](Context& context) {
    at(resource) = {};
    resource->type = type;
    resource->sm.smCount = context.gpu.info().sm_count;
  });
}

/// Nothing is ever captured, so the mode has no effect.
CUresult cuThreadExchangeStreamCaptureMode(CUstreamCaptureMode* mode) {
  thread_local CUstreamCaptureMode current = CU_STREAM_CAPTURE_MODE_GLOBAL;
  return serve([&](Context& /*context*/) { std::swap(at(mode), current); });
}

CUresult cuCtxSetLimit(CUlimit limit, size_t value) {
  return serve([&](Context& context) { context.limits[limit] = value; });
}

CUresult cuCtxGetLimit(size_t* value, CUlimit limit) {
  return serve([&](Context& context) { at(value) = context.limits[limit]; });
}

CUresult cuCtxGetStreamPriorityRange(int* least, int* greatest) {
  for (int* priority : {least, greatest}) {
    if (priority != nullptr) *priority = 0;
  }
  return CUDA_SUCCESS;
}
