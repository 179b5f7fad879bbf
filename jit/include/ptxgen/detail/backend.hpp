#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <typeindex>

#include <ptxgen/detail/once_map.hpp>
#include <ptxgen/device.hpp>

namespace ptxgen::detail {

struct LoadedKernel {
  KernelSource source;
  void* handle = nullptr;  ///< The backend's own.
};

/// The device interface: all that the runtime asks of a GPU, or of whatever stands in for one.
/// Arguments have been checked by Device and Function. Any thread may call.
class Backend {
 public:
  Backend() = default;
  Backend(const Backend&) = delete;
  Backend& operator=(const Backend&) = delete;
  virtual ~Backend() = default;

  [[nodiscard]] virtual const DeviceInfo& info() const = 0;
  /// As in `0000:1b:00.0`. It is empty for what is no GPU.
  [[nodiscard]] virtual std::string bus_id() const { return {}; }

  [[nodiscard]] virtual std::size_t free_bytes() { return info().memory_bytes; }
  [[nodiscard]] virtual void* allocate(std::size_t bytes) = 0;
  /// It waits for all the device's work, and also takes memory from allocate_on().
  virtual void free(void* pointer) noexcept = 0;

  /// These two take effect in the stream's order. A GPU does not wait in them, and a graph can
  /// capture them.
  [[nodiscard]] virtual void* allocate_on(Stream /*stream*/, std::size_t bytes) {
    return allocate(bytes);
  }
  virtual void free_on(Stream /*stream*/, void* pointer) noexcept { free(pointer); }

  virtual void upload(std::uint64_t to, const void* from, std::size_t bytes, Stream stream) = 0;
  virtual void download(void* to, std::uint64_t from, std::size_t bytes, Stream stream) = 0;
  virtual void copy(std::uint64_t to, std::uint64_t from, std::size_t bytes, Stream stream) = 0;
  virtual void fill(std::uint64_t to, std::uint8_t value, std::size_t bytes, Stream stream) = 0;

  [[nodiscard]] virtual Stream create_stream() = 0;
  virtual void destroy_stream(Stream stream) noexcept = 0;
  virtual void synchronize(Stream stream) = 0;
  /// Unlike a stream's handle, this is never used again for another. Asking for that of a stream
  /// that is capturing spoils the capture.
  [[nodiscard]] virtual std::uint64_t stream_id(Stream stream) = 0;
  [[nodiscard]] virtual bool is_capturing(Stream stream) = 0;

  [[nodiscard]] virtual TensorMap encode_tensor_map(const TensorMapSpec& spec) = 0;
  [[nodiscard]] virtual int resident_clusters(const LoadedKernel& kernel, int block_size) = 0;
  virtual void launch(const LoadedKernel& kernel, const LaunchOptions& options,
                      void** arguments) = 0;

  /// The kernel that `key` names, generated and compiled if this is the first call for it.
  [[nodiscard]] const LoadedKernel& load(const std::string& key,
                                         const std::function<KernelSource()>& generate);
  [[nodiscard]] int compile_count() const { return compile_count_; }

  [[nodiscard]] void* module_of_cubin(const std::string& bytes);
  [[nodiscard]] Function function_in(const Device& device, void* module, const KernelSource& needs);
  [[nodiscard]] virtual std::optional<DeviceSpan> find_global(void* /*module*/,
                                                              const std::string& /*name*/) {
    return {};
  }

  /// Whether it runs machine code, and so uses the disk cache.
  [[nodiscard]] virtual bool runs_cubins() const { return false; }

  /// The one `State` that a higher layer keeps for this context. It must hold no Device but a
  /// borrowed one, or the backend would own itself.
  template <class State>
  [[nodiscard]] State& state() {
    return *static_cast<State*>(
        states_.get(typeid(State), [] { return std::make_shared<State>(); }).get());
  }

 protected:
  /// States may hold device memory, so a backend that can end drops them while it is still whole.
  void drop_states() { states_.clear(); }

 private:
  /// A module is never unloaded: a captured graph may hold its kernel.
  [[nodiscard]] virtual void* compile(const KernelSource& source) = 0;
  [[nodiscard]] virtual void* find_kernel(void* module, const KernelSource& source) = 0;
  [[nodiscard]] virtual void* load_cubin(const std::string& /*bytes*/) { return nullptr; }
  [[nodiscard]] void* module_of(const KernelSource& source);

  OnceMap<std::string, void*> modules_;  ///< By their PTX or cubin.
  OnceMap<std::string, LoadedKernel> kernels_;
  OnceMap<std::type_index, std::shared_ptr<void>> states_;
  std::atomic<int> compile_count_ = 0;
};

/// The same device, without a share in its backend's life.
[[nodiscard]] inline Device borrow(const Device& device) {
  return Device{{std::shared_ptr<void>{}, &device.backend()}};
}

}  // namespace ptxgen::detail
