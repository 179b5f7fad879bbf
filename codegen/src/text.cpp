#include <ptxgen/support/text.hpp>

#include <algorithm>
#include <charconv>

#include <fmt/ranges.h>

#include <ptxgen/support/fail.hpp>

namespace ptxgen {

std::string_view trim(std::string_view text) {
  constexpr std::string_view kBlank = " \t\r\n";
  const std::size_t first = text.find_first_not_of(kBlank);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(kBlank) - first + 1);
}

std::string lower_case(std::string_view text) {
  std::string lower{text};
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> pieces;
  for (std::size_t begin = 0; begin < text.size();) {
    const std::size_t end = std::min(text.find_first_of(separators, begin), text.size());
    if (end > begin) pieces.push_back(text.substr(begin, end - begin));
    begin = end + 1;
  }
  return pieces;
}

std::optional<std::int64_t> parse_integer(std::string_view text) {
  std::int64_t value = 0;
  const char* end = text.data() + text.size();
  const auto [stop, error] = std::from_chars(text.data(), end, value);
  if (error != std::errc{} || stop != end) return std::nullopt;
  return value;
}

std::vector<std::int64_t> parse_sizes(std::string_view field, std::string_view text,
                                      std::size_t most) {
  std::vector<std::int64_t> sizes;
  for (const std::string_view size : split(text, "xX, "))
    sizes.push_back(parse_integer(size).value_or(-1));
  require(!sizes.empty() && sizes.size() <= most && std::ranges::min(sizes) >= 0,
          "{} is '{}', but must be up to {} whole numbers, as in 4 or 4x2", field, printable(text),
          most);
  return sizes;
}

std::string printable(std::string_view text) {
  std::string result;
  for (const char c : text) {
    if (c >= ' ' && c <= '~') {
      result += c;
    } else {
      result += formatted("\\x{:02x}", static_cast<unsigned char>(c));
    }
  }
  return result;
}

std::size_t index_of_name(std::string_view field, std::string_view text,
                          std::span<const std::string_view> names) {
  const auto found = std::find(names.begin(), names.end(), lower_case(trim(text)));
  require(found != names.end(), "{} is '{}', but must be one of {}", field, printable(text),
          fmt::join(names, ", "));
  return found - names.begin();
}

std::string_view name_at(std::string_view field, int index,
                         std::span<const std::string_view> names) {
  require(index >= 0 && index < std::ssize(names), "{} is {}, but must be one of {}", field, index,
          fmt::join(names, ", "));
  return names[index];
}

}  // namespace ptxgen
