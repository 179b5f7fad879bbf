#include "kernels/decode/cost_model.hpp"

namespace ptxgen::decode_detail {

double estimate_us(const DecodeProblem& problem, const DecodeConfig& config,
                   const DecodeBlueprint& plan, const tile::HostPartition& partition) {
  return static_cast<double>(problem.m) * config.tile.tokens / plan.slabs / partition.workers;
}

}  // namespace ptxgen::decode_detail
