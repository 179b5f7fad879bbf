#include "cache/folder.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include <ptxgen/cubin.hpp>
#include <ptxgen/support/fail.hpp>

#include "cache/digest.hpp"
#include "descriptor.hpp"
#include "trace.hpp"

namespace ptxgen::detail {
namespace {

namespace fs = std::filesystem;

constexpr int kFormatVersion = 1;
constexpr std::size_t kDigits = 32;
constexpr std::string_view kDraft = ".ptxgen-draft-XXXXXX";

// In the order of EntryKind.
constexpr std::array<std::string_view, 3> kSuffixes{".ptxgen", ".ptxgen-pinned", ".ptxgen-memo"};

/// A draft that is so old has lost its writer.
constexpr std::chrono::hours kDraftLife{1};

/// What a small file counts as, which bounds their number.
constexpr std::uint64_t kLeastWeight = 16 << 10;

std::string file_of(const EntryName& name) {
  return name.digest + std::string{kSuffixes.at(static_cast<std::size_t>(name.kind))};
}

std::string heading_of(const EntryName& name, std::string_view content) {
  return formatted("ptxgen-cache {} {}\n", kFormatVersion,
                   Digest{}.add(file_of(name)).add(content).text());
}

/// A cubin is code, so another user must not be able to plant one.
bool is_trusted(const Descriptor& file) {
  struct stat status {};
  if (fstat(file.number(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
  if ((status.st_uid == geteuid() || status.st_uid == 0) && (status.st_mode & S_IWOTH) == 0)
    return true;
  struct statvfs system {};
  return fstatvfs(file.number(), &system) == 0 && (system.f_flag & ST_RDONLY) != 0;
}

void make_private_folder(const fs::path& folder) {
  if (folder.empty() || mkdir(folder.c_str(), S_IRWXU) == 0 || errno != ENOENT) return;
  make_private_folder(folder.parent_path());
  mkdir(folder.c_str(), S_IRWXU);
}

void evict(const jit::Cache& cache) {
  std::uint64_t kept = 0;
  for (const OwnFile& file : own_files(cache)) {
    if (file.name && file.name->kind == EntryKind::pinned) continue;
    if (file.name) kept += std::max(file.bytes, kLeastWeight);
    if (file.name ? kept > cache.max_bytes()
                  : file.used < fs::file_time_type::clock::now() - kDraftLife)
      unlink(file.path.c_str());
  }
}

}  // namespace

std::optional<std::string> read_entry(const jit::Cache& cache, const EntryName& name) {
  const fs::path path = cache.folder() / file_of(name);
  const Descriptor file{open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)};
  if (!file) return std::nullopt;
  if (!is_trusted(file)) {
    log_line(
        formatted("ignored {}: it is another user's, or anyone may write to it", path.string()));
    return std::nullopt;
  }
  std::string bytes = file.read(2 * jit::kLargestCubin).value_or("");
  const std::size_t start = bytes.find('\n') + 1;
  if (bytes.compare(0, start, heading_of(name, std::string_view{bytes}.substr(start))) == 0)
    return std::move(bytes.erase(0, start));
  log_line(formatted("ignored {}: it is damaged, or of a later format", path.string()));
  return std::nullopt;
}

void touch_entry(const jit::Cache& cache, const EntryName& name) {
  // The file system's own clock is too coarse to tell the order.
  std::error_code ignored;
  fs::last_write_time(cache.folder() / file_of(name), fs::file_time_type::clock::now(), ignored);
}

void write_entry(const jit::Cache& cache, const EntryName& name, std::string_view content) {
  make_private_folder(cache.folder());
  std::string draft = (cache.folder() / name.digest).string().append(kDraft);
  const Descriptor file{mkostemp(draft.data(), O_CLOEXEC)};
  // Pinned entries are shipped, so their folder alone decides who may read them.
  const mode_t others = name.kind == EntryKind::pinned ? S_IRGRP | S_IROTH : 0;
  if (!file || !file.write(heading_of(name, content)) || !file.write(content) ||
      (others != 0 && fchmod(file.number(), S_IRUSR | S_IWUSR | others) != 0) ||
      rename(draft.c_str(), (cache.folder() / file_of(name)).c_str()) != 0) {
    const std::string cause = last_error_text();
    if (file) unlink(draft.c_str());
    fail(ErrorCode::io, "cannot write to the cache in {}: {}", cache.folder().string(), cause);
  }
  touch_entry(cache, name);
  // Going through the folder takes longer than most memos save, so one in 16 does it.
  if (name.kind == EntryKind::cubin || (name.kind == EntryKind::memo && name.digest.front() == '0'))
    evict(cache);
}

std::vector<OwnFile> own_files(const jit::Cache& cache) {
  std::vector<OwnFile> files;
  std::error_code error;
  for (fs::directory_iterator each{cache.folder(), error}; each != fs::directory_iterator{};
       each.increment(error)) {
    const std::string name = each->path().filename();
    if (name.find_first_not_of("0123456789abcdef") != kDigits) continue;
    const std::string_view suffix = std::string_view{name}.substr(kDigits);
    const auto* const kind = std::ranges::find(kSuffixes, suffix);
    const bool is_draft =
        suffix.size() == kDraft.size() && suffix.starts_with(kDraft.substr(0, kDraft.find('X')));
    std::error_code is_gone;
    if ((kind == kSuffixes.end() && !is_draft) ||
        !fs::is_regular_file(each->symlink_status(is_gone)))
      continue;
    OwnFile file{each->path(), each->file_size(is_gone), {}, {}};
    if (!is_gone) file.used = each->last_write_time(is_gone);
    if (!is_draft)
      file.name = {name.substr(0, kDigits), static_cast<EntryKind>(kind - kSuffixes.begin())};
    if (!is_gone) files.push_back(std::move(file));
  }
  std::ranges::sort(files, std::greater{}, &OwnFile::used);
  return files;
}

}  // namespace ptxgen::detail
