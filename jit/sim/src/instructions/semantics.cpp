#include "instructions/semantics.hpp"

#include <algorithm>

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

#include "step.hpp"

namespace ptxgen::sim {

Opcode::Opcode(std::string_view text, const ptx::isa::Signature& signature)
    : words_{split(text, ".")}, operands_{signature.operands} {}

bool Opcode::is(std::initializer_list<std::string_view> mnemonics) const {
  return std::ranges::find(mnemonics, mnemonic()) != mnemonics.end();
}

bool Opcode::has(std::string_view modifier) const {
  return std::find(words_.begin() + 1, words_.end(), modifier) != words_.end();
}

std::string_view Opcode::which(std::initializer_list<std::string_view> modifiers) const {
  const auto* found = std::ranges::find_if(modifiers, [&](auto each) { return has(each); });
  return found == modifiers.end() ? std::string_view{} : *found;
}

ptx::Type Opcode::type(std::size_t index) const {
  for (const std::string_view word : words_) {
    if (const auto found = ptx::isa::find_type(word); found && index-- == 0) return *found;
  }
  return ptx::Type::b32;
}

ptx::Space Opcode::space() const {
  for (const std::string_view word : words_) {
    if (const auto found = ptx::isa::find_space(word)) return *found;
  }
  return ptx::Space::generic;
}

Semantics bind(const Opcode& opcode) {
  for (const auto family :
       {bind_move, bind_integer, bind_floating, bind_conversion, bind_load_store, bind_matrix_move,
        bind_control, bind_collective, bind_barrier, bind_mbarrier, bind_thread_copy,
        bind_bulk_copy, bind_mma, bind_wgmma}) {
    if (Bound found = family(opcode)) return *std::move(found);
  }
  fail(ErrorCode::unsupported, "the simulator has no meaning for {}", opcode.mnemonic());
}

Semantics bind_own(const OwnInstruction& compute) {
  return {[compute](Step& step) {
            std::vector<Bits> sources(step.instruction.sources.size());
            for (const int lane : Each{step.lanes}) {
              for (std::size_t i = 0; i < sources.size(); ++i) sources[i] = step.source(i)[lane];
              step.result(0)[lane] = compute(sources);
            }
          },
          Undefined::passed_on};
}

}  // namespace ptxgen::sim
