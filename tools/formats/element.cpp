#include "formats/element.hpp"

#include <charconv>
#include <cmath>

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen::tools {
namespace {

template <class Number, class... Format>
bool read_whole(std::string_view text, Number& number, Format... format) {
  const auto [end, error] =
      std::from_chars(text.data(), text.data() + text.size(), number, format...);
  return error == std::errc{} && end == text.data() + text.size();
}

}  // namespace

std::optional<Element> Element::named(std::string_view name) {
  const std::string plain = lower_case(name);
  for (const DType dtype :
       {DType::e4m3, DType::e5m2, DType::f16, DType::bf16, DType::f32, DType::f64}) {
    if (plain == to_string(dtype)) return of(dtype);
  }
  for (const int bytes : {1, 2, 4, 8}) {
    for (const char letter : {'u', 'b', 's', 'i'}) {
      if (plain == formatted("{}{}", letter, 8 * bytes))
        return Element{letter == 'u' || letter == 'b' ? 'u' : 'i', bytes};
    }
  }
  return std::nullopt;
}

std::uint64_t Element::parse(std::string_view text) const {
  const std::string plain = lower_case(trim(text));
  std::string_view digits = plain;
  if (digits.starts_with('+')) digits.remove_prefix(1);
  if (is_float()) {
    double value = 0;
    require(read_whole(digits, value), "'{}' is not a number", printable(text));
    const std::uint64_t bits = encode(dtype, value);
    require(std::isfinite(decode(dtype, bits)) || !std::isfinite(value), "{} is too large for {}",
            value, to_string(dtype));
    return bits;
  }
  const bool is_negative = digits.starts_with('-');
  if (is_negative) digits.remove_prefix(1);
  const bool is_hexadecimal = digits.starts_with("0x");
  std::uint64_t magnitude = 0;
  const std::uint64_t most = ~std::uint64_t{0} >> (64 - 8 * bytes);
  require(read_whole(digits.substr(is_hexadecimal ? 2 : 0), magnitude, is_hexadecimal ? 16 : 10) &&
              magnitude <= (is_negative ? most / 2 + 1 : most),
          "'{}' is not a whole number of {} bits", printable(text), 8 * bytes);
  return is_negative ? -magnitude : magnitude;
}

}  // namespace ptxgen::tools
