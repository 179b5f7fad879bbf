#pragma once

#include <ptxgen/jit.hpp>

namespace ptxgen::detail {

/// Throws if it is too large, or has what its language cannot use or no compiler could be given.
void check_source(const jit::Source& source);

void check_define(std::string_view name, std::string_view value);

[[nodiscard]] jit::Source source_of(const KernelSource& kernel);

/// Covers all that a compiler reads, with each header that the text may include from the source's
/// folders and `system_folders`. There is none if those headers cannot be known.
[[nodiscard]] std::optional<std::string> digest_of(
    const jit::Source& source, const std::vector<std::filesystem::path>& system_folders);

}  // namespace ptxgen::detail
