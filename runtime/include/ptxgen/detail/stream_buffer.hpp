#pragma once

#include <ptxgen/detail/backend.hpp>

namespace ptxgen::detail {

/// Device memory that is allocated and freed in the order of a stream, so that neither waits. If
/// the stream is capturing, the memory belongs to the graph. The device must outlive it.
class StreamBuffer {
 public:
  StreamBuffer(const Device& device, Stream stream, std::size_t bytes)
      : backend_{device.backend()},
        stream_{stream},
        memory_{backend_.allocate_on(stream, bytes), bytes} {}
  StreamBuffer(const StreamBuffer&) = delete;
  StreamBuffer& operator=(const StreamBuffer&) = delete;
  ~StreamBuffer() { backend_.free_on(stream_, memory_.data()); }

  [[nodiscard]] DeviceSpan span() const { return memory_; }

 private:
  Backend& backend_;
  Stream stream_;
  DeviceSpan memory_;
};

}  // namespace ptxgen::detail
