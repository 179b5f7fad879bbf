#include "compile/source.hpp"

#include <algorithm>
#include <cctype>
#include <set>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

#include "cache/digest.hpp"

namespace ptxgen {
namespace {

namespace fs = std::filesystem;
using jit::Language;
using jit::Source;

void check_text(std::string_view what, std::string_view text) {
  require(text.size() <= jit::kLargestSource, "{} has {} bytes, but the limit is {}",
          printable(what), text.size(), jit::kLargestSource);
  require(text.find('\0') == std::string_view::npos,
          "{} has a zero byte, so it is not text in UTF-8", printable(what));
}

/// The names that a text may include, whichever way its conditions go.
struct Includes {
  explicit Includes(std::string_view text) {
    constexpr std::string_view kWord = "include";
    for (std::size_t at = text.find(kWord); at != std::string_view::npos;
         at = text.find(kWord, at + 1)) {
      const std::size_t line = text.rfind('\n', at) + 1;
      const std::string_view before = trim(text.substr(line, at - line));
      if (!before.ends_with('#') && !before.ends_with("__has_")) continue;
      std::string_view rest = text.substr(at + kWord.size());
      if (rest.starts_with("_next")) rest.remove_prefix(std::string_view{"_next"}.size());
      rest.remove_prefix(std::min(rest.find_first_not_of(" \t("), rest.size()));
      if (rest.starts_with('"') || rest.starts_with('<')) {
        names.push_back(
            rest.substr(1, rest.find_first_of(rest.front() == '<' ? ">\n" : "\"\n", 1) - 1));
      } else if (before == "#") {
        has_computed_name = true;
      }
    }
  }

  std::vector<std::string_view> names;
  bool has_computed_name = false;
};

/// Follows every include to every file of that name, which is more than the compiler reads.
class HeaderWalk {
 public:
  HeaderWalk(const Source& source, const std::vector<fs::path>& system_folders,
             detail::Digest& digest)
      : source_{source}, system_folders_{system_folders}, digest_{digest} {
    follow(source.text, fs::path{source.name}.parent_path(), false);
    for (const auto& [name, text] : source.headers)
      follow(text, fs::path{name}.parent_path(), false);
  }

  bool is_complete = true;

 private:
  void follow(std::string_view text, const fs::path& own_folder, bool is_system) {
    const Includes includes{text};
    // The toolkit's own computed includes stay within the toolkit.
    if (includes.has_computed_name && !is_system) is_complete = false;
    for (const std::string_view name : includes.names) {
      visit(own_folder / name, is_system);
      for (const fs::path& folder : source_.include_folders) visit(folder / name, false);
      for (const fs::path& folder : system_folders_) visit(folder / name, true);
    }
  }

  void visit(const fs::path& path, bool is_system) {
    std::error_code is_missing;
    const fs::path file = fs::canonical(path, is_missing);
    if (is_missing || !fs::is_regular_file(file, is_missing) || !seen_.insert(file).second) return;
    try {
      const std::string text = detail::read_file(file, jit::kLargestSource);
      digest_.add(path.string()).add(text);
      follow(text, path.parent_path(), is_system);
    } catch (const Error&) {
      is_complete = false;
    }
  }

  const Source& source_;
  const std::vector<fs::path>& system_folders_;
  detail::Digest& digest_;
  std::set<fs::path> seen_;
};

/// Whether it makes the compiler read files that a HeaderWalk does not.
bool names_files(std::string_view option) {
  option = trim(option);
  return option.starts_with("-I") || option.find("include") != std::string_view::npos ||
         option.find("pch") != std::string_view::npos || option.starts_with("-optf") ||
         option.starts_with("--options-file");
}

}  // namespace

Source Source::read(const fs::path& path) {
  const std::map<std::string, Language> languages{
      {".ptx", Language::ptx}, {".cu", Language::cuda}, {".ll", Language::llvm}};
  const auto language = languages.find(lower_case(path.extension().string()));
  require(language != languages.end(), "the name of {} must end in .ptx, .cu or .ll",
          path.string());
  std::string text = detail::read_file(path, kLargestSource);
  constexpr std::string_view kByteOrderMark = "\xef\xbb\xbf";
  if (text.starts_with(kByteOrderMark)) text.erase(0, kByteOrderMark.size());
  return {language->second, std::move(text), path.string()};
}

void detail::check_define(std::string_view name, std::string_view value) {
  const auto is_in_word = [](unsigned char c) {
    return c < 0x80 && (std::isalnum(c) != 0 || c == '_');
  };
  require(!name.empty() && std::isdigit(static_cast<unsigned char>(name.front())) == 0 &&
              std::ranges::all_of(name, is_in_word),
          "the macro '{}' must be named with letters, digits and underscores", printable(name));
  require(value.find_first_of({"\n\r\0", 3}) == std::string_view::npos,
          "the value of {} is '{}', but must be one line", name, printable(value));
}

void detail::check_source(const Source& source) {
  require(source.language >= Language::ptx && source.language <= Language::llvm,
          "language is {}, which is no Language", static_cast<int>(source.language));
  require(source.name.find_first_of({"\n\r\"\0", 4}) == std::string::npos,
          "the source's name is '{}', but may have no quote and no line break",
          printable(source.name));
  check_text(source.name, source.text);
  for (const auto& [name, text] : source.headers) check_text(name, text);
  for (const std::string& option : source.options) check_text("an option", option);
  for (const auto& [name, value] : source.defines) check_define(name, value);
  require(source.language == Language::cuda ||
              (source.defines.empty() && source.headers.empty() && source.include_folders.empty() &&
               source.name_expressions.empty()),
          "{} is not CUDA C++, so it takes no macros, headers or name expressions", source.name);
}

Source detail::source_of(const KernelSource& kernel) {
  return {Language::ptx, kernel.ptx, printable(kernel.name)};
}

std::optional<std::string> detail::digest_of(const Source& source,
                                             const std::vector<fs::path>& system_folders) {
  if (std::ranges::any_of(source.options, names_files)) return std::nullopt;
  Digest digest;
  digest.add(source.text);
  for (const std::string& option : source.options) digest.add("option").add(option);
  if (source.language != Language::cuda) return digest.text();

  digest.add(source.name);
  for (const auto& [name, value] : source.defines) digest.add("define").add(name).add(value);
  for (const auto& [name, text] : source.headers) digest.add("header").add(name).add(text);
  for (const fs::path& folder : source.include_folders) digest.add("folder").add(folder.string());
  for (const std::string& expression : source.name_expressions) digest.add("name").add(expression);
  return HeaderWalk{source, system_folders, digest}.is_complete ? std::optional{digest.text()}
                                                                : std::nullopt;
}

}  // namespace ptxgen
