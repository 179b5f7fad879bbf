#include "patterns.hpp"

#include <algorithm>
#include <array>
#include <memory>

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <ptxgen/detail/shared_library.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen::checkpoint {
namespace {

constexpr std::size_t kLongestName = 512;
constexpr std::uint32_t kMostSteps = 100'000;

/// It is opened for the first pattern, so that programs which link ptxgen need not link it.
struct Pcre2 {
  Pcre2() {
    const detail::SharedLibrary library{"PCRE2, which reads the config's patterns",
                                        {"libpcre2-8.so.0"}};
    library.bind(compile, "pcre2_compile_8");
    library.bind(free_code, "pcre2_code_free_8");
    library.bind(match, "pcre2_match_8");
    library.bind(create_result, "pcre2_match_data_create_8");
    library.bind(free_result, "pcre2_match_data_free_8");
    library.bind(get_message, "pcre2_get_error_message_8");
  }

  [[nodiscard]] std::string message(int error) const {
    std::array<PCRE2_UCHAR, 256> text{};
    get_message(error, text.data(), text.size());
    return reinterpret_cast<const char*>(text.data());
  }

  decltype(&pcre2_compile) compile = nullptr;
  decltype(&pcre2_code_free) free_code = nullptr;
  decltype(&pcre2_match) match = nullptr;
  decltype(&pcre2_match_data_create) create_result = nullptr;
  decltype(&pcre2_match_data_free) free_result = nullptr;
  decltype(&pcre2_get_error_message) get_message = nullptr;
};

const Pcre2& pcre2() {
  static const Pcre2 library;
  return library;
}

PCRE2_SPTR units_of(const std::string& text) { return reinterpret_cast<PCRE2_SPTR>(text.data()); }

/// PCRE2 before 10.43 takes the count `{,3}` for plain text, and has no flags for character sets.
std::string in_pcre2_syntax(std::string_view pattern) {
  if (pattern.starts_with("(?a)") || pattern.starts_with("(?u)")) pattern.remove_prefix(4);
  // The group keeps the pattern from setting a limit of its own.
  std::string text = formatted("(*LIMIT_MATCH={})(?:)", kMostSteps);
  for (const char c : pattern) text += c == ',' && text.back() == '{' ? "0," : std::string{c};
  return text;
}

}  // namespace

LayerTest compile_pattern(std::string_view pattern, Fit fit) {
  const std::string text = in_pcre2_syntax(pattern);
  const std::string shown = printable(pattern.substr(0, kLongestName));
  int error = 0;
  PCRE2_SIZE offset = 0;
  const std::shared_ptr<pcre2_code> code{
      pcre2().compile(units_of(text), text.size(),
                      PCRE2_ALT_BSUX | (fit == Fit::at_start ? PCRE2_ANCHORED : 0), &error, &offset,
                      nullptr),
      pcre2().free_code};
  if (code == nullptr)
    fail(ErrorCode::invalid_argument, "'{}' is no pattern: {}", shown, pcre2().message(error));

  return [code, shown](const std::string& layer) {
    require(layer.size() <= kLongestName, "its name has more than {} characters", kLongestName);
    const std::unique_ptr<pcre2_match_data, decltype(Pcre2::free_result)> result{
        pcre2().create_result(1, nullptr), pcre2().free_result};
    const int status =
        pcre2().match(code.get(), units_of(layer), layer.size(), 0, 0, result.get(), nullptr);
    if (status < PCRE2_ERROR_NOMATCH)
      fail(ErrorCode::invalid_argument, "the pattern '{}': {}", shown, pcre2().message(status));
    return status >= 0;
  };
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
