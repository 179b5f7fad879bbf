#pragma once

#include <cstddef>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace ptxgen::detail {

/// The whole file. One of more than `limit` bytes is refused without being read.
[[nodiscard]] std::string read_file(const std::filesystem::path& path, std::size_t limit);

/// Writes a file that appears whole or not at all. A pipe or a device is written to directly.
void write_file(const std::filesystem::path& path, std::string_view content);

class FileWriter {
 public:
  explicit FileWriter(std::FILE* file) : file_{file} {}

  void write(std::span<const std::byte> bytes);
  void seek(std::size_t offset);

 private:
  std::FILE* file_;
};

/// The same, piece by piece. If `fill` throws, no file appears.
void write_file(const std::filesystem::path& path, const std::function<void(FileWriter&)>& fill);

}  // namespace ptxgen::detail
