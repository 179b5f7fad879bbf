#pragma once

#include <cstddef>

#include <ptxgen/device.hpp>

namespace ptxgen {

/// Scratch memory for launches that split tiles or copy operands. It serves one launch at a time:
/// all plans and threads that use one stream can share it, but streams or graphs that run at the
/// same time each need their own.
class Workspace {
 public:
  /// One of no bytes.
  Workspace() = default;

  Workspace(const Device& device, std::size_t bytes);

  /// Wraps the caller's memory, of any content and size, aligned to 16 bytes. It is made ready on
  /// `stream`, and the constructor waits for that unless the stream is capturing.
  Workspace(const Device& device, DeviceSpan memory, Stream stream = nullptr);

  [[nodiscard]] DeviceSpan memory() const { return owned_.size() != 0 ? owned_.span() : wrapped_; }
  [[nodiscard]] std::size_t size() const { return memory().size().value_or(0); }

 private:
  Buffer owned_;
  DeviceSpan wrapped_{nullptr, 0};
};

/// The scratch memory of one launch: none, a Workspace, or bare memory of a known size. A launch
/// has to clear part of bare memory first, which a Workspace spares it.
class WorkspaceRef {
 public:
  enum class Kind { none, workspace, bare };

  WorkspaceRef() = default;
  WorkspaceRef(const Workspace& workspace) : kind_{Kind::workspace}, memory_{workspace.memory()} {}
  WorkspaceRef(DeviceSpan memory) : kind_{Kind::bare}, memory_{memory} {}
  WorkspaceRef(const Buffer& buffer) : WorkspaceRef{buffer.span()} {}

  [[nodiscard]] Kind kind() const { return kind_; }
  [[nodiscard]] DeviceSpan memory() const { return memory_; }

 private:
  Kind kind_ = Kind::none;
  DeviceSpan memory_{nullptr, 0};
};

/// Waits for the device, and frees the workspaces that gemm() and decode_tokens() keep.
void release_workspaces(const Device& device);

}  // namespace ptxgen
