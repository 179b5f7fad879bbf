// A function's body: its declarations, blocks, labels and instructions.

#include <algorithm>
#include <limits>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include <ptxgen/detail/ptx/isa.hpp>
#include <ptxgen/support/format.hpp>

#include "ptx/parser/grammar.hpp"

namespace ptxgen::ptx::parser {
namespace {

/// Names that stay distinct once blocks are flattened.
class FlatNames {
 public:
  std::string claim(const std::string& wanted) {
    return taken_.insert(wanted).second ? wanted : claim_copy(wanted);
  }

  std::string claim_copy(const std::string& wanted) {
    while (true) {
      std::string name = formatted("{}_{}_", wanted.substr(0, kLongestWord / 2), ++copies_);
      if (taken_.insert(name).second) return name;
    }
  }

 private:
  std::unordered_set<std::string> taken_;
  int copies_ = 1;
};

/// What one pair of braces declares.
struct Block {
  std::unordered_map<std::string, ir::Reg> registers;
  std::map<std::string, std::string, std::less<>>
      symbols;  ///< From the written name to the flat one.
  /// Symbols that are mentioned here and not yet resolved: a label may be defined further down.
  std::map<std::string, std::vector<std::uint32_t>, std::less<>> mentions;
};

class BodyParser {
 public:
  BodyParser(Lexer& in, ir::Function& function, std::size_t& registers_left)
      : in_{in}, function_{function}, registers_left_{registers_left} {
    for (const isa::SpecialRegister& special : isa::special_registers()) {
      register_names_.claim(std::string{special.name});
    }
  }

  void parse() {
    open_block();
    for (auto* list : {&function_.results, &function_.parameters}) {
      for (ir::Variable& parameter : *list)
        parameter.name = define(parameter.name, parameter.position);
    }
    while (!blocks_.empty()) {
      for (const LineComment& comment : in_.comments())
        append(ir::Comment{std::string{comment.text}}, comment.position);
      parse_statement();
    }
  }

 private:
  // Blocks and names

  void open_block() {
    if (std::ssize(blocks_) == kDeepestNesting) {
      in_.fail(in_.peek().position, formatted("blocks nest more than {} deep", kDeepestNesting));
    }
    in_.expect("{");
    blocks_.emplace_back();
  }

  /// Gives each mention of a name that the block defines its flat name, and hands the others out.
  void close_block() {
    const Block block = std::move(blocks_.back());
    blocks_.pop_back();
    for (const auto& [name, ids] : block.mentions) {
      if (const auto defined = block.symbols.find(name); defined != block.symbols.end()) {
        for (const std::uint32_t id : ids) function_.symbols[id] = defined->second;
      } else if (!blocks_.empty()) {
        std::vector<std::uint32_t>& outer = blocks_.back().mentions[name];
        outer.insert(outer.end(), ids.begin(), ids.end());
      }
    }
  }

  std::string define(const std::string& name, ir::Position position) {
    const auto [entry, is_new] = blocks_.back().symbols.try_emplace(name);
    if (!is_new || name.starts_with('%')) {
      in_.fail(position,
               formatted("{} is {}", name, is_new ? "a register's name" : "defined twice"));
    }
    // An inner name must not capture mentions outside its block, so it never keeps its spelling.
    entry->second =
        blocks_.size() == 1 ? symbol_names_.claim(name) : symbol_names_.claim_copy(name);
    return entry->second;
  }

  ir::Symbol mention(std::string_view name) {
    std::vector<std::uint32_t>& ids = blocks_.back().mentions[std::string{name}];
    if (ids.empty()) {
      ids.push_back(static_cast<std::uint32_t>(function_.symbols.size()));
      function_.symbols.emplace_back(name);
    }
    return {ids.front()};
  }

  void declare_register(const std::string& name, Type type, ir::Position position) {
    const ir::Reg reg{static_cast<std::uint32_t>(function_.registers.size())};
    if (!blocks_.back().registers.emplace(name, reg).second) {
      in_.fail(position, formatted("{} is declared twice", name));
    }
    function_.registers.push_back(
        {register_names_.claim(name.substr(name.starts_with('%') ? 1 : 0)), type});
  }

  [[nodiscard]] std::optional<ir::Reg> find_register(std::string_view name) const {
    const std::string key{name};
    for (std::size_t i = blocks_.size(); i-- > 0;) {
      const auto& registers = blocks_[i].registers;
      if (const auto found = registers.find(key); found != registers.end()) return found->second;
    }
    return std::nullopt;
  }

  // Statements

  /// A statement's depth is what the printer would need to indent it that far.
  void append(decltype(ir::Statement::content) content, ir::Position position) {
    const int depth = std::clamp((position.column - 1) / 2 - 1, 0, kDeepestNesting);
    function_.body.push_back({std::move(content), depth, {}, position});
  }

  void parse_statement() {
    const ir::Position position = in_.peek().position;
    if (in_.peek().text == "{") return open_block();
    if (in_.accept("}")) return close_block();
    if (in_.accept(".reg")) return parse_registers();
    if (in_.accept(".loc")) return append(parse_source_line(), position);
    if (in_.accept(".pragma")) {
      for (ir::Pragma& pragma : parse_pragmas(in_)) append(std::move(pragma), position);
    } else if (peek_space(in_)) {
      for (ir::Variable& variable : parse_variables(in_, ir::Linkage::internal)) {
        variable.name = define(variable.name, variable.position);
        function_.variables.push_back(std::move(variable));
      }
    } else {
      parse_label_or_instruction(position);
    }
  }

