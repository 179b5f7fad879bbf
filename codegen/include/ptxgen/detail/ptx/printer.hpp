#pragma once

#include <string>

#include <ptxgen/detail/ptx/ir.hpp>

namespace ptxgen::ptx {

/// The module as PTX text. The same module always gives the same bytes.
[[nodiscard]] std::string print(const ir::Module& module);

}  // namespace ptxgen::ptx
