#pragma once

#include <ptxgen/oracle.hpp>

namespace ptxgen::oracle {

/// What built-in epilogues mean, by their names. Throws for any other.
[[nodiscard]] HostEpilogue host_version_of(const GemmEpilogue& epilogue,
                                           const GemmProblem& problem);

}  // namespace ptxgen::oracle
