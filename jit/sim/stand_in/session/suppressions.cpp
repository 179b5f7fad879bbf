#include "session/suppressions.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <sstream>
#include <utility>

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen::sim {
namespace {

constexpr std::string_view kVersion = "1";

FindingKind parse_kind(const std::string& word) {
  for (const auto kind :
       {FindingKind::race, FindingKind::still_owned, FindingKind::never_written}) {
    if (word == to_string(kind)) return kind;
  }
  fail(ErrorCode::invalid_argument,
       "the kind is '{}', but a run can only go on after race, still_owned or never_written",
       printable(word));
}

Suppression parse_rule(FindingKind kind, std::string_view place) {
  const std::size_t colon = place.rfind(':');
  const std::string file{place.substr(0, colon)};
  require(!file.empty(), "a file must follow the kind, as in 'race reduce.cu:42'");
  if (colon == std::string_view::npos) return {kind, file};
  const std::int64_t line = parse_integer(trim(place.substr(colon + 1))).value_or(0);
  require(line >= 1 && std::in_range<int>(line), "the line is '{}', but must be a number from 1",
          printable(place.substr(colon + 1)));
  return {kind, file, static_cast<int>(line)};
}

void parse_line(std::string_view line, std::vector<Suppression>& all) {
  line = trim(line.substr(0, line.find('#')));
  if (line.empty()) return;
  const std::string word = lower_case(split(line, " \t").front());
  const std::string_view rest = trim(line.substr(word.size()));
  if (word == "version") {
    require(rest == kVersion, "the version is {}, but this release reads {}", printable(rest),
            kVersion);
  } else {
    all.push_back(parse_rule(parse_kind(word), rest));
  }
}

}  // namespace

bool Suppression::waives(const Finding& finding) const {
  const auto is_here = [&](const SourcePlace& place) {
    return (line == 0 || line == place.line) &&
           (fnmatch(file.c_str(), place.file.c_str(), 0) == 0 ||
            fnmatch(("*/" + file).c_str(), place.file.c_str(), 0) == 0);
  };
  return finding.kind == kind && std::ranges::any_of(finding.remarks, [&](const Remark& remark) {
           const Site& site = remark.site;
           return is_here({site.source_file, site.source_line}) ||
                  std::ranges::any_of(site.inlined_at, is_here);
         });
}

std::string to_string(const Suppression& suppression) {
  const std::string text = formatted("{} {}", to_string(suppression.kind), suppression.file);
  return suppression.line == 0 ? text : formatted("{}:{}", text, suppression.line);
}

std::vector<Suppression> parse_suppressions(std::string_view text, std::string_view file) {
  std::vector<Suppression> all;
  std::istringstream lines{std::string{text}};
  int number = 1;
  for (std::string line; std::getline(lines, line); ++number) {
    try {
      parse_line(line, all);
    } catch (const Error& error) {
      fail(error.code(), "{}:{}: {}", file, number, error.what());
    }
  }
  return all;
}

}  // namespace ptxgen::sim
