#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <ptxgen/device.hpp>

/// A GPU that is simulated on the CPU. It runs PTX text, and stops at the first thing wrong.
namespace ptxgen::sim {

/// Of a block in its grid, or of a thread in its block.
struct Index {
  std::int64_t x = 0;
  std::int64_t y = 0;
  std::int64_t z = 0;

  friend bool operator==(const Index&, const Index&) = default;
};

struct SourcePlace {
  std::string file{};
  int line = 0;
};

/// Who did something, and where in the code.
struct Site {
  std::string kernel{};  ///< Empty for a copy or a fill, which has none of the rest.
  Index block{};
  std::optional<Index> thread{};  ///< Missing for a TMA load or a wgmma that is under way.
  int ptx_line = 0;
  std::string instruction{};
  std::string source_file{};  ///< The C++ that emitted it, or what `.loc` says, or nothing.
  int source_line = 0;
  std::vector<SourcePlace> inlined_at{};  ///< The calls that led there, from the innermost.
};

/// Later releases may add kinds.
enum class FindingKind {
  out_of_bounds,
  misaligned,
  never_written,
  race,
  still_owned,  ///< By an asynchronous operation.
  deadlock,
  runaway,  ///< The launch went past Options::max_instructions.
  misuse,   ///< An instruction's own rules were broken.
  trap,     ///< A trap, or a failed assertion.
};

[[nodiscard]] std::string_view to_string(FindingKind kind);

/// One party to a finding, and what it did or waits for.
struct Remark {
  Site site{};
  std::string text{};
};

struct Finding {
  FindingKind kind = FindingKind::misuse;
  std::vector<Remark> remarks{};  ///< The thread that ran into it comes first.
  std::uint64_t seed = 0;
};

[[nodiscard]] std::string to_string(const Finding& finding);

/// What a call that waits for the device throws at a finding. All work that was enqueued is
/// dropped, and the device can be used again.
class Fault : public Error {
 public:
  explicit Fault(Finding finding);

  [[nodiscard]] const Finding& finding() const noexcept { return *finding_; }

 private:
  std::shared_ptr<const Finding> finding_;
};

/// Must not use the device.
using Printer = std::function<void(std::string_view)>;

/// Follows one thread of every launch.
struct Trace {
  Index block{};
  Index thread{};
  Printer print{};  ///< Gets a line for each instruction, with what it wrote.
};

/// One thread's result from its operands, all as bits. An operand's upper bits may hold anything.
using OwnInstruction = std::function<std::uint64_t(std::span<const std::uint64_t>)>;

struct Options {
  DeviceInfo device = describe_device(Arch::sm_90a);

  /// Chooses the order of blocks, warps and completions. The same seed and the same calls give the
  /// same run.
  std::uint64_t seed = 1;

  /// The most clusters of a launch (or blocks, if it has none) that run at once. By default the
  /// seed chooses, from one to as many as fit.
  std::optional<int> resident{};

  /// For one launch, counting a warp's instruction once. At most 4,000,000,000.
  std::int64_t max_instructions = 1'000'000'000;

  Printer print{};  ///< Gets what kernels print, which otherwise goes to standard output.
  std::optional<Trace> trace{};

  /// Opcodes that the instruction table lacks, each with one result and any number of values.
  std::map<std::string, OwnInstruction, std::less<>> own_instructions{};

  /// Without this it runs faster, but finds no `race`, and no `still_owned` or `never_written` in
  /// shared or global memory.
  bool tracks_races = true;

  /// Says whether to go on after a `race`, `still_owned` or `never_written`. Once it has agreed, it
  /// is not asked about the same instructions again. It must not use the device.
  std::function<bool(const Finding&)> waives{};
};

/// Its addresses are not the host's. Work runs when a call waits for it.
[[nodiscard]] Device make_device(const Options& options = {});

}  // namespace ptxgen::sim
