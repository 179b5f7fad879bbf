#include <ptxgen/detail/cuda.hpp>

#include "cuda/driver.hpp"

namespace ptxgen::detail {
namespace {

std::shared_ptr<CUevent_st> create_event() {
  CUevent event = nullptr;
  check(cu().EventCreate(&event, CU_EVENT_DEFAULT), "create an event");
  return {event, cu().EventDestroy};
}

std::shared_ptr<CUgraph_st> capture(Stream stream, const std::function<void()>& record) {
  check(cu().StreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL), "begin a capture");
  CUgraph graph = nullptr;
  try {
    record();
  } catch (...) {
    if (cu().StreamEndCapture(stream, &graph) == CUDA_SUCCESS) cu().GraphDestroy(graph);
    throw;
  }
  check(cu().StreamEndCapture(stream, &graph), "end a capture");
  return {graph, cu().GraphDestroy};
}

int exchange_capture_mode(int mode) {
  auto exchanged = static_cast<CUstreamCaptureMode>(mode);
  cu().ThreadExchangeStreamCaptureMode(&exchanged);
  return exchanged;
}

}  // namespace

OutsideCaptures::OutsideCaptures()
    : earlier_mode_{exchange_capture_mode(CU_STREAM_CAPTURE_MODE_RELAXED)} {}

OutsideCaptures::~OutsideCaptures() { exchange_capture_mode(earlier_mode_); }

Graph::Graph(Device device, Stream stream, const std::function<void()>& record)
    : device_{std::move(device)} {
  const ContextScope scope{device_};
  CUgraphExec executable = nullptr;
  check(cu().GraphInstantiateWithFlags(&executable, capture(stream, record).get(), 0),
        "instantiate a graph");
  executable_ = {executable, cu().GraphExecDestroy};
}

void Graph::launch(Stream stream) const {
  const ContextScope scope{device_};
  check(cu().GraphLaunch(executable_.get(), stream), "launch a graph");
}

double Graph::time_us(Stream stream) const {
  const ContextScope scope{device_};
  const auto start = create_event();
  const auto stop = create_event();
  check(cu().EventRecord(start.get(), stream), "record an event");
  launch(stream);
  check(cu().EventRecord(stop.get(), stream), "record an event");
  check(cu().EventSynchronize(stop.get()), "finish a graph");
  float milliseconds = 0;
  check(cu().EventElapsedTime(&milliseconds, start.get(), stop.get()), "read a time");
  return 1000.0 * milliseconds;
}

}  // namespace ptxgen::detail
