#pragma once

#include <chrono>
#include <cstring>
#include <map>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include <ptxgen/detail/backend.hpp>

namespace ptxgen::test {

/// A device whose memory is the host's. It runs no kernel, and notes what it is asked to do.
class RecordingBackend final : public detail::Backend {
 public:
  struct Launch {
    KernelSource source;
    LaunchOptions options;
    std::vector<std::vector<std::byte>> arguments;
    std::thread::id thread = std::this_thread::get_id();

    template <class T>
    [[nodiscard]] T argument(std::string_view name) const {
      T value{};
      for (std::size_t i = 0; i < arguments.size(); ++i) {
        if (source.parameters[i].name == name)
          std::memcpy(&value, arguments[i].data(), sizeof value);
      }
      return value;
    }
  };

  /// What one of its tensor maps holds.
  struct Map {
    std::uint64_t address = 0;
    std::int64_t columns = 0;
    bool fetches_line_pairs = false;
  };

  ~RecordingBackend() override { drop_states(); }

  DeviceInfo device_info = describe_device(Arch::sm_90a);
  int cluster_room = 1000;  ///< The most clusters that may be resident.
  int largest_cluster = 8;
  std::chrono::microseconds launch_time{0};  ///< Gives other threads their chance to cut in.
  bool capturing = false;
  bool fail_to_compile = false;

  std::string calls;  ///< A word and a space for each call but the questions.
  std::vector<Launch> launches;
  std::size_t last_fill_bytes = 0;

  [[nodiscard]] std::size_t allocated_bytes();

  [[nodiscard]] const DeviceInfo& info() const override { return device_info; }
  void* allocate(std::size_t bytes) override;
  void free(void* pointer) noexcept override;
  void* allocate_on(Stream stream, std::size_t bytes) override;
  void free_on(Stream stream, void* pointer) noexcept override;
  void upload(std::uint64_t to, const void* from, std::size_t bytes, Stream stream) override;
  void download(void* to, std::uint64_t from, std::size_t bytes, Stream stream) override;
  void copy(std::uint64_t to, std::uint64_t from, std::size_t bytes, Stream stream) override;
  void fill(std::uint64_t to, std::uint8_t value, std::size_t bytes, Stream stream) override;
  Stream create_stream() override;
  void destroy_stream(Stream /*stream*/) noexcept override {}
  void synchronize(Stream /*stream*/) override { note("synchronize"); }
  std::uint64_t stream_id(Stream stream) override;
  bool is_capturing(Stream /*stream*/) override { return capturing; }
  TensorMap encode_tensor_map(const TensorMapSpec& spec) override;
  int resident_clusters(const detail::LoadedKernel& kernel, int block_size) override;
  void launch(const detail::LoadedKernel& kernel, const LaunchOptions& options,
              void** arguments) override;

 private:
  void* compile(const KernelSource& source) override;
  void* find_kernel(void* module, const KernelSource& /*source*/) override { return module; }
  void note(std::string_view call);
  void* take(std::string_view call, std::size_t bytes);
  void give_back(std::string_view call, void* pointer);

  std::mutex mutex_;
  std::uintptr_t streams_ = 0;
  std::map<void*, std::size_t> allocations_;
};

struct RecordingDevice {
  std::shared_ptr<RecordingBackend> backend = std::make_shared<RecordingBackend>();
  Device device{backend};
};

}  // namespace ptxgen::test
