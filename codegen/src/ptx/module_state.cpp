#include "ptx/module_state.hpp"

#include <ptxgen/ptx/printer.hpp>

#include "ptx/names.hpp"

namespace ptxgen::ptx::detail {

ModuleState::ModuleState(Arch arch)
    : module{.version = lowest_ptx_version(arch), .target = arch}, checker{arch} {}

void ModuleState::check_unfinished(Where where) const {
  if (finished_) refuse(where, "the module is already finished");
}

void ModuleState::claim(std::string_view what, std::string_view name, Where where) {
  check_unfinished(where);
  check_name(what, name, where);
  if (!names_.emplace(name).second) refuse(where, "the {} name '{}' is taken", what, name);
}

std::string ModuleState::claim_internal(std::string_view stem) {
  std::string name = formatted("${}", stem);
  if (is_claimed(name)) name += formatted("_{}", names_.size());
  return *names_.insert(std::move(name)).first;
}

std::size_t ModuleState::index_of(const ModuleSymbol& symbol, Where where) const {
  if (symbol.module != this) refuse(where, "the function or array belongs to another module");
  return symbol.index;
}

void ModuleState::declare_external(const CallSignature& signature) {
  if (!names_.insert(signature.name).second) return;
  ir::Function& function =
      module.functions.emplace_back(ir::Function{.name = signature.name,
                                                 .is_kernel = false,
                                                 .has_body = false,
                                                 .linkage = ir::Linkage::external});
  if (signature.result) function.results.push_back({"result", Space::param, *signature.result});
  for (const CallSignature::Parameter& parameter : signature.parameters) {
    function.parameters.push_back(
        {formatted("parameter{}", function.parameters.size()), Space::param, parameter.type});
  }
}

std::vector<KernelSource> ModuleState::finish(Where where) {
  check_unfinished(where);
  if (open_functions != 0) refuse(where, "a kernel or a function is still open");
  finished_ = true;
  if (auto faults = validate(module, checker); !faults.empty()) {
    if (faults.front().where.line == 0) faults.front().where = where;
    raise(faults.front());
  }
  std::vector<Origin> origins;
  const std::string text = print(module, origins);
  for (KernelSource& kernel : kernels) {
    kernel.ptx = text;
    kernel.origins = origins;
  }
  return std::move(kernels);
}

}  // namespace ptxgen::ptx::detail
