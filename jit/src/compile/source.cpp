#include "compile/source.hpp"

#include <algorithm>
#include <cctype>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

#include "cache/digest.hpp"
#include "compile/header_walk.hpp"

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

/// Whether it makes the compiler read files that add_headers() does not.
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

detail::SourceKey detail::key_of(const Source& source,
                                 const std::vector<fs::path>& system_folders) {
  if (const auto option = std::ranges::find_if(source.options, names_files);
      option != source.options.end()) {
    return {.obstacle = formatted("the raw option '{}' makes the compiler read files that the "
                                  "cache cannot follow",
                                  printable(*option))};
  }
  Digest digest;
  digest.add(source.text);
  for (const std::string& option : source.options) digest.add("option").add(option);
  if (source.language != Language::cuda) return {digest.text()};

  digest.add(source.name);
  for (const auto& [name, value] : source.defines) digest.add("define").add(name).add(value);
  for (const auto& [name, text] : source.headers) digest.add("header").add(name).add(text);
  for (const fs::path& folder : source.include_folders) digest.add("folder").add(folder.string());
  for (const std::string& expression : source.name_expressions) digest.add("name").add(expression);
  std::string obstacle = add_headers(digest, source, system_folders);
  return {digest.text(), std::move(obstacle)};
}

}  // namespace ptxgen
