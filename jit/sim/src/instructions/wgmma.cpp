// Warpgroup matrix multiplies. Like a TMA copy, one computes when it is issued, and owns its sums
// and its operands until it has been waited for.

#include <algorithm>

#include "instructions/descriptor.hpp"

namespace ptxgen::sim {
namespace {

Agent multiplier_of(const Warp& warp) {
  return warp.block.first_agent + agents::kWarpgroups + warp.index / kWarpsPerWarpgroup;
}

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
    const Descriptor descriptor{step_.block, step_.source(source)[0], is_transposed};
    Accessor reader = async_access(step_, 0, multiplier_of(step_.warp),
                                   step_.warp.multiply_groups.committed + 1, known_);
    reader.needs_value = true;
    return descriptor.read(step_, 0, reader, format, first, count, depth);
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
