#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include <ptxgen/ptx/ir.hpp>

namespace ptxgen::ptx {

/// Which of a module's functions reach which, through calls or by taking an address.
class CallGraph {
 public:
  explicit CallGraph(const ir::Module& module);

  /// `values` has one for each of the module's functions. Each becomes the `merge` of those of all
  /// the functions that it reaches, in time linear in the calls. A value may be merged twice.
  template <class T, class Merge>
  void gather(std::vector<T>& values, const Merge& merge) const {
    for (const auto& [into, from] : steps_) values[into] = merge(values[into], values[from]);
  }

 private:
  std::vector<std::pair<std::size_t, std::size_t>> steps_;
};

/// What a kernel and the functions that it reaches declare or mention.
struct KernelMemory {
  const ir::Function* kernel = nullptr;
  std::int64_t static_shared_bytes = 0;
  bool has_dynamic_shared = false;
  std::int64_t local_bytes = 0;
};

/// One for each kernel that has a body.
[[nodiscard]] std::vector<KernelMemory> kernel_memory(const ir::Module& module);

}  // namespace ptxgen::ptx