  void parse_registers() {
    const Type type = parse_type(in_);
    do {
      const Token name = in_.name("a register's name");
      const bool is_family = in_.accept("<");
      const auto count = static_cast<std::size_t>(
          is_family ? in_.integer("a count of registers", 0, kMostRegisters) : 1);
      if (is_family) in_.expect(">");
      // Long names take more than their share.
      const std::size_t cost = count * (1 + name.text.size() / 32);
      if (cost > registers_left_) {
        in_.fail(name.position,
                 formatted("the module declares more than {} registers", kMostRegisters));
      }
      registers_left_ -= cost;
      for (std::size_t i = 0; i < count; ++i) {
        declare_register(std::string{name.text} + (is_family ? std::to_string(i) : ""), type,
                         name.position);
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
      in_.offset();
      in_.expect(",");
      in_.expect("inlined_at");
      three_numbers();
    }
    return line;
  }

  void parse_label_or_instruction(ir::Position position) {
    for (const std::string_view table : {".callprototype", ".calltargets", ".branchtargets"}) {
      if (in_.peek().text == table) in_.unsupported(position, "indirect calls and branches");
    }
    ir::Instruction instruction;
    if (in_.accept("@")) instruction.guard = parse_guard();
    if (in_.peek().text.starts_with('%')) in_.unexpected("an instruction");
    instruction.opcode = in_.expect(TokenKind::word, "an instruction").text;
    if (!instruction.guard && instruction.opcode.find('.') == std::string::npos &&
        in_.accept(":")) {
      define(instruction.opcode, position);
      return append(ir::Label{mention(instruction.opcode)}, position);
    }
    while (in_.peek().kind == TokenKind::directive &&
           instruction.opcode.size() + in_.peek().text.size() <= kLongestWord) {
      instruction.opcode += in_.take().text;
    }
    if (!in_.accept(";")) {
      do {
        instruction.operands.push_back(parse_operand());
      } while (in_.accept(","));
      in_.expect(";");
    }
    append(std::move(instruction), position);
  }

  // Operands

  ir::Reg parse_guard() {
    const ir::Position position = in_.peek().position;
    const ir::Scalar guard = parse_scalar();
    if (!std::holds_alternative<ir::Reg>(guard))
      in_.fail(position, "a guard must be a declared register");
    return std::get<ir::Reg>(guard);
  }

  ir::Scalar resolve_special(const Token& token) const {
    const std::string_view name = token.text.substr(1);
    if (const auto special = isa::find_special_register(name)) return ir::Special{*special};
    if (isa::is_plausible_special_register(name)) in_.unsupported(token.position, token.text);
    in_.fail(token.position, formatted("{} is not declared", token.text));
  }

  ir::Scalar parse_scalar() {
    const bool negated = in_.accept("!");
    const Token token = in_.peek();
    if (const auto reg = find_register(token.text)) {
      in_.take();
      return ir::Reg{reg->id, negated};
    }
    if (token.kind == TokenKind::word && token.text.starts_with('%') && !negated)
      return resolve_special(in_.take());
    if (negated) in_.unexpected("a declared register");
    if (in_.accept("_")) return ir::Sink{};
    if (in_.accept("WARP_SZ")) return ir::Integer{32};
    if (token.kind == TokenKind::number || token.text == "-") {
      return std::visit([](auto number) { return ir::Scalar{number}; }, in_.number());
    }
    return mention(in_.name("an operand").text);
  }

  std::vector<ir::Scalar> parse_items(std::string_view closer) {
    std::vector<ir::Scalar> items;
    if (in_.accept(closer)) return items;
    do {
      items.push_back(parse_scalar());
    } while (in_.accept(","));
    in_.expect(closer);
    return items;
  }

  ir::Address parse_address() {
    ir::Address address{parse_scalar(), in_.offset()};
    if (in_.accept(",")) {
      in_.expect("{");
      address.coordinates = parse_items("}");
    }
    in_.expect("]");
    return address;
  }

  ir::Operand parse_operand() {
    if (in_.accept("{")) return ir::Vector{parse_items("}")};
    if (in_.accept("(")) return ir::List{parse_items(")")};
    if (in_.accept("[")) return parse_address();
    ir::Scalar scalar = parse_scalar();
    if (in_.accept("|")) return ir::Pair{scalar, parse_scalar()};
    if (auto* symbol = std::get_if<ir::Symbol>(&scalar))
      symbol->offset = static_cast<std::int32_t>(in_.offset());
    return scalar;
  }

  Lexer& in_;
  ir::Function& function_;
  std::size_t& registers_left_;
  std::vector<Block> blocks_;
  FlatNames register_names_;
  FlatNames symbol_names_;
};

}  // namespace

void parse_body(Lexer& in, ir::Function& function, std::size_t& registers_left) {
  BodyParser{in, function, registers_left}.parse();
}

}  // namespace ptxgen::ptx::parser
