#pragma once

#include <mutex>
#include <set>

#include <ptxgen/detail/backend.hpp>

#include "cuda/driver.hpp"

namespace ptxgen::detail {

/// The device interface over one context of the CUDA driver.
class CudaBackend final : public Backend {
 public:
  CudaBackend(CUcontext context, std::uint64_t id);

  /// Throws if it has been reset or destroyed, as its kernels and addresses then mean nothing.
  [[nodiscard]] CUcontext context() const;

  /// Memory from allocate_on() belongs to the GPU, and stays when its context goes. This frees it
  /// if that has happened. Some context must be current.
  void free_what_outlived_context() noexcept;

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] std::string bus_id() const override;

  std::size_t free_bytes() override;
  void* allocate(std::size_t bytes) override;
  void free(void* pointer) noexcept override;
  void* allocate_on(Stream stream, std::size_t bytes) override;
  void free_on(Stream stream, void* pointer) noexcept override;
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

  [[nodiscard]] bool has_context() const noexcept;

  /// Forgets it, and returns whether it came from the GPU's memory pool.
  bool was_pooled(void* pointer) noexcept;

  /// For clean-up, which must not throw. Once the context is gone it does nothing: what it would
  /// release went with the context, and someone else may have the same address or handle by now.
  void quietly(const std::function<void()>& call) const noexcept;

  CUcontext context_;
  std::uint64_t id_;
  DeviceInfo info_;
  bool has_pool_;
  std::mutex mutex_;
  std::set<void*> pooled_;
};

}  // namespace ptxgen::detail
