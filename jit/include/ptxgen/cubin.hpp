#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include <ptxgen/device.hpp>

namespace ptxgen::jit {

inline constexpr std::size_t kLargestCubin = std::size_t{256} << 20;

struct KernelInfo {
  std::string name{};
  std::vector<std::size_t> parameter_bytes{};
  int registers = 0;
  int shared_bytes = 0;  ///< Static.
  int stack_bytes = 0;
  /// Stores and loads. Only the compiler's log has it, so a cubin from a file does not.
  std::optional<int> spill_bytes{};
  int block_size = 0;  ///< The threads that it requires, or 0.
  int cluster_size = 1;
};

/// Machine code for one SM version.
class Cubin {
 public:
  /// From C++ name expressions to the names in the cubin.
  using Names = std::map<std::string, std::string, std::less<>>;

  /// Throws unless the bytes are a whole cubin.
  explicit Cubin(std::string bytes, std::string log = {}, Names names = {});

  [[nodiscard]] static Cubin read(const std::filesystem::path& path);
  void write(const std::filesystem::path& path) const;

  [[nodiscard]] const std::string& bytes() const { return bytes_; }
  [[nodiscard]] const std::string& log() const { return log_; }
  [[nodiscard]] const Names& names() const { return names_; }
  [[nodiscard]] const std::vector<KernelInfo>& kernels() const { return kernels_; }

  /// By its name or its name expression. Throws, listing the others, if there is none.
  [[nodiscard]] const KernelInfo& kernel(std::string_view name) const;

  /// As in `sm_90a`.
  [[nodiscard]] std::string target() const;
  [[nodiscard]] bool can_run_on(const DeviceInfo& device) const;

 private:
  std::string bytes_;
  std::string log_;
  Names names_;
  std::vector<KernelInfo> kernels_;
  int sm_ = 0;
  bool is_specific_ = false;
};

/// A cubin, loaded for as long as the context lives. Modules of the same bytes on one device are
/// one module, with the same variables.
class Module {
 public:
  /// Throws `unsupported` for a cubin of another SM version, and on the simulator.
  Module(const Device& device, Cubin cubin);

  /// Its launches are checked against the kernel's parameters.
  [[nodiscard]] Function kernel(std::string_view name, int dynamic_shared_bytes = 0) const;

  /// A `__device__` or `__constant__` variable.
  [[nodiscard]] DeviceSpan global(std::string_view name) const;

  /// `T` must have the variable's size. These two wait for the stream.
  template <class T>
  [[nodiscard]] T read(std::string_view name, Stream stream = nullptr) const {
    static_assert(std::is_trivially_copyable_v<T>);
    T value{};
    device_.download(&value, global(name, sizeof value), sizeof value, stream);
    return value;
  }
  template <class T>
  void write(std::string_view name, const T& value, Stream stream = nullptr) const {
    static_assert(std::is_trivially_copyable_v<T>);
    device_.upload(global(name, sizeof value), &value, sizeof value, stream);
  }

  [[nodiscard]] const Cubin& cubin() const { return cubin_; }

 private:
  [[nodiscard]] DeviceSpan global(std::string_view name, std::size_t bytes) const;

  Device device_;
  Cubin cubin_;
  void* handle_;
};

}  // namespace ptxgen::jit
