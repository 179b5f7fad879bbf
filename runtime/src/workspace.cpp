#include <ptxgen/workspace.hpp>

#include <algorithm>

#include <ptxgen/detail/backend.hpp>
#include <ptxgen/detail/gemm/work.hpp>
#include <ptxgen/support/fail.hpp>

#include "workspace_memory.hpp"

namespace ptxgen {
namespace {

constexpr std::uint64_t kAlignment = 16;

void clear_counters(const Device& device, DeviceSpan memory, Stream stream) {
  const std::size_t bytes =
      std::min(detail::checked_workspace_size(memory), gemm_detail::kWorkspaceCounterBytes);
  if (bytes == 0) return;
  device.fill(memory, 0, bytes, stream);
  if (!device.backend().is_capturing(stream)) device.synchronize(stream);
}

}  // namespace

std::size_t detail::checked_workspace_size(DeviceSpan memory) {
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

Workspace::Workspace(const Device& device, std::size_t bytes) : owned_{device.allocate(bytes)} {
  // A stream of its own keeps this from waiting for the caller's work.
  if (bytes != 0) clear_counters(device, owned_, device.create_stream());
}

Workspace::Workspace(const Device& device, DeviceSpan memory, Stream stream) : wrapped_{memory} {
  clear_counters(device, memory, stream);
}

}  // namespace ptxgen
