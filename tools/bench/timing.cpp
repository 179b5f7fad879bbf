#include "bench/timing.hpp"

#include <algorithm>
#include <array>
#include <chrono>
#include <thread>

#include <ptxgen/support/math.hpp>
#include <ptxgen/support/statistics.hpp>

namespace ptxgen::tools {
namespace {

constexpr int kFewestLaunches = 3;
constexpr int kSamples = 5;

detail::Graph capture(const Device& device, Stream stream, const std::function<void(int)>& launch,
                      int count) {
  return {device, stream, [&] {
            for (int i = 0; i < count; ++i) launch(i);
          }};
}

int launches_for(const Device& device, Stream stream, const std::function<void(int)>& launch,
                 double about_us) {
  const detail::Graph trial = capture(device, stream, launch, kFewestLaunches);
  trial.launch(stream);
  const double each = trial.time_us(stream) / kFewestLaunches;
  return static_cast<int>(
      std::clamp<double>(about_us / each, kFewestLaunches, Replay::kMostLaunches));
}

}  // namespace

std::size_t Replay::cold_sets(std::size_t set_bytes) {
  constexpr std::size_t kRotationBytes = std::size_t{1} << 30;
  return std::min<std::size_t>(ceil_div(kRotationBytes, set_bytes), kMostLaunches);
}

Replay::Replay(const Device& device, Stream stream, const std::function<void(int)>& launch,
               double about_us)
    : stream_{stream},
      launches_{launches_for(device, stream, launch, about_us)},
      graph_{capture(device, stream, launch, launches_)} {}

double Replay::sample() const {
  const double total = graph_.time_us(stream_);
  std::this_thread::sleep_for(std::chrono::duration<double, std::micro>{2 * total});
  return total / launches_;
}

std::vector<double> median_times(std::span<const Replay> replays) {
  std::vector<std::array<double, 1 + kSamples>> samples(replays.size());
  for (int round = 0; round <= kSamples; ++round) {
    for (std::size_t i = 0; i < replays.size(); ++i) samples[i][round] = replays[i].sample();
  }
  std::vector<double> medians;
  medians.reserve(samples.size());
  for (const auto& times : samples) medians.push_back(median_of({times.begin() + 1, times.end()}));
  return medians;
}

Replay fastest_of(std::vector<Replay> replays) {
  // Samples of one replay differ by a few percent.
  constexpr double kHopeless = 1.15;
  std::vector<double> first;
  first.reserve(replays.size());
  for (const Replay& replay : replays) {
    first.push_back(std::min(replay.sample(), replay.sample()));
  }
  std::vector<Replay> close;
  for (std::size_t i = 0; i < replays.size(); ++i) {
    if (first[i] <= kHopeless * std::ranges::min(first)) close.push_back(std::move(replays[i]));
  }
  if (close.size() == 1) return close.front();
  const std::vector<double> times = median_times(close);
  return close[std::ranges::min_element(times) - times.begin()];
}

}  // namespace ptxgen::tools
