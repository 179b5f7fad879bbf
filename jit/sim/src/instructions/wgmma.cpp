// Warpgroup matrix multiplies. Like a TMA copy, one computes when it is issued, and owns its sums
// and its operands until it has been waited for.

#include <algorithm>
#include <cstring>

#include "access.hpp"
#include "instructions/fragments.hpp"
#include "tensor_map.hpp"

namespace ptxgen::sim {
namespace {

constexpr int kCore = 8;  ///< The rows of a core matrix.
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
  [[nodiscard]] std::uint64_t address_of(int mn, int k, int element_bits) const {
    const int row_bytes = std::max(swizzle_bytes_, kCoreRowBytes);
    const int row = is_transposed_ ? k : mn;
    const int along = element_bits * (is_transposed_ ? mn : k) / 8;
    const bool is_swapped = is_transposed_ && swizzle_bytes_ == 0;
    const std::uint64_t plain = start_ + row % kCore * row_bytes + along % row_bytes +
                                row / kCore * (is_swapped ? leading_ : stride_) +
                                along / row_bytes * (is_swapped ? stride_ : leading_);
    return swizzled(plain - base_, swizzle_bytes_) + base_;
  }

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

/// Where the operands that follow the sums stand among a wgmma's sources.
struct Sources {
  explicit Sources(const Opcode& opcode)
      : product{opcode},
        a_is_in_registers{opcode.operands()[1].count > 1},
        a{static_cast<std::size_t>(opcode.operands()[0].count)},
        b{a + opcode.operands()[1].count} {}

  Product product;
  bool a_is_in_registers;
  std::size_t a;
  std::size_t b;
  std::size_t metadata = b + 1;
  std::size_t accumulates = product.is_sparse ? b + 3 : b + 1;
  std::size_t a_sign = accumulates + 1;
  std::size_t b_sign = accumulates + 2;
  std::size_t transposes_a = accumulates + 3;
  std::size_t transposes_b = a_is_in_registers ? accumulates + 3 : accumulates + 4;
};

/// One wgmma.mma_async that all four warps have reached.
class Multiply {
 public:
  Multiply(const Step& step, std::span<Warp* const> warps, const Sources& sources)
      : step_{step}, warps_{warps}, at_{sources} {
    for (const Warp* warp : warps) known_.join(warp->order.release(kAllLanes, step.launch.now));
  }

  void run() const {
    const std::vector<Operand>& sums = step_.instruction.results;
    const Product& product = at_.product;
    Matrix b = fetch(product.b_format, at_.b, at_.transposes_b, 0, product.columns, product.depth);
    if (is_float(product.result_type) && step_.word(at_.a_sign, 0) != step_.word(at_.b_sign, 0))
      std::ranges::transform(b, b.begin(), std::negate{});
    for (Warp* warp : warps_) {
      const Step own{*warp, step_.instruction, kAllLanes};
      const auto differs = [&](std::size_t source) {
        return own.source(source)[0] != step_.source(source)[0];
      };
      if (differs(at_.b) || (!at_.a_is_in_registers && differs(at_.a)))
        own.report(FindingKind::misuse, 0, "has other descriptors than the rest of its warpgroup");
      const bool accumulates = own.predicate(at_.accumulates, 0);
      for (const Operand& sum : sums) {
        if (accumulates) own.require_defined(sum, kAllLanes);
        own.define(sum, kAllLanes);
      }
      const int first_row = warp->index % kWarpsPerWarpgroup * kWarpRows;
      Matrix a = at_.a_is_in_registers ? product.read_a(own, at_.a)
                                       : fetch(product.a_format, at_.a, at_.transposes_a, first_row,
                                               kWarpRows, product.a_depth);
      if (product.is_sparse) a = product.spread(own, a, at_.metadata);
      product.multiply_add(own, a, b, accumulates ? std::optional<std::size_t>{0} : std::nullopt);
    }
  }

 private:
  /// `count` lines along M or N.
  [[nodiscard]] Matrix fetch(const OperandFormat& format, std::size_t source,
                             std::size_t transposes, int first, int count, int depth) const {
    const bool is_transposed = format.bits == 16 && step_.word(transposes, 0) != 0;
    const Descriptor descriptor{step_.source(source)[0], is_transposed};
    Accessor reader = async_access(step_, 0, multiplier_of(step_.warp),
                                   step_.warp.multiply_groups.committed + 1, known_);
    reader.needs_value = true;
    const int per_row = 8 * kCoreRowBytes / format.bits;
    Matrix values(depth * count);
    for (int mn = 0; mn < count; mn += is_transposed ? per_row : 1) {
      for (int k = 0; k < depth; k += is_transposed ? 1 : per_row) {
        const Target row =
            locate(step_, 0, Space::shared, descriptor.address_of(first + mn, k, format.bits),
                   kCoreRowBytes, 1);
        record(step_, 0, row, reader);
        std::array<std::uint32_t, kCoreRowBytes / 4> words{};
        std::memcpy(words.data(), row.data, kCoreRowBytes);
        for (int i = 0; i < per_row; ++i) {
          const int bit = i * format.bits;
          values[k * count + mn + i * (is_transposed ? 1 : count)] =
              format.value(words[bit / 32] >> bit % 32);
        }
      }
    }
    return values;
  }

  const Step& step_;
  std::span<Warp* const> warps_;
  const Sources& at_;
  Clock known_;
};

void take_registers(const Step& step, const Sources& at) {
  Warp& warp = step.warp;
  const std::span<const Operand> sources = step.instruction.sources;
  for (const Operand& operand : sources.subspan(at.a)) step.require_defined(operand, kAllLanes);
  for (const Operand& taken : sources.first(at.a_is_in_registers ? at.b : at.a)) {
    if (taken.declared == nullptr)
      step.report(FindingKind::misuse, 0, "has a matrix that is not all registers");
    RegisterState& state = warp.register_states[taken.slot];
    if (state.fences_at_last_use == warp.multiply_fences)
      step.report(FindingKind::race, 0, "takes %{} with no wgmma.fence since its last use",
                  taken.declared->name);
    state.owning_group = warp.multiply_groups.committed + 1;
    state.owning_instruction = step.position();
  }
}

void issue(Step& step, const Sources& sources) {
  step.require_whole_warp();
  std::deque<Warp>& all = step.block.warps;
  const int first = step.warp.index / kWarpsPerWarpgroup * kWarpsPerWarpgroup;
  if (first + kWarpsPerWarpgroup > std::ssize(all))
    step.report(FindingKind::misuse, 0,
                "needs a warpgroup of 128 threads, but the block ends sooner");
  take_registers(step, sources);
  step.warp.awaited_multiply = step.position();
  step.warp.blocked = kAllLanes;

  const std::array warps{&all[first], &all[first + 1], &all[first + 2], &all[first + 3]};
  if (!std::ranges::all_of(warps,
                           [&](Warp* warp) { return warp->awaited_multiply == step.position(); }))
    return;
  Multiply{step, warps, sources}.run();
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
    semantics.run = [sources = Sources{opcode}](Step& step) { issue(step, sources); };
    semantics.keeps_registers = true;
    semantics.describe_wait = [](const Step&, int) {
      return "waits for the rest of its warpgroup";
    };
  }
  return semantics;
}

}  // namespace ptxgen::sim
