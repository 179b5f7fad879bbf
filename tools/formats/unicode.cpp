#include "formats/unicode.hpp"

#include <iconv.h>

#include <algorithm>
#include <memory>
#include <optional>

#include <ptxgen/support/fail.hpp>

namespace ptxgen::tools {
namespace {

std::optional<std::string> convert(std::string bytes, const char* encoding) {
  iconv_t opened = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(opened) == -1) return std::nullopt;
  const std::unique_ptr<void, int (*)(iconv_t)> converter{opened, &iconv_close};
  std::string text(2 * bytes.size(), '\0');
  char* in = bytes.data();
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  iconv(converter.get(), &in, &in_left, &out, &out_left);
  if (in_left != 0) return std::nullopt;
  text.resize(text.size() - out_left);
  return text;
}

}  // namespace

std::string to_utf8(std::string_view bytes) {
  constexpr std::string_view kUtf8Mark = "\xef\xbb\xbf";
  if (bytes.starts_with(kUtf8Mark)) bytes.remove_prefix(kUtf8Mark.size());
  const bool wide = bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
  for (const char* encoding : {wide ? "UTF-16" : "UTF-8", "ISO-8859-1"}) {
    if (auto text = convert(std::string{bytes}, encoding)) return std::move(*text);
  }
  fail(ErrorCode::invalid_argument, "the text is not in UTF-8, UTF-16 or Latin-1");
}

std::string without_controls(std::string text) {
  std::replace_if(
      text.begin(), text.end(), [](unsigned char c) { return c < ' ' || c == 0x7f; }, ' ');
  return text;
}

}  // namespace ptxgen::tools
