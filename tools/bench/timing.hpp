#pragma once

#include <functional>
#include <span>
#include <vector>

#include <ptxgen/detail/cuda.hpp>

namespace ptxgen::tools {

/// Back-to-back launches, captured in a graph.
class Replay {
 public:
  static constexpr int kMostLaunches = 300;
  static constexpr double kUsualUs = 2500;

  /// How many sets of operands of that size the launches must rotate over to find L2 cold.
  [[nodiscard]] static std::size_t cold_sets(std::size_t set_bytes);

  /// `launch(i)` enqueues the i-th launch on `stream`. There are as many as take `about_us`.
  Replay(const Device& device, Stream stream, const std::function<void(int)>& launch,
         double about_us = kUsualUs);

  /// Replays it, rests for twice as long, and returns the microseconds per launch.
  [[nodiscard]] double sample() const;

 private:
  Stream stream_;
  int launches_;
  detail::Graph graph_;
};

/// Each replay's median of five, after one to warm up. They take turns, so that all see the same
/// clocks.
[[nodiscard]] std::vector<double> median_times(std::span<const Replay> replays);

/// By their median times. Those that are far behind after two samples get no more.
[[nodiscard]] Replay fastest_of(std::vector<Replay> replays);

}  // namespace ptxgen::tools
