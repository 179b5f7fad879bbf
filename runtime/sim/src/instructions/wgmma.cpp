// Warpgroup matrix multiplies. Like a TMA copy, one computes when it is issued, and owns its sums
// and its operands until it has been waited for.

#include <algorithm>
#include <cstring>

#include "access.hpp"
#include "instructions/numbers.hpp"
#include "tensor_map.hpp"

namespace ptxgen::sim {
namespace {

constexpr int kRows = 64;
constexpr int kDepth = 16;
constexpr int kCore = 8;  ///< A core matrix has 8 rows of 8 elements.
constexpr int kCoreRowBytes = 16;

Agent multiplier_of(const Warp& warp) {
  return warp.block.first_agent + agents::kWarpgroups + warp.index / kWarpsPerWarpgroup;
}

/// Where an operand lies in shared memory.
class Descriptor {
 public:
  Descriptor(Bits bits, bool is_transposed)
      : start_{field(bits, 0)},
        leading_{field(bits, 16)},
        stride_{field(bits, 32)},
        swizzle_bytes_{bits >> 62 == 0 ? 0 : 256 >> (bits >> 62)},
        base_{(bits >> 49) % 8 * 128},
        is_transposed_{is_transposed} {}

  /// Of the row of a core matrix that starts at this element.
  [[nodiscard]] std::uint64_t address_of(int mn, int k) const {
    const int row_bytes = std::max(swizzle_bytes_, kCoreRowBytes);
    const int row = is_transposed_ ? k : mn;
    const int along = 2 * (is_transposed_ ? mn : k);
    const bool is_swapped = is_transposed_ && swizzle_bytes_ == 0;
    const std::uint64_t plain = start_ + row % kCore * row_bytes + along % row_bytes +
                                row / kCore * (is_swapped ? leading_ : stride_) +
                                along / row_bytes * (is_swapped ? stride_ : leading_);
    return swizzled(plain - base_, swizzle_bytes_) + base_;
  }

  [[nodiscard]] bool is_transposed() const { return is_transposed_; }

 private:
  static std::uint64_t field(Bits bits, int position) {
    return low_bits(bits >> position, 14) * kCoreRowBytes;
  }

  std::uint64_t start_;
  std::uint64_t leading_;
  std::uint64_t stride_;
  int swizzle_bytes_;
  std::uint64_t base_;
  bool is_transposed_;
};

/// One wgmma.mma_async that all four warps have reached.
class Multiply {
 public:
  Multiply(const Step& step, std::span<Warp* const> warps, const FloatFormat& format)
      : step_{step},
        warps_{warps},
        format_{format},
        sums_{step.instruction.results},
        columns_{2 * static_cast<int>(sums_.size())} {
    for (const Warp* warp : warps) known_.join(warp->order.release(kAllLanes, step.launch.now));
  }

  void run() const {
    enum { kA, kB, kAccumulates, kScaleA, kScaleB, kTransposesA, kTransposesB };
    const auto operand = [&](const Step& step, int which) {
      return step.source(sums_.size() + which)[0];
    };
    const auto descriptor = [&](int which, int transposes) {
      return Descriptor{operand(step_, which), operand(step_, transposes) != 0};
    };
    const auto sign = static_cast<float>(
        static_cast<std::int64_t>(operand(step_, kScaleA) * operand(step_, kScaleB)));
    const std::vector<float> b = fetch(descriptor(kB, kTransposesB), 0, columns_, sign);
    for (Warp* warp : warps_) {
      const Step own{*warp, step_.instruction, kAllLanes};
      if (operand(own, kB) != operand(step_, kB) || operand(own, kA) != operand(step_, kA))
        own.report(FindingKind::misuse, 0, "has other descriptors than the rest of its warpgroup");
      const int first_row = warp->index % kWarpsPerWarpgroup * kRows / kWarpsPerWarpgroup;
      accumulate(own, fetch(descriptor(kA, kTransposesA), first_row, kRows / kWarpsPerWarpgroup, 1),
                 b, own.predicate(sums_.size() + kAccumulates, 0));
    }
  }

 private:
  /// `count` lines along M or N. The result has a row of them for each k.
  [[nodiscard]] std::vector<float> fetch(const Descriptor& descriptor, int first, int count,
                                         float sign) const {
    Accessor reader = async_access(step_, 0, multiplier_of(step_.warp),
                                   step_.warp.multiply_groups.committed + 1, known_);
    reader.needs_value = true;
    const int mn_step = descriptor.is_transposed() ? kCore : 1;
    const int k_step = descriptor.is_transposed() ? 1 : kCore;
    const int element_step = descriptor.is_transposed() ? 1 : count;
    std::vector<float> values(kDepth * count);
    for (int mn = 0; mn < count; mn += mn_step) {
      for (int k = 0; k < kDepth; k += k_step) {
        const Target row =
            locate(step_, 0, Space::shared, descriptor.address_of(first + mn, k), kCoreRowBytes, 1);
        record(step_, 0, row, reader);
        std::array<std::uint16_t, kCore> elements{};
        std::memcpy(elements.data(), row.data, kCoreRowBytes);
        for (int i = 0; i < kCore; ++i)
          values[k * count + mn + i * element_step] =
              sign * static_cast<float>(format_.value(elements[i]));
      }
    }
    return values;
  }

