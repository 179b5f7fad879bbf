#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace ptxgen {

[[nodiscard]] std::string_view trim(std::string_view text);
[[nodiscard]] std::string lower_case(std::string_view text);

/// The pieces of `text` between any of the `separators`, less the empty ones.
[[nodiscard]] std::vector<std::string_view> split(std::string_view text,
                                                  std::string_view separators);

/// The whole of `text` as a decimal number, if it is one.
[[nodiscard]] std::optional<std::int64_t> parse_integer(std::string_view text);

/// Sizes or indices such as `4`, `4x2` or `4,2,1`. Throws an error that names `field` unless there
/// are 1 to `most` of them, and none is negative.
[[nodiscard]] std::vector<std::int64_t> parse_sizes(std::string_view field, std::string_view text,
                                                    std::size_t most);

/// `text` with every byte outside printable ASCII written as `\xNN`.
[[nodiscard]] std::string printable(std::string_view text);

/// Where `text` stands among `names`, whatever its letter case. Throws an error that names `field`
/// and lists the choices if it is not there.
[[nodiscard]] std::size_t index_of_name(std::string_view field, std::string_view text,
                                        std::span<const std::string_view> names);

/// `names[index]`. Throws an error that names `field` if there is no such name.
[[nodiscard]] std::string_view name_at(std::string_view field, int index,
                                       std::span<const std::string_view> names);

template <class Enum>
[[nodiscard]] std::string_view name_of(std::string_view field, Enum value,
                                       std::span<const std::string_view> names) {
  return name_at(field, static_cast<int>(value), names);
}

}  // namespace ptxgen
