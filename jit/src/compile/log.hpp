#pragma once

#include <optional>
#include <string>
#include <string_view>

#include <ptxgen/jit.hpp>

/// Reading what ptxas says, on its own, in NVRTC or in the driver.
namespace ptxgen::detail {

/// The kernel in whose body PTX goes through NVRTC. It does nothing, and is never listed.
inline constexpr std::string_view kCarrierKernel = "ptxgen_carrier";

[[nodiscard]] std::optional<int> spill_bytes_in(std::string_view log, std::string_view kernel);

/// A newline and `name:line: text` for each of the first lines that the log names. The compiler saw
/// `lines_before` others first.
[[nodiscard]] std::string quoted_lines(std::string_view log, const jit::Source& source,
                                       std::int64_t lines_before = 0);

}  // namespace ptxgen::detail
