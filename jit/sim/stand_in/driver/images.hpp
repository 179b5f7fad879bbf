#pragma once

#include <string>

#include <ptxgen/arch.hpp>

namespace ptxgen::stand_in {

/// The PTX for `arch` in what a program loads: a fat binary, a cubin or text. Where there is none,
/// it throws an error that says how to build the program.
[[nodiscard]] std::string ptx_in(const void* image, Arch arch);

}  // namespace ptxgen::stand_in
