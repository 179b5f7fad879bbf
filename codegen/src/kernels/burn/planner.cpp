// Fits a product to a device and an amount of memory.

#include <algorithm>

#include <ptxgen/detail/burn/plan.hpp>
#include <ptxgen/detail/gemm/blueprint.hpp>
#include <ptxgen/detail/limits.hpp>
#include <ptxgen/support/fail.hpp>

namespace ptxgen::burn_detail {
namespace {

constexpr int kStepBytes = tile::kWidestSwizzle;

/// Copies are made once one of them would be larger or deeper than this.
constexpr std::size_t kFullCopyBytes = std::size_t{64} << 20;
constexpr std::size_t kFullLineBytes = std::size_t{16} << 10;

/// The tile with the most stages that fit, if any do. Without clusters, no SM's results depend on
/// another SM.
std::optional<GemmConfig> config_for(const GemmProblem& problem, const detail::Limits& limits,
                                     int rows, int columns, bool native) {
  constexpr int kMostStages = 6;
  GemmConfig config{.tile = {rows, columns, kStepBytes / size_of(problem.dtype)},
                    .consumers = rows / tile::kSlabRows,
                    .native = native && gemm_detail::has_native_path(problem, limits.arch)};
  for (config.stages = kMostStages; config.stages >= 2; --config.stages) {
    if (!gemm_detail::config_fault(problem, config, limits.arch) &&
        gemm_detail::GemmBlueprint{problem, config, limits.arch}.memory.bytes() <=
            limits.shared_bytes) {
      return config;
    }
  }
  return std::nullopt;
}

/// Sets M and N to the grid of `tiles` tiles that has the fewest lines.
void set_grid(GemmProblem& problem, const TileShape& tile, std::int64_t tiles) {
  problem.m = tile.m;
  problem.n = tiles * tile.n;
  for (std::int64_t rows = 2; rows <= tiles; ++rows) {
    if (tiles % rows != 0 || rows * tile.m + tiles / rows * tile.n >= problem.m + problem.n)
      continue;
    problem.m = rows * tile.m;
    problem.n = tiles / rows * tile.n;
  }
}

}  // namespace

std::size_t ProductPlan::bytes_of(GemmOperand operand) const {
  const auto [lines, length] = stored_shape(problem, operand);
  return lines * length * size_of(dtype_of(problem, operand));
}

std::vector<ProductPlan> product_shapes(BurnProfile profile, const DeviceInfo& device,
                                        bool native) {
  const ProfileFacts& facts = facts_of(profile);
  if (!facts.dtype || sm_number(device.arch) < facts.lowest_capability) {
    fail(ErrorCode::unsupported, "{} is a product for sm_{} or later, but the target is {}",
         facts.name, facts.lowest_capability, to_string(device.arch));
  }
  const detail::Limits limits{device};
  ProductPlan plan{.profile = profile, .problem = {.dtype = *facts.dtype}, .arch = limits.arch};
  GemmProblem& problem = plan.problem;
  problem.output = sum_dtype(problem);

  std::vector<ProductPlan> shapes;
  for (const auto& [rows, columns] :
       {std::pair{128, 256}, {128, 192}, {128, 128}, {128, 64}, {64, 64}, {64, 32}, {128, 16}}) {
    // Only tcgen05 needs the last, as it has no tiles of 64 rows.
    if (columns == 16 && !shapes.empty() && shapes.back().config.tile.m == 64) continue;
    if (native && plan.is_e2m1() && columns > tile::TensorMemoryCore::kWidestScaled) continue;
    const std::optional<GemmConfig> config = config_for(problem, limits, rows, columns, native);
    if (!config) continue;
    plan.config = *config;
    set_grid(problem, config->tile, limits.sm_count);
    shapes.push_back(plan);
  }
  if (shapes.empty()) {
    fail(ErrorCode::unsupported, "{} has no tile that fits in {} bytes of shared memory",
         facts.name, limits.shared_bytes);
  }
  return shapes;
}

ProductPlan plan_product(BurnProfile profile, const DeviceInfo& device, std::size_t bytes,
                         bool native) {
  const std::vector<ProductPlan> shapes = product_shapes(profile, device, native);
  // A smaller tile leaves more for K, over which the storing of D is spread.
  ProductPlan plan = *std::find_if(shapes.begin(), shapes.end() - 1, [&](const ProductPlan& shape) {
    return shape.bytes_of(GemmOperand::d) <= std::min(bytes, kFullCopyBytes) * 9 / 16;
  });
  GemmProblem& problem = plan.problem;
  const std::size_t lines = problem.m + problem.n;
  const std::size_t of_d = plan.bytes_of(GemmOperand::d);
  if (bytes < of_d + lines * kStepBytes) {
    fail(ErrorCode::out_of_memory, "{} has {} bytes, but needs {} for {} SMs", to_string(profile),
         bytes, of_d + lines * kStepBytes, device.sm_count);
  }
  const std::size_t full = std::min(kFullCopyBytes, of_d + lines * kFullLineBytes);
  plan.copies = std::max<std::size_t>(bytes / full, 1);
  const std::size_t steps = (bytes / plan.copies - of_d) / (lines * kStepBytes);
  problem.k = static_cast<std::int64_t>(steps) * plan.config.tile.k;
  plan.copy_bytes = of_d + steps * lines * kStepBytes;
  return plan;
}

}  // namespace ptxgen::burn_detail
