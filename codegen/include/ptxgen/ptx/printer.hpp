#pragma once

#include <string>
#include <vector>

#include <ptxgen/kernel_source.hpp>
#include <ptxgen/ptx/ir.hpp>

namespace ptxgen::ptx {

/// The module as PTX text. The same module always gives the same bytes.
[[nodiscard]] std::string print(const ir::Module& module);

/// Also adds to `origins` the line of each statement that knows its line of C++.
[[nodiscard]] std::string print(const ir::Module& module, std::vector<Origin>& origins);

}  // namespace ptxgen::ptx
