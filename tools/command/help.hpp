#pragma once

#include <string>
#include <string_view>

namespace ptxgen::tools {

/// What follows the flags in the `--help` of a command such as `ptxgen emit gemm`.
[[nodiscard]] std::string help_footer(std::string_view command);

}  // namespace ptxgen::tools
