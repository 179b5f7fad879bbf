#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <type_traits>

#include <ptxgen/device_info.hpp>
#include <ptxgen/error.hpp>
#include <ptxgen/kernel_source.hpp>
#include <ptxgen/tensor_map.hpp>

struct CUstream_st;

namespace ptxgen {

namespace detail {
class Backend;
struct LoadedKernel;
}  // namespace detail

/// The same type as `CUstream` and `cudaStream_t`. Null is the default stream.
using Stream = CUstream_st*;

/// Device memory that belongs to someone else. Where its size is known, accesses are checked.
class DeviceSpan {
 public:
  DeviceSpan() = default;
  DeviceSpan(const void* pointer) : pointer_{pointer} {}
  DeviceSpan(const void* pointer, std::size_t bytes) : pointer_{pointer}, bytes_{bytes} {}

  [[nodiscard]] void* data() const { return const_cast<void*>(pointer_); }
  [[nodiscard]] std::uint64_t address() const { return reinterpret_cast<std::uintptr_t>(pointer_); }
  [[nodiscard]] std::optional<std::size_t> size() const { return bytes_; }

  /// `bytes` from `offset` on, or all the rest. Throws if they are known not to be there.
  [[nodiscard]] DeviceSpan subspan(std::size_t offset, std::optional<std::size_t> bytes = {}) const;

 private:
  const void* pointer_ = nullptr;
  std::optional<std::size_t> bytes_;
};

/// Device memory that is freed with this object.
class Buffer {
 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept;
  Buffer& operator=(Buffer&& other) noexcept;
  ~Buffer();

  [[nodiscard]] void* data() const { return pointer_; }
  [[nodiscard]] std::size_t size() const { return bytes_; }
  [[nodiscard]] DeviceSpan span() const { return {pointer_, bytes_}; }
  operator DeviceSpan() const { return span(); }

 private:
  friend class Device;

  std::shared_ptr<detail::Backend> backend_;
  void* pointer_ = nullptr;
  std::size_t bytes_ = 0;
};

/// A stream that is destroyed with the last copy of this object. It does not wait for the default
/// stream.
class OwnedStream {
 public:
  [[nodiscard]] Stream get() const { return stream_.get(); }
  operator Stream() const { return get(); }

 private:
  friend class Device;

  std::shared_ptr<CUstream_st> stream_;
};

struct Dim3 {
  Dim3(std::int64_t x_size = 1, std::int64_t y_size = 1, std::int64_t z_size = 1)
      : x{x_size}, y{y_size}, z{z_size} {}

  std::int64_t x;
  std::int64_t y;
  std::int64_t z;
};

struct LaunchOptions {
  Dim3 grid{};
  Dim3 block{};
  Stream stream = nullptr;
  /// Lets the kernel start early. It must then execute `griddepcontrol.wait` itself.
  bool pdl = false;
};

/// A kernel that is ready to launch. It stays loaded for as long as its context lives.
class Function {
 public:
  /// The bytes of one argument.
  using Argument = std::span<const std::byte>;

  /// Enqueues the kernel, after checking the arguments' number and sizes. Pointers are `void*`.
  template <class... Args>
  void operator()(const LaunchOptions& options, const Args&... args) const {
    static_assert((std::is_trivially_copyable_v<Args> && ...), "pass a Buffer as buffer.data()");
    const std::array<Argument, sizeof...(Args)> packed{std::as_bytes(std::span{&args, 1})...};
    launch(options, packed);
  }
  void launch(const LaunchOptions& options, std::span<const Argument> arguments) const;

  [[nodiscard]] const KernelSource& source() const;

  /// How many clusters, or blocks if it has none, the device can run at once.
  [[nodiscard]] int resident_clusters(int block_size) const;

 private:
  friend class Device;
  friend class detail::Backend;
  Function(std::shared_ptr<detail::Backend> backend, const detail::LoadedKernel& kernel);

  std::shared_ptr<detail::Backend> backend_;
  const detail::LoadedKernel* kernel_;
};

/// One context of one GPU. Copies are the same device, and any thread may use it, whichever context
/// is current there.
class Device {
 public:
  /// How many GPUs there are; 0 without a driver.
  [[nodiscard]] static int count();

  /// A GPU's primary context, which is the one that the CUDA runtime uses.
  [[nodiscard]] static Device cuda(int ordinal = 0);

  /// The calling thread's context, or `cuda(0)` if it has none.
  [[nodiscard]] static Device current();

  explicit Device(std::shared_ptr<detail::Backend> backend);

  [[nodiscard]] const DeviceInfo& info() const;

  [[nodiscard]] Buffer allocate(std::size_t bytes) const;

  /// These two run after the stream's earlier work, and return when they are done.
  void upload(DeviceSpan to, const void* from, std::size_t bytes, Stream stream = nullptr) const;
  void download(void* to, DeviceSpan from, std::size_t bytes, Stream stream = nullptr) const;

  /// These two only enqueue.
  void copy(DeviceSpan to, DeviceSpan from, std::size_t bytes, Stream stream = nullptr) const;
  void fill(DeviceSpan to, std::uint8_t value, std::size_t bytes, Stream stream = nullptr) const;

  [[nodiscard]] OwnedStream create_stream() const;
  void synchronize(Stream stream = nullptr) const;

  /// Compiles a kernel or takes it from the cache, once per context however many threads ask.
  [[nodiscard]] Function load(const KernelSource& source) const;

  /// The same, but `generate` runs only on this context's first call with `key`.
  [[nodiscard]] Function load(const std::string& key,
                              const std::function<KernelSource()>& generate) const;

  /// Checks the spec and encodes it.
  [[nodiscard]] TensorMap tensor_map(const TensorMapSpec& spec) const;

  /// How many modules of PTX this context has loaded, from the cache too.
  [[nodiscard]] int compile_count() const;

  [[nodiscard]] detail::Backend& backend() const { return *backend_; }

 private:
  friend class detail::Backend;

  std::shared_ptr<detail::Backend> backend_;
};

}  // namespace ptxgen