  void accumulate(const Step& own, const std::vector<float>& a, const std::vector<float>& b,
                  bool accumulates) const {
    constexpr int kWarpRows = kRows / kWarpsPerWarpgroup;
    for (const Operand& sum : sums_) {
      if (accumulates) own.require_defined(sum, kAllLanes);
      own.define(sum, kAllLanes);
    }
    for (int column = 0; column < columns_; column += kCore) {
      for (int row = 0; row < kWarpRows; ++row) {
        std::array<double, kCore> products{};
        for (int k = 0; k < kDepth; ++k) {
          const double left = a[k * kWarpRows + row];
          for (int i = 0; i < kCore; ++i) products[i] += left * b[k * columns_ + column + i];
        }
        for (int i = 0; i < kCore; ++i) {
          Bits& sum = own.result(column / 2 + row / kCore * 2 + i % 2)[row % kCore * 4 + i / 2];
          const float before =
              accumulates ? std::bit_cast<float>(static_cast<std::uint32_t>(sum)) : 0;
          sum = std::bit_cast<std::uint32_t>(static_cast<float>(before + products[i]));
        }
      }
    }
  }

  const Step& step_;
  std::span<Warp* const> warps_;
  const FloatFormat& format_;
  const std::vector<Operand>& sums_;
  int columns_;
  Clock known_;
};

void take_registers(const Step& step) {
  Warp& warp = step.warp;
  const std::vector<Operand>& sums = step.instruction.results;
  for (const Operand& operand : std::span{step.instruction.sources}.subspan(sums.size()))
    step.require_defined(operand, kAllLanes);
  for (const Operand& sum : sums) {
    if (sum.declared == nullptr)
      step.report(FindingKind::misuse, 0, "has a sum that is no register");
    RegisterState& state = warp.register_states[sum.slot];
    if (state.fences_at_last_use == warp.multiply_fences)
      step.report(FindingKind::race, 0, "takes %{} with no wgmma.fence since its last use",
                  sum.declared->name);
    state.owning_group = warp.multiply_groups.committed + 1;
    state.owning_instruction = step.position();
  }
}

void issue(Step& step, const FloatFormat& format) {
  step.require_whole_warp();
  std::deque<Warp>& all = step.block.warps;
  const int first = step.warp.index / kWarpsPerWarpgroup * kWarpsPerWarpgroup;
  if (first + kWarpsPerWarpgroup > std::ssize(all))
    step.report(FindingKind::misuse, 0,
                "needs a warpgroup of 128 threads, but the block ends sooner");
  take_registers(step);
  step.warp.awaited_multiply = step.position();
  step.warp.blocked = kAllLanes;

  const std::array warps{&all[first], &all[first + 1], &all[first + 2], &all[first + 3]};
  if (!std::ranges::all_of(warps,
                           [&](Warp* warp) { return warp->awaited_multiply == step.position(); }))
    return;
  Multiply{step, warps, format}.run();
  for (Warp* warp : warps) {
    warp->awaited_multiply.reset();
    step.machine.let_go(*warp, kAllLanes);
  }
}

/// The four warps' parts are one operation, so a warp that has waited knows that all have ended.
void wait_for_groups(Step& step) {
  Groups& groups = step.warp.multiply_groups;
  groups.wait(step.source(0)[0]);
  step.warp.order.acquire(step.lanes, {multiplier_of(step.warp), groups.finished});
}

}  // namespace

Bound bind_wgmma(const Opcode& opcode) {
  if (!opcode.is({"wgmma"})) return std::nullopt;
  Semantics semantics{.run = wait_for_groups, .gathering = Gathering::warp};
  if (opcode.has("fence")) semantics.run = [](Step& step) { ++step.warp.multiply_fences; };
  if (opcode.has("commit_group"))
    semantics.run = [](Step& step) { ++step.warp.multiply_groups.committed; };
  if (opcode.has("mma_async")) {
    semantics.run = [format = FloatFormat{opcode.type(1)}](Step& step) { issue(step, format); };
    semantics.keeps_registers = true;
    semantics.describe_wait = [](const Step&, int) {
      return "waits for the rest of its warpgroup";
    };
  }
  return semantics;
}

}  // namespace ptxgen::sim
