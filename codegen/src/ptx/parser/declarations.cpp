// Variables and parameters.

#include <bit>
#include <limits>
#include <numeric>
#include <utility>

#include <ptxgen/detail/ptx/isa.hpp>
#include <ptxgen/support/format.hpp>

#include "ptx/parser/grammar.hpp"

namespace ptxgen::ptx::parser {
namespace {

constexpr std::int64_t kLongestArray = std::int64_t{1} << 36;
constexpr int kLargestAlignment = 1 << 20;

int parse_alignment(Lexer& in) {
  const ir::Position position = in.peek().position;
  const auto alignment = static_cast<unsigned>(in.integer("an alignment", 1, kLargestAlignment));
  if (!std::has_single_bit(alignment)) in.fail(position, "an alignment must be a power of two");
  return static_cast<int>(alignment);
}

/// A variable as it is written. The IR has vectors and arrays of several dimensions as plain
/// arrays.
struct Declaration {
  ir::Variable variable;
  int vector_length = 1;
  std::vector<std::int64_t> lengths{};  ///< From the outermost to the vector's. 0 if left open.
};

void parse_attributes(Lexer& in, ir::Variable& variable) {
  while (true) {
    if (in.accept(".align")) {
      variable.alignment = parse_alignment(in);
    } else if (in.accept(".attribute")) {
      in.expect("(");
      if (!in.accept(".managed")) in.unsupported(in.peek().position, "attributes but .managed");
      in.expect(")");
      variable.is_managed = true;
    } else {
      return;
    }
  }
}

/// All that comes between the state space and the name.
Declaration parse_kind(Lexer& in, Space space) {
  Declaration declaration{{.name = {}, .space = space}};
  ir::Variable& variable = declaration.variable;
  parse_attributes(in, variable);
  declaration.vector_length = parse_vector_length(in);
  if (const std::string_view next = in.peek().text;
      next == ".texref" || next == ".samplerref" || next == ".surfref") {
    variable.opaque_type = in.take().text.substr(1);
    variable.type = Type::b64;
    return declaration;
  }
  variable.type = parse_type(in, declaration.vector_length);
  if (declaration.vector_length > 1 && variable.alignment == 0)
    variable.alignment = declaration.vector_length * bit_width(variable.type) / 8;
  // What a pointer points to is only a hint.
  if (in.accept(".ptr")) {
    if (peek_space(in)) in.take();
    if (in.accept(".align")) parse_alignment(in);
  }
  return declaration;
}

/// The name and any lengths. A prototype's parameters are all named `_`.
void parse_declarator(Lexer& in, Declaration& declaration) {
  ir::Variable& variable = declaration.variable;
  const bool is_nameless = variable.space == Space::param && in.peek().text == "_";
  const Token name = is_nameless ? in.take() : in.name("a name");
  variable.name = name.text;
  variable.position = name.position;
  std::int64_t most = kLongestArray / declaration.vector_length;
  while (in.accept("[")) {
    const ir::Position position = in.peek().position;
    if (std::ssize(declaration.lengths) == kDeepestNesting)
      in.fail(position, formatted("an array has more than {} dimensions", kDeepestNesting));
    const bool is_open = declaration.lengths.empty() && in.peek().text == "]";
    const std::int64_t length =
        is_open ? 0 : in.within(parse_constant(in), position, "a length", 0, most);
    most /= std::max<std::int64_t>(length, 1);
    declaration.lengths.push_back(length);
    in.expect("]");
  }
  if (declaration.vector_length > 1) declaration.lengths.push_back(declaration.vector_length);
  for (const std::int64_t length : declaration.lengths)
    variable.length = variable.length.value_or(1) * length;
}

ir::Pointer parse_pointer(Lexer& in) {
  ir::Pointer pointer{.name = std::string{in.name("a value").text}};
  if (pointer.name == "generic" && in.accept("(")) {
    pointer = {std::string{in.name("a variable").text}, 0, true};
    in.expect(")");
  }
  pointer.offset = parse_offset(in);
  return pointer;
}

/// A constant, an address, or one byte of either, as in `0xff00(table)`.
void parse_initial_value(Lexer& in, ir::Variable& variable) {
  if (!starts_constant(in))
    return static_cast<void>(variable.initial.emplace_back(parse_pointer(in)));
  const ir::Position position = in.peek().position;
  const Number number = parse_constant(in);
  if (!in.accept("("))
    return std::visit([&](auto each) { variable.initial.emplace_back(each); }, number);

  const auto whole = [&](const Number& each) {
    using Limits = std::numeric_limits<std::int64_t>;
    return static_cast<std::uint64_t>(
        in.within(each, position, "a masked value", Limits::min(), Limits::max()));
  };
  const int byte = std::countr_zero(whole(number)) / 8 % 8;
  if (whole(number) != std::uint64_t{0xff} << 8 * byte)
    in.fail(position, "a mask must select one byte");
  if (starts_constant(in)) {
    variable.initial.emplace_back(
        ir::Integer{static_cast<std::uint8_t>(whole(parse_constant(in)) >> 8 * byte)});
  } else {
    ir::Pointer pointer = parse_pointer(in);
    pointer.byte = byte;
    variable.initial.emplace_back(std::move(pointer));
  }
  in.expect(")");
}

/// Values in as many braces as there are `lengths`. Returns how many items the outermost has.
std::int64_t parse_initial_list(Lexer& in, ir::Variable& variable,
                                std::span<const std::int64_t> lengths) {
  if (lengths.empty()) {
    parse_initial_value(in, variable);
    return 1;
  }
  in.expect("{");
  std::int64_t count = 0;
  do {
    parse_initial_list(in, variable, lengths.subspan(1));
    ++count;
  } while (in.accept(","));
  in.expect("}");
  if (lengths.front() != 0 && count > lengths.front()) {
    in.fail(variable.position, formatted("{} has {} elements, but {} initial values", variable.name,
                                         lengths.front(), count));
  }
  return count;
}

void parse_initial_values(Lexer& in, Declaration& declaration) {
  ir::Variable& variable = declaration.variable;
  if (variable.space != Space::global && variable.space != Space::constant) {
    in.fail(variable.position,
            formatted("a .{} variable cannot have an initial value", to_string(variable.space)));
  }
  const std::span<const std::int64_t> lengths = declaration.lengths;
  const std::int64_t count = parse_initial_list(in, variable, lengths);
  if (lengths.empty()) return;
  const std::int64_t row =
      std::accumulate(lengths.begin() + 1, lengths.end(), std::int64_t{1}, std::multiplies{});
  if (row == 0 || std::ssize(variable.initial) / row != count)
    in.unsupported(variable.position, "initial values that leave out part of a row");
  if (lengths.front() == 0) variable.length = std::ssize(variable.initial);
}

ir::Variable parse_parameter(Lexer& in, RegisterParameters* in_registers) {
  const bool is_register = in_registers != nullptr && in.accept(".reg");
  if (!is_register) in.expect(".param");
  Declaration declaration = parse_kind(in, Space::param);
  parse_declarator(in, declaration);
  ir::Variable& parameter = declaration.variable;
  if (!is_register) return parameter;
  if (parameter.length || parameter.type == Type::pred)
    in.unsupported(parameter.position, "vectors and predicates as parameters in .reg");
  const std::string name = std::exchange(
      parameter.name, formatted("$in_{}", parameter.name.substr(parameter.name[0] == '%' ? 1 : 0)));
  (*in_registers)[parameter.name] = name;
  return parameter;
}

}  // namespace

std::optional<Space> peek_space(const Lexer& in) {
  if (in.peek().kind != TokenKind::directive || in.peek().text.find(':') != std::string_view::npos)
    return std::nullopt;
  return isa::find_space(in.peek().text.substr(1));
}

Type parse_type(Lexer& in, int vector_length) {
  const Token token = in.peek();
  const auto type =
      token.kind == TokenKind::directive ? isa::find_type(token.text.substr(1)) : std::nullopt;
  // Only instructions know bf16.
  if (!type || type == Type::bf16 || type == Type::bf16x2) in.unexpected("a type");
  if (vector_length > 1 && (type == Type::pred || vector_length * bit_width(*type) > 128))
    in.fail(token.position, "a vector holds numbers, and at most 128 bits");
  in.take();
  return *type;
}

int parse_vector_length(Lexer& in) { return in.accept(".v2") ? 2 : in.accept(".v4") ? 4 : 1; }

std::vector<ir::Variable> parse_parameters(Lexer& in, RegisterParameters* in_registers) {
  std::vector<ir::Variable> list;
  if (!in.accept("(") || in.accept(")")) return list;
  do {
    list.push_back(parse_parameter(in, in_registers));
  } while (in.accept(","));
  in.expect(")");
  return list;
}

std::vector<ir::Variable> parse_variables(Lexer& in, ir::Linkage linkage) {
  const Space space = peek_space(in).value();
  in.take();
  Declaration kind = parse_kind(in, space);
  kind.variable.linkage = linkage;
  std::vector<ir::Variable> variables;
  do {
    Declaration declaration = kind;
    parse_declarator(in, declaration);
    if (in.accept("=")) parse_initial_values(in, declaration);
    variables.push_back(std::move(declaration.variable));
  } while (in.accept(","));
  in.expect(";");
  return variables;
}

std::vector<ir::Pragma> parse_pragmas(Lexer& in) {
  std::vector<ir::Pragma> pragmas;
  do {
    pragmas.push_back({in.string()});
  } while (in.accept(","));
  in.expect(";");
  return pragmas;
}

}  // namespace ptxgen::ptx::parser
