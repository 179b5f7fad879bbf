#pragma once

#include <ptxgen/jit.hpp>

namespace ptxgen::detail {

/// Throws if it is too large, or has what its language cannot use or no compiler could be given.
void check_source(const jit::Source& source);

void check_define(std::string_view name, std::string_view value);

[[nodiscard]] jit::Source source_of(const KernelSource& kernel);

struct SourceKey {
  std::string digest{};
  std::string obstacle{};  ///< If there is one, the digest misses something and must not be used.
};

/// Covers all that a compiler reads, with each header that the text may include from the source's
/// folders and `system_folders`.
[[nodiscard]] SourceKey key_of(const jit::Source& source,
                               const std::vector<std::filesystem::path>& system_folders);

}  // namespace ptxgen::detail
