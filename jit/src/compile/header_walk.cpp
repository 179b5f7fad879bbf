// NVRTC does not tell which files it has read, so the cache's key follows the includes itself.

#include "compile/header_walk.hpp"

#include <algorithm>
#include <set>
#include <unordered_set>
#include <utility>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/support/format.hpp>
#include <ptxgen/support/text.hpp>

#include "compile/standard_headers.hpp"

namespace ptxgen::detail {
namespace {

namespace fs = std::filesystem;

/// The names that a text may include, whichever way its conditions go.
struct Includes {
  explicit Includes(std::string_view text) {
    constexpr std::string_view kWord = "include";
    for (std::size_t at = text.find(kWord); at != std::string_view::npos;
         at = text.find(kWord, at + 1)) {
      const std::string_view before = without_last_blanks(text.substr(0, at));
      if (!before.ends_with('#') && !before.ends_with("__has_")) continue;
      std::string_view rest = text.substr(at + kWord.size());
      if (rest.starts_with("_next")) rest.remove_prefix(std::string_view{"_next"}.size());
      rest.remove_prefix(std::min(rest.find_first_not_of(" \t("), rest.size()));
      if (rest.starts_with('"') || rest.starts_with('<')) {
        names.push_back(
            rest.substr(1, rest.find_first_of(rest.front() == '<' ? ">\n" : "\"\n", 1) - 1));
      } else if (is_directive(before)) {
        macros.push_back(trim(rest.substr(0, rest.find('\n'))));
      }
    }
  }

  std::vector<std::string_view> names;
  std::vector<std::string_view> macros;  ///< As in `#include MACRO`.

 private:
  static std::string_view without_last_blanks(std::string_view text) {
    return text.substr(0, text.find_last_not_of(" \t") + 1);
  }

  /// Whether it ends in a `#` that is the first thing on its line.
  static bool is_directive(std::string_view before) {
    if (!before.ends_with('#')) return false;
    before = without_last_blanks(before.substr(0, before.size() - 1));
    return before.empty() || before.ends_with('\n') || before == "\xef\xbb\xbf";
  }
};

/// Thrust chooses among its back ends with such macros, which name files under `thrust/system`.
bool chooses_thrust_system(std::string_view macro, const fs::path& includer) {
  return (macro.starts_with("__THRUST_") || macro.starts_with("THRUST_")) &&
         std::find(includer.begin(), includer.end(), "thrust") != includer.end();
}

/// Follows every include to every file of that name, which is more than the compiler reads.
class HeaderWalk {
 public:
  HeaderWalk(const jit::Source& source, const std::vector<fs::path>& system_folders, Digest& digest)
      : source_{source}, system_folders_{system_folders}, digest_{digest} {
    follow(source.text, source.name, false);
    for (const auto& [name, text] : source.headers) follow(text, name, false);
  }

  std::string obstacle;

 private:
  void follow(std::string_view text, const fs::path& includer, bool is_system) {
    const Includes includes{text};
    for (const std::string_view macro : includes.macros) {
      if (chooses_thrust_system(macro, includer)) {
        visit_thrust_systems();
      } else if (!is_system && obstacle.empty()) {
        // The toolkit's own computed includes stay within the toolkit.
        obstacle = formatted("{} has `#include {}`, so the headers that it reads cannot be known",
                             includer.string(), printable(macro));
      }
    }
    for (const std::string_view name : includes.names) {
      visit(includer.parent_path() / name, is_system);
      if (searched_.emplace(name).second) search_for(name);
    }
  }

  void search_for(std::string_view name) {
    for (const fs::path& folder : source_.include_folders) visit(folder / name, false);
    for (const fs::path& folder : system_folders_) visit(folder / name, true);
    if (const auto found = standard_headers().find(name); found != standard_headers().end()) {
      digest_.add(name).add(found->second);
      follow(found->second, {}, true);
    }
  }

  void visit_thrust_systems() {
    if (std::exchange(has_thrust_systems_, true)) return;
    for (const fs::path& folder : source_.include_folders)
      visit_all(folder / kThrustSystems, false);
    for (const fs::path& folder : system_folders_) visit_all(folder / kThrustSystems, true);
  }

  void visit_all(const fs::path& folder, bool is_system) {
    std::set<fs::path> in_order;
    std::error_code is_missing;
    for (fs::recursive_directory_iterator each{folder, is_missing};
         each != fs::recursive_directory_iterator{}; each.increment(is_missing))
      in_order.insert(each->path());
    for (const fs::path& file : in_order) visit(file, is_system);
  }

  void visit(const fs::path& path, bool is_system) {
    std::error_code is_missing;
    if (!fs::is_regular_file(path, is_missing)) return;
    const fs::path file = fs::canonical(path, is_missing);
    if (is_missing || !seen_.insert(file).second) return;
    try {
      const std::string text = read_file(file, jit::kLargestSource);
      digest_.add(path.string()).add(text);
      follow(text, path, is_system);
    } catch (const Error& error) {
      obstacle = error.what();
    }
  }

  static constexpr std::string_view kThrustSystems = "thrust/system";

  const jit::Source& source_;
  const std::vector<fs::path>& system_folders_;
  Digest& digest_;
  std::unordered_set<std::string> searched_;  ///< Names that the folders have been searched for.
  std::unordered_set<std::string> seen_;
  bool has_thrust_systems_ = false;
};

}  // namespace

std::string add_headers(Digest& digest, const jit::Source& source,
                        const std::vector<fs::path>& system_folders) {
  return HeaderWalk{source, system_folders, digest}.obstacle;
}

}  // namespace ptxgen::detail
