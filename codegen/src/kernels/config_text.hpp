#pragma once

#include <array>
#include <optional>
#include <utility>

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

/// What the one-line forms of all configs have in common.
namespace ptxgen::config_text {

/// `kCount` whole numbers with an `x` between each two.
template <std::size_t kCount>
std::array<int, kCount> parse_numbers(std::string_view key, std::string_view text,
                                      std::string_view example) {
  const std::vector<std::string_view> parts = split(text, "xX");
  std::array<int, kCount> numbers{};
  for (std::size_t i = 0; i < kCount; ++i) {
    const auto number = parts.size() == kCount ? parse_integer(parts[i]) : std::nullopt;
    if (!number || !std::in_range<int>(*number)) {
      fail(ErrorCode::invalid_argument, "{} is '{}', but must look like {}", key, printable(text),
           example);
    }
    numbers[i] = static_cast<int>(*number);
  }
  return numbers;
}

inline int parse_number(std::string_view key, std::string_view text) {
  return parse_numbers<1>(key, text, "4")[0];
}

template <class T>
void set_once(std::string_view key, std::optional<T>& field, const T& value) {
  require(!field, "the config gives {} twice", key);
  field = value;
}

/// Calls `read` with the key and the value of each field.
template <class Read>
void for_each_field(std::string_view text, const Read& read) {
  for (const std::string_view field : split(text, ",; \t\r\n")) {
    const std::size_t equals = field.find('=');
    require(equals != std::string_view::npos,
            "the config has '{}', but its fields must look like tile=128x256x64", printable(field));
    read(field.substr(0, equals), field.substr(equals + 1));
  }
}

}  // namespace ptxgen::config_text
