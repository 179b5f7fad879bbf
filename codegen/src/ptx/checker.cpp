#include <ptxgen/detail/ptx/checker.hpp>

#include <algorithm>

#include <ptxgen/support/fail.hpp>

#include "ptx/operands.hpp"

namespace ptxgen::ptx {
namespace {

Diagnostic unknown_opcode(std::string_view opcode, Where where) {
  if (isa::is_plausible_opcode(opcode)) {
    return {ErrorCode::unsupported, formatted("{} is not in ptxgen's instruction table", opcode),
            where};
  }
  return {ErrorCode::invalid_kernel, formatted("there is no instruction {}", opcode), where};
}

bool has(Arch target, const isa::Needs& needs) {
  return needs.arch == Arch::sm_50 || can_run(target, needs.arch);
}

}  // namespace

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
                                                     const ir::Function& function, Where where,
                                                     int version) {
  const std::vector<isa::Signature>& signatures = signatures_of(instruction.opcode);
  if (signatures.empty()) return {.fault = unknown_opcode(instruction.opcode, where)};
  auto fitting = signatures.end();
  for (auto each = signatures.begin(); each != signatures.end(); ++each) {
    if (!fits(instruction, *each, function)) continue;
    const bool is_there = has(target_, each->needs) && each->needs.version <= version;
    if (is_there || fitting == signatures.end()) fitting = each;
    if (is_there) break;
  }
  if (fitting == signatures.end()) {
    return {.fault = Diagnostic{ErrorCode::invalid_kernel,
                                explain_misfit(instruction, signatures, function), where}};
  }

  if (const std::string fault = combination_fault(instruction); !fault.empty()) {
    return {.fault = Diagnostic{ErrorCode::invalid_kernel,
                                formatted("{} {}", instruction.opcode, fault), where}};
  }

  Result result{.signature = &*fitting};
  const auto need = [&](std::string_view what, const isa::Needs& needs) {
    result.needs = combine(result.needs, needs);
    if (has(target_, needs)) return;
    result.fault = Diagnostic{ErrorCode::unsupported,
                              formatted("{} needs {}, but the target is {}", what,
                                        to_string(needs.arch), to_string(target_)),
                              where};
  };
  need(instruction.opcode, fitting->needs);
  for (const ir::Operand& operand : instruction.operands) {
    for_each_scalar(operand, [&](const ir::Scalar& scalar) {
      const auto* special = std::get_if<ir::Special>(&scalar);
      if (special != nullptr)
        need(formatted("%{}", special->name()), isa::special_registers()[special->id].needs);
    });
  }
  return result;
}

}  // namespace ptxgen::ptx
