#pragma once

#include <functional>

#include <ptxgen/detail/workspace_layout.hpp>
#include <ptxgen/workspace.hpp>

/// How a launch comes by its workspace, and has it to itself.
namespace ptxgen::detail {

/// The memory that a launch is offered. With Kind::workspace, its counters are known to be zero.
struct Scratch {
  Scratch() = default;
  Scratch(WorkspaceRef::Kind its_kind, DeviceSpan its_memory)
      : kind{its_kind}, memory{its_memory} {}
  Scratch(const WorkspaceRef& given) : Scratch{given.kind(), given.memory()} {}

  /// Throws if the memory cannot be a workspace.
  [[nodiscard]] std::size_t checked_size() const;

  WorkspaceRef::Kind kind = WorkspaceRef::Kind::workspace;
  DeviceSpan memory{nullptr, 0};
};

/// A launch asks this for the bytes that it wants, after it has checked its arguments and before it
/// takes a lock. It may be offered fewer.
using ScratchSource = std::function<Scratch(std::size_t bytes)>;

/// Held while a launch enqueues all that uses its workspace. Threads that share a stream may share
/// a workspace too, and without this one's kernels could land between another's.
class WorkspaceLock {
 public:
  /// It also enqueues the clearing of the layout's counters, unless they are known to be zero.
  WorkspaceLock(const Device& device, const Scratch& scratch, const WorkspaceLayout& layout,
                Stream stream);

 private:
  /// Each workspace has a lock of its own, since a launch can block on its stream's full queue.
  class Claim {
   public:
    explicit Claim(const void* workspace);
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim();

   private:
    const void* workspace_;
  };

  std::optional<Claim> claim_;
};

}  // namespace ptxgen::detail
