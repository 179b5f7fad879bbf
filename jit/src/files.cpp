#include <ptxgen/detail/files.hpp>

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <cerrno>
#include <cstdio>
#include <memory>
#include <optional>
#include <random>
#include <system_error>
#include <tuple>

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

#include "descriptor.hpp"

namespace ptxgen::detail {
namespace {

namespace fs = std::filesystem;

constexpr mode_t kUsualMode = 0666;

std::error_code last_error() { return {errno, std::generic_category()}; }

using File = std::unique_ptr<std::FILE, int (*)(std::FILE*)>;
using Fill = std::function<void(FileWriter&)>;

void check(bool has_succeeded) {
  if (!has_succeeded) throw std::system_error{last_error()};
}

/// For remove_unfinished_files(), which may neither lock nor allocate.
std::array<std::atomic<const fs::path*>, 64> unfinished{};
std::atomic<bool> is_ending = false;

/// A name that is removed with this object, or by a signal handler.
class Draft {
 public:
  /// Process ids repeat among the containers that share a volume, so the name is random.
  explicit Draft(const fs::path& folder) {
    std::random_device random;
    path_ = std::make_unique<fs::path>(folder /
                                       formatted(".ptxgen-{:08x}{:08x}.tmp", random(), random()));
    for (std::atomic<const fs::path*>& slot : unfinished) {
      const fs::path* none = nullptr;
      if (slot_ == nullptr && slot.compare_exchange_strong(none, path_.get())) slot_ = &slot;
    }
  }
  Draft(const Draft&) = delete;
  Draft& operator=(const Draft&) = delete;
  ~Draft() {
    if (exists_) unlink(path_->c_str());
    if (slot_ != nullptr) *slot_ = nullptr;
    // A handler on another thread may still be reading the name.
    if (is_ending) std::ignore = path_.release();
  }

  [[nodiscard]] int create(mode_t mode) {
    const int number = open(path_->c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    exists_ = number >= 0;
    return number;
  }

  void become(const fs::path& path) {
    fs::rename(*path_, path);
    exists_ = false;
  }

 private:
  std::unique_ptr<const fs::path> path_;
  std::atomic<const fs::path*>* slot_ = nullptr;
  bool exists_ = false;
};

/// Such a link looks like one to the file that the descriptor has open, which must not be replaced.
bool names_descriptor(const fs::path& path) {
  std::error_code ignored;
  const fs::path folder = fs::canonical(fs::absolute(path, ignored).parent_path(), ignored);
  return folder.filename() == "fd" && folder.native().starts_with("/proc/");
}

/// Follows symbolic links to a file, which need not exist yet, or to the name of a descriptor.
fs::path target_of(fs::path path) {
  constexpr int kMostLinks = 40;
  std::error_code is_missing;
  for (int links = 0; fs::is_symlink(path, is_missing) && !names_descriptor(path); ++links) {
    if (links == kMostLinks) throw std::system_error{ELOOP, std::generic_category()};
    path = path.parent_path() / fs::read_symlink(path);
  }
  return path;
}

/// Takes over the descriptor, or reports why it could not be opened.
void fill_and_close(int number, bool can_seek, const Fill& fill) {
  check(number >= 0);
  File file{fdopen(number, "wb"), &std::fclose};
  if (!file) {
    const Descriptor closes{number};
    throw std::system_error{last_error()};
  }
  FileWriter writer{file.get(), can_seek};
  fill(writer);
  check(std::fclose(file.release()) == 0);
}

void write_to_stream(const fs::path& path, const Fill& fill) {
  const bool is_descriptor = names_descriptor(path);
  std::error_code ignored;
  const std::optional<std::int64_t> own =
      is_descriptor && fs::equivalent(path.parent_path(), "/proc/self/fd", ignored)
          ? parse_integer(path.filename().native())
          : std::nullopt;
  // A copy shares its position with the original, so what is printed later comes after this.
  if (own == STDOUT_FILENO) std::fflush(stdout);
  const int number =
      own ? fcntl(static_cast<int>(*own), F_DUPFD_CLOEXEC, 0)
          : open(path.c_str(), O_WRONLY | O_CLOEXEC | (is_descriptor ? O_APPEND : 0));
  fill_and_close(number, !fs::is_regular_file(path, ignored), fill);
}

/// Only root may give a file away, and some file systems have no modes. Neither is an error.
void copy_owner_and_mode(const struct stat& from, int number) {
  for (const uid_t owner : {from.st_uid, static_cast<uid_t>(-1)}) {
    if (fchown(number, owner, from.st_gid) == 0) break;
  }
  fchmod(number, from.st_mode & ACCESSPERMS);
}

void write_and_rename(const fs::path& path, const Fill& fill) {
  struct stat old {};
  const bool replaces = stat(path.c_str(), &old) == 0;
  Draft draft{path.parent_path()};
  const int number = draft.create(replaces ? S_IRUSR | S_IWUSR : kUsualMode);
  if (replaces && number >= 0) copy_owner_and_mode(old, number);
  fill_and_close(number, true, fill);
  draft.become(path);
}

/// NFS locks only what is open for writing, but another user's lock file may only be readable.
int open_lock_file(const fs::path& path) {
  const int number = open(path.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, kUsualMode);
  if (number >= 0 || errno != EACCES) return number;
  return open(path.c_str(), O_RDONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, kUsualMode);
}

bool is_still_named(const Descriptor& file, const fs::path& path) {
  struct stat opened {};
  struct stat named {};
  return fstat(file.number(), &opened) == 0 && stat(path.c_str(), &named) == 0 &&
         opened.st_ino == named.st_ino;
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
  if (!can_seek_) throw std::system_error{ESPIPE, std::generic_category()};
  check(std::fseek(file_, static_cast<long>(offset), SEEK_SET) == 0);
}

bool is_stream(const fs::path& path) try {
  std::error_code is_missing;
  return fs::is_other(path, is_missing) || names_descriptor(target_of(path));
} catch (const std::system_error&) {
  return false;
}

void write_file(const fs::path& path, std::string_view content) {
  write_file(path, [&](FileWriter& file) { file.write(std::as_bytes(std::span{content})); });
}

void write_file(const fs::path& path, const Fill& fill) try {
  const fs::path target = target_of(path);
  is_stream(target) ? write_to_stream(target, fill) : write_and_rename(target, fill);
} catch (const std::system_error& error) {
  fail(ErrorCode::io, "cannot write {}: {}", path.string(), error.code().message());
}

void remove_unfinished_files() noexcept {
  is_ending = true;
  for (const std::atomic<const fs::path*>& slot : unfinished) {
    if (const fs::path* path = slot) unlink(path->c_str());
  }
}

// The file itself is replaced by each write, so the lock is on one beside it. Its holder removes
// it, and so whoever gets the lock next must check that the name is still that file's.
void with_file_locked(const fs::path& path, const std::function<void()>& action) try {
  const fs::path target = target_of(path);
  const fs::path name = target.parent_path() / formatted(".{}.lock", target.filename().string());
  while (true) {
    const Descriptor lock{open_lock_file(name)};
    check(lock.number() >= 0);
    if (TEMP_FAILURE_RETRY(flock(lock.number(), LOCK_EX)) == 0 && !is_still_named(lock, name))
      continue;
    const std::unique_ptr<const char, int (*)(const char*)> removes{name.c_str(), &unlink};
    return action();
  }
} catch (const std::system_error& error) {
  fail(ErrorCode::io, "cannot write {}: {}", path.string(), error.code().message());
}

}  // namespace ptxgen::detail
