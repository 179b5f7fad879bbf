#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <ptxgen/kernels/gemm.hpp>

namespace ptxgen::tools {

/// An SVG of the output's tiles, marked with the blocks that work on them, above each block's
/// segments in the order that it runs them.
[[nodiscard]] std::string plan_chart(const GemmPlan& plan, const std::vector<BlockWork>& blocks);

struct RatioBar {
  std::string group;
  std::string label;
  double ratio = 0;  ///< The peer's time over ours.
};

/// An SVG with a bar for each problem, to the right of 1 where ptxgen is faster.
[[nodiscard]] std::string bench_chart(std::string_view title, const std::vector<RatioBar>& bars);

}  // namespace ptxgen::tools
