#include "patterns.hpp"

#include <algorithm>
#include <regex>

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen::checkpoint {
namespace {

constexpr std::size_t kLongestPattern = 512;

/// The matcher that it asks for never backtracks, so no pattern can hang it.
std::regex expression_of(std::string_view pattern) {
  require(pattern.size() <= kLongestPattern && pattern.find('{') == std::string_view::npos,
          "a pattern has more than {} characters, or counts repeats", kLongestPattern);
  try {
    return {pattern.begin(), pattern.end(),
            std::regex::ECMAScript | std::regex::nosubs | std::regex_constants::__polynomial};
  } catch (const std::regex_error&) {
    fail(ErrorCode::invalid_argument, "'{}' is not a pattern that ptxgen can read",
         printable(pattern));
  }
}

}  // namespace

LayerTest compile_pattern(std::string_view pattern) try {
  return [expression = expression_of(pattern)](const std::string& layer) {
    require(layer.size() <= kLongestPattern, "its name has more than {} characters",
            kLongestPattern);
    return std::regex_search(layer, expression, std::regex_constants::match_continuous);
  };
} catch (const Error& error) {
  return [error](const std::string& /*layer*/) -> bool { throw error; };
}

Targets::Targets(const Json& list) {
  for (const Json& target : list) {
    const std::string text = target.is_string() ? target.get<std::string>() : "";
    if (text.starts_with("re:")) {
      patterns_.push_back(compile_pattern(text.substr(3)));
    } else {
      names_.insert(text);
      have_class_ |= text.find('.') == std::string::npos;
    }
  }
}

bool Targets::name(const std::string& layer) const {
  return names_.contains(layer) ||
         std::ranges::any_of(patterns_, [&](const LayerTest& fits) { return fits(layer); });
}

}  // namespace ptxgen::checkpoint
