#pragma once

#include <string_view>

#include <ptxgen/kernel_source.hpp>
#include <ptxgen/ptx/validator.hpp>

/// From PTX text to what a device loads.
namespace ptxgen::ptx {

/// Like parse(), but a function whose body cannot be read adds to `faults` and is marked as unread,
/// and reading goes on after it.
[[nodiscard]] ir::Module parse_all(std::string_view text, std::string_view file,
                                   std::vector<Diagnostic>& faults);

/// Parses, and throws a ParseError at a fault that ptxas would refuse too. An instruction that is
/// only missing from the table is none, nor is a body that is only unsupported.
[[nodiscard]] ir::Module parse_loadable(std::string_view text, std::string_view file);

/// Fills in what a kernel's parameters and directives say about its launches.
void read_launch_needs(const ir::Function& function, KernelSource& kernel);

[[nodiscard]] KernelSource source_of(const ir::Module& module, const ir::Function& kernel,
                                     std::string_view text);

}  // namespace ptxgen::ptx
