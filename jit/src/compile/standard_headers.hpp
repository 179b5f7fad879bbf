#pragma once

#include <filesystem>
#include <map>
#include <string>

/// NVRTC has no standard library, and cannot compile the host's. These headers stand in for it:
/// each includes its counterpart in the toolkit's libcu++, and makes `cuda::std` visible as `std`.
namespace ptxgen::detail {

/// Their texts, by names such as `cstdint`.
[[nodiscard]] const std::map<std::string, std::string, std::less<>>& standard_headers();

/// A temporary folder with all of them, to be searched last. Headers that NVRTC is given in memory
/// would be found first, and hide a user's own `limits.h`.
class StandardHeaderFolder {
 public:
  StandardHeaderFolder();
  StandardHeaderFolder(const StandardHeaderFolder&) = delete;
  StandardHeaderFolder& operator=(const StandardHeaderFolder&) = delete;
  ~StandardHeaderFolder();

  /// Empty if it could not be made, which need not stop a source that includes none of them.
  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  std::filesystem::path path_;
};

}  // namespace ptxgen::detail
