#include <ptxgen/ptx/validator.hpp>

#include <algorithm>
#include <map>
#include <set>

#include <ptxgen/detail/ptx/checker.hpp>
#include <ptxgen/detail/ptx/kernel_memory.hpp>
#include <ptxgen/support/fail.hpp>

#include "ptx/operands.hpp"

namespace ptxgen::ptx {
namespace {

/// What a name in a function's body may refer to.
struct Names {
  std::map<std::string_view, const ir::Variable*> variables;
  std::map<std::string_view, const ir::Function*> functions;
};

std::string version_too_low(std::string_view what, int needed, const ir::Module& module) {
  return formatted("{} needs PTX {}, but the module's version is {}", what,
                   isa::version_text(needed), isa::version_text(module.version));
}

/// Checks one function's instructions, then what only the whole of it can show.
class FunctionValidator {
 public:
  FunctionValidator(const ir::Module& module, const Names& globals, const ir::Function& function,
                    InstructionChecker& checker, std::vector<Diagnostic>& faults)
      : module_{module},
        globals_{globals},
        function_{function},
        faults_{faults},
        checker_{checker},
        written_(function.registers.size()),
        first_read_(function.registers.size()) {}

  void run() {
    collect_names();
    for (const ir::Statement& statement : function_.body) {
      at_ = &statement;
      if (const auto* instruction = std::get_if<ir::Instruction>(&statement.content))
        check(*instruction);
    }
    for (std::size_t id = 0; id < written_.size(); ++id) {
      at_ = first_read_[id];
      if (written_[id] || at_ == nullptr) continue;
      report(formatted("%{} is read but never written", function_.registers[id].name));
      faults_.back().assembles = true;
    }
  }

 private:
  [[nodiscard]] std::string_view name_of(ir::Symbol symbol) const {
    return function_.symbols.at(symbol.id);
  }

  void report(std::string message, ErrorCode code = ErrorCode::invalid_kernel) {
    faults_.push_back({code, std::move(message), at_->where, at_->position});
  }

  void collect_names() {
    for (const auto* list : {&function_.results, &function_.parameters, &function_.variables}) {
      for (const ir::Variable& variable : *list) locals_[variable.name] = &variable;
    }
    for (const ir::Statement& statement : function_.body) {
      at_ = &statement;
      const auto* label = std::get_if<ir::Label>(&statement.content);
      if (label != nullptr && !labels_.insert(name_of(label->symbol)).second) {
        report(formatted("label {} is defined twice", name_of(label->symbol)));
      }
    }
  }

  void check(const ir::Instruction& instruction) {
    const InstructionChecker::Result result = checker_.check(instruction, function_, at_->where);
    if (result.fault) {
      // With a signature, the instruction is known, and it is the target that lacks it.
      report(result.fault->message,
             result.signature ? ErrorCode::invalid_kernel : result.fault->code);
    } else if (result.needs.version > module_.version) {
      report(version_too_low(instruction.opcode, result.needs.version, module_));
    }
    if (instruction.guard) note(*instruction.guard, {});
    for (std::size_t i = 0; i < instruction.operands.size(); ++i) {
      for_each_scalar(instruction.operands[i], [&](const ir::Scalar& scalar) {
        if (result.signature != nullptr) {
          note(scalar, result.signature->operands[i]);
        } else if (const auto* reg = std::get_if<ir::Reg>(&scalar);
                   reg && reg->id < written_.size()) {
          // For all we know it is written here, and one fault should not breed others.
          written_[reg->id] = true;
        }
      });
    }
    if (result.signature != nullptr && instruction.opcode.starts_with("call"))
      check_call(instruction);
  }

