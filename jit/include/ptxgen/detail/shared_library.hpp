#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ptxgen::detail {

/// Where a CUDA toolkit may be: as `CUDA_HOME` and `CUDA_PATH` say, or else in the usual place or
/// in that of the build.
[[nodiscard]] std::vector<std::filesystem::path> chosen_toolkits();
[[nodiscard]] std::vector<std::filesystem::path> usual_toolkits();

/// Those names for the loader's own search path, and then in each toolkit's folders.
[[nodiscard]] std::vector<std::string> toolkit_libraries(const std::vector<std::string>& names);

/// A library opened at run time. It is never closed, as the CUDA libraries do not survive that.
class SharedLibrary {
 public:
  /// Opens the first of `files` that loads. Throws `unavailable`, naming `title`, if none does.
  SharedLibrary(std::string title, const std::vector<std::string>& files);

  [[nodiscard]] std::filesystem::path path() const;

  /// Opens that library of the same folder too, if there is one.
  void open_neighbour(const std::string& name) const;

  template <class FunctionPointer>
  void bind(FunctionPointer& function, const char* name) const {
    function = reinterpret_cast<FunctionPointer>(symbol(name));
  }

 private:
  [[nodiscard]] void* symbol(const char* name) const;

  std::string title_;
  void* handle_ = nullptr;
};

}  // namespace ptxgen::detail
