#include "kernels/decode/shared_kernels.hpp"

#include <ptxgen/detail/decode/blueprint.hpp>

namespace ptxgen::decode_detail {
namespace {

/// Longer K steps have fewer ends to wait at, but leave a wide tile few stages. Consumers that
/// scale their sums after each group wait there anyway, and gain least. The widths are measured.
bool gains_by_depth(const DecodeBlueprint& format, const SharedKernel& kernel) {
  if (kernel.rows == WeightBlock::kRows || format.rounds_at_once)
    return kernel.rows <= 128 && kernel.tokens <= 96;
  const int tokens_on_sm = kernel.tokens * kernel.blocks_per_sm;
  if (format.has_partial_sums && !format.block.is_for_e4m3)
    return kernel.cluster > 1 && tokens_on_sm <= 88;
  return tokens_on_sm <= 128;
}

}  // namespace

std::vector<SharedKernel> shared_kernels(const DecodeProblem& problem, Arch arch) {
  std::vector<SharedKernel> all{{64, 56, 2, 4}, {128, 88, 1, 3}, {128, 104, 1, 3}, {128, 88, 1, 4}};
  // With one of all these widths, any layer's tiles come close to filling the SMs evenly.
  for (int width = kMostDecodeTokens; width <= tile::kLargestTile; width += tile::kCoreRows)
    all.push_back({128, width, 1});
  for (const int width : {72, 80, 88, 112}) all.push_back({64, width, 2});
  for (const int width : {48, 64, 80, 112}) all.push_back({64, width, 2, 2});
  for (const int width : {48, 72}) all.push_back({128, width, 2, 2});
  for (const int width : {72, 80, 88, 96, 104, 112, 128, 144}) all.push_back({128, width, 1, 2});
  for (const int width : {104, 128, 160, 184}) all.push_back({192, width, 1});

  const DecodeBlueprint format{problem, {}, arch};
  if (format.rounds) {
    all.push_back({128, 64, 2});
    for (const int width : {80, 96, 144, 168}) all.push_back({192, width, 1});
    for (const int width : {72, 104}) all.push_back({192, width, 1, 2});
    for (const int width : {104, 120, 136}) all.push_back({256, width, 1});
  }
  for (SharedKernel& kernel : all) kernel.is_deep = gains_by_depth(format, kernel);
  return all;
}

}  // namespace ptxgen::decode_detail
