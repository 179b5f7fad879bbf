#pragma once

#include <ptxgen/jit.hpp>

#include "cache/digest.hpp"

namespace ptxgen::detail {

/// Adds every header that the source may include, from its own folders and from `system_folders`.
/// Returns why those cannot all be known, or nothing if they can.
[[nodiscard]] std::string add_headers(Digest& digest, const jit::Source& source,
                                      const std::vector<std::filesystem::path>& system_folders);

}  // namespace ptxgen::detail
