#include "mapped_file.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <ptxgen/support/fail.hpp>

namespace ptxgen::checkpoint {

MappedFile::MappedFile(const std::filesystem::path& path) {
  std::error_code error;
  size_ = std::filesystem::file_size(path, error);
  if (!error && size_ != 0) {
    const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    start_ = file < 0 ? MAP_FAILED : mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file, 0);
    if (start_ == MAP_FAILED) error = {errno, std::generic_category()};
    if (file >= 0) close(file);
  }
  require(!error, "cannot read {}: {}", path.string(), error.message());
}

MappedFile::~MappedFile() {
  if (start_ != nullptr) munmap(start_, size_);
}

void MappedFile::release() const {
  if (start_ != nullptr) madvise(start_, size_, MADV_DONTNEED);
}

}  // namespace ptxgen::checkpoint
