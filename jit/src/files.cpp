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

std::error_code write_directly(const fs::path& path, std::string_view content) {
  std::FILE* file = std::fopen(path.c_str(), "wb");
  if (file == nullptr) return last_error();
  std::error_code error;
  if (std::fwrite(content.data(), 1, content.size(), file) != content.size()) error = last_error();
  if (std::fclose(file) != 0 && !error) error = last_error();
  return error;
}

std::error_code write_and_rename(const fs::path& path, std::string_view content) {
  static std::atomic<int> serial = 0;
  const fs::path draft = path.parent_path() / fmt::format(".ptxgen-{}-{}.tmp", getpid(), serial++);
  std::error_code error = write_directly(draft, content);
  if (!error) fs::rename(draft, path, error);
  std::error_code ignored;
  if (error) fs::remove(draft, ignored);
  return error;
}

}  // namespace

std::string read_file(const fs::path& path, std::size_t limit) {
  const std::unique_ptr<std::FILE, int (*)(std::FILE*)> file{std::fopen(path.c_str(), "rb"),
                                                             &std::fclose};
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

void write_file(const fs::path& path, std::string_view content) {
  std::error_code error;
  const fs::file_status status = fs::status(path, error);
  if (!fs::exists(status)) {
    error = write_and_rename(path, content);
  } else if (!fs::is_regular_file(status)) {
    error = write_directly(path, content);
  } else if (const fs::path target = fs::canonical(path, error); !error) {
    error = write_and_rename(target, content);
  }
  if (error) fail(ErrorCode::io, "cannot write {}: {}", path.string(), error.message());
}

}  // namespace ptxgen::detail
