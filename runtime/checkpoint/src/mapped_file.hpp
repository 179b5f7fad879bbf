#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

namespace ptxgen::checkpoint {

class MappedFile {
 public:
  explicit MappedFile(const std::filesystem::path& path);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  [[nodiscard]] std::span<const std::byte> bytes() const {
    return {static_cast<const std::byte*>(start_), size_};
  }

  /// Gives back the pages that have been read. They come again when they are used.
  void release() const;

 private:
  void* start_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace ptxgen::checkpoint
