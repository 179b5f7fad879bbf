#include "compile/log.hpp"

#include <set>

#include <ptxgen/support/format.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen::detail {
namespace {

/// Lines count from 1, and may be empty.
std::string_view line_of(std::string_view text, std::int64_t number) {
  for (; number > 1 && !text.empty(); --number)
    text.remove_prefix(std::min(text.find('\n'), text.size() - 1) + 1);
  return trim(text.substr(0, text.find('\n')));
}

}  // namespace

std::optional<int> spill_bytes_in(std::string_view log, std::string_view kernel) {
  const std::size_t heading = log.find(formatted("Function properties for {}\n", kernel));
  if (heading == std::string_view::npos) return std::nullopt;
  // As in `0 bytes stack frame, 8 bytes spill stores, 8 bytes spill loads`.
  const std::vector<std::string_view> words = split(line_of(log.substr(heading), 2), " ");
  int bytes = 0;
  for (std::size_t i = 2; i < words.size(); ++i) {
    if (words[i] == "spill") bytes += static_cast<int>(parse_integer(words[i - 2]).value_or(0));
  }
  return bytes;
}

std::string quoted_lines(std::string_view log, const jit::Source& source,
                         std::int64_t lines_before) {
  constexpr std::string_view kMark = ", line ";
  constexpr std::size_t kMostLines = 5;
  constexpr std::size_t kLongestQuote = 200;
  std::set<std::int64_t> numbers;
  for (std::size_t at = log.find(kMark);
       at != std::string_view::npos && numbers.size() < kMostLines; at = log.find(kMark, at)) {
    at += kMark.size();
    const std::int64_t number =
        parse_integer(log.substr(at, log.find(';', at) - at)).value_or(0) - lines_before;
    if (number >= 1) numbers.insert(number);
  }
  std::string quotes;
  for (const std::int64_t number : numbers)
    quotes += formatted("\n{}:{}: {}", source.name, number,
                        printable(line_of(source.text, number).substr(0, kLongestQuote)));
  return quotes;
}

}  // namespace ptxgen::detail