  void note(const ir::Scalar& scalar, const isa::OperandRule& rule) {
    if (const auto* reg = std::get_if<ir::Reg>(&scalar); reg && reg->id < written_.size()) {
      if (rule.written) written_[reg->id] = true;
      if (rule.read && first_read_[reg->id] == nullptr) first_read_[reg->id] = at_;
    } else if (const auto* symbol = std::get_if<ir::Symbol>(&scalar)) {
      check_symbol(name_of(*symbol), rule);
    }
  }

  [[nodiscard]] const ir::Variable* find_variable(std::string_view name) const {
    for (const auto* scope : {&locals_, &globals_.variables}) {
      if (const auto found = scope->find(name); found != scope->end()) return found->second;
    }
    return nullptr;
  }

  void check_symbol(std::string_view name, const isa::OperandRule& rule) {
    using isa::OperandKind;
    const bool is_function = globals_.functions.contains(name);
    if (rule.kind == OperandKind::label) {
      if (!labels_.contains(name)) report(formatted("there is no label {}", name));
    } else if (rule.kind == OperandKind::function) {
      if (!is_function) report(formatted("there is no function {}", name));
    } else if (const ir::Variable* variable = find_variable(name)) {
      const Space wanted = rule.space == Space::shared_cluster ? Space::shared : rule.space;
      if (wanted == Space::generic || wanted == variable->space) return;
      report(formatted("{} is in .{}, but the instruction addresses .{}", name,
                       to_string(variable->space), to_string(rule.space)));
    } else if (!is_function || rule.kind != OperandKind::source) {
      report(formatted("there is no variable {}", name));
    }
  }

  void check_call(const ir::Instruction& call) {
    const auto count = [](const ir::Operand& operand) {
      const auto* list = std::get_if<ir::List>(&operand);
      return list == nullptr ? 0 : list->items.size();
    };
    const std::size_t position = std::holds_alternative<ir::List>(call.operands.front()) ? 1 : 0;
    const auto callee = globals_.functions.find(
        name_of(std::get<ir::Symbol>(std::get<ir::Scalar>(call.operands[position]))));
    if (callee == globals_.functions.end()) return;
    const ir::Function& function = *callee->second;
    const std::size_t results = count(call.operands.front());
    const std::size_t arguments = count(call.operands.back());
    if (results == function.results.size() && arguments == function.parameters.size()) return;
    report(formatted("{} has {} results and {} parameters, but the call has {} and {}",
                     function.name, function.results.size(), function.parameters.size(), results,
                     arguments));
  }

