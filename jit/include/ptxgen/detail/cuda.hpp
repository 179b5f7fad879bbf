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

/// Makes a context current on this thread for as long as it lives.
class ContextScope {
 public:
  explicit ContextScope(CUctx_st* context);
  /// Throws if the device is no GPU.
  explicit ContextScope(const Device& device);
  ContextScope(const ContextScope&) = delete;
  ContextScope& operator=(const ContextScope&) = delete;
  ~ContextScope();

 private:
  bool pushed_ = false;
};

/// One call of cuLaunchKernel, for one thread of a kernel with no parameters, as a yardstick. The
/// device's context must be current.
[[nodiscard]] std::function<void()> bare_launcher(const Device& device, const KernelSource& source,
                                                  Stream stream);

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
