#include <bit>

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

/// All that comes before the name.
ir::Variable parse_kind(Lexer& in) {
  const std::optional<Space> space = peek_space(in);
  if (!space) in.unexpected("a state space");
  in.take();
  ir::Variable variable{.name = {}, .space = *space};
  if (in.peek().text == ".attribute") in.unsupported(in.peek().position, ".attribute");
  if (in.accept(".align")) variable.alignment = parse_alignment(in);
  variable.type = parse_type(in);
  // What a pointer points to is only a hint.
  if (in.accept(".ptr")) {
    if (peek_space(in)) in.take();
    if (in.accept(".align")) parse_alignment(in);
  }
  return variable;
}

/// The name and any lengths. An array of several dimensions becomes one of one.
void parse_declarator(Lexer& in, ir::Variable& variable) {
  const Token name = in.name("a name");
  variable.name = name.text;
  variable.position = name.position;
  while (in.accept("[")) {
    const std::int64_t so_far = variable.length.value_or(1);
    const std::int64_t most = kLongestArray / std::max<std::int64_t>(so_far, 1);
    variable.length = in.peek().text == "]" ? 0 : so_far * in.integer("a length", 0, most);
    in.expect("]");
  }
}

void parse_initial_value(Lexer& in, ir::Variable& variable) {
  if (in.peek().text == "{") in.unsupported(in.peek().position, "nested initial values");
  if (in.peek().kind != TokenKind::word) {
    std::visit([&](auto number) { variable.initial.emplace_back(number); }, in.number());
    if (in.peek().text == "(") in.unsupported(in.peek().position, "masks in initial values");
    return;
  }
  ir::Pointer pointer{.name = std::string{in.name("a value").text}};
  if (pointer.name == "generic" && in.accept("(")) {
    pointer = {std::string{in.name("a variable").text}, 0, true};
    in.expect(")");
  }
  pointer.offset = in.offset();
  variable.initial.emplace_back(std::move(pointer));
}

void parse_initial_values(Lexer& in, ir::Variable& variable) {
  if (variable.space != Space::global && variable.space != Space::constant) {
    in.fail(variable.position,
            formatted("a .{} variable cannot have an initial value", to_string(variable.space)));
  }
  if (!variable.length) return parse_initial_value(in, variable);
  in.expect("{");
  do {
    parse_initial_value(in, variable);
  } while (in.accept(","));
  in.expect("}");
  if (variable.length == 0) variable.length = std::ssize(variable.initial);
  if (std::ssize(variable.initial) > variable.length) {
    in.fail(variable.position, formatted("{} has {} elements, but {} initial values", variable.name,
                                         variable.length.value_or(0), variable.initial.size()));
  }
}

}  // namespace

std::optional<Space> peek_space(const Lexer& in) {
  if (in.peek().kind != TokenKind::directive || in.peek().text.find(':') != std::string_view::npos)
    return std::nullopt;
  return isa::find_space(in.peek().text.substr(1));
}

Type parse_type(Lexer& in) {
  const Token token = in.peek();
  for (const std::string_view other :
       {".v2", ".v4", ".b128", ".texref", ".samplerref", ".surfref"}) {
    if (token.text == other)
      in.unsupported(token.position, formatted("declarations with {}", other));
  }
  const auto type =
      token.kind == TokenKind::directive ? isa::find_type(token.text.substr(1)) : std::nullopt;
  if (!type) in.unexpected("a type");
  in.take();
  return *type;
}

ir::Variable parse_parameter(Lexer& in) {
  if (in.peek().text == ".reg") in.unsupported(in.peek().position, "parameters in .reg");
  if (in.peek().text != ".param") in.unexpected("'.param'");
  ir::Variable parameter = parse_kind(in);
  parse_declarator(in, parameter);
  return parameter;
}

std::vector<ir::Variable> parse_variables(Lexer& in, ir::Linkage linkage) {
  ir::Variable kind = parse_kind(in);
  kind.linkage = linkage;
  std::vector<ir::Variable> variables;
  do {
    ir::Variable& variable = variables.emplace_back(kind);
    parse_declarator(in, variable);
    if (in.accept("=")) parse_initial_values(in, variable);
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
