#include <ptxgen/detail/files.hpp>

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <system_error>

#include <ptxgen/support/fail.hpp>

namespace ptxgen::detail {
namespace {

namespace fs = std::filesystem;

std::error_code last_error() { return {errno, std::generic_category()}; }

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;
using Fill = std::function<void(FileWriter&)>;

void check(bool has_succeeded) {
  if (!has_succeeded) throw std::system_error{last_error()};
}

void write_directly(const fs::path& path, const Fill& fill) {
  File file{std::fopen(path.c_str(), "wb"), &std::fclose};
  check(file != nullptr);
  FileWriter writer{file.get()};
  fill(writer);
  check(std::fclose(file.release()) == 0);
}

void write_and_rename(const fs::path& path, const Fill& fill) {
  static std::atomic<int> serial = 0;
  const fs::path draft = path.parent_path() / formatted(".ptxgen-{}-{}.tmp", getpid(), serial++);
  try {
    write_directly(draft, fill);
    fs::rename(draft, path);
  } catch (...) {
    std::error_code ignored;
    fs::remove(draft, ignored);
    throw;
  }
}

}  // namespace

std::string read_file(const fs::path& path, std::size_t limit) {
  const File file{std::fopen(path.c_str(), "rb"), &std::fclose};
  if (!file) {
    fail(ErrorCode::invalid_argument, "cannot read {}: {}", path.string(), last_error().message());
  }
  std::error_code has_no_size;
  const std::uintmax_t size = fs::file_size(path, has_no_size);
  require(has_no_size || size <= limit, "{} has {} bytes, but the limit is {}", path.string(), size,
          limit);

  std::string content;
  if (!has_no_size) content.reserve(size);
  char block[1 << 16];
  while (const std::size_t count = std::fread(block, 1, sizeof block, file.get())) {
    content.append(block, count);
    require(content.size() <= limit, "{} is longer than the limit of {} bytes", path.string(),
            limit);
  }
  if (std::ferror(file.get()) != 0) {
    fail(ErrorCode::invalid_argument, "cannot read {}: {}", path.string(), last_error().message());
  }
  return content;
}

void FileWriter::write(std::span<const std::byte> bytes) {
  check(bytes.empty() || std::fwrite(bytes.data(), 1, bytes.size(), file_) == bytes.size());
}

void FileWriter::seek(std::size_t offset) {
  check(std::fseek(file_, static_cast<long>(offset), SEEK_SET) == 0);
}

void write_file(const fs::path& path, std::string_view content) {
  write_file(path, [&](FileWriter& file) { file.write(std::as_bytes(std::span{content})); });
}

void write_file(const fs::path& path, const Fill& fill) try {
  std::error_code is_missing;
  const fs::file_status status = fs::status(path, is_missing);
  if (fs::exists(status) && !fs::is_regular_file(status)) return write_directly(path, fill);
  write_and_rename(fs::exists(status) ? fs::canonical(path) : path, fill);
} catch (const std::system_error& error) {
  fail(ErrorCode::io, "cannot write {}: {}", path.string(), error.code().message());
}

}  // namespace ptxgen::detail
