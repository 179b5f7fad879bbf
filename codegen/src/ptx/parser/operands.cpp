// An instruction's guard and operands.

#include <limits>
#include <utility>

#include <ptxgen/detail/ptx/isa.hpp>
#include <ptxgen/support/format.hpp>

#include "ptx/parser/scopes.hpp"

namespace ptxgen::ptx::parser {
namespace {

constexpr std::string_view kAxes = "xyzw";
constexpr std::string_view kColours = "rgba";

class OperandParser {
 public:
  OperandParser(Lexer& in, Scopes& scopes, std::string_view opcode)
      : in_{in}, scopes_{scopes}, mnemonic_{opcode.substr(0, opcode.find('.'))} {}

  ir::Operand parse() {
    if (mnemonic_ == "call" && in_.accept("(")) return ir::List{parse_items(")")};
    if (in_.accept("[")) return parse_address();
    if (std::optional<ir::Vector> vector = parse_vector()) {
      vector->ends_with_predicate = in_.accept("|");
      if (vector->ends_with_predicate) vector->items.push_back(parse_scalar());
      return *std::move(vector);
    }
    const Token first = in_.peek();
    ir::Scalar scalar = parse_scalar();
    if (in_.accept("|")) return ir::Pair{scalar, parse_scalar()};
    if (std::holds_alternative<ir::Reg>(scalar) && in_.peek().text == "+")
      in_.unsupported(in_.peek().position, "a register plus a constant outside an address");
    if (auto* symbol = std::get_if<ir::Symbol>(&scalar)) {
      if (in_.accept("[")) return parse_element(first, *symbol);
      symbol->offset = static_cast<std::int32_t>(parse_offset(in_));
    }
    return scalar;
  }

  ir::Scalar parse_scalar() {
    const Token token = in_.peek();
    if (token.text == "!" || (token.text == "-" && mnemonic_ == "vmad")) return parse_negated();
    if (starts_constant(in_))
      return std::visit([](auto number) { return ir::Scalar{number}; }, parse_constant(in_));
    if (const std::optional<ir::Reg> reg = parse_register()) return *reg;
    if (token.kind == TokenKind::word && token.text.starts_with('%')) {
      in_.take();
      if (const auto special = isa::find_special_register(token.text.substr(1)))
        return ir::Special{*special};
      in_.fail(token.position, formatted("{} is not declared", token.text));
    }
    if (in_.accept("_")) return ir::Sink{};
    return scopes_.mention(in_.name("an operand").text);
  }

 private:
  ir::Scalar parse_negated() {
    const bool is_logical = in_.take().text == "!";
    if (in_.peek().kind == TokenKind::number) {
      const std::int64_t value =
          in_.integer("the operand", 0, std::numeric_limits<std::int64_t>::max());
      return ir::Integer{is_logical ? (value == 0 ? 1 : 0) : -value};
    }
    const ir::Position position = in_.peek().position;
    std::optional<ir::Reg> reg = parse_register();
    if (!reg) in_.unexpected("a declared register");
    if (is_logical != (scopes_.type_of(*reg) == Type::pred))
      in_.fail(position, "! goes with predicates, and only with them");
    reg->negated = true;
    return *reg;
  }

  /// A register, an element of a vector as in `%v.x`, or a part of a register as in `%r.b0`.
  std::optional<ir::Reg> parse_register() {
    const Token token = in_.peek();
    const std::size_t dot = token.text.find('.');
    const auto found = scopes_.find_register(token.text.substr(0, dot));
    if (!found) return std::nullopt;
    in_.take();
    ir::Reg reg{found->first};
    const std::string_view suffix = dot == std::string_view::npos ? "" : token.text.substr(dot + 1);
    if (found->count > 1) {
      const std::size_t element =
          suffix.size() == 1 ? std::min(kAxes.find(suffix), kColours.find(suffix)) : kAxes.size();
      if (std::cmp_greater_equal(element, found->count))
        in_.fail(token.position, formatted("{} is no element of a vector", token.text));
      reg.id += static_cast<std::uint32_t>(element);
    } else if (dot != std::string_view::npos) {
      if (suffix.empty() || suffix.size() >= reg.selector.size())
        in_.fail(token.position, formatted("{} is no part of a register", token.text));
      suffix.copy(reg.selector.data(), suffix.size());
    }
    return reg;
  }

  /// Items in braces, or the name of a vector register.
  std::optional<ir::Vector> parse_vector() {
    if (in_.accept("{")) return ir::Vector{parse_items("}")};
    const std::string_view name = in_.peek().text;
    ir::Vector vector;
    if (const auto found = scopes_.find_register(name)) {
      if (found->count == 1) return std::nullopt;
      for (int i = 0; i < found->count; ++i) vector.items.emplace_back(ir::Reg{found->first + i});
    } else if (name.starts_with('%')) {
      for (const char axis : kAxes) {
        if (const auto id = isa::find_special_register(formatted("{}.{}", name.substr(1), axis)))
          vector.items.emplace_back(ir::Special{*id});
      }
    }
    if (vector.items.empty()) return std::nullopt;
    in_.take();
    return vector;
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
    ir::Address address{parse_scalar(), parse_offset(in_)};
    if (in_.accept(",")) {
      std::optional<ir::Vector> vector = parse_vector();
      address.coordinates = vector ? std::move(vector->items) : std::vector{parse_scalar()};
    }
    in_.expect("]");
    return address;
  }

  /// `array[4]` is that element's address to an instruction that takes one, and else the element.
  ir::Operand parse_element(const Token& name, ir::Symbol array) {
    const int bytes = scopes_.element_bytes(name.text);
    const ir::Position position = in_.peek().position;
    if (bytes == 0) in_.fail(name.position, formatted("there is no variable {}", name.text));
    if (!starts_constant(in_)) in_.unsupported(position, "a register as the index of an array");
    const std::int64_t most = std::numeric_limits<std::int32_t>::max() / bytes;
    const std::int64_t offset =
        bytes * in_.within(parse_constant(in_), position, "an index", -most, most);
    in_.expect("]");
    if (mnemonic_ != "mov" && mnemonic_ != "cvta") return ir::Address{array, offset};
    return ir::Symbol{array.id, static_cast<std::int32_t>(offset)};
  }

  Lexer& in_;
  Scopes& scopes_;
  std::string_view mnemonic_;
};

}  // namespace

ir::Reg parse_guard(Lexer& in, Scopes& scopes) {
  const ir::Position position = in.peek().position;
  const ir::Scalar guard = OperandParser{in, scopes, {}}.parse_scalar();
  if (!std::holds_alternative<ir::Reg>(guard))
    in.fail(position, "a guard must be a declared register");
  return std::get<ir::Reg>(guard);
}

ir::Operand parse_operand(Lexer& in, Scopes& scopes, std::string_view opcode) {
  return OperandParser{in, scopes, opcode}.parse();
}

}  // namespace ptxgen::ptx::parser
