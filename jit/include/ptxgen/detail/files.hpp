#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

namespace ptxgen::detail {

/// The whole file. One of more than `limit` bytes is refused without being read.
[[nodiscard]] std::string read_file(const std::filesystem::path& path, std::size_t limit);

/// Writes a file that appears whole or not at all. A pipe or a device is written to directly.
void write_file(const std::filesystem::path& path, std::string_view content);

}  // namespace ptxgen::detail
