#pragma once

#include <string_view>

namespace ptxgen::detail {

/// The content of a cubin's ELF section, or nothing if it has none of that name.
[[nodiscard]] std::string_view section_of_cubin(std::string_view cubin, std::string_view name);

}  // namespace ptxgen::detail
