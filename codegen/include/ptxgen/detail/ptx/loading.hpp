#pragma once

#include <string_view>

#include <ptxgen/kernel_source.hpp>
#include <ptxgen/ptx/ir.hpp>

/// From PTX text to what a device loads.
namespace ptxgen::ptx {

/// Parses, and throws a ParseError at a fault that ptxas would refuse too. An instruction that is
/// only missing from the table is none.
[[nodiscard]] ir::Module parse_loadable(std::string_view text, std::string_view file);

/// Fills in what a kernel's parameters and directives say about its launches.
void read_launch_needs(const ir::Function& function, KernelSource& kernel);

[[nodiscard]] KernelSource source_of(const ir::Module& module, const ir::Function& kernel,
                                     std::string_view text);

}  // namespace ptxgen::ptx
