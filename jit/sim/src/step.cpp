#include "step.hpp"

#include "findings.hpp"

namespace ptxgen::sim {

void Step::require_defined(const Operand& operand, Mask among) const {
  const Mask missing = among & ~defined(operand);
  if (missing == 0) return;
  const RegisterState& state = warp.register_states[operand.slot];
  const std::string& name = operand.declared->name;
  if (state.undefined_because == nullptr || state.undefined_because == operand.declared)
    report(FindingKind::never_written, first_lane(missing), "uses %{}, which it has not written",
           name);
  report(FindingKind::never_written, first_lane(missing),
         "uses %{}, which comes from %{}, which it had not written", name,
         state.undefined_because->name);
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
