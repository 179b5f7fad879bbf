#pragma once

#include <stdexcept>
#include <string>
#include <string_view>

namespace ptxgen {

/// Why a call failed. Later releases may add codes.
enum class ErrorCode {
  invalid_argument,  ///< The input is wrong on any device.
  unsupported,       ///< The input makes sense, but this target or this release cannot serve it.
  invalid_kernel,    ///< A kernel breaks a rule of PTX or of the builder.
  unavailable,       ///< The driver, a GPU or a library is missing.
  compile_failed,    ///< The compiler refused a module; the message holds its log.
  out_of_memory,
  device_failure,  ///< A call to the driver failed, or a kernel faulted.
  io,              ///< A file could not be written.
};

[[nodiscard]] std::string_view to_string(ErrorCode code);

/// The library's one exception. Its message names the field, its value and the limit.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message);

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace ptxgen
