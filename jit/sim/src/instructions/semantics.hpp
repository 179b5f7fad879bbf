#pragma once

#include <functional>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <ptxgen/detail/ptx/isa.hpp>
#include <ptxgen/sim.hpp>

namespace ptxgen::sim {

class Step;

/// What an instruction makes of a register that was never written.
enum class Undefined {
  refused,
  passed_on,         ///< Its results are undefined too, as compilers expect.
  passed_on_if_all,  ///< It picks among its sources, so one may well be unused.
  own_rule,          ///< It calls Step::define itself.
};

/// Who must have reached an instruction before any of them executes it.
enum class Gathering {
  nobody,
  members,        ///< The lanes in its last operand, at any instruction with that opcode.
  warp_anywhere,  ///< The whole warp, likewise.
  warp,           ///< The whole warp, at this very instruction.
};

/// What an opcode does.
struct Semantics {
  std::function<void(Step&)> run;
  Undefined undefined = Undefined::refused;
  Gathering gathering = Gathering::nobody;
  bool is_straight = true;       ///< Its lanes always go on to the next instruction.
  bool keeps_registers = false;  ///< It still uses them after it has been issued.
  /// For one that can block: what a lane that is held there waits for.
  std::function<std::string(const Step&, int lane)> describe_wait{};
};

/// An opcode, and the row of the table that it fits.
class Opcode {
 public:
  Opcode(std::string_view text, const ptx::isa::Signature& signature);

  [[nodiscard]] std::string_view mnemonic() const { return words_.front(); }
  [[nodiscard]] const std::vector<std::string_view>& words() const { return words_; }
  [[nodiscard]] bool is(std::initializer_list<std::string_view> mnemonics) const;
  [[nodiscard]] bool has(std::string_view modifier) const;

  [[nodiscard]] bool has_any(std::initializer_list<std::string_view> modifiers) const {
    return !which(modifiers).empty();
  }

  /// The first of these that it has, or nothing.
  [[nodiscard]] std::string_view which(std::initializer_list<std::string_view> modifiers) const;

  /// Its first or second type, or b32.
  [[nodiscard]] ptx::Type type(std::size_t index = 0) const;
  /// All its types, with those that no register has.
  [[nodiscard]] std::vector<std::string_view> type_names() const;
  /// Its first or second state space, or the generic one.
  [[nodiscard]] ptx::Space space(std::size_t index = 0) const;
  [[nodiscard]] ptx::isa::Shape shape() const;
  /// Whether it came after sm_90a.
  [[nodiscard]] bool is_later() const { return sm_number(needs_.arch) > sm_number(Arch::sm_90a); }
  [[nodiscard]] const std::vector<ptx::isa::OperandRule>& operands() const { return operands_; }

 private:
  std::vector<std::string_view> words_;
  const std::vector<ptx::isa::OperandRule>& operands_;
  ptx::isa::Needs needs_;
};

using Bound = std::optional<Semantics>;

/// Nothing if the simulator cannot run it.
[[nodiscard]] Bound bind(const Opcode& opcode);
[[nodiscard]] Semantics bind_own(const OwnInstruction& compute);
[[nodiscard]] bool is_driver_function(std::string_view name, std::size_t parameters);

/// What a min or a max of f32 makes of two numbers, with its `.abs`, `.NaN` and `.ftz`.
[[nodiscard]] std::function<std::uint64_t(std::uint64_t, std::uint64_t)> extreme_of_singles(
    const Opcode& opcode);

// A family for each file of this folder. Each gives nothing for the others' opcodes.

Bound bind_comparison(const Opcode& opcode);
Bound bind_move(const Opcode& opcode);
Bound bind_integer(const Opcode& opcode);
Bound bind_bits(const Opcode& opcode);
Bound bind_video(const Opcode& opcode);
Bound bind_floating(const Opcode& opcode);
Bound bind_conversion(const Opcode& opcode);
Bound bind_load_store(const Opcode& opcode);
Bound bind_matrix_move(const Opcode& opcode);
Bound bind_wmma_move(const Opcode& opcode);
Bound bind_control(const Opcode& opcode);
Bound bind_stack(const Opcode& opcode);
Bound bind_collective(const Opcode& opcode);
Bound bind_barrier(const Opcode& opcode);
Bound bind_mbarrier(const Opcode& opcode);
Bound bind_thread_copy(const Opcode& opcode);
Bound bind_tensor_map(const Opcode& opcode);
Bound bind_bulk_copy(const Opcode& opcode);
Bound bind_mma(const Opcode& opcode);
Bound bind_wgmma(const Opcode& opcode);
Bound bind_later_arithmetic(const Opcode& opcode);
Bound bind_launch_control(const Opcode& opcode);
Bound bind_tensor_allocation(const Opcode& opcode);
Bound bind_tensor_move(const Opcode& opcode);
Bound bind_tensor_product(const Opcode& opcode);

}  // namespace ptxgen::sim
