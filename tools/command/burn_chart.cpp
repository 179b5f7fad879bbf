#include <algorithm>

#include <ptxgen/support/format.hpp>

#include "command/burn_report.hpp"
#include "formats/svg.hpp"

namespace ptxgen::tools {
namespace {

constexpr double kLeft = 120;
constexpr double kWidth = 720;
constexpr double kTop = 70;
constexpr double kBandHeight = 14;
constexpr double kPlotHeight = 70;
constexpr double kGap = 14;
constexpr const char* kFaultColour = "#c00";

// In the order of BurnProfile.
constexpr std::array kColours{"#4c78a8", "#f58518", "#54a24b", "#88d27a",
                              "#b279a2", "#72b7b2", "#b79a20", "#9d755d"};

struct Series {
  std::string_view title;
  std::string_view unit;
  std::optional<double> SensorReading::*sensor;
};

constexpr std::array kSeries{Series{"Power", "W", &SensorReading::watts},
                             Series{"Temperature", "°C", &SensorReading::celsius},
                             Series{"SM clock", "MHz", &SensorReading::sm_mhz}};

constexpr double kGpuHeight = 4 * kGap + kBandHeight + kSeries.size() * (kPlotHeight + kGap);

const char* colour_of(BurnProfile profile) {
  return kColours.at(static_cast<std::size_t>(profile));
}

class Timeline {
 public:
  explicit Timeline(const BurnReport& report)
      : seconds_{std::max(report.seconds, 0.1)},
        svg_{kLeft + kWidth + 30, kTop + kGpuHeight * static_cast<double>(report.gpus.size())} {
    svg_.text(20, 24, formatted("ptxgen burn: {}", to_string(report.status)),
              {.size = 16, .bold = true});
    double x = 20;
    for (const BurnProfile profile : all_burn_profiles()) {
      svg_.rect({x, 43, 10, 10}, colour_of(profile));
      svg_.text(x + 14, 48, to_string(profile), {});
      x += 104;
    }
    double top = kTop;
    for (const BurnGpuReport& gpu : report.gpus) {
      draw(gpu, top);
      top += kGpuHeight;
    }
  }

  [[nodiscard]] std::string finish() const { return svg_.finish(); }

 private:
  [[nodiscard]] double x_of(double seconds) const { return kLeft + kWidth * seconds / seconds_; }

  void draw(const BurnGpuReport& gpu, double top) {
    svg_.text(20, top + kGap / 2,
              formatted("GPU {}, {}: {}", gpu.index, gpu.device.name, to_string(gpu.status)),
              {.bold = true});
    const double band = top + 1.5 * kGap;
    for (const BurnTurn& turn : gpu.turns) {
      svg_.rect({x_of(turn.begin_seconds), band, x_of(turn.end_seconds) - x_of(turn.begin_seconds),
                 kBandHeight},
                colour_of(turn.profile), to_string(turn.profile));
    }
    double y = band + kBandHeight + kGap;
    for (const Series& series : kSeries) {
      plot(series, gpu.telemetry.value_or(BurnTelemetry{}), y);
      y += kPlotHeight + kGap;
    }
    for (const double share : {0.0, 0.25, 0.5, 0.75, 1.0})
      svg_.text(x_of(share * seconds_), y, formatted("{:.1f} s", share * seconds_),
                {11, Svg::Anchor::middle});
    for (const BurnFault& fault : gpu.faults)
      svg_.rect({x_of(fault.seconds) - 1, band, 2, y - kGap - band}, kFaultColour, "fault");
  }

  void plot(const Series& series, const BurnTelemetry& telemetry, double top) {
    svg_.rect({kLeft, top, kWidth, kPlotHeight}, "#f2f2f2");
    svg_.text(20, top + kPlotHeight / 2, series.title, {});
    double highest = 0;
    for (const BurnSample& sample : telemetry.samples)
      highest = std::max(highest, (sample.reading.*series.sensor).value_or(0));
    if (highest == 0)
      return svg_.text(kLeft + kWidth / 2, top + kPlotHeight / 2, "no readings",
                       {11, Svg::Anchor::middle});

    std::vector<Svg::Point> points;
    for (const BurnSample& sample : telemetry.samples) {
      if (const std::optional<double>& value = sample.reading.*series.sensor)
        points.push_back({x_of(sample.seconds), top + kPlotHeight * (1 - *value / highest)});
    }
    svg_.line(points, "#222");
    svg_.text(kLeft - 5, top + 4, formatted("{:.0f} {}", highest, series.unit),
              {11, Svg::Anchor::end});
    svg_.text(kLeft - 5, top + kPlotHeight - 4, "0", {11, Svg::Anchor::end});
  }

  double seconds_;
  Svg svg_;
};

}  // namespace

std::string burn_chart(const BurnReport& report) { return Timeline{report}.finish(); }

}  // namespace ptxgen::tools
