#pragma once

#include <string_view>

#include <ptxgen/kernel_source.hpp>

/// Output that the user asks for through the environment. A failure to write it is ignored.
namespace ptxgen::detail {

/// Writes the PTX into `PTXGEN_DUMP_DIR`, if that is set.
void dump_ptx(const KernelSource& source);

/// Writes a line to standard error, if `PTXGEN_LOG` is set to anything but 0.
void log_line(std::string_view line);

}  // namespace ptxgen::detail
