#include "kernels/gemm/cost_model.hpp"

#include <cmath>

namespace ptxgen::gemm_detail {

double estimate_us(const GemmProblem&, const GemmConfig& config, const GemmBlueprint& blueprint,
                   const tile::WorkParameter& work) {
  const tile::HostPartition& p = work.partition;
  const double rounds = std::ceil(1.0 * p.split_shares / p.workers);
  const double whole = std::ceil(1.0 * (p.shares - p.split_shares) / p.workers);
  const double steps = rounds * p.long_length.value + whole * p.tile_steps.value;
  const double area = config.tile.m * config.tile.n;
  const double bytes = 1.0 * blueprint.a.tile.bytes() / config.cluster.n + 1.0 * blueprint.b.tile.bytes() / config.cluster.m;
  const double step = std::max(area * config.tile.k / 2048 + bytes / 400, bytes / 32);
  const double parts = std::ceil(1.0 * p.tile_steps.value / p.short_length.value);
  return 2 + (steps * step + (whole + rounds) * area / 16 + rounds * (1 + parts) * (1000 + area / 12)) / 1700;
}

}  // namespace ptxgen::gemm_detail
