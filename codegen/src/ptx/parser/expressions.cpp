// Constant expressions, which have C's operators on 64-bit integers and on doubles.

#include <algorithm>
#include <bit>
#include <limits>

#include <ptxgen/support/format.hpp>

#include "ptx/parser/grammar.hpp"

namespace ptxgen::ptx::parser {
namespace {

struct Term {
  Number number;
  bool is_unsigned = false;
};

struct Operator {
  std::string_view text;
  int precedence;
};

constexpr Operator kOperators[] = {{"||", 1}, {"&&", 2}, {"|", 3},  {"^", 4},  {"&", 5},
                                   {"==", 6}, {"!=", 6}, {"<", 7},  {"<=", 7}, {">", 7},
                                   {">=", 7}, {"<<", 8}, {">>", 8}, {"+", 9},  {"-", 9},
                                   {"*", 10}, {"/", 10}, {"%", 10}};

Term integer(std::uint64_t bits, bool is_unsigned = false) {
  return {ir::Integer{static_cast<std::int64_t>(bits)}, is_unsigned};
}

Term real(double value) { return {ir::Float{Type::f64, std::bit_cast<std::uint64_t>(value)}}; }

template <class T>
std::optional<bool> compare(std::string_view op, T a, T b) {
  if (op == "==" || op == "!=") return (a == b) == (op == "==");
  if (op == "<" || op == "<=") return a < b || (op == "<=" && a == b);
  if (op == ">" || op == ">=") return a > b || (op == ">=" && a == b);
  return std::nullopt;
}

class ExpressionParser {
 public:
  explicit ExpressionParser(Lexer& in) : in_{in} {}

  Term parse(int depth = 0) {
    const Term condition = parse_binary(1, depth);
    if (!in_.accept("?")) return condition;
    const Term yes = parse(depth + 1);
    in_.expect(":");
    const Term no = parse(depth + 1);
    return bits_of(condition) != 0 ? yes : no;
  }

 private:
  [[nodiscard]] std::uint64_t bits_of(const Term& term) const {
    const auto* whole = std::get_if<ir::Integer>(&term.number);
    if (whole == nullptr) in_.fail(start_, "the expression needs a whole number, but has another");
    return static_cast<std::uint64_t>(whole->value);
  }

  [[nodiscard]] double value_of(const Term& term) const {
    const auto* number = std::get_if<ir::Float>(&term.number);
    if (number == nullptr || number->type != Type::f64)
      in_.fail(start_, "the expression mixes numbers of different types");
    return std::bit_cast<double>(number->bits);
  }

  Term parse_unary(int depth) {
    if (depth > kDeepestNesting)
      in_.fail(start_, formatted("the expression nests more than {} deep", kDeepestNesting));
    if (in_.accept("+")) return parse_unary(depth + 1);
    if (in_.accept("!")) return integer(bits_of(parse_unary(depth + 1)) == 0 ? 1 : 0);
    if (in_.accept("~")) return integer(~bits_of(parse_unary(depth + 1)), true);
    if (in_.accept("-")) {
      Term term = parse_unary(depth + 1);
      auto* number = std::get_if<ir::Float>(&term.number);
      if (number == nullptr) return integer(0 - bits_of(term), term.is_unsigned);
      number->bits ^= std::uint64_t{1} << (bit_width(number->type) - 1);
      return term;
    }
    if (in_.accept("(")) {
      const bool to_unsigned = in_.accept(".u64");
      const bool is_cast = to_unsigned || in_.accept(".s64");
      if (is_cast) in_.expect(")");
      if (is_cast) return integer(bits_of(parse_unary(depth + 1)), to_unsigned);
      const Term inner = parse(depth + 1);
      in_.expect(")");
      return inner;
    }
    if (in_.accept("WARP_SZ")) return integer(32);
    const bool has_suffix = in_.peek().text.ends_with('U');
    const Number number = in_.number();
    const auto* whole = std::get_if<ir::Integer>(&number);
    return {number, has_suffix || (whole != nullptr && whole->value < 0)};
  }

  Term parse_binary(int lowest_precedence, int depth) {
    Term left = parse_unary(depth);
    while (true) {
      const auto* op = std::ranges::find(kOperators, in_.peek().text, &Operator::text);
      if (op == std::end(kOperators) || op->precedence < lowest_precedence) return left;
      in_.take();
      const Term right = parse_binary(op->precedence + 1, depth);
      left = std::holds_alternative<ir::Float>(left.number)
                 ? on_reals(op->text, value_of(left), value_of(right))
                 : on_integers(op->text, left, right);
    }
  }

  [[nodiscard]] Term on_reals(std::string_view op, double a, double b) const {
    if (const auto truth = compare(op, a, b)) return integer(*truth ? 1 : 0);
    if (op == "+" || op == "-") return real(op == "+" ? a + b : a - b);
    if (op == "*" || op == "/") return real(op == "*" ? a * b : a / b);
    in_.fail(start_, formatted("{} takes whole numbers", op));
  }

  [[nodiscard]] Term on_integers(std::string_view op, const Term& left, const Term& right) const {
    const std::uint64_t a = bits_of(left);
    const std::uint64_t b = bits_of(right);
    const auto signed_a = static_cast<std::int64_t>(a);
    const auto signed_b = static_cast<std::int64_t>(b);
    const bool is_unsigned = left.is_unsigned || right.is_unsigned;
    if (const auto truth = is_unsigned ? compare(op, a, b) : compare(op, signed_a, signed_b))
      return integer(*truth ? 1 : 0);
    if (op == "&&") return integer(a != 0 && b != 0 ? 1 : 0);
    if (op == "||") return integer((a | b) != 0 ? 1 : 0);
    if (op == "<<") return integer(a << b % 64, left.is_unsigned);
    if (op == ">>")
      return integer(left.is_unsigned ? a >> b % 64 : signed_a >> b % 64, left.is_unsigned);
    if (op == "&" || op == "|" || op == "^")
      return integer(op == "&" ? a & b : op == "|" ? a | b : a ^ b, true);
    if (op == "+" || op == "-" || op == "*")
      return integer(op == "+" ? a + b : op == "-" ? a - b : a * b, is_unsigned);
    if (b == 0) in_.fail(start_, "the expression divides by zero");
    if (op == "%") return integer(a % b);
    if (is_unsigned) return integer(a / b, true);
    return integer(signed_b == -1 ? 0 - a : signed_a / signed_b);
  }

  Lexer& in_;
  ir::Position start_ = in_.peek().position;
};

}  // namespace

bool starts_constant(const Lexer& in) {
  const Token& next = in.peek();
  return next.kind == TokenKind::number || next.text == "WARP_SZ" ||
         (next.text.size() == 1 && next.text.find_first_of("+-~!(") == 0);
}

Number parse_constant(Lexer& in) { return ExpressionParser{in}.parse().number; }

std::int64_t parse_offset(Lexer& in) {
  using Limits = std::numeric_limits<std::int32_t>;
  if (!in.accept("+")) return 0;
  const ir::Position position = in.peek().position;
  return in.within(parse_constant(in), position, "an offset", Limits::min(), Limits::max());
}

}  // namespace ptxgen::ptx::parser