  const ir::Module& module_;
  const Names& globals_;
  const ir::Function& function_;
  std::vector<Diagnostic>& faults_;
  InstructionChecker& checker_;
  const ir::Statement* at_ = nullptr;
  std::set<std::string_view> labels_;
  std::map<std::string_view, const ir::Variable*> locals_;
  std::vector<bool> written_;
  std::vector<const ir::Statement*> first_read_;
};

Diagnostic unknown_opcode(std::string_view opcode, Where where) {
  if (isa::is_plausible_opcode(opcode)) {
    return {ErrorCode::unsupported, formatted("{} is not in ptxgen's instruction table", opcode),
            where};
  }
  return {ErrorCode::invalid_kernel, formatted("there is no instruction {}", opcode), where};
}

Names collect_globals(const ir::Module& module, std::vector<Diagnostic>& faults) {
  Names names;
  const auto report_twice = [&](const auto& thing) {
    faults.push_back(
        {.message = formatted("{} is defined twice", thing.name), .position = thing.position});
  };
  for (const ir::Variable& variable : module.variables) {
    if (!names.variables.emplace(variable.name, &variable).second) report_twice(variable);
  }
  for (const ir::Function& function : module.functions) {
    const ir::Function*& known = names.functions[function.name];
    if (known != nullptr && known->has_body && function.has_body) report_twice(function);
    if (known == nullptr || function.has_body) known = &function;
  }
  return names;
}

void check_shared_memory(const ir::Module& module, std::vector<Diagnostic>& faults) {
  // Beyond this, shared memory must be dynamic, except on a target that ends in `a`.
  constexpr int kStaticLimit = 48 << 10;
  const int limit =
      to_string(module.target).ends_with('a') ? max_shared_bytes(module.target) : kStaticLimit;
  for (const KernelMemory& memory : kernel_memory(module)) {
    if (memory.static_shared_bytes <= limit) continue;
    faults.push_back(
        {.message = formatted("{} has {} bytes of static shared memory, but {} allows {}",
                              memory.kernel->name, memory.static_shared_bytes,
                              to_string(module.target), limit),
         .position = memory.kernel->position});
  }
}

}  // namespace

isa::Needs combine(const isa::Needs& a, const isa::Needs& b) {
  return {b.arch == Arch::sm_50 || can_run(a.arch, b.arch) ? a.arch : b.arch,
          std::max(a.version, b.version)};
}

void raise(const Diagnostic& diagnostic) {
  fail(diagnostic.code, "{}:{}: {}", diagnostic.where.file, diagnostic.where.line,
       diagnostic.message);
}

void InstructionChecker::add_form(const isa::Form& form) {
  own_forms_.push_back(
      {texts_.emplace_back(form.pattern), texts_.emplace_back(form.operands), form.needs});
  signatures_.clear();
}

const std::vector<isa::Signature>& InstructionChecker::signatures_of(const std::string& opcode) {
  auto [entry, is_new] = signatures_.try_emplace(opcode);
  if (is_new) {
    // A module's own rows come first, so a row that a later table gains does not change them.
    entry->second = isa::lookup(opcode, own_forms_);
    for (isa::Signature& known : isa::lookup(opcode)) entry->second.push_back(std::move(known));
  }
  return entry->second;
}

InstructionChecker::Result InstructionChecker::check(const ir::Instruction& instruction,
                                                     const ir::Function& function, Where where) {
  const std::vector<isa::Signature>& signatures = signatures_of(instruction.opcode);
  if (signatures.empty()) return {.fault = unknown_opcode(instruction.opcode, where)};
  const auto fitting = std::find_if(signatures.begin(), signatures.end(), [&](const auto& each) {
    return fits(instruction, each, function);
  });
  if (fitting == signatures.end()) {
    return {.fault = Diagnostic{ErrorCode::invalid_kernel,
                                explain_misfit(instruction, signatures.front(), function), where}};
  }

  Result result{.signature = &*fitting};
  const auto need = [&](std::string_view what, const isa::Needs& needs) {
    result.needs = combine(result.needs, needs);
    if (needs.arch == Arch::sm_50 || can_run(target_, needs.arch)) return;
    result.fault = Diagnostic{ErrorCode::unsupported,
                              formatted("{} needs {}, but the target is {}", what,
                                        to_string(needs.arch), to_string(target_)),
                              where};
  };
  need(instruction.opcode, fitting->form->needs);
  for (const ir::Operand& operand : instruction.operands) {
    if (const auto* special = std::get_if<ir::Special>(std::get_if<ir::Scalar>(&operand))) {
      const isa::SpecialRegister& row = isa::special_registers()[special->id];
      need(formatted("%{}", row.name), row.needs);
    }
  }
  return result;
}

std::vector<Diagnostic> validate(const ir::Module& module) {
  InstructionChecker checker{module.target};
  return validate(module, checker);
}

std::vector<Diagnostic> validate(const ir::Module& module, InstructionChecker& checker) {
  std::vector<Diagnostic> faults;
  if (const int needed = lowest_ptx_version(module.target); module.version < needed) {
    faults.push_back({.message = version_too_low(to_string(module.target), needed, module),
                      .position = module.position});
  }
  const Names globals = collect_globals(module, faults);
  for (const ir::Function& function : module.functions) {
    FunctionValidator{module, globals, function, checker, faults}.run();
  }
  check_shared_memory(module, faults);
  return faults;
}

}  // namespace ptxgen::ptx
