#include "program/slots.hpp"

#include <unordered_map>
#include <utility>

namespace ptxgen::sim {
namespace {

struct Lifetime {
  int run = 0;  ///< The run of code that first mentions it.
  bool is_local = false;
  const Instruction* last = nullptr;
  std::optional<std::uint32_t> slot{};
};

template <class Visit>
void for_each_register(Instruction& instruction, const Visit& visit) {
  const auto if_declared = [&](Operand& operand, bool is_result) {
    if (operand.declared != nullptr) visit(operand, is_result);
  };
  if (instruction.guard) if_declared(*instruction.guard, false);
  for (Operand& operand : instruction.sources) if_declared(operand, false);
  for (Operand& operand : instruction.results) if_declared(operand, true);
}

}  // namespace

std::uint32_t assign_slots(std::span<Instruction> code, std::uint32_t first) {
  std::unordered_map<const ptx::ir::Register*, Lifetime> lifetimes;
  int run = 0;
  for (Instruction& instruction : code) {
    if (instruction.has_label) ++run;
    for_each_register(instruction, [&](const Operand& operand, bool is_result) {
      const Lifetime fresh{run, is_result && !instruction.guard};
      Lifetime& life = lifetimes.try_emplace(operand.declared, fresh).first->second;
      life.is_local &= life.run == run && !instruction.semantics->keeps_registers;
      life.last = &instruction;
    });
  }

  std::vector<std::uint32_t> free;
  for (Instruction& instruction : code) {
    for_each_register(instruction, [&](Operand& operand, bool /*is_result*/) {
      Lifetime& life = lifetimes[operand.declared];
      if (!life.slot && life.is_local && !free.empty()) {
        life.slot = free.back();
        free.pop_back();
      }
      if (!life.slot) life.slot = first++;
      operand.slot = *life.slot;
    });
    for_each_register(instruction, [&](const Operand& operand, bool /*is_result*/) {
      Lifetime& life = lifetimes[operand.declared];
      if (life.last == &instruction && std::exchange(life.is_local, false))
        free.push_back(operand.slot);
    });
  }
  return first;
}

}  // namespace ptxgen::sim
