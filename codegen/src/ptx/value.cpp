// Chooses the instruction for each operator from the types of its operands.

#include <ptxgen/ptx/value.hpp>

#include <bit>
#include <initializer_list>

#include "ptx/emitter.hpp"

namespace ptxgen::ptx {
namespace detail {
namespace {

/// The first input that is a register, which gives the kernel and the type.
Handle leader_of(std::initializer_list<Input> inputs) {
  for (const Input& input : inputs) {
    if (const auto* value = std::get_if<Handle>(&input.value)) return *value;
  }
  refuse(inputs.begin()->where, "every operand is a C++ number; make one a Kernel::constant");
}

std::string opcode_for(Op op, Type type) {
  const std::string_view name = to_string(type);
  const auto arithmetic = [&](std::string_view mnemonic, std::string_view for_integers = "") {
    // An explicit rounding mode keeps ptxas from fusing a multiply with an add.
    return spell({mnemonic, is_float(type) ? "rn" : for_integers, name});
  };
  const auto bitwise = [&](std::string_view mnemonic) {
    return spell({mnemonic, is_float(type) ? name : to_string(bits_type(type))});
  };
  switch (op) {
    case Op::add: return arithmetic("add");
    case Op::sub: return arithmetic("sub");
    case Op::mul: return arithmetic("mul", "lo");
    case Op::div: return arithmetic("div");
    case Op::mul_high: return spell({"mul.hi", name});
    case Op::rem: return spell({"rem", name});
    case Op::min: return spell({"min", name});
    case Op::max: return spell({"max", name});
    case Op::shr: return spell({"shr", name});
    case Op::shl: return bitwise("shl");
    case Op::bit_and: return bitwise("and");
    case Op::bit_or: return bitwise("or");
    case Op::bit_xor: return bitwise("xor");
  }
  return {};
}

/// Whether `x op b` is x, as it often is in a generator's unrolled loops.
bool is_identity(Op op, const Input& b) {
  const auto* number = std::get_if<std::int64_t>(&b.value);
  if (number == nullptr) return false;
  if (op == Op::mul || op == Op::div) return *number == 1;
  return *number == 0 && (op == Op::add || op == Op::sub || op == Op::shl || op == Op::shr);
}

/// The divisor, if `op` divides an unsigned number by a constant power of two.
std::optional<std::uint64_t> power_of_two_divisor(Op op, Type type, const Input& b) {
  const auto* number = std::get_if<std::int64_t>(&b.value);
  if ((op != Op::div && op != Op::rem) || number == nullptr || is_float(type) ||
      is_signed_integer(type)) {
    return std::nullopt;
  }
  const auto divisor = static_cast<std::uint64_t>(*number);
  const bool applies = std::has_single_bit(divisor) && std::countr_zero(divisor) < bit_width(type);
  return applies ? std::optional{divisor} : std::nullopt;
}

std::string_view rounding_for(Type to, Type from) {
  if (!is_float(to)) return is_float(from) ? "rzi" : "";
  return is_float(from) && bit_width(to) > bit_width(from) ? "" : "rn";
}

}  // namespace

Handle binary(Op op, const Input& a, const Input& b) {
  const Handle leader = leader_of({a, b});
  Emitter& out = *leader.emitter;
  const Type type = leader.type;
  if (!is_float(type) && is_identity(op, b) && !out.can_change(out.use(leader, b.where)))
    return leader;
  // ptxas makes a full division even of these.
  if (const auto divisor = power_of_two_divisor(op, type, b)) {
    if (op == Op::div)
      return binary(Op::shr, a, {std::int64_t{std::countr_zero(*divisor)}, b.where});
    return binary(Op::bit_and, a, {static_cast<std::int64_t>(*divisor - 1), b.where});
  }
  const Type second = op == Op::shl || op == Op::shr ? Type::u32 : type;
  return out.compute(type, opcode_for(op, type), {out.use(a, type), out.use(b, second)}, b.where);
}

Handle compare(Comparison comparison, const Input& a, const Input& b) {
  constexpr std::string_view kNames[] = {"eq", "ne", "lt", "le", "gt", "ge"};
  const Handle leader = leader_of({a, b});
  Emitter& out = *leader.emitter;
  // As in C++, a NaN is unequal to everything.
  const bool unordered = comparison == Comparison::ne && is_float(leader.type);
  return out.compute(Type::pred,
                     spell({"setp", unordered ? "neu" : kNames[static_cast<int>(comparison)],
                            to_string(leader.type)}),
                     {out.use(a, leader.type), out.use(b, leader.type)}, b.where);
}

Handle negate(const Input& a) {
  const Handle value = leader_of({a});
  if (!is_float(value.type)) return binary(Op::sub, {std::int64_t{0}, a.where}, a);
  return value.emitter->compute(value.type, spell({"neg", to_string(value.type)}),
                                {value.emitter->use(value, a.where)}, a.where);
}

Handle invert(const Input& a) {
  const Handle value = leader_of({a});
  const Type type = is_float(value.type) ? value.type : bits_type(value.type);
  return value.emitter->compute(value.type, spell({"not", to_string(type)}),
                                {value.emitter->use(value, a.where)}, a.where);
}

Handle multiply_add(const Input& a, const Input& b, const Input& c) {
  const Handle leader = leader_of({a, b, c});
  Emitter& out = *leader.emitter;
  const Type type = leader.type;
  return out.compute(type, spell({is_float(type) ? "fma.rn" : "mad.lo", to_string(type)}),
                     {out.use(a, type), out.use(b, type), out.use(c, type)}, c.where);
}

Handle select(const Input& condition, const Input& a, const Input& b) {
  const Handle leader = leader_of({a, b});
  Emitter& out = *leader.emitter;
  const Type type = leader.type;
  if (type == Type::pred) {
    return binary(Op::bit_or, {binary(Op::bit_and, condition, a), b.where},
                  {binary(Op::bit_and, {invert(condition), b.where}, b), b.where});
  }
  return out.compute(type, spell({"selp", to_string(storage_type(type))}),
                     {out.use(a, type), out.use(b, type), out.use(condition, Type::pred)}, b.where);
}

Handle convert(Type type, const Input& a) {
  const Handle value = leader_of({a});
  if (value.type == type) return copy(a);
  // f32 holds every f16 and bf16 exactly, so a detour through it rounds only once.
  const bool leaves_half =
      value.type == Type::bf16 || (value.type == Type::f16 && type == Type::bf16);
  if (leaves_half && type != Type::f32) return convert(type, {convert(Type::f32, a), a.where});
  return value.emitter->compute(
      type, spell({"cvt", rounding_for(type, value.type), to_string(type), to_string(value.type)}),
      {value.emitter->use(value, a.where)}, a.where);
}

Handle reinterpret(Type type, const Input& a) {
  const Handle value = leader_of({a});
  if (bit_width(type) != bit_width(value.type)) {
    refuse(a.where, "{} and {} differ in width", to_string(value.type), to_string(type));
  }
  return value.emitter->compute(type, spell({"mov", to_string(bits_type(type))}),
                                {value.emitter->use(value, a.where)}, a.where);
}

Handle copy(const Input& a) {
  const Handle value = leader_of({a});
  const Handle result = value.emitter->temporary(value.type);
  value.emitter->move(result, a);
  return result;
}

Handle expect_type(Type type, Handle value, Where where) {
  if (value.type != type) {
    refuse(where, "the value has type {}, but {} is needed here", to_string(value.type),
           to_string(type));
  }
  return value;
}

void assign(Handle variable, const Input& value) { variable.emitter->move(variable, value); }

void rename(Handle value, std::string_view name, Where where) {
  value.emitter->rename(value, name, where);
}

}  // namespace detail

Val<pred> operator!(In<pred> a) { return Val<pred>{detail::invert(a)}; }
Value convert(Type type, In<Dynamic> value) { return Value{detail::convert(type, value)}; }
Value reinterpret(Type type, In<Dynamic> value) { return Value{detail::reinterpret(type, value)}; }

}  // namespace ptxgen::ptx
