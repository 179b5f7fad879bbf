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

/// Whether it is a pipe, a device, or the name of an open descriptor such as /dev/stdout.
[[nodiscard]] bool is_stream(const std::filesystem::path& path);

/// Writes a file that appears whole or not at all, with the mode of any that it replaces. A stream
/// is written to directly, after whatever it already has.
void write_file(const std::filesystem::path& path, std::string_view content);

class FileWriter {
 public:
  FileWriter(std::FILE* file, bool can_seek) : file_{file}, can_seek_{can_seek} {}

  void write(std::span<const std::byte> bytes);
  void seek(std::size_t offset);

 private:
  std::FILE* file_;
  bool can_seek_;
};

/// The same, piece by piece. If `fill` throws, no file appears.
void write_file(const std::filesystem::path& path, const std::function<void(FileWriter&)>& fill);

/// Removes what write_file has half written. It is for a signal handler that then ends the process.
void remove_unfinished_files() noexcept;

/// Runs `action` while no other thread or process runs one for the same file. On a file system that
/// has no locks, it just runs it.
void with_file_locked(const std::filesystem::path& path, const std::function<void()>& action);

}  // namespace ptxgen::detail
