#include "descriptor.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

namespace ptxgen::detail {

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

bool Descriptor::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(::write(number_, bytes.data(), bytes.size()));
    if (count <= 0) return false;
    bytes.remove_prefix(count);
  }
  return true;
}

std::optional<std::string> Descriptor::read(std::size_t limit) const {
  struct stat status {};
  if (fstat(number_, &status) != 0 || static_cast<std::size_t>(status.st_size) > limit)
    return std::nullopt;
  std::string bytes(status.st_size, '\0');
  for (off_t done = 0; done < status.st_size;) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(pread(number_, &bytes[done], bytes.size() - done, done));
    if (count <= 0) return std::nullopt;
    done += count;
  }
  return bytes;
}

std::string last_error_text() { return std::generic_category().message(errno); }

}  // namespace ptxgen::detail
