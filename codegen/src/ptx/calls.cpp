// Calls to a module's functions, and to the driver's behind printf and assert.

#include <ptxgen/support/math.hpp>
#include <ptxgen/support/text.hpp>

#include "ptx/emitter.hpp"

namespace ptxgen::ptx {
namespace {

using detail::CallSignature;
using detail::Emitter;
using detail::Handle;
using detail::Input;
using detail::Place;
using detail::refuse;
using detail::spell;

constexpr std::size_t kMostPrintfArguments = 32;

Handle generic_address(const Place& place, Where where) {
  Emitter& out = *place.base.emitter;
  Handle address = detail::binary(detail::Op::add, {place.base, where}, {place.offset, where});
  if (address.type != Type::u64) address = detail::convert(Type::u64, {address, where});
  return out.compute(Type::u64, spell({"cvta", to_string(place.space), "u64"}),
                     {out.use(address, where)}, where);
}

Input as_input(const Argument& argument, Where where) {
  if (const auto* input = std::get_if<Input>(&argument.content)) return *input;
  return {generic_address(std::get<Place>(argument.content), where), where};
}

std::optional<Value> emit_call(Emitter& out, const CallSignature& callee,
                               std::span<const Input> inputs, Where where) {
  const auto slot = [&](Type type) {
    return out.add_local({"", Space::param, detail::storage_type(type)});
  };
  ir::List arguments;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const Type type = callee.parameters[i].type;
    const ir::Scalar value = out.use(inputs[i], type);
    arguments.items.emplace_back(slot(type));
    out.emit(spell({"st.param", to_string(detail::storage_type(type))}),
             {ir::Address{arguments.items.back()}, value}, where);
  }
  const ir::Symbol function = out.add_symbol(callee.name);
  if (!callee.result) {
    out.emit("call", {function, arguments}, where);
    return std::nullopt;
  }
  const ir::Symbol result = slot(*callee.result);
  out.emit("call", {ir::List{{result}}, function, arguments}, where);
  return Value{out.load_parameter(*callee.result, {result}, where)};
}

void call_external(Emitter& out, const CallSignature& callee, std::span<const Input> inputs,
                   Where where) {
  out.module().declare_external(callee);
  emit_call(out, callee, inputs, where);
}

/// The address of `text`, kept as numbers so that nothing in it can be taken for PTX.
Input string_address(Emitter& out, std::string_view text, Where where) {
  ir::Variable bytes{out.module().claim_internal("text"), Space::global, Type::b8, 0,
                     std::ssize(text) + 1};
  for (const char c : text) bytes.initial.emplace_back(ir::Integer{static_cast<unsigned char>(c)});
  const ir::Symbol symbol =
      out.add_symbol(out.module().module.variables.emplace_back(std::move(bytes)).name);
  return {out.compute(Type::u64, "cvta.global.u64", {symbol}, where), where};
}

/// The type in which each conversion of a printf format wants its argument.
std::vector<Type> conversions_of(std::string_view format, Where where) {
  std::vector<Type> types;
  for (std::size_t start = format.find('%'); start != std::string_view::npos;) {
    const std::size_t end = format.find_first_not_of("-+ #0123456789.hl", start + 1);
    const char letter = end == std::string_view::npos ? '\0' : format[end];
    const auto is_one_of = [&](std::string_view letters) {
      return letters.find(letter) != std::string_view::npos;
    };
    const bool is_long = letter == 'p' || format.substr(start, end - start).ends_with('l');
    if (is_one_of("aAeEfgG")) {
      types.push_back(Type::f64);
    } else if (is_one_of("cdiouxXp")) {
      types.push_back(is_long ? Type::s64 : Type::s32);
    } else if (letter != '%') {
      refuse(where, "the format has '{}', which is no conversion of a number",
             printable(format.substr(start, end - start + 1)));
    }
    start = format.find('%', end + 1);
  }
  return types;
}

/// The argument after C's promotions, which must give the type that its conversion wants.
Input promote(Input input, Type wanted, Where where) {
  const auto* value = std::get_if<Handle>(&input.value);
  if (value == nullptr) return input;
  if (is_float(value->type) != is_float(wanted) ||
      (!is_float(wanted) && bit_width(value->type) > bit_width(wanted))) {
    refuse(where, "the format wants {}, but the argument has type {}", to_string(wanted),
           to_string(value->type));
  }
  return {detail::convert(wanted, input), where};
}

}  // namespace

std::optional<Value> Kernel::call(Func function, const std::vector<Argument>& arguments,
                                  Where where) {
  const CallSignature& callee =
      emitter_->module().signatures[emitter_->module().index_of(function.symbol_, where)];
  if (arguments.size() != callee.parameters.size()) {
    refuse(where, "{} takes {} arguments, but got {}", callee.name, callee.parameters.size(),
           arguments.size());
  }
  std::vector<Input> inputs;
  for (const Argument& argument : arguments) {
    const auto* place = std::get_if<Place>(&argument.content);
    const bool wants_pointer = callee.parameters[inputs.size()].is_pointer;
    if (wants_pointer ? place == nullptr || place->space != Space::global : place != nullptr) {
      refuse(where, "argument {} of {} must be {}", inputs.size() + 1, callee.name,
             wants_pointer ? "a Global address" : "a value");
    }
    inputs.push_back(as_input(argument, where));
  }
  return emit_call(*emitter_, callee, inputs, where);
}

void Kernel::printf(std::string_view format, const std::vector<Argument>& arguments, Where where) {
  const std::vector<Type> types = conversions_of(format, where);
  if (types.size() != arguments.size() || types.size() > kMostPrintfArguments) {
    refuse(where,
           "the format has {} conversions and there are {} arguments, but they must agree, and be "
           "at most {}",
           types.size(), arguments.size(), kMostPrintfArguments);
  }
  const ir::Symbol buffer =
      emitter_->add_local({"", Space::local, Type::b64, 0, std::ssize(types) + 1});
  Place next = emitter_->place_of(buffer, Space::local, Type::b8, where);
  const Handle start = generic_address(next, where);
  for (std::size_t i = 0; i < types.size(); ++i) {
    const int bytes = bit_width(types[i]) / 8;
    next.offset = round_up(next.offset, bytes);
    next.element = types[i];
    detail::store(next, promote(as_input(arguments[i], where), types[i], where));
    next.offset += bytes;
  }
  const Input inputs[] = {string_address(*emitter_, format, where), {start, where}};
  call_external(*emitter_, {"vprintf", Type::s32, {{Type::u64}, {Type::u64}}}, inputs, where);
}

void Kernel::assert_(In<pred> condition, std::string_view message) {
  const Where where = condition.where;
  if_({!condition, where}, [&] {
    // The last is the size of a character.
    const Input inputs[] = {string_address(*emitter_, message, where),
                            string_address(*emitter_, where.file, where),
                            {std::int64_t{where.line}, where},
                            string_address(*emitter_, emitter_->function().name, where),
                            {std::int64_t{1}, where}};
    call_external(*emitter_,
                  {"__assertfail",
                   std::nullopt,
                   {{Type::u64}, {Type::u64}, {Type::u32}, {Type::u64}, {Type::u64}}},
                  inputs, where);
  });
}

}  // namespace ptxgen::ptx
