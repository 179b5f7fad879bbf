#pragma once

#include <array>
#include <cstdint>

/// What the burn kernels and their launch code share.
namespace ptxgen::burn_detail {

/// What one SM has done since the host last cleared it.
struct SmRecord {
  std::uint64_t results = 0;
  std::uint64_t nanoseconds = 0;  ///< Summed over its blocks.
  std::uint64_t wrong_threads = 0;
  std::uint64_t address = 0;  ///< Of a wrong result, and the bits in which that differs.
  std::uint64_t bits = 0;
  /// The host's order to flip these bits of one result. The block that does so clears it.
  std::uint64_t flip = 0;
};

/// As a flip, this sets all bits, which makes a NaN.
inline constexpr std::uint64_t kSetAllBits = ~std::uint64_t{0};

/// A record for each SM, and a last one for results whose SM is not known.
inline constexpr int kUnknownSm = 1024;
using Ledger = std::array<SmRecord, kUnknownSm + 1>;

/// The rows of A repeat, and so do those of B, so that the host can work out all of D. With prime
/// periods, an address that is off by a power of two gives another number.
inline constexpr int kPeriodOfA = 61;
inline constexpr int kPeriodOfB = 67;

/// The expected D has kPeriodOfA rows of this length, so that no tile wraps round.
inline constexpr int kExpectedColumns = kPeriodOfB + 256;

/// The other kernels have blocks of this size.
inline constexpr int kThreads = 256;
inline constexpr int kWordsPerVector = 4;
inline constexpr int kLcgBlockWords = kThreads * kWordsPerVector;
inline constexpr int kLcgRoundsPerPass = 16;
inline constexpr int kMemoryVectorsPerThread = 8;
inline constexpr int kMemoryBlockWords = kThreads * kMemoryVectorsPerThread * kWordsPerVector;

/// `x * multiplier + increment`, modulo 2³².
struct LcgStep {
  std::uint32_t multiplier = 1;
  std::uint32_t increment = 0;
};

}  // namespace ptxgen::burn_detail
