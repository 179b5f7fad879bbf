#pragma once

#include <mutex>
#include <stdexcept>
#include <vector>

#include <ptxgen/detail/backend.hpp>

namespace ptxgen::tools {

/// A device on which products can be prepared and no more. It notes the kernels that they load.
class KernelCollector final : public detail::Backend {
 public:
  explicit KernelCollector(DeviceInfo device) : info_{std::move(device)} {}

  std::vector<KernelSource> kernels;  ///< One for each distinct PTX.

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  int resident_clusters(const detail::LoadedKernel&, int) override { return info_.sm_count; }

  void* allocate(std::size_t) override { refuse(); }
  void free(void*) noexcept override {}
  void upload(std::uint64_t, const void*, std::size_t, Stream) override { refuse(); }
  void download(void*, std::uint64_t, std::size_t, Stream) override { refuse(); }
  void copy(std::uint64_t, std::uint64_t, std::size_t, Stream) override { refuse(); }
  void fill(std::uint64_t, std::uint8_t, std::size_t, Stream) override { refuse(); }
  Stream create_stream() override { refuse(); }
  void destroy_stream(Stream) noexcept override {}
  void synchronize(Stream) override { refuse(); }
  std::uint64_t stream_id(Stream) override { refuse(); }
  bool is_capturing(Stream) override { refuse(); }
  TensorMap encode_tensor_map(const TensorMapSpec&) override { refuse(); }
  void launch(const detail::LoadedKernel&, const LaunchOptions&, void**) override { refuse(); }

 private:
  [[noreturn]] static void refuse() {
    throw std::logic_error{"preparing a product must not use the device"};
  }

  void* compile(const KernelSource& source) override {
    const std::lock_guard lock{mutex_};
    kernels.push_back(source);
    return this;
  }
  void* find_kernel(void* module, const KernelSource&) override { return module; }

  DeviceInfo info_;
  std::mutex mutex_;
};

}  // namespace ptxgen::tools
