#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <ptxgen/dtype.hpp>

namespace ptxgen::tools {

/// The type of a number in a file or on the command line.
struct Element {
  char kind = 'f';  ///< As NumPy has it: `f`, `i`, `u`, or `b` for a boolean.
  int bytes = 4;
  DType dtype = DType::f32;  ///< If it is floating-point.

  [[nodiscard]] static Element of(DType dtype) { return {'f', size_of(dtype), dtype}; }

  /// From a name as PTX has it, such as `s32` or `bf16`, in any letter case.
  [[nodiscard]] static std::optional<Element> named(std::string_view name);

  [[nodiscard]] bool is_float() const { return kind == 'f'; }

  /// Throws unless `text` is a number that fits. An integer may be hexadecimal, and of either sign
  /// whatever its kind, since compilers declare every integer parameter unsigned.
  [[nodiscard]] std::uint64_t parse(std::string_view text) const;
};

}  // namespace ptxgen::tools
