#include <algorithm>
#include <array>

#include <ptxgen/support/fail.hpp>

#include "command/charts.hpp"
#include "formats/svg.hpp"

namespace ptxgen::tools {
namespace {

constexpr std::size_t kMostSegments = 20000;
constexpr double kMargin = 44;
constexpr double kWidth = 900;
constexpr double kTallestMap = 700;
constexpr double kHeading = 30;

std::string_view colour_of(std::size_t block) {
  constexpr std::array<std::string_view, 11> kColours{"#8dd3c7", "#fdd76a", "#bebada", "#fb9a8f",
                                                      "#80b1d3", "#fdb462", "#b3de69", "#fccde5",
                                                      "#c9c9c9", "#c79bc8", "#ccebc5"};
  return kColours[block % kColours.size()];
}

std::string tip_of(std::size_t block, const WorkItem& item) {
  return formatted("block {}: tile ({}, {}), K steps {} to {}", block, item.tile_row,
                   item.tile_column, item.k_begin, item.k_end - 1);
}

/// A segment's rectangle, less a gap around it, with its label if there is room for that.
void draw_segment(Svg& svg, const Svg::Rect& area, std::size_t block, const WorkItem& item,
                  const std::string& label) {
  const double gap = std::min({1.0, area.width / 4, area.height / 4});
  svg.rect({area.x, area.y, area.width - gap, area.height - gap}, colour_of(block),
           tip_of(block, item));
  const double size =
      std::min({12.0, area.height - 1, 1.5 * area.width / static_cast<double>(label.size())});
  if (size < 6) return;
  svg.text(area.x + area.width / 2, area.y + area.height / 2, label, {size, Svg::Anchor::middle});
}

class PlanChart {
 public:
  PlanChart(const GemmPlan& plan, const std::vector<BlockWork>& blocks)
      : plan_{plan}, blocks_{blocks} {
    std::size_t segments = 0;
    for (const BlockWork& block : blocks) {
      segments += block.items.size();
      longest_ = std::max(longest_, static_cast<double>(block.steps));
      for (const WorkItem& item : block.items) {
        rows_ = std::max(rows_, static_cast<double>(item.tile_row + 1));
        columns_ = std::max(columns_, static_cast<double>(item.tile_column + 1));
        tile_steps_ = std::max(tile_steps_, static_cast<double>(item.k_end));
      }
    }
    require(segments <= kMostSegments, "the plan has {} segments, but a chart shows at most {}",
            segments, kMostSegments);
    cell_width_ = std::min(kWidth / columns_, 220.0);
    cell_height_ = std::min({kTallestMap / rows_, cell_width_, 60.0});
    lane_height_ = blocks.size() > 40 ? 9 : 20;
  }

  [[nodiscard]] std::string draw() const {
    const double map_top = 3 * kHeading + 10;
    const double lanes_top = map_top + rows_ * cell_height_ + 1.5 * kHeading;
    Svg svg{kWidth + 2 * kMargin,
            lanes_top + lane_height_ * static_cast<double>(blocks_.size()) + kHeading};
    svg.text(kMargin, 24, formatted("{} on {} SMs", to_string(plan_.problem), plan_.sm_count),
             {.size = 16, .bold = true});
    svg.text(kMargin, 46, to_string(plan_.config), {});
    svg.text(kMargin, map_top - 14,
             "Output tiles, with the block (one per SM) that computes each. In a tile, K runs from "
             "left to right.",
             {.bold = true});
    svg.text(
        kMargin, lanes_top - 14,
        formatted("Each block's tiles (row, column) in order. The longest share has {} K steps.",
                  longest_),
        {.bold = true});
    for (std::size_t block = 0; block < blocks_.size(); ++block) {
      draw_on_map(svg, map_top, block);
      draw_lane(svg, lanes_top + lane_height_ * static_cast<double>(block), block);
    }
    return svg.finish();
  }

 private:
  void draw_on_map(Svg& svg, double top, std::size_t block) const {
    const double step_width = (cell_width_ - std::min(3.0, cell_width_ / 10)) / tile_steps_;
    for (const WorkItem& item : blocks_[block].items) {
      const double left = kMargin + cell_width_ * static_cast<double>(item.tile_column);
      draw_segment(svg,
                   {left + step_width * static_cast<double>(item.k_begin),
                    top + cell_height_ * static_cast<double>(item.tile_row),
                    step_width * static_cast<double>(item.k_end - item.k_begin),
                    cell_height_ - std::min(3.0, cell_height_ / 10)},
                   block, item, std::to_string(block));
    }
  }

  void draw_lane(Svg& svg, double top, std::size_t block) const {
    svg.text(kMargin - 6, top + lane_height_ / 2, std::to_string(block),
             {std::min(12.0, lane_height_ - 1), Svg::Anchor::end});
    double left = kMargin;
    for (const WorkItem& item : blocks_[block].items) {
      const double width = kWidth * static_cast<double>(item.k_end - item.k_begin) / longest_;
      draw_segment(svg, {left, top, width, lane_height_}, block, item,
                   formatted("{}, {}", item.tile_row, item.tile_column));
      left += width;
    }
  }

  const GemmPlan& plan_;
  const std::vector<BlockWork>& blocks_;
  double rows_ = 1;
  double columns_ = 1;
  double tile_steps_ = 1;
  double longest_ = 1;
  double cell_width_ = 0;
  double cell_height_ = 0;
  double lane_height_ = 0;
};

}  // namespace

std::string plan_chart(const GemmPlan& plan, const std::vector<BlockWork>& blocks) {
  return PlanChart{plan, blocks}.draw();
}

}  // namespace ptxgen::tools
