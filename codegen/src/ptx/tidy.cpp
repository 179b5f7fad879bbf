#include "ptx/tidy.hpp"

#include "ptx/operands.hpp"

namespace ptxgen::ptx {
namespace {

template <class Visit>
void for_each_register(ir::Function& function, const Visit& visit) {
  for (ir::Statement& statement : function.body) {
    auto* instruction = std::get_if<ir::Instruction>(&statement.content);
    if (instruction == nullptr) continue;
    if (instruction->guard) visit(*instruction->guard);
    for (ir::Operand& operand : instruction->operands) {
      for_each_scalar(operand, [&](ir::Scalar& scalar) {
        if (auto* reg = std::get_if<ir::Reg>(&scalar)) visit(*reg);
      });
    }
  }
}

std::vector<int> count_mentions(ir::Function& function) {
  std::vector<int> mentions(function.registers.size());
  for_each_register(function, [&](const ir::Reg& reg) { ++mentions[reg.id]; });
  return mentions;
}

/// Operand `index` of an unguarded instruction, if it is a lone register.
ir::Reg* register_at(ir::Statement& statement, std::size_t index) {
  auto* instruction = std::get_if<ir::Instruction>(&statement.content);
  if (instruction == nullptr || instruction->guard || index >= instruction->operands.size()) {
    return nullptr;
  }
  return std::get_if<ir::Reg>(std::get_if<ir::Scalar>(&instruction->operands[index]));
}

/// Where a temporary is only written and then moved, writes the move's destination instead.
void fold_moves(ir::Function& function) {
  const std::vector<int> mentions = count_mentions(function);
  const auto folds = [&](ir::Statement& producer, ir::Statement& move) {
    ir::Reg* result = register_at(producer, 0);
    const ir::Reg* to = register_at(move, 0);
    const ir::Reg* from = register_at(move, 1);
    if (result == nullptr || to == nullptr || from == nullptr || result->id != from->id)
      return false;
    const ir::Register& temporary = function.registers[from->id];
    if (!std::get<ir::Instruction>(move.content).opcode.starts_with("mov.") ||
        !temporary.name.empty() || mentions[from->id] != 2 ||
        temporary.type != function.registers[to->id].type) {
      return false;
    }
    *result = *to;
    return true;
  };

  std::vector<ir::Statement>& body = function.body;
  std::size_t kept = 0;
  for (std::size_t i = 0; i < body.size(); ++i) {
    if (kept != 0 && folds(body[kept - 1], body[i])) continue;
    if (kept != i) body[kept] = std::move(body[i]);
    ++kept;
  }
  body.resize(kept);
}

void drop_unused_registers(ir::Function& function) {
  const std::vector<int> mentions = count_mentions(function);
  std::vector<ir::Register> kept;
  std::vector<std::uint32_t> new_ids;
  for (std::size_t id = 0; id < mentions.size(); ++id) {
    new_ids.push_back(static_cast<std::uint32_t>(kept.size()));
    if (mentions[id] != 0) kept.push_back(std::move(function.registers[id]));
  }
  function.registers = std::move(kept);
  for_each_register(function, [&](ir::Reg& reg) { reg.id = new_ids[reg.id]; });
}

}  // namespace

void tidy(ir::Function& function) {
  fold_moves(function);
  drop_unused_registers(function);
}

}  // namespace ptxgen::ptx
