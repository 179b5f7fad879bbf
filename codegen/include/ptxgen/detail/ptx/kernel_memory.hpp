#pragma once

#include <cstdint>
#include <vector>

#include <ptxgen/ptx/ir.hpp>

namespace ptxgen::ptx {

/// What a kernel declares or mentions, together with the functions that it can reach.
struct KernelMemory {
  const ir::Function* kernel = nullptr;
  std::vector<const ir::Function*> functions{};  ///< The kernel among them.
  std::int64_t static_shared_bytes = 0;
  bool has_dynamic_shared = false;
  std::int64_t local_bytes = 0;
};

/// One for each kernel that has a body.
[[nodiscard]] std::vector<KernelMemory> kernel_memory(const ir::Module& module);

}  // namespace ptxgen::ptx
