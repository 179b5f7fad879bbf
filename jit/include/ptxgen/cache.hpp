#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace ptxgen::jit {

struct CacheEntry {
  std::filesystem::path file{};
  std::uint64_t bytes = 0;
  bool is_pinned = false;  ///< Made ahead of time: it is never evicted, and serves any compiler.
  /// These are empty for an entry that is damaged, or of a later format.
  std::string name{};
  std::string target{};
  std::string compiler{};
};

/// A folder of cubins that any number of processes may share. Whatever is wrong with it or with an
/// entry counts as a miss.
class Cache {
 public:
  static constexpr std::uint64_t kDefaultBytes = std::uint64_t{256} << 20;

  /// The folder is made, for its user alone, when the first entry is written.
  explicit Cache(std::filesystem::path folder, std::uint64_t max_bytes = kDefaultBytes);

  /// `PTXGEN_CACHE_DIR`, or else `ptxgen` in the XDG cache folder, with the limit in
  /// `PTXGEN_CACHE_MB`. There is none if the first is `off`, or if there is no home.
  [[nodiscard]] static std::optional<Cache> standard();

  [[nodiscard]] const std::filesystem::path& folder() const { return folder_; }
  [[nodiscard]] std::uint64_t max_bytes() const { return max_bytes_; }

  /// The cubins, most recently used first.
  [[nodiscard]] std::vector<CacheEntry> list() const;

  /// Removes the cache's own files and no others, and returns their number.
  std::size_t clear() const;

 private:
  std::filesystem::path folder_;
  std::uint64_t max_bytes_;
};

}  // namespace ptxgen::jit
