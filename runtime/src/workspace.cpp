#include <ptxgen/workspace.hpp>

#include <algorithm>

#include <ptxgen/detail/backend.hpp>

#include "scratch.hpp"

namespace ptxgen {
namespace {

void clear_counters(const Device& device, DeviceSpan memory, Stream stream) {
  const std::size_t bytes =
      std::min(detail::Scratch{memory}.checked_size(), detail::WorkspaceLayout::kCounterRoom);
  if (bytes == 0) return;
  device.fill(memory, 0, bytes, stream);
  if (!device.backend().is_capturing(stream)) device.synchronize(stream);
}

}  // namespace

Workspace::Workspace(const Device& device, std::size_t bytes) : owned_{device.allocate(bytes)} {
  // A stream of its own keeps this from waiting for the caller's work.
  if (bytes != 0) clear_counters(device, owned_, device.create_stream());
}

Workspace::Workspace(const Device& device, DeviceSpan memory, Stream stream) : wrapped_{memory} {
  clear_counters(device, memory, stream);
}

}  // namespace ptxgen
