#include "ptx/declaration_checks.hpp"

#include <algorithm>
#include <set>

#include <ptxgen/detail/ptx/kernel_memory.hpp>
#include <ptxgen/support/format.hpp>
#include <ptxgen/support/math.hpp>

#include "ptx/operands.hpp"

namespace ptxgen::ptx {
namespace {

constexpr std::int64_t kMostConstantBytes = 64 << 10;

/// Where the variable ends if it is the next after `end`.
std::int64_t end_after(std::int64_t end, const ir::Variable& variable) {
  const int alignment = std::max({variable.alignment, bit_width(variable.type) / 8, 1});
  return round_up(std::min(end, std::int64_t{1} << 48), alignment) + variable.bytes();
}

class DeclarationChecker {
 public:
  DeclarationChecker(const ir::Module& module, std::vector<Diagnostic>& faults)
      : module_{module}, faults_{faults} {}

  Globals run() && {
    if (const int needed = lowest_ptx_version(module_.target); module_.version < needed)
      report(module_, "{}", version_too_low(to_string(module_.target), needed, module_));
    collect_names();
    std::int64_t constant_bytes = 0;
    for (const ir::Variable& variable : module_.variables) {
      check_variable(variable);
      if (variable.space == Space::local || variable.space == Space::param)
        report(variable, "a .{} variable must be inside a function", to_string(variable.space));
      if (variable.space != Space::constant || constant_bytes > kMostConstantBytes) continue;
      constant_bytes = end_after(constant_bytes, variable);
      if (constant_bytes > kMostConstantBytes) {
        report(variable, "the module has {} bytes of constants, but the limit is {}",
               constant_bytes, kMostConstantBytes);
      }
    }
    for (const ir::Function& function : module_.functions) check_function(function);
    check_shared_memory();
    return std::move(globals_);
  }

 private:
  template <class... Args>
  void report(const auto& thing, fmt::format_string<Args...> text, Args&&... args) {
    faults_.push_back(
        {.message = formatted(text, std::forward<Args>(args)...), .position = thing.position});
  }

  void collect_names() {
    for (const ir::Variable& variable : module_.variables) {
      const auto [entry, is_new] = globals_.variables.emplace(variable.name, &variable);
      const bool completes = entry->second->linkage == ir::Linkage::external &&
                             variable.linkage != ir::Linkage::internal;
      if (!is_new && !completes && variable.linkage != ir::Linkage::external)
        report(variable, "{} is defined twice", variable.name);
    }
    for (const ir::Function& function : module_.functions) {
      const ir::Function& first =
          *globals_.functions.emplace(function.name, &function).first->second;
      const bool is_defined = function.has_body || !function.alias_of.empty();
      if (globals_.variables.contains(function.name) ||
          (is_defined && !defined_.insert(function.name).second)) {
        report(function, "{} is defined twice", function.name);
      } else if (first.is_kernel != function.is_kernel ||
                 !std::ranges::equal(first.results, function.results, are_alike) ||
                 !std::ranges::equal(first.parameters, function.parameters, are_alike)) {
        report(function, "{} differs from its declaration", function.name);
      }
    }
  }

  void check_pointer(const ir::Variable& variable, const ir::Pointer& pointer) {
    const auto target = globals_.variables.find(pointer.name);
    if (target == globals_.variables.end()) {
      if (!globals_.functions.contains(pointer.name))
        report(variable, "there is no variable {}", pointer.name);
    } else if (comes_after(target->second->position, variable.position)) {
      report(variable, "{} is used before it is declared", pointer.name);
    } else if (target->second->space != Space::global && target->second->space != Space::constant) {
      report(variable, "{} is in .{}, so its address is no initial value", pointer.name,
             to_string(target->second->space));
    }
  }

  void check_initial_values(const ir::Variable& variable) {
    const Type type = variable.type;
    if (variable.linkage == ir::Linkage::external)
      return report(variable, "{} is .extern, so it cannot have an initial value", variable.name);
    for (const auto& value : variable.initial) {
      const auto* pointer = std::get_if<ir::Pointer>(&value);
      if (pointer != nullptr) check_pointer(variable, *pointer);
      const bool fits =
          std::holds_alternative<ir::Float>(value)
              ? go_together(type, Type::f32) || go_together(type, Type::f64)
              : !is_float(type) && (pointer == nullptr || pointer->byte || bit_width(type) >= 32);
      if (!fits) {
        return report(variable, "an initial value of {} is not of type {}", variable.name,
                      to_string(type));
      }
    }
  }

