#pragma once

#include <ptxgen/jit.hpp>

#include "cache/folder.hpp"

/// What a cache's files hold: a line of JSON, and then a cubin or PTX.
namespace ptxgen::detail {

[[nodiscard]] std::optional<jit::Compiled> find_cubin(const jit::Cache& cache,
                                                      const EntryName& name);
void store_cubin(const jit::Cache& cache, const EntryName& name, std::string_view title,
                 const jit::Compiled& compiled);

/// What `make` gave for this key in any process of this build, or else what it gives now.
[[nodiscard]] std::string memo(const std::optional<jit::Cache>& cache, std::string_view key,
                               const std::function<std::string()>& make);

/// The same for a kernel, less its origins.
[[nodiscard]] KernelSource kernel_memo(const std::optional<jit::Cache>& cache, std::string_view key,
                                       const std::function<KernelSource()>& generate);

}  // namespace ptxgen::detail
