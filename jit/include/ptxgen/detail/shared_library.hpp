#pragma once

#include <string>
#include <vector>

namespace ptxgen::detail {

/// A library opened at run time. It is never closed, as the CUDA libraries do not survive that.
class SharedLibrary {
 public:
  /// Opens the first of `files` that loads. Throws `unavailable`, naming `title`, if none does.
  SharedLibrary(std::string title, const std::vector<std::string>& files);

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
