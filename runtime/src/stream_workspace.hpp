#pragma once

#include <mutex>

#include <ptxgen/detail/stream_buffer.hpp>

#include "scratch.hpp"

namespace ptxgen::detail {

/// One call's use of the workspace that the library keeps for a stream. Other threads that use the
/// stream's workspace wait until this ends, so it cannot be replaced under a launch.
class StreamWorkspace {
 public:
  StreamWorkspace(const Device& device, Stream stream) : device_{device}, stream_{stream} {}

  /// At least so many bytes. A graph may be replayed on any stream, so under capture they are the
  /// graph's own.
  [[nodiscard]] Scratch take(std::size_t bytes);

  /// Frees those of all streams.
  static void release_all(const Device& device);

 private:
  class Kept;
  class Table;

  const Device& device_;
  Stream stream_;
  std::shared_ptr<Kept> kept_;
  std::unique_lock<std::mutex> lock_;
  std::optional<StreamBuffer> for_this_call_;
};

}  // namespace ptxgen::detail
