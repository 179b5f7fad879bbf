#include <ptxgen/error.hpp>

namespace ptxgen {

std::string_view to_string(ErrorCode code) {
  switch (code) {
    case ErrorCode::invalid_argument: return "invalid_argument";
    case ErrorCode::unsupported: return "unsupported";
    case ErrorCode::invalid_kernel: return "invalid_kernel";
    case ErrorCode::unavailable: return "unavailable";
    case ErrorCode::compile_failed: return "compile_failed";
    case ErrorCode::out_of_memory: return "out_of_memory";
    case ErrorCode::device_failure: return "device_failure";
    case ErrorCode::io: return "io";
  }
  return "unknown";
}

Error::Error(ErrorCode code, const std::string& message)
    : std::runtime_error{message}, code_{code} {}

}  // namespace ptxgen
