#pragma once

#include "step.hpp"

/// How instructions reach memory. All of these report what they find wrong.
namespace ptxgen::sim {

/// Bytes that are known to be there.
struct Target {
  Space space = Space::global;
  std::uint64_t address = 0;  ///< In that space.
  std::uint64_t bytes = 0;
  std::byte* data = nullptr;
  Segment* segment = nullptr;  ///< Null for a thread's own memory and for parameters.
  std::uint64_t offset = 0;    ///< In the segment.
  Block* owner = nullptr;      ///< Of shared memory.
  bool is_visit = true;        ///< Its owner must not end before the access is known to have.
};

[[nodiscard]] Target locate(const Step& step, int lane, Space space, std::uint64_t address,
                            std::uint64_t bytes, std::uint64_t alignment);

/// The same for global, constant or the block's own shared memory, or the kernel's parameters. For
/// all else, and for bytes that are not there, it has no data and reports nothing.
[[nodiscard]] Target find_plain(const Step& step, Space space, std::uint64_t address,
                                std::uint64_t bytes);

/// A thread's own access, which reads unless `access.writes` is set afterwards.
[[nodiscard]] Accessor thread_access(const Step& step, int lane);

/// An access by asynchronous work that the lane issues, and that `agent` does at `time`.
[[nodiscard]] Accessor async_access(const Step& step, int lane, Agent agent, Time time,
                                    const Clock& known);

/// Checks the access against earlier ones, and notes it for later ones. It moves no data.
void record(const Step& step, int lane, const Target& target, Accessor accessor);

/// Reports a conflict within the target, and returns if that is waived.
void object(const Step& step, int lane, const Target& target, const Access& access,
            const Conflict& conflict);

/// A plain read.
[[nodiscard]] Bits load(const Step& step, int lane, Space space, std::uint64_t address, int bytes);

/// Whether anyone can still be using the shared memory of a block whose last thread ends here.
void check_visitors(const Step& step);

}  // namespace ptxgen::sim
