#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include <ptxgen/ptx/kernel.hpp>

#include "ptx/module_state.hpp"
#include "ptx/names.hpp"
#include "ptx/spelling.hpp"

namespace ptxgen::ptx::detail {

/// The state of a kernel or function under construction. Every instruction enters the IR through
/// emit(), which checks it against the table.
class Emitter {
 public:
  enum class Role { lone_kernel, kernel, function };

  /// A loop that is open, with those of its labels that have been asked for.
  struct Loop {
    std::string name;
    bool can_continue = false;
    std::optional<ir::Symbol> next{};
    std::optional<ir::Symbol> exit{};
  };

  Emitter(std::shared_ptr<ModuleState> module, std::string_view name, Role role,
          std::optional<Type> result, Where where);

  [[nodiscard]] static Emitter& of(const Kernel& kernel) { return *kernel.emitter_; }

  [[nodiscard]] ModuleState& module() { return *module_; }
  [[nodiscard]] ir::Function& function() { return function_; }
  [[nodiscard]] Role role() const { return role_; }

  /// What a launch needs. Throws for a function, which is not launched.
  [[nodiscard]] KernelSource& launch_needs(Where where);

  /// Hands the function to its module.
  void close(Where where);

  // Declarations

  ir::Symbol add_symbol(std::string name);
  ir::Symbol add_parameter(ir::Variable parameter, CallSignature::Parameter as_called, Where where);
  /// A variable of this function. One without a name gets one.
  ir::Symbol add_local(ir::Variable variable, Where where = {});
  [[nodiscard]] Place place_of(ir::Symbol variable, Space space, Type element, Where where);
  Handle load_parameter(Type type, const ir::Address& address, Where where);

  // Registers

  [[nodiscard]] Handle temporary(Type type);
  [[nodiscard]] Handle variable(std::string_view name, Type type, Where where);
  [[nodiscard]] std::vector<Handle> variables(std::string_view name, Type type, int count,
                                              Where where);
  void rename(Handle value, std::string_view name, Where where);
  [[nodiscard]] bool can_change(ir::Reg value) const { return states_[value.id].can_change; }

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
  void leave(const std::optional<Input>& result, Where where);

  std::vector<Loop> loops;

 private:
  struct RegisterState {
    std::size_t scope = 0;
    bool can_change = false;
  };

  void check_unfinished(Where where) const;
  void claim_local_name(std::string_view what, const std::string& name, Where where);
  Handle add_register(std::string name, Type type, bool can_change);
  void append(decltype(ir::Statement::content) content, Where where);

  std::shared_ptr<ModuleState> module_;
  Role role_;
  ir::Function function_;
  CallSignature signature_;
  KernelSource launch_needs_;
  bool finished_ = false;
  std::set<std::string> local_names_;
  NameTable register_names_;
  NameTable label_names_;
  std::vector<RegisterState> states_;
  std::vector<bool> scope_is_open_{true};
  std::vector<std::size_t> open_scopes_{0};
};

}  // namespace ptxgen::ptx::detail
