#include <algorithm>
#include <cmath>

#include <ptxgen/support/format.hpp>

#include "command/charts.hpp"
#include "formats/svg.hpp"

namespace ptxgen::tools {

std::string bench_chart(std::string_view title, const std::vector<RatioBar>& bars) {
  constexpr double kTop = 72;
  constexpr double kRow = 18;
  constexpr double kLabelsEnd = 310;
  constexpr double kPlotLeft = 360;
  constexpr double kPlotWidth = 400;

  // The scale is logarithmic, so that twice as fast and twice as slow have bars of one length.
  double lowest = std::log(0.95);
  double highest = std::log(1.05);
  for (const RatioBar& bar : bars) {
    lowest = std::min(lowest, std::log(bar.ratio));
    highest = std::max(highest, std::log(bar.ratio));
  }
  const auto x_of = [&](double ratio) {
    return kPlotLeft + kPlotWidth * (std::log(ratio) - lowest) / (highest - lowest);
  };

  const double height = kRow * static_cast<double>(bars.size());
  Svg svg{kPlotLeft + kPlotWidth + 60, kTop + height + 20};
  svg.text(20, 24, title, {.size = 16, .bold = true});
  svg.text(20, 46, "cuBLASLt's time over ptxgen's: above 1, ptxgen is faster", {});
  const double level = x_of(1);
  for (std::size_t i = 0; i < bars.size(); ++i) {
    const RatioBar& bar = bars[i];
    const double middle = kTop + kRow * (static_cast<double>(i) + 0.5);
    if (i == 0 || bar.group != bars[i - 1].group) {
      svg.rect({20, middle - kRow / 2, kPlotLeft + kPlotWidth + 20, 0.5}, "#bbb");
      svg.text(20, middle, bar.group, {.bold = true});
    }
    svg.text(kLabelsEnd, middle, bar.label, {.anchor = Svg::Anchor::end});
    const bool ahead = bar.ratio >= 1;
    const double tip = x_of(bar.ratio);
    svg.rect({std::min(level, tip), middle - 6, std::abs(tip - level), 12},
             ahead ? "#2b7bba" : "#d9622b");
    svg.text(tip + (ahead ? 5 : -5), middle, formatted("{:.2f}", bar.ratio),
             {11, ahead ? Svg::Anchor::start : Svg::Anchor::end});
  }
  svg.rect({level - 0.5, kTop, 1, height}, "#222");
  svg.text(level, kTop - 9, "1", {.anchor = Svg::Anchor::middle});
  return svg.finish();
}

}  // namespace ptxgen::tools
