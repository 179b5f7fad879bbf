#include "scratch.hpp"

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include <ptxgen/support/fail.hpp>

namespace ptxgen::detail {
namespace {

constexpr std::uint64_t kAlignment = 16;

struct Claims {
  std::mutex mutex;
  std::condition_variable released;
  std::vector<const void*> workspaces;  ///< At most one for each thread.
};

/// It is never destroyed, as other threads may still launch while the program ends.
Claims& claims() {
  static auto& all = *new Claims;
  return all;
}

}  // namespace

std::size_t Scratch::checked_size() const {
  if (memory.data() == nullptr) {
    require(memory.size().value_or(0) == 0, "workspace is null");
    return 0;
  }
  require(memory.size().has_value(),
          "workspace has no size; give it as DeviceSpan{{pointer, bytes}}");
  require(memory.address() % kAlignment == 0,
          "workspace is at {:#x}, but must be aligned to {} bytes", memory.address(), kAlignment);
  return memory.size().value_or(0);
}

WorkspaceLock::WorkspaceLock(const Device& device, const Scratch& scratch,
                             const WorkspaceLayout& layout, Stream stream) {
  if (layout.bytes() == 0) return;
  claim_.emplace(scratch.memory.data());
  if (scratch.kind == WorkspaceRef::Kind::bare)
    device.fill(scratch.memory, 0, layout.reduction.counter_bytes, stream);
}

WorkspaceLock::Claim::Claim(const void* workspace) : workspace_{workspace} {
  Claims& all = claims();
  std::unique_lock lock{all.mutex};
  all.released.wait(lock, [&] { return std::ranges::count(all.workspaces, workspace) == 0; });
  all.workspaces.push_back(workspace);
}

WorkspaceLock::Claim::~Claim() {
  Claims& all = claims();
  {
    const std::lock_guard lock{all.mutex};
    std::erase(all.workspaces, workspace_);
  }
  all.released.notify_all();
}

}  // namespace ptxgen::detail
