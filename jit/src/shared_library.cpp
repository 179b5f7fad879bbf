#include <ptxgen/detail/shared_library.hpp>

#include <dlfcn.h>
#include <link.h>

#include <ptxgen/support/fail.hpp>

#include "environment.hpp"

namespace ptxgen::detail {

std::vector<std::filesystem::path> chosen_toolkits() {
  std::vector<std::filesystem::path> roots;
  for (const char* variable : {"CUDA_HOME", "CUDA_PATH"}) {
    if (!environment(variable).empty()) roots.emplace_back(environment(variable));
  }
  return roots;
}

std::vector<std::filesystem::path> usual_toolkits() { return {"/usr/local/cuda", PTXGEN_TOOLKIT}; }

std::vector<std::string> toolkit_libraries(const std::vector<std::string>& names) {
  std::vector<std::string> files = names;
  for (const auto& roots : {chosen_toolkits(), usual_toolkits()}) {
    for (const std::filesystem::path& root : roots) {
      for (const std::string& name : names)
        files.insert(files.end(), {root / "lib64" / name, root / "lib" / name});
    }
  }
  return files;
}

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

std::filesystem::path SharedLibrary::path() const {
  link_map* entry = nullptr;
  dlinfo(handle_, RTLD_DI_LINKMAP, static_cast<void*>(&entry));
  std::error_code ignored;
  return entry == nullptr ? "" : std::filesystem::canonical(entry->l_name, ignored);
}

void SharedLibrary::open_neighbour(const std::string& name) const {
  dlopen((path().parent_path() / name).c_str(), RTLD_NOW | RTLD_LOCAL);
}

void* SharedLibrary::symbol(const char* name) const {
  void* address = dlsym(handle_, name);
  if (address == nullptr) fail(ErrorCode::unavailable, "{} is too old: it lacks {}", title_, name);
  return address;
}

}  // namespace ptxgen::detail
