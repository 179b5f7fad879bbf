#include "instructions/semantics.hpp"

#include <algorithm>

#include <ptxgen/support/text.hpp>

#include "step.hpp"

namespace ptxgen::sim {
namespace {

/// ptxas 13.0 takes these, but its code for sm_90 gives other numbers or an illegal instruction.
bool is_miscompiled(const Opcode& opcode) {
  if (opcode.is({"mov"})) {
    return std::ranges::any_of(opcode.operands(), [](const ptx::isa::OperandRule& rule) {
      return rule.kind == ptx::isa::OperandKind::vector && rule.count == 1 &&
             bit_width(rule.type) > 16;
    });
  }
  return opcode.has_any({"rz", "rm", "rp"}) &&
         ((opcode.is({"fma"}) && opcode.has_any({"bf16", "bf16x2"})) ||
          (opcode.is({"mma"}) && opcode.shape().m == 16));
}

/// Forms that a family would take for others that it knows.
bool is_left_out(const Opcode& opcode) {
  if (opcode.has_any({"oob", "im2col", "im2col_no_offs"})) return true;
  return opcode.is_later() &&
         (opcode.is({"ldmatrix", "stmatrix", "red"}) ||
          (opcode.is({"st"}) && opcode.has_any({"async", "bulk"})) ||
          opcode.has_any({"rs", "cp_mask", "im2col::w", "im2col::w::128", "tile::gather4",
                          "tile::scatter4", "swizzle_atomicity", "red", "sp",
                          "sp::ordered_metadata", "ws", "ashift", "4x256b", "b8x16"}));
}

}  // namespace

Opcode::Opcode(std::string_view text, const ptx::isa::Signature& signature)
    : words_{split(text, ".")}, operands_{signature.operands}, needs_{signature.needs} {}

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

std::vector<std::string_view> Opcode::type_names() const {
  std::vector<std::string_view> names = words_;
  std::erase_if(names, [](std::string_view word) { return ptx::isa::bits_of_type(word) == 0; });
  return names;
}

ptx::Space Opcode::space(std::size_t index) const {
  for (const std::string_view word : words_) {
    if (const auto found = ptx::isa::find_space(word); found && index-- == 0) return *found;
  }
  return ptx::Space::generic;
}

ptx::isa::Shape Opcode::shape() const {
  for (const std::string_view word : words_) {
    if (const auto found = ptx::isa::find_shape(word)) return *found;
  }
  return {};
}

Bound bind(const Opcode& opcode) {
  if (is_miscompiled(opcode) || is_left_out(opcode)) return std::nullopt;
  for (const auto family : {bind_later_arithmetic,
                            bind_launch_control,
                            bind_tensor_allocation,
                            bind_tensor_move,
                            bind_tensor_product,
                            bind_comparison,
                            bind_move,
                            bind_integer,
                            bind_bits,
                            bind_video,
                            bind_floating,
                            bind_conversion,
                            bind_load_store,
                            bind_matrix_move,
                            bind_wmma_move,
                            bind_control,
                            bind_stack,
                            bind_collective,
                            bind_barrier,
                            bind_mbarrier,
                            bind_thread_copy,
                            bind_tensor_map,
                            bind_bulk_copy,
                            bind_mma,
                            bind_wgmma}) {
    if (Bound found = family(opcode)) return found;
  }
  return std::nullopt;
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
