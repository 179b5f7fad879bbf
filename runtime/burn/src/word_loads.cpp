// Launches `lcg` and `memory`.

#include <ptxgen/detail/burn/parameters.hpp>
#include <ptxgen/kernels/lcg.hpp>

#include "load.hpp"

namespace ptxgen::burn_detail {
namespace {

constexpr LcgStep kStep{kLcgMultiplier, kLcgIncrement};

LcgStep then(const LcgStep& first, const LcgStep& second) {
  return {first.multiplier * second.multiplier,
          first.increment * second.multiplier + second.increment};
}

/// That many steps as one, by squaring.
LcgStep jump_over(std::uint64_t rounds) {
  LcgStep jump;
  for (LcgStep power = kStep; rounds != 0; rounds /= 2, power = then(power, power)) {
    if (rounds % 2 != 0) jump = then(jump, power);
  }
  return jump;
}

class WordLoad : public Load {
 public:
  WordLoad(const Workplace& place, std::size_t bytes)
      : place_{place}, words_{static_cast<std::int64_t>(bytes / sizeof(std::uint32_t))} {}

  [[nodiscard]] DeviceSpan output() const override { return place_.memory; }

 protected:
  [[nodiscard]] LaunchOptions over_all_words(int block_words) const {
    return {.grid = words_ / block_words, .block = kThreads, .stream = place_.stream};
  }

  std::uint32_t next_seed() { return seed_ = seed_ * kStep.multiplier + kStep.increment; }

  Workplace place_;
  std::int64_t words_;

 private:
  std::uint32_t seed_ = 0;
};

class LcgLoad final : public WordLoad {
 public:
  using WordLoad::WordLoad;

  Effort enqueue(std::uint32_t passes) override {
    const std::uint64_t rounds = std::uint64_t{passes} * kLcgRoundsPerPass;
    const LaunchOptions shape = over_all_words(kLcgBlockWords);
    kernel_(shape, place_.ledger.data(), place_.memory.data(), next_seed(), passes, kStep,
            jump_over(rounds));
    return {1, static_cast<double>(rounds * words_),
            std::uint64_t{passes} * shape.grid.x * kLcgBlockWords};
  }

 private:
  Function kernel_ = place_.device.load(generate_checked_lcg());
};

class MemoryLoad final : public WordLoad {
 public:
  using WordLoad::WordLoad;

  Effort enqueue(std::uint32_t passes) override {
    const LaunchOptions shape = over_all_words(kMemoryBlockWords);
    for (std::uint32_t pass = 0; pass < passes; ++pass) {
      // Each pattern is followed by its opposite, so that every bit is written both ways.
      is_opposite_ = !is_opposite_;
      pattern_ = is_opposite_ ? ~pattern_ : next_seed();
      write_(shape, place_.memory.data(), pattern_);
      check_(shape, place_.ledger.data(), place_.memory.data(), pattern_);
    }
    const std::int64_t launches = 2 * std::int64_t{passes};
    return {launches, static_cast<double>(launches * words_ * sizeof(std::uint32_t)),
            std::uint64_t{passes} * shape.grid.x * kMemoryBlockWords};
  }

 private:
  Function write_ = place_.device.load(generate_memory_write());
  Function check_ = place_.device.load(generate_memory_check());
  std::uint32_t pattern_ = 0;
  bool is_opposite_ = true;
};

}  // namespace

std::unique_ptr<Load> lcg_load(const Workplace& place, std::size_t bytes) {
  return std::make_unique<LcgLoad>(place, bytes);
}

std::unique_ptr<Load> memory_load(const Workplace& place, std::size_t bytes) {
  return std::make_unique<MemoryLoad>(place, bytes);
}

}  // namespace ptxgen::burn_detail
