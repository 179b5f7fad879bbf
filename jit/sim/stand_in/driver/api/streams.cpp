// Making streams, and events.

#include "driver/context.hpp"

using namespace ptxgen;
using namespace ptxgen::stand_in;

namespace {

/// The simulator has no time, so one warp's instruction stands for a nanosecond.
constexpr double kMillisecondsPerInstruction = 1e-6;

auto wait_for(CUevent event) {
  return [event](Context& context) {
    if (const auto& recorded = context.events[event].recorded)
      context.gpu.streams.synchronize(*recorded);
  };
}

}  // namespace

CUresult cuStreamCreate(CUstream* stream, unsigned flags) {
  return serve([&](Context& context) { hand_out(stream, context.streams.create(flags)); });
}

CUresult cuStreamCreateWithPriority(CUstream* stream, unsigned flags, int /*priority*/) {
  return cuStreamCreate(stream, flags);
}

CUresult cuStreamDestroy(CUstream stream) {
  return serve([&](Context& context) { context.streams.destroy(stream); });
}

CUresult cuEventCreate(CUevent* event, unsigned flags) {
  return serve([&](Context& context) { hand_out(event, context.events.add(Event{flags})); });
}

CUresult cuEventDestroy(CUevent event) {
  return serve([&](Context& context) { context.events.remove(event); });
}

CUresult cuEventSynchronize(CUevent event) { return serve(wait_for(event)); }

/// Work only runs while a call waits for it, so a query waits too.
CUresult cuEventQuery(CUevent event) { return serve(wait_for(event)); }

CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return serve([&](Context& context) {
    const auto time_of = [&](CUevent handle) {
      const Event& event = context.events[handle];
      expect(event.recorded && (event.flags & CU_EVENT_DISABLE_TIMING) == 0,
             CUDA_ERROR_INVALID_HANDLE, "an event has not been recorded, or keeps no time");
      wait_for(handle)(context);
      return static_cast<double>(event.recorded->instructions) * kMillisecondsPerInstruction;
    };
    at(milliseconds) = static_cast<float>(time_of(end) - time_of(start));
  });
}

/// As the headers of CUDA 12 have it.
#undef cuEventElapsedTime
extern "C" CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
  return cuEventElapsedTime_v2(milliseconds, start, end);
}
