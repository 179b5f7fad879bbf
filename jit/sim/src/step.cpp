#include "step.hpp"

#include "findings.hpp"

namespace ptxgen::sim {

void Step::require_defined(const Operand& operand, Mask among) const {
  const Mask missing = among & ~defined(operand);
  if (missing == 0) return;
  RegisterState& state = warp.register_states[operand.slot];
  object_to_unwritten(first_lane(missing), [&] {
    const std::string& name = operand.declared->name;
    if (state.undefined_because == nullptr || state.undefined_because == operand.declared)
      return formatted("uses %{}, which it has not written", name);
    return formatted("uses %{}, which comes from %{}, which it had not written", name,
                     state.undefined_because->name);
  });
  state.defined |= missing;
}

void Step::object_to_unwritten(int lane, const std::function<std::string()>& describe) const {
  machine.object(FindingKind::never_written, &instruction, nullptr,
                 [&] { return std::vector{remark(lane, describe())}; });
}

void Step::require_whole_warp() const {
  if (lanes == kAllLanes) return;
  report(FindingKind::misuse, first_lane(lanes), "needs a whole warp, but has only lanes {:#010x}",
         lanes);
}

Remark Step::remark(int lane, std::string text) const {
  return {site_of(launch.shape, warp.agent(lane), position()), std::move(text)};
}

}  // namespace ptxgen::sim
