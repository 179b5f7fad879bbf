#pragma once

#include <string_view>

#include <cuda.h>
#include <cudaTypedefs.h>

#include <ptxgen/error.hpp>

// Each entry point is asked for at one version, so that a newer driver cannot hand back a function
// with other arguments.
#define PTXGEN_DRIVER_FUNCTIONS(X)                   \
  X(Init, 2000)                                      \
  X(GetErrorName, 6000)                              \
  X(GetErrorString, 6000)                            \
  X(DriverGetVersion, 2020)                          \
  X(DeviceGet, 2000)                                 \
  X(DeviceGetCount, 2000)                            \
  X(DeviceGetName, 2000)                             \
  X(DeviceGetAttribute, 2000)                        \
  X(DeviceGetPCIBusId, 4010)                         \
  X(DeviceTotalMem, 3020)                            \
  X(DevicePrimaryCtxRetain, 7000)                    \
  X(CtxGetCurrent, 4000)                             \
  X(CtxGetDevice, 2000)                              \
  X(CtxGetId, 12000)                                 \
  X(CtxPushCurrent, 4000)                            \
  X(CtxPopCurrent, 4000)                             \
  X(MemGetInfo, 3020)                                \
  X(MemAlloc, 3020)                                  \
  X(MemFree, 3020)                                   \
  X(MemAllocAsync, 11020)                            \
  X(MemFreeAsync, 11020)                             \
  X(MemcpyHtoDAsync, 3020)                           \
  X(MemcpyDtoHAsync, 3020)                           \
  X(MemcpyDtoDAsync, 3020)                           \
  X(MemsetD8Async, 3020)                             \
  X(StreamCreate, 2000)                              \
  X(StreamDestroy, 4000)                             \
  X(StreamSynchronize, 2000)                         \
  X(StreamGetCtx, 9020)                              \
  X(StreamGetId, 12000)                              \
  X(StreamIsCapturing, 10000)                        \
  X(StreamBeginCapture, 10010)                       \
  X(StreamEndCapture, 10000)                         \
  X(ThreadExchangeStreamCaptureMode, 10010)          \
  X(GraphInstantiateWithFlags, 11040)                \
  X(GraphLaunch, 10000)                              \
  X(GraphDestroy, 10000)                             \
  X(GraphExecDestroy, 10000)                         \
  X(EventCreate, 2000)                               \
  X(EventDestroy, 4000)                              \
  X(EventRecord, 2000)                               \
  X(EventSynchronize, 2000)                          \
  X(EventElapsedTime, 2000)                          \
  X(ModuleLoadDataEx, 2010)                          \
  X(ModuleGetFunction, 2000)                         \
  X(ModuleGetGlobal, 3020)                           \
  X(FuncGetAttribute, 2020)                          \
  X(FuncSetAttribute, 9000)                          \
  X(OccupancyMaxActiveBlocksPerMultiprocessor, 6050) \
  X(OccupancyMaxActiveClusters, 11070)               \
  X(TensorMapEncodeTiled, 12000)                     \
  X(LaunchKernel, 4000)                              \
  X(LaunchKernelEx, 11060)

// CUDA 13's headers dropped this version, which is the only one that older drivers have.
using PFN_cuEventElapsedTime_v2000 = CUresult (*)(float*, CUevent, CUevent);

namespace ptxgen::detail {

/// The driver's entry points, less their `cu`.
struct Driver {
#define PTXGEN_DECLARE(name, version) PFN_cu##name##_v##version name = nullptr;
  PTXGEN_DRIVER_FUNCTIONS(PTXGEN_DECLARE)
#undef PTXGEN_DECLARE
#if CUDA_VERSION >= 12040
  PFN_cuCtxGetDevResource_v12040 CtxGetDevResource = nullptr;  ///< Null before green contexts.
#endif
};

/// The machine has no driver, only the toolkit's stub of one, or no GPU. A driver that is there but
/// does not work throws a plain Error, so that nobody takes a broken GPU for an absent one.
class NoGpu : public Error {
 public:
  explicit NoGpu(const std::string& message) : Error{ErrorCode::unavailable, message} {}
};

/// The driver, opened and initialised on first use.
[[nodiscard]] const Driver& cu();

/// Throws unless `result` is success. `action` completes "cannot …".
void check(CUresult result, std::string_view action);

}  // namespace ptxgen::detail
