#include "ptx/emitter.hpp"

#include <algorithm>
#include <utility>

#include <ptxgen/detail/ptx/loading.hpp>

#include "ptx/tidy.hpp"

namespace ptxgen::ptx::detail {
namespace {

constexpr std::string_view kResult = "$result";

}  // namespace

Emitter::Emitter(std::shared_ptr<ModuleState> module, std::string_view name, Role role,
                 std::optional<Type> result, Where where)
    : module_{std::move(module)},
      role_{role},
      function_{.name = std::string{name}, .is_kernel = role != Role::function},
      signature_{function_.name, result},
      launch_needs_{.name = function_.name, .arch = module_->module.target} {
  module_->claim(function_.is_kernel ? "kernel" : "function", name, where);
  ++module_->open_functions;
  if (result)
    function_.results.push_back({std::string{kResult}, Space::param, storage_type(*result)});
  // Pages that are never touched cost nothing, and growing would touch twice as many.
  constexpr std::size_t kLargeKernel = 4096;
  function_.body.reserve(kLargeKernel);
  function_.registers.reserve(kLargeKernel);
}

void Emitter::check_unfinished(Where where) const {
  if (finished_) refuse(where, "the kernel is already finished");
}

KernelSource& Emitter::launch_needs(Where where) {
  if (role_ == Role::function)
    refuse(where, "{} is a function, and only a kernel can ask for that", function_.name);
  return launch_needs_;
}

void Emitter::close(Where where) {
  if (open_scopes_.size() != 1) refuse(where, "a loop or a branch is still open");
  const auto* last = function_.body.empty()
                         ? nullptr
                         : std::get_if<ir::Instruction>(&function_.body.back().content);
  if (last == nullptr || last->opcode != "ret" || last->guard) leave(std::nullopt, where);
  finished_ = true;
  tidy(function_);
  name_temporaries(function_.registers);

  if (role_ == Role::function) {
    module_->signatures.push_back(signature_);
  } else {
    read_launch_needs(function_, launch_needs_);
    module_->kernels.push_back(launch_needs_);
  }
  module_->module.functions.push_back(std::exchange(function_, {}));
  --module_->open_functions;
}

void Emitter::claim_local_name(std::string_view what, const std::string& name, Where where) {
  check_name(what, name, where);
  if ((name != function_.name && module_->is_claimed(name)) || !local_names_.insert(name).second) {
    refuse(where, "the {} name '{}' is taken", what, name);
  }
}

ir::Symbol Emitter::add_parameter(ir::Variable parameter, CallSignature::Parameter as_called,
                                  Where where) {
  claim_local_name("parameter", parameter.name, where);
  signature_.parameters.push_back(as_called);
  return add_symbol(function_.parameters.emplace_back(std::move(parameter)).name);
}

ir::Symbol Emitter::add_local(ir::Variable variable, Where where) {
  if (variable.name.empty()) {
    variable.name = formatted("${}${}", to_string(variable.space), function_.variables.size());
  } else {
    claim_local_name("array", variable.name, where);
  }
  return add_symbol(function_.variables.emplace_back(std::move(variable)).name);
}

Place Emitter::place_of(ir::Symbol variable, Space space, Type element, Where where) {
  const Type type = space == Space::shared ? Type::u32 : Type::u64;
  return {compute(type, spell({"mov", to_string(type)}), {variable}, where), 0, space, element};
}

Handle Emitter::load_parameter(Type type, const ir::Address& address, Where where) {
  return compute(type, spell({"ld.param", to_string(storage_type(type))}), {address}, where);
}

void Emitter::leave(const std::optional<Input>& result, Where where) {
  check_unfinished(where);
  if (result.has_value() != signature_.result.has_value()) {
    refuse(where, "{} {}", function_.name, result ? "has no result" : "must return its result");
  }
  if (result) {
    emit(spell({"st.param", to_string(storage_type(*signature_.result))}),
         {ir::Address{add_symbol(std::string{kResult})}, use(*result, *signature_.result)}, where);
  }
  emit("ret", {}, where);
}

ir::Symbol Emitter::add_symbol(std::string name) {
  function_.symbols.push_back(std::move(name));
  return {static_cast<std::uint32_t>(function_.symbols.size() - 1)};
}

Handle Emitter::add_register(std::string name, Type type, bool can_change) {
  function_.registers.push_back({std::move(name), storage_type(type)});
  states_.push_back({open_scopes_.back(), can_change});
  return {this, static_cast<std::uint32_t>(states_.size() - 1), type};
}

Handle Emitter::temporary(Type type) { return add_register({}, type, false); }

Handle Emitter::variable(std::string_view name, Type type, Where where) {
  check_name("register", name, where);
  return add_register(register_names_.claim(name), type, true);
}

std::vector<Handle> Emitter::variables(std::string_view name, Type type, int count, Where where) {
  check_name("register", name, where);
  const std::string stem = register_names_.claim_family(name, count);
  std::vector<Handle> handles;
  handles.reserve(count);
  for (int i = 0; i < count; ++i) {
    handles.push_back(add_register(stem + std::to_string(i), type, true));
  }
  return handles;
}

void Emitter::rename(Handle value, std::string_view name, Where where) {
  check_name("register", name, where);
  check_unfinished(where);
  // `x + 0` is x itself, so a register may be named twice. Its first name says best what it is.
  std::string& current = function_.registers[value.reg].name;
  if (current.empty()) current = register_names_.claim(name);
}

ir::Reg Emitter::use(Handle value, Where where) const {
  if (value.emitter != this) refuse(where, "the value belongs to another kernel");
  if (!scope_is_open_[states_[value.reg].scope]) {
    refuse(where, "the value was made in a loop or branch that has ended; carry it out in a Var");
  }
  return {value.reg};
}

ir::Scalar Emitter::use(const Input& input, Type type) {
  if (const auto* value = std::get_if<Handle>(&input.value)) {
    return use(expect_type(type, *value, input.where), input.where);
  }
  const auto number =
      std::visit([](auto bits) { return ir::Scalar{bits}; }, encode_number(input, type));
  // PTX has no constants of these types.
  if (type == Type::f16 || type == Type::bf16)
    return ir::Reg{compute(type, "mov.b16", {number}, input.where).reg};
  return number;
}

ir::Address Emitter::use(const Place& place, Where where) const {
  return {use(place.base, where), place.offset};
}

void Emitter::append(decltype(ir::Statement::content) content, Where where) {
  function_.body.push_back({std::move(content), static_cast<int>(open_scopes_.size()) - 1, where});
}

void Emitter::emit(std::string opcode, std::vector<ir::Operand> operands, Where where,
                   std::optional<ir::Reg> guard) {
  check_unfinished(where);
  ir::Instruction instruction{std::move(opcode), std::move(operands), guard};
  const InstructionChecker::Result result = module_->checker.check(instruction, function_, where);
  if (result.fault) raise(*result.fault);
  int& version = module_->module.version;
  version = std::max(version, result.needs.version);
  append(std::move(instruction), where);
}

Handle Emitter::compute(Type type, std::string opcode, std::initializer_list<ir::Operand> sources,
                        Where where) {
  const Handle result = temporary(type);
  std::vector<ir::Operand> operands;
  operands.reserve(1 + sources.size());
  operands.emplace_back(ir::Reg{result.reg});
  operands.insert(operands.end(), sources);
  emit(std::move(opcode), std::move(operands), where);
  return result;
}

Handle Emitter::read_special(std::string_view name, Where where) {
  return compute(Type::u32, "mov.u32", {ir::Special::named(name)}, where);
}

void Emitter::move(Handle to, const Input& from) {
  emit(spell({"mov", to_string(storage_type(to.type))}), {use(to, from.where), use(from, to.type)},
       from.where);
}

void Emitter::comment(std::string_view text) { append(ir::Comment{std::string{text}}, {}); }

ir::Symbol Emitter::new_label(std::string_view name, Where where) {
  check_name("label", name, where);
  return add_symbol("$" + label_names_.claim(name));
}

void Emitter::place_label(ir::Symbol label, Where where) { append(ir::Label{label}, where); }

void Emitter::branch(ir::Symbol label, Where where, std::optional<ir::Reg> guard) {
  emit("bra", {label}, where, guard);
}

void Emitter::nest(const Kernel::Body& body) {
  open_scopes_.push_back(scope_is_open_.size());
  scope_is_open_.push_back(true);
  body();
  scope_is_open_[open_scopes_.back()] = false;
  open_scopes_.pop_back();
}

void Emitter::conditional(ir::Reg condition, const Kernel::Body& body, Where where) {
  std::vector<ir::Statement>& statements = function_.body;
  const ir::Symbol end = new_label("end_if", where);
  branch(end, where, ir::Reg{condition.id, true});
  const std::size_t start = statements.size();
  nest(body);

  // A lone instruction reads better under a guard than behind a branch.
  auto* last = std::get_if<ir::Instruction>(&statements.back().content);
  if (statements.size() != start + 1 || last == nullptr || last->guard) {
    place_label(end, where);
    return;
  }
  last->guard = condition;
  --statements.back().depth;
  statements.erase(statements.end() - 2);
}

}  // namespace ptxgen::ptx::detail
