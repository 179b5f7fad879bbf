#include <new>
#include <string>

#include "boundary.hpp"

namespace ptxgen::c {
namespace {

// The codes of the C++ interface come in the same order, after PTXGEN_OK.
static_assert(static_cast<int>(ErrorCode::io) + 1 == PTXGEN_IO);

constexpr const char* kNoMemory = "the host is out of memory";

thread_local std::string last_message;
thread_local const char* last_error = "";

ptxgen_status keep(ptxgen_status status, const char* message) noexcept {
  try {
    last_message = message;
    last_error = last_message.c_str();
  } catch (const std::bad_alloc&) {
    last_error = kNoMemory;
  }
  return status;
}

}  // namespace

ptxgen_status status_of_current_exception() noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return keep(static_cast<int>(error.code()) + 1, error.what());
  } catch (const std::bad_alloc&) {
    return keep(PTXGEN_OUT_OF_MEMORY, kNoMemory);
  } catch (const std::exception& error) {
    return keep(PTXGEN_INTERNAL, error.what());
  } catch (...) {
    return keep(PTXGEN_INTERNAL, "an unknown exception was thrown");
  }
}

void check_size(std::string_view name, std::size_t size) {
  constexpr std::size_t kLargestStruct = 4096;
  require(size >= sizeof size && size <= kLargestStruct && size % sizeof size == 0,
          "{}.size is {}, but must be the struct's sizeof", name, size);
}

}  // namespace ptxgen::c

const char* ptxgen_last_error() { return ptxgen::c::last_error; }

const char* ptxgen_status_name(ptxgen_status status) {
  if (status == PTXGEN_OK) return "ok";
  if (status == PTXGEN_INTERNAL) return "internal";
  if (status < PTXGEN_OK || status > PTXGEN_IO) return "unknown";
  return to_string(static_cast<ptxgen::ErrorCode>(status - 1)).data();
}

const char* ptxgen_version() { return PTXGEN_VERSION; }
