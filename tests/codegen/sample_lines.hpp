#pragma once

#include <span>
#include <string>
#include <vector>

#include <ptxgen/detail/ptx/isa.hpp>

/// Single lines of PTX, and what ptxas and the validator make of each.
namespace ptxgen::test {

/// A register that every line may use. There are 128 of b32, and 8 of other types.
[[nodiscard]] std::string sample_register(ptx::Type type, int number = 0);

/// Operands that fit the signature.
[[nodiscard]] std::vector<std::string> sample_operands(std::string_view opcode,
                                                       const ptx::isa::Signature& signature);

[[nodiscard]] std::string line_of(std::string_view opcode, std::span<const std::string> operands);

/// For each line, the first error; empty if there is none.
using Verdicts = std::vector<std::string>;
inline constexpr std::string_view kCrash = "ptxas crashed";

[[nodiscard]] Verdicts ask_ptxas(std::span<const std::string> lines, ptx::isa::Needs target);
[[nodiscard]] Verdicts ask_validator(std::span<const std::string> lines, ptx::isa::Needs target);

}  // namespace ptxgen::test
