#pragma once

#include <string>
#include <string_view>

namespace ptxgen::tools {

/// A text file's bytes as UTF-8 with no byte order mark. UTF-16 is known by its mark, and bytes
/// that are not UTF-8 are taken as Latin-1.
[[nodiscard]] std::string to_utf8(std::string_view bytes);

/// `text` with a space in place of each control character.
[[nodiscard]] std::string without_controls(std::string text);

}  // namespace ptxgen::tools
