#include <ptxgen/detail/ptx/kernel_memory.hpp>

#include <algorithm>
#include <map>
#include <set>

#include <ptxgen/support/math.hpp>

namespace ptxgen::ptx {
namespace {

void add(KernelMemory& memory, const ir::Variable& variable) {
  const auto place = [&](std::int64_t& total) {
    total = round_up(total, std::max({variable.alignment, bit_width(variable.type) / 8, 1})) +
            variable.bytes();
  };
  if (variable.space == Space::local) place(memory.local_bytes);
  if (variable.space != Space::shared) return;
  if (variable.length == 0) {
    memory.has_dynamic_shared = true;
  } else {
    place(memory.static_shared_bytes);
  }
}

}  // namespace

std::vector<KernelMemory> kernel_memory(const ir::Module& module) {
  std::map<std::string_view, const ir::Variable*> variables;
  for (const ir::Variable& variable : module.variables) variables[variable.name] = &variable;
  std::map<std::string_view, const ir::Function*> functions;
  for (const ir::Function& function : module.functions) {
    if (function.has_body && !function.is_kernel) functions[function.name] = &function;
  }

  std::vector<KernelMemory> all;
  for (const ir::Function& kernel : module.functions) {
    if (!kernel.is_kernel || !kernel.has_body) continue;
    KernelMemory& memory = all.emplace_back(KernelMemory{&kernel, {&kernel}});
    std::set<std::string_view> seen;
    for (std::size_t next = 0; next < memory.functions.size(); ++next) {
      const ir::Function& function = *memory.functions[next];
      for (const ir::Variable& variable : function.variables) add(memory, variable);
      for (const std::string& name : function.symbols) {
        if (!seen.insert(name).second) continue;
        if (const auto found = variables.find(name); found != variables.end())
          add(memory, *found->second);
        if (const auto found = functions.find(name); found != functions.end())
          memory.functions.push_back(found->second);
      }
    }
  }
  return all;
}

}  // namespace ptxgen::ptx
