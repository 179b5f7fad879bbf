#pragma once

#include <functional>
#include <memory>

#include <ptxgen/device.hpp>

struct CUctx_st;
struct CUgraphExec_st;

/// What only a real GPU offers.
namespace ptxgen::detail {

/// The newest CUDA version that the driver supports, as in 13000.
[[nodiscard]] int driver_version();

/// The context that a stream of that GPU belongs to, which may be a green one. For a default
/// stream it is the thread's current context if that is on the GPU, and else the primary one.
[[nodiscard]] Device device_of_stream(int ordinal, Stream stream);

/// Makes a context current on this thread for as long as it lives.
class ContextScope {
 public:
  explicit ContextScope(CUctx_st* context);
  /// Throws if the device is no GPU, or if its context has been reset.
  explicit ContextScope(const Device& device);
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope();

 private:
  bool pushed_ = false;
};

/// While any thread captures a graph in the default mode, the driver refuses every thread the calls
/// that allocate or wait, and spoils the capture too. For as long as this lives, the driver takes
/// this thread's word that such calls are no part of a graph.
class OutsideCaptures {
 public:
  OutsideCaptures();
  OutsideCaptures(const OutsideCaptures&) = delete;
  OutsideCaptures& operator=(const OutsideCaptures&) = delete;
  ~OutsideCaptures();

 private:
  int earlier_mode_;
};

/// One call of cuLaunchKernel, for one thread of a kernel with no parameters, as a yardstick. The
/// device's context must be current.
[[nodiscard]] std::function<void()> bare_launcher(const Device& device, const KernelSource& source,
                                                  Stream stream);

/// An SM divides its memory between L1 and shared memory only while it is idle. This has the kernel
/// that was loaded under `key` ask for the most shared memory, so that it can run beside any other.
/// It does nothing on what is no GPU.
void prefer_shared_memory(const Device& device, const std::string& key);

/// A CUDA graph of whatever `record` enqueues on a stream.
class Graph {
 public:
  Graph(Device device, Stream stream, const std::function<void()>& record);

  void launch(Stream stream) const;

  /// Launches it, waits, and returns the microseconds that it took on the device.
  [[nodiscard]] double time_us(Stream stream) const;

 private:
  Device device_;
  std::shared_ptr<CUgraphExec_st> executable_;
};

}  // namespace ptxgen::detail
