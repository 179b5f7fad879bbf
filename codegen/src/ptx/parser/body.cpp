// A function's body: its declarations, blocks, labels and instructions.

#include <algorithm>
#include <limits>

#include <ptxgen/support/format.hpp>

#include "ptx/parser/scopes.hpp"
#include "ptx/spelling.hpp"

namespace ptxgen::ptx::parser {
namespace {

class BodyParser {
 public:
  BodyParser(Lexer& in, ir::Function& function, Surroundings& surroundings)
      : in_{in}, function_{function}, scopes_{in, function, surroundings} {}

  void parse(const RegisterParameters& in_registers) {
    scopes_.open();
    for (auto* list : {&function_.results, &function_.parameters}) {
      for (ir::Variable& parameter : *list) {
        const auto reg = in_registers.find(parameter.name);
        define(parameter);
        if (reg != in_registers.end())
          keep_in_register(parameter, reg->second, list == &function_.results);
      }
    }
    while (scopes_.is_open()) {
      for (const LineComment& comment : in_.comments())
        append(ir::Comment{std::string{comment.text}}, comment.position);
      parse_statement();
    }
    store_results(std::nullopt, function_.position);
  }

 private:
  void define(ir::Variable& variable) {
    variable.name = scopes_.define(variable.name, variable.position, bit_width(variable.type) / 8);
  }

  void keep_in_register(const ir::Variable& parameter, const std::string& name, bool is_result) {
    const ir::Reg reg = scopes_.declare_register(name, parameter.type, 1, parameter.position);
    const ir::Address address{scopes_.mention(parameter.name)};
    const std::string_view type = to_string(detail::bits_type(parameter.type));
    if (is_result) {
      result_stores_.push_back({formatted("st.param.{}", type), {address, reg}});
    } else {
      append(ir::Instruction{formatted("ld.param.{}", type), {reg, address}}, parameter.position);
    }
  }

  void store_results(std::optional<ir::Reg> guard, ir::Position position) {
    for (ir::Instruction store : result_stores_) {
      store.guard = guard;
      append(std::move(store), position);
    }
  }

  /// A statement's depth is what the printer would need to indent it that far.
  void append(decltype(ir::Statement::content) content, ir::Position position) {
    const int depth = std::clamp((position.column - 1) / 2 - 1, 0, kDeepestNesting);
    function_.body.push_back({std::move(content), depth, {}, position});
  }

  void parse_statement() {
    const ir::Position position = in_.peek().position;
    if (in_.peek().text == "{") return scopes_.open();
    if (in_.accept("}")) return scopes_.close();
    if (in_.accept(".reg")) return parse_registers();
    if (in_.accept(".loc")) return append(parse_source_line(), position);
    if (in_.accept(".pragma")) {
      for (ir::Pragma& pragma : parse_pragmas(in_)) append(std::move(pragma), position);
    } else if (peek_space(in_)) {
      for (ir::Variable& variable : parse_variables(in_, ir::Linkage::internal)) {
        define(variable);
        function_.variables.push_back(std::move(variable));
      }
    } else {
      parse_label_or_instruction(position);
    }
  }

  void parse_registers() {
    const int length = parse_vector_length(in_);
    const Type type = parse_type(in_, length);
    do {
      const Token name = in_.name("a register's name");
      const bool is_family = in_.accept("<");
      const auto count = static_cast<std::size_t>(
          is_family ? in_.integer("a count of registers", 0, kMostRegisters) : 1);
      if (is_family) in_.expect(">");
      scopes_.reserve_registers(count * length, name);
      for (std::size_t i = 0; i < count; ++i) {
        scopes_.declare_register(std::string{name.text} + (is_family ? std::to_string(i) : ""),
                                 type, length, name.position);
      }
    } while (in_.accept(","));
    in_.expect(";");
  }

  ir::SourceLine parse_source_line() {
    const auto three_numbers = [&] {
      const auto next = [&] {
        return static_cast<int>(
            in_.integer("a place in a source", 0, std::numeric_limits<int>::max()));
      };
      return ir::SourceLine{next(), next(), next()};
    };
    const ir::SourceLine line = three_numbers();
    if (in_.accept(",")) {
      in_.expect("function_name");
      in_.take();
      parse_offset(in_);
      in_.expect(",");
      in_.expect("inlined_at");
      three_numbers();
    }
    return line;
  }

  /// What follows a name and its colon.
  void parse_labelled(const std::string& name, ir::Position position) {
    using Kind = ir::Targets::Kind;
    ir::Targets targets{.name = scopes_.define(name, position), .position = position};
    if (in_.accept(".callprototype")) {
      RegisterParameters in_registers;
      targets.results = parse_parameters(in_, &in_registers);
      in_.expect("_");
      targets.parameters = parse_parameters(in_, &in_registers);
      in_.accept(".noreturn");
    } else if (in_.peek().text == ".calltargets" || in_.peek().text == ".branchtargets") {
      targets.kind = in_.take().text == ".calltargets" ? Kind::functions : Kind::labels;
      do {
        targets.list.push_back(scopes_.mention(in_.name("a name").text));
      } while (in_.accept(","));
    } else {
      return append(ir::Label{scopes_.mention(name)}, position);
    }
    in_.expect(";");
    function_.targets.push_back(std::move(targets));
  }

  void parse_label_or_instruction(ir::Position position) {
    ir::Instruction instruction;
    if (in_.accept("@")) instruction.guard = parse_guard(in_, scopes_);
    if (in_.peek().text.starts_with('%')) in_.unexpected("an instruction");
    std::string& opcode = instruction.opcode;
    opcode = in_.expect(TokenKind::word, "an instruction").text;
    if (!instruction.guard && opcode.find('.') == std::string::npos && in_.accept(":"))
      return parse_labelled(opcode, position);
    while (in_.peek().kind == TokenKind::directive &&
           opcode.size() + in_.peek().text.size() <= kLongestWord) {
      opcode += in_.take().text;
    }
    if (!in_.accept(";")) {
      do {
        instruction.operands.push_back(parse_operand(in_, scopes_, opcode));
      } while (in_.accept(","));
      in_.expect(";");
    }
    if (opcode == "ret" || opcode == "ret.uni") store_results(instruction.guard, position);
    append(std::move(instruction), position);
  }

  Lexer& in_;
  ir::Function& function_;
  Scopes scopes_;
  std::vector<ir::Instruction> result_stores_;
};

}  // namespace

void parse_body(Lexer& in, ir::Function& function, const RegisterParameters& in_registers,
                Surroundings& surroundings) {
  BodyParser{in, function, surroundings}.parse(in_registers);
}

}  // namespace ptxgen::ptx::parser