  void check_variable(const ir::Variable& variable) {
    if (variable.type == Type::pred) report(variable, "memory cannot hold a predicate");
    if (variable.length == 0 && variable.linkage != ir::Linkage::external &&
        variable.space != Space::param)
      report(variable, "{} has no length, so it must be .extern", variable.name);
    if (!variable.initial.empty()) check_initial_values(variable);
  }

  void check_kernel(const ir::Function& kernel) {
    const bool takes_more = module_.version >= 81 && sm_number(module_.target) >= 70;
    const std::int64_t limit = takes_more ? 32764 : 4352;
    std::int64_t bytes = 0;
    for (const ir::Variable& parameter : kernel.parameters) {
      if (parameter.length == 0) report(parameter, "{} has no length", parameter.name);
      bytes = end_after(bytes, parameter);
    }
    if (bytes > limit)
      report(kernel, "{} has {} bytes of parameters, but the limit is {}", kernel.name, bytes,
             limit);
    for (const auto& [one, other] :
         {std::pair{"maxntid", "reqntid"}, {"reqnctapercluster", "maxclusterrank"}}) {
      if (kernel.directive(one) && kernel.directive(other))
        report(kernel, "{} cannot have both .{} and .{}", kernel.name, one, other);
    }
  }

  void check_function(const ir::Function& function) {
    for (const auto* list : {&function.results, &function.parameters, &function.variables}) {
      for (const ir::Variable& variable : *list) check_variable(variable);
    }
    if (function.is_kernel) check_kernel(function);
    for (const ir::Directive& directive : function.directives) {
      const std::string& name = directive.name;
      if ((name == "noreturn" || name.starts_with("abi_")) == function.is_kernel)
        report(function, "a {} cannot have .{}", function.is_kernel ? "kernel" : "function", name);
      if (name.find("cluster") != std::string::npos && sm_number(module_.target) < 90)
        report(function, ".{} needs sm_90, but the target is {}", name, to_string(module_.target));
    }
    const bool is_external = function.linkage == ir::Linkage::external;
    if (is_external && function.has_body)
      report(function, "{} is .extern, so it cannot have a body", function.name);
    if (function.linkage == ir::Linkage::internal && !defined_.contains(function.name))
      report(function, "{} is declared but never defined", function.name);
    if (!function.alias_of.empty() && !globals_.functions.contains(function.alias_of))
      report(function, "there is no function {}", function.alias_of);
  }

  void check_shared_memory() {
    // Beyond this, shared memory must be dynamic, except on a target that ends in `a`.
    constexpr int kStaticLimit = 48 << 10;
    const std::string_view target = to_string(module_.target);
    const int limit = target.ends_with('a') ? max_shared_bytes(module_.target) : kStaticLimit;
    for (const KernelMemory& memory : kernel_memory(module_)) {
      if (memory.static_shared_bytes <= limit) continue;
      report(*memory.kernel, "{} has {} bytes of static shared memory, but {} allows {}",
             memory.kernel->name, memory.static_shared_bytes, target, limit);
    }
  }

  const ir::Module& module_;
  std::vector<Diagnostic>& faults_;
  Globals globals_;
  std::set<std::string_view> defined_;
};

}  // namespace

Globals check_declarations(const ir::Module& module, std::vector<Diagnostic>& faults) {
  return DeclarationChecker{module, faults}.run();
}

std::string version_too_low(std::string_view what, int needed, const ir::Module& module) {
  return formatted("{} needs PTX {}, but the module's version is {}", what,
                   isa::version_text(needed), isa::version_text(module.version));
}

bool are_alike(const ir::Variable& a, const ir::Variable& b) {
  return go_together(a.type, b.type) &&
         (a.length == b.length || (a.length && b.length == 0) || (b.length && a.length == 0));
}

bool comes_after(ir::Position a, ir::Position b) {
  return b.line != 0 && std::pair{a.line, a.column} > std::pair{b.line, b.column};
}

}  // namespace ptxgen::ptx
