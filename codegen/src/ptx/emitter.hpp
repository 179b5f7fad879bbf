#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include <fmt/format.h>

#include <ptxgen/detail/ptx/validator.hpp>
#include <ptxgen/ptx/kernel.hpp>

#include "ptx/names.hpp"

namespace ptxgen::ptx::detail {

/// Refuses what the line `where` asked of the builder.
template <class... Args>
[[noreturn]] void refuse(Where where, fmt::format_string<Args...> message, Args&&... args) {
  raise({ErrorCode::invalid_kernel, fmt::format(message, std::forward<Args>(args)...), where});
}

/// The untyped bits of the same width, which is how `mov`, `ld` and `st` treat small floats.
[[nodiscard]] Type storage_type(Type type);
[[nodiscard]] Type bits_type(Type type);

/// An opcode from its mnemonic and modifiers, less those that are empty.
[[nodiscard]] std::string spell(std::initializer_list<std::string_view> words);

/// The state of a kernel under construction. Every instruction enters the IR through emit(), which
/// checks it against the table.
class Emitter {
 public:
  Emitter(std::string_view name, Arch arch, Where where);

  [[nodiscard]] static Emitter& of(const Kernel& kernel) { return *kernel.emitter_; }

  [[nodiscard]] Arch arch() const { return module_.target; }
  [[nodiscard]] ir::Function& function() { return module_.functions.front(); }
  [[nodiscard]] KernelSource finish(Where where);

  // Declarations

  void add_header_line(std::string_view text) { module_.header.emplace_back(text); }
  ir::Symbol add_parameter(ir::Variable parameter, Where where);
  [[nodiscard]] ir::Symbol add_dynamic_shared(int bytes, int alignment, Where where);

  // Registers

  [[nodiscard]] Handle temporary(Type type);
  [[nodiscard]] Handle variable(std::string_view name, Type type, Where where);
  [[nodiscard]] std::vector<Handle> variables(std::string_view name, Type type, int count,
                                              Where where);
  void rename(Handle value, std::string_view name, Where where);
  [[nodiscard]] bool can_change(Handle value) const { return states_[value.reg].can_change; }

  // Operands

  [[nodiscard]] ir::Reg use(Handle value, Where where) const;
  /// The input as an operand of `type`: a register must have that type, and a number must fit it.
  [[nodiscard]] ir::Scalar use(const Input& input, Type type);
  [[nodiscard]] ir::Address use(const Place& place, Where where) const;

  // Statements

  void emit(std::string opcode, std::vector<ir::Operand> operands, Where where,
            std::optional<ir::Reg> guard = {});
  /// Emits an instruction whose first operand is a new register, and returns that.
  Handle compute(Type type, std::string opcode, std::initializer_list<ir::Operand> sources,
                 Where where);
  Handle read_special(std::string_view name, Where where);
  void move(Handle to, const Input& from);
  void comment(std::string_view text);

  // Control flow

  [[nodiscard]] ir::Symbol new_label(std::string_view name, Where where);
  void place_label(ir::Symbol label, Where where);
  void branch(ir::Symbol label, Where where, std::optional<ir::Reg> guard = {});
  /// Runs `body` one level deeper. The registers that it makes cannot be used afterwards.
  void nest(const Kernel::Body& body);
  /// Runs `body` where `condition` holds.
  void conditional(ir::Reg condition, const Kernel::Body& body, Where where);

 private:
  struct RegisterState {
    std::size_t scope = 0;
    bool can_change = false;
  };

  void check_unfinished(Where where) const;
  ir::Symbol add_symbol(std::string name);
  Handle add_register(std::string name, Type type, bool can_change);
  void append(decltype(ir::Statement::content) content, Where where);

  ir::Module module_;
  InstructionChecker checker_;
  bool finished_ = false;
  int shared_bytes_ = 0;
  NameTable register_names_;
  NameTable label_names_;
  std::vector<RegisterState> states_;
  std::vector<bool> scope_is_open_{true};
  std::vector<std::size_t> open_scopes_{0};
};

}  // namespace ptxgen::ptx::detail
