#pragma once

#include "streams.hpp"

namespace ptxgen::sim {

/// A simulated GPU as a host drives it. Copies, fills and launches only enqueue, and one thread at
/// a time may call.
class Gpu {
 public:
  explicit Gpu(const Options& chosen);

  [[nodiscard]] std::uint64_t allocate(std::size_t bytes);
  void free_on(Stream stream, std::uint64_t address);

  /// Throws unless one allocation has all the bytes.
  void check_range(std::uint64_t address, std::size_t bytes);

  void upload(std::uint64_t to, const void* from, std::size_t bytes, Stream stream);
  void download(void* to, std::uint64_t from, std::size_t bytes, Stream stream);
  void copy(std::uint64_t to, std::uint64_t from, std::size_t bytes, Stream stream);
  void fill(std::uint64_t to, std::uint8_t value, std::size_t bytes, Stream stream);
  /// Has `produce` write the bytes when their turn comes.
  void write(std::uint64_t to, std::size_t bytes, Stream stream,
             std::function<void(std::byte*)> produce);

  void launch(const LaunchShape& shape, void** arguments, Stream stream, bool may_start_early,
              Placement placement);

  [[nodiscard]] const DeviceInfo& info() const { return options.device; }

  const Options options;
  DeviceMemory memory{options.device.memory_bytes};
  Crew crew{options, memory};
  Streams streams{crew};
  bool may_stage_undefined = false;  ///< For each Launch.

 private:
  std::byte* touch(std::uint64_t address, std::size_t bytes, Accessor accessor, bool writes);

  std::int64_t allocations_ = 0;
};

/// The one behind a device from make_device().
[[nodiscard]] Gpu& gpu_of(const Device& device);

}  // namespace ptxgen::sim
