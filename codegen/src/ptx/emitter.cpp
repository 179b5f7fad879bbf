#include "ptx/emitter.hpp"

#include <algorithm>
#include <bit>

#include <ptxgen/detail/ptx/printer.hpp>
#include <ptxgen/dtype.hpp>

#include "ptx/tidy.hpp"

namespace ptxgen::ptx::detail {
namespace {

constexpr std::string_view kDynamicShared = "dynamic_shared";

/// A number fits if it does so as signed or as unsigned, so that masks can be written either way.
bool fits(std::int64_t number, Type type) {
  const int bits = bit_width(type);
  if (type == Type::pred) return number == 0 || number == 1;
  return bits == 64 ||
         (number >= -(std::int64_t{1} << (bits - 1)) && number < (std::int64_t{1} << bits));
}

}  // namespace

Type bits_type(Type type) {
  switch (bit_width(type)) {
    case 8: return Type::b8;
    case 16: return Type::b16;
    case 32: return Type::b32;
    case 64: return Type::b64;
    default: return type;
  }
}

std::string spell(std::initializer_list<std::string_view> words) {
  std::string opcode;
  for (const std::string_view word : words) {
    if (!opcode.empty() && !word.empty()) opcode += '.';
    opcode += word;
  }
  return opcode;
}

Type storage_type(Type type) {
  return is_float(type) && type != Type::f32 && type != Type::f64 ? bits_type(type) : type;
}

Emitter::Emitter(std::string_view name, Arch arch, Where where)
    : module_{.version = lowest_ptx_version(arch), .target = arch}, checker_{arch} {
  check_name("kernel", name, where);
  module_.functions.push_back({.name = std::string{name}});
  // Pages that are never touched cost nothing, and growing would touch twice as many.
  constexpr std::size_t kLargeKernel = 4096;
  function().body.reserve(kLargeKernel);
  function().registers.reserve(kLargeKernel);
}

void Emitter::check_unfinished(Where where) const {
  if (finished_) refuse(where, "the kernel is already finished");
}

KernelSource Emitter::finish(Where where) {
  if (open_scopes_.size() != 1) refuse(where, "a loop or a branch is still open");
  emit("ret", {}, where);
  finished_ = true;
  ir::Function& entry = function();
  tidy(entry);
  name_temporaries(entry.registers);
  if (const auto faults = validate(module_, checker_); !faults.empty()) raise(faults.front());

  KernelSource source{
      .name = entry.name,
      .ptx = print(module_),
      .arch = arch(),
      .block_size = static_cast<int>(entry.directive("maxntid").value_or(0)),
      .shared_bytes = shared_bytes_,
      .cluster_size = static_cast<int>(entry.directive("reqnctapercluster").value_or(1))};
  for (const ir::Variable& parameter : entry.parameters) {
    source.parameters.push_back({parameter.name, static_cast<std::size_t>(parameter.bytes())});
  }
  return source;
}

ir::Symbol Emitter::add_parameter(ir::Variable parameter, Where where) {
  check_name("parameter", parameter.name, where);
  std::vector<ir::Variable>& all = function().parameters;
  const auto same_name = [&](const ir::Variable& other) { return other.name == parameter.name; };
  if (parameter.name == kDynamicShared || std::any_of(all.begin(), all.end(), same_name)) {
    refuse(where, "the parameter name '{}' is taken", parameter.name);
  }
  return add_symbol(all.emplace_back(std::move(parameter)).name);
}

ir::Symbol Emitter::add_dynamic_shared(int bytes, int alignment, Where where) {
  if (!module_.variables.empty()) refuse(where, "the kernel already has its dynamic shared memory");
  if (alignment < 1 || !std::has_single_bit(static_cast<unsigned>(alignment))) {
    refuse(where, "alignment is {}, but must be a power of two", alignment);
  }
  if (bytes < 1 || bytes > max_shared_bytes(arch())) {
    refuse(where, "shared memory is {} bytes, but {} allows 1 to {}", bytes, to_string(arch()),
           max_shared_bytes(arch()));
  }
  shared_bytes_ = bytes;
  module_.variables.push_back(
      {std::string{kDynamicShared}, Space::shared, Type::b8, alignment, 0, ir::Linkage::external});
  return add_symbol(module_.variables.back().name);
}

ir::Symbol Emitter::add_symbol(std::string name) {
  function().symbols.push_back(std::move(name));
  return {static_cast<std::uint32_t>(function().symbols.size() - 1)};
}

Handle Emitter::add_register(std::string name, Type type, bool can_change) {
  function().registers.push_back({std::move(name), storage_type(type)});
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
  std::string& current = function().registers[value.reg].name;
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
  const auto* integer = std::get_if<std::int64_t>(&input.value);
  const double number =
      integer != nullptr ? static_cast<double>(*integer) : std::get<double>(input.value);
  if (type == Type::f32) return ir::Float{type, encode(DType::f32, number)};
  if (type == Type::f64) return ir::Float{type, encode(DType::f64, number)};
  if (type == Type::f16 || type == Type::bf16) {
    // PTX has no constants of these types.
    const auto bits = encode(type == Type::f16 ? DType::f16 : DType::bf16, number);
    const ir::Integer pattern{static_cast<std::int64_t>(bits)};
    return ir::Reg{compute(type, "mov.b16", {pattern}, input.where).reg};
  }
  if (integer == nullptr || is_float(type) || !fits(*integer, type)) {
    refuse(input.where, "the number {} does not fit in {}", number, to_string(type));
  }
  return ir::Integer{*integer};
}

ir::Address Emitter::use(const Place& place, Where where) const {
  return {use(place.base, where), place.offset};
}

void Emitter::append(decltype(ir::Statement::content) content, Where where) {
  function().body.push_back({std::move(content), static_cast<int>(open_scopes_.size()) - 1, where});
}

void Emitter::emit(std::string opcode, std::vector<ir::Operand> operands, Where where,
                   std::optional<ir::Reg> guard) {
  check_unfinished(where);
  ir::Instruction instruction{std::move(opcode), std::move(operands), guard};
  const InstructionChecker::Result result = checker_.check(instruction, function(), where);
  if (result.fault) raise(*result.fault);
  module_.version = std::max(module_.version, result.needs.version);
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
  return compute(Type::u32, "mov.u32", {ir::Special{isa::find_special_register(name).value()}},
                 where);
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
  std::vector<ir::Statement>& statements = function().body;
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
