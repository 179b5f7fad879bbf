#pragma once

#include <ptxgen/detail/backend.hpp>

namespace ptxgen::test {

/// Passes all on to another device, but lets a test meddle with its launches.
class FaultyBackend final : public detail::Backend {
 public:
  using Launch = std::function<void()>;

  explicit FaultyBackend(Device device) : inner{std::move(device)} {}

  Device inner;
  std::function<void(const std::string& kernel, void** arguments, Stream, const Launch&)>
      on_launch = [](auto&, auto, auto, const Launch& launch) { launch(); };
  std::optional<std::size_t> claimed_free_bytes;
  std::string claimed_bus_id;

  [[nodiscard]] const DeviceInfo& info() const override { return inner.info(); }
  [[nodiscard]] std::string bus_id() const override { return claimed_bus_id; }
  std::size_t free_bytes() override { return claimed_free_bytes.value_or(to().free_bytes()); }
  void* allocate(std::size_t bytes) override { return to().allocate(bytes); }
  void free(void* pointer) noexcept override { to().free(pointer); }
  void upload(std::uint64_t address, const void* from, std::size_t bytes, Stream stream) override {
    to().upload(address, from, bytes, stream);
  }
  void download(void* host, std::uint64_t from, std::size_t bytes, Stream stream) override {
    to().download(host, from, bytes, stream);
  }
  void copy(std::uint64_t address, std::uint64_t from, std::size_t bytes, Stream stream) override {
    to().copy(address, from, bytes, stream);
  }
  void fill(std::uint64_t address, std::uint8_t value, std::size_t bytes, Stream stream) override {
    to().fill(address, value, bytes, stream);
  }
  Stream create_stream() override { return to().create_stream(); }
  void destroy_stream(Stream stream) noexcept override { to().destroy_stream(stream); }
  void synchronize(Stream stream) override { to().synchronize(stream); }
  std::uint64_t stream_id(Stream stream) override { return to().stream_id(stream); }
  bool is_capturing(Stream /*stream*/) override { return false; }
  TensorMap encode_tensor_map(const TensorMapSpec& spec) override {
    return to().encode_tensor_map(spec);
  }
  int resident_clusters(const detail::LoadedKernel& kernel, int block_size) override {
    return to().resident_clusters(loaded(kernel.source), block_size);
  }
  void launch(const detail::LoadedKernel& kernel, const LaunchOptions& options,
              void** arguments) override {
    on_launch(kernel.source.name, arguments, options.stream,
              [&] { to().launch(loaded(kernel.source), options, arguments); });
  }

 private:
  [[nodiscard]] detail::Backend& to() const { return inner.backend(); }
  [[nodiscard]] const detail::LoadedKernel& loaded(const KernelSource& source) const {
    return to().load(source.ptx, [&] { return source; });
  }

  void* compile(const KernelSource& /*source*/) override { return nullptr; }
  void* find_kernel(void* module, const KernelSource& /*source*/) override { return module; }
};

}  // namespace ptxgen::test
