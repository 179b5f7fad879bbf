#include <ptxgen/detail/ptx/validator.hpp>

#include <algorithm>
#include <set>

#include <ptxgen/support/fail.hpp>

#include "ptx/operands.hpp"

namespace ptxgen::ptx {
namespace {

/// Checks one function's instructions, then what only the whole of it can show.
class FunctionValidator {
 public:
  FunctionValidator(const ir::Module& module, const ir::Function& function,
                    InstructionChecker& checker, std::vector<Diagnostic>& faults)
      : module_{module},
        function_{function},
        faults_{faults},
        checker_{checker},
        written_(function.registers.size()),
        first_read_(function.registers.size()) {}

  void run() {
    collect_names();
    for (const ir::Statement& statement : function_.body) {
      if (const auto* instruction = std::get_if<ir::Instruction>(&statement.content)) {
        check(*instruction, statement.where);
      }
    }
    for (std::size_t id = 0; id < written_.size(); ++id) {
      if (written_[id] || !first_read_[id]) continue;
      report(*first_read_[id],
             fmt::format("%{} is read but never written", function_.registers[id].name));
    }
  }

 private:
  void report(Where where, std::string message, ErrorCode code = ErrorCode::invalid_kernel) {
    faults_.push_back({code, std::move(message), where});
  }

  [[nodiscard]] std::string_view name_of(ir::Symbol symbol) const {
    return function_.symbols.at(symbol.id);
  }

  void collect_names() {
    for (const ir::Variable& variable : module_.shared) variables_.insert(variable.name);
    for (const ir::Variable& variable : function_.parameters) variables_.insert(variable.name);
    for (const ir::Statement& statement : function_.body) {
      const auto* label = std::get_if<ir::Label>(&statement.content);
      if (label != nullptr && !labels_.insert(name_of(label->symbol)).second) {
        report(statement.where, fmt::format("label {} is defined twice", name_of(label->symbol)));
      }
    }
  }

  void check(const ir::Instruction& instruction, Where where) {
    const InstructionChecker::Result result = checker_.check(instruction, function_, where);
    if (result.fault) {
      faults_.push_back(*result.fault);
    } else if (result.version > module_.version) {
      report(where,
             fmt::format("{} needs PTX {:.1f}, but the module's version is {:.1f}",
                         instruction.opcode, result.version / 10.0, module_.version / 10.0),
             ErrorCode::unsupported);
    }
    if (result.signature == nullptr) return;
    if (instruction.guard) note(instruction.guard->predicate, {}, where);
    for (std::size_t i = 0; i < instruction.operands.size(); ++i) {
      for_each_scalar(instruction.operands[i], [&](const ir::Scalar& scalar) {
        note(scalar, result.signature->operands[i], where);
      });
    }
  }

  void note(const ir::Scalar& scalar, const isa::OperandRule& rule, Where where) {
    if (const auto* reg = std::get_if<ir::Reg>(&scalar)) {
      if (rule.written) written_[reg->id] = true;
      if (rule.read && !first_read_[reg->id]) first_read_[reg->id] = where;
    } else if (const auto* symbol = std::get_if<ir::Symbol>(&scalar)) {
      const bool is_label = rule.kind == isa::OperandKind::label;
      if ((is_label ? labels_ : variables_).contains(name_of(*symbol))) return;
      report(where,
             fmt::format("there is no {} {}", is_label ? "label" : "variable", name_of(*symbol)));
    }
  }

  const ir::Module& module_;
  const ir::Function& function_;
  std::vector<Diagnostic>& faults_;
  InstructionChecker& checker_;
  std::set<std::string_view> labels_;
  std::set<std::string_view> variables_;
  std::vector<bool> written_;
  std::vector<std::optional<Where>> first_read_;
};

}  // namespace

void raise(const Diagnostic& diagnostic) {
  fail(diagnostic.code, "{}:{}: {}", diagnostic.where.file, diagnostic.where.line,
       diagnostic.message);
}

InstructionChecker::Result InstructionChecker::check(const ir::Instruction& instruction,
                                                     const ir::Function& function, Where where) {
  auto [entry, is_new] = signatures_.try_emplace(instruction.opcode);
  std::vector<isa::Signature>& signatures = entry->second;
  if (is_new) signatures = isa::lookup(instruction.opcode);
  if (signatures.empty()) {
    return {.fault = Diagnostic{
                ErrorCode::unsupported,
                fmt::format("{} is not in the instruction table", instruction.opcode), where}};
  }
  const auto fitting = std::find_if(signatures.begin(), signatures.end(), [&](const auto& each) {
    return fits(instruction, each, function);
  });
  if (fitting == signatures.end()) {
    return {.fault = Diagnostic{ErrorCode::invalid_kernel,
                                explain_misfit(instruction, signatures.front(), function), where}};
  }

  Result result{.signature = &*fitting};
  const auto need = [&](std::string_view what, const isa::Needs& needs) {
    result.version = std::max(result.version, needs.version);
    if (needs.arch == Arch::sm_50 || can_run(target_, needs.arch)) return;
    result.fault = Diagnostic{ErrorCode::unsupported,
                              fmt::format("{} needs {}, but the target is {}", what,
                                          to_string(needs.arch), to_string(target_)),
                              where};
  };
  need(instruction.opcode, fitting->form->needs);
  for (const ir::Operand& operand : instruction.operands) {
    if (const auto* special = std::get_if<ir::Special>(std::get_if<ir::Scalar>(&operand))) {
      const isa::SpecialRegister& row = isa::special_registers()[special->id];
      need(fmt::format("%{}", row.name), row.needs);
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
  for (const ir::Function& function : module.functions) {
    FunctionValidator{module, function, checker, faults}.run();
  }
  return faults;
}

}  // namespace ptxgen::ptx
