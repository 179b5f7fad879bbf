#pragma once

#include "compile/compiler.hpp"
#include "compile/log.hpp"
#include "compile/source.hpp"

namespace ptxgen::detail {

/// Not for the driver. Throws `unavailable`.
[[nodiscard]] std::unique_ptr<Compiler> open_compiler(jit::Route route);

/// One step to a cubin, by NVRTC or ptxas, through the cache.
[[nodiscard]] jit::Compiled assemble(const jit::Source& source, Arch arch, jit::Route route,
                                     const std::optional<jit::Cache>& cache,
                                     bool keeps_memos = false);

/// For any target whose machine code the device runs.
[[nodiscard]] std::optional<jit::Compiled> find_pinned(const std::optional<jit::Cache>& cache,
                                                       std::string_view ptx,
                                                       const DeviceInfo& device);

}  // namespace ptxgen::detail
