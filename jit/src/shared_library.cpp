#include <ptxgen/detail/shared_library.hpp>

#include <dlfcn.h>

#include <ptxgen/support/fail.hpp>

namespace ptxgen::detail {

SharedLibrary::SharedLibrary(std::string title, const std::vector<std::string>& files)
    : title_{std::move(title)} {
  std::string first_reason;
  for (const std::string& file : files) {
    handle_ = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (handle_ != nullptr) return;
    if (first_reason.empty()) first_reason = dlerror();
  }
  fail(ErrorCode::unavailable, "cannot open {}: {}", title_, first_reason);
}

void* SharedLibrary::symbol(const char* name) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr) fail(ErrorCode::unavailable, "{} is too old: it lacks {}", title_, name);
  return address;
}

}  // namespace ptxgen::detail
