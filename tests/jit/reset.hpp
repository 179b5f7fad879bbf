#pragma once

#include "support/checks.hpp"

namespace ptxgen::test {

/// Judges what `use_driver reset` has printed.
inline void check_outcome_of_reset(std::string_view output) {
  for (const char* line :
       {"the address is the same", "the old workspace is freed", "the new buffer works",
        "a new product works", "the old product: device_failure: the context of this",
        "the old device: device_failure: the context of this", "reset works"}) {
    CHECK_CONTAINS(output, line);
  }
}

}  // namespace ptxgen::test
