#pragma once

#include <ptxgen/detail/backend.hpp>

#include "cuda/driver.hpp"

namespace ptxgen::detail {

/// The device interface over one context of the CUDA driver.
class CudaBackend final : public Backend {
 public:
  explicit CudaBackend(CUcontext context);

  [[nodiscard]] CUcontext context() const { return context_; }

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] std::string bus_id() const override;

  std::size_t free_bytes() override;
  void* allocate(std::size_t bytes) override;
  void free(void* pointer) noexcept override;
  void upload(std::uint64_t to, const void* from, std::size_t bytes, Stream stream) override;
  void download(void* to, std::uint64_t from, std::size_t bytes, Stream stream) override;
  void copy(std::uint64_t to, std::uint64_t from, std::size_t bytes, Stream stream) override;
  void fill(std::uint64_t to, std::uint8_t value, std::size_t bytes, Stream stream) override;

  Stream create_stream() override;
  void destroy_stream(Stream stream) noexcept override;
  void synchronize(Stream stream) override;
  std::uint64_t stream_id(Stream stream) override;
  bool is_capturing(Stream stream) override;

  TensorMap encode_tensor_map(const TensorMapSpec& spec) override;
  int resident_clusters(const LoadedKernel& kernel, int block_size) override;
  void launch(const LoadedKernel& kernel, const LaunchOptions& options, void** arguments) override;

  std::optional<DeviceSpan> find_global(void* module, const std::string& name) override;
  [[nodiscard]] bool runs_cubins() const override { return true; }

 private:
  /// The driver takes PTX in the same way.
  void* load_cubin(const std::string& bytes) override;
  void* compile(const KernelSource& source) override;
  void* find_kernel(void* module, const KernelSource& source) override;

  /// For clean-up, which may come after the context is gone and must not throw.
  void quietly(const std::function<void()>& call) const noexcept;

  CUcontext context_;
  DeviceInfo info_;
};

}  // namespace ptxgen::detail
