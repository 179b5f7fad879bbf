#pragma once

#include <ptxgen/detail/gemm_operands.hpp>
#include <ptxgen/support/fail.hpp>

namespace ptxgen::detail {

/// A row-major matrix with a token in each of its rows, of which it has at least one.
struct TokenRows {
  std::string_view name;
  DeviceSpan memory;
  std::int64_t tokens = 0;
  std::int64_t length = 0;
  std::optional<std::int64_t> ld{};
  int element_bytes = 0;
  int alignment = element_bytes;

  /// Throws if it is missing, too small or not aligned.
  [[nodiscard]] Footprint checked() const {
    constexpr std::int64_t kLongestLd = std::int64_t{1} << 36;
    const std::int64_t distance = ld.value_or(length);
    require(memory.data() != nullptr, "{} is null", name);
    require(distance >= length && distance <= kLongestLd, "ld{} is {}, but must be {} to {}", name,
            distance, length, kLongestLd);
    const auto bytes = [&](std::int64_t elements) {
      return static_cast<std::uint64_t>(elements * element_bytes);
    };
    const Footprint footprint{memory.address(), static_cast<std::uint64_t>(tokens), bytes(length),
                              bytes(tokens == 1 ? length : distance)};
    require(memory.size().value_or(footprint.bytes()) >= footprint.bytes(),
            "{} has {} bytes, but {} tokens need {}", name, memory.size().value_or(0), tokens,
            footprint.bytes());
    if ((footprint.address | footprint.pitch) % alignment != 0) {
      fail(ErrorCode::unsupported,
           "{} is at {:#x} with rows {} bytes apart, but both must be multiples of {}", name,
           footprint.address, footprint.pitch, alignment);
    }
    return footprint;
  }
};

}  // namespace ptxgen::detail
