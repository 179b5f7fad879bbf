// Comparisons, and the logic of predicates.

#include "instructions/comparison.hpp"

#include "instructions/numbers.hpp"
#include "step.hpp"

namespace ptxgen::sim {
namespace {

using ptx::Type;

/// An `and`, an `or` or an `xor`. With none of them, it is its first operand.
class Logic {
 public:
  explicit Logic(std::string_view name) : initial_{name.empty() ? '\0' : name.front()} {}

  [[nodiscard]] bool is_none() const { return initial_ == 0; }
  [[nodiscard]] bool operator()(bool a, bool b) const {
    return initial_ == 'a' ? a && b : initial_ == 'o' ? a || b : a != (b && initial_ == 'x');
  }

 private:
  char initial_;
};

Logic logic_of(const Opcode& opcode) { return Logic{opcode.which({"and", "or", "xor"})}; }

/// Two truths for a lane: of each half, or else of the test and of its opposite.
template <class Read>
auto truths(const Opcode& opcode, bool is_of_pairs, Read read) {
  return [=, test = Comparison{opcode}, logic = logic_of(opcode)](const Step& step, int lane) {
    const Bits a = step.source(0)[lane];
    const Bits b = step.source(1)[lane];
    const bool first = test(read(a), read(b));
    const bool second = is_of_pairs ? test(read(a >> 16), read(b >> 16)) : !first;
    const bool other = !logic.is_none() && step.predicate(2, lane);
    return std::array{logic(first, other), logic(second, other)};
  };
}

template <class Read>
Semantics compare(const Opcode& opcode, Type compared, Read read) {
  const auto both = truths(opcode, is_pair(compared), read);
  if (opcode.is({"set"})) {
    const Type type = opcode.type();
    const Bits yes = is_float(type) ? FloatFormat{type}.number(1)
                                    : low_bits(~Bits{0}, is_pair(compared) ? 16 : 32);
    return for_each_lane(
        [=, high = is_pair(compared) ? yes << 16 : 0](const Step& step, int lane) {
          const auto [first, second] = both(step, lane);
          step.result(0)[lane] = (first ? yes : 0) | (second ? high : 0);
        },
        Undefined::passed_on);
  }
  if (logic_of(opcode).is_none() && opcode.operands()[0].kind == ptx::isa::OperandKind::value)
    return pure(
        [read, test = Comparison{opcode}](Bits a, Bits b) { return test(read(a), read(b)); });
  return for_each_lane(
      [both](const Step& step, int lane) {
        const std::array<bool, 2> results = both(step, lane);
        for (std::size_t i = 0; i < step.instruction.results.size(); ++i)
          step.result(i)[lane] = results[i] ? 1 : 0;
      },
      Undefined::passed_on);
}

/// Any of their sources may be negated.
Semantics on_predicates(const Opcode& opcode) {
  const bool is_unary = opcode.is({"mov", "not"});
  return for_each_lane(
      [logic = Logic{is_unary ? "" : opcode.mnemonic()}, negates = opcode.is({"not"})](
          const Step& step, int lane) {
        const bool second = !logic.is_none() && step.predicate(1, lane);
        step.result(0)[lane] = logic(step.predicate(0, lane), second) != negates ? 1 : 0;
      },
      Undefined::passed_on);
}

}  // namespace

Bound bind_comparison(const Opcode& opcode) {
  if (opcode.is({"and", "or", "xor", "not", "mov"}) && opcode.has("pred"))
    return on_predicates(opcode);
  if (opcode.is({"slct"})) {
    return pure([is_real = opcode.type(1) == Type::f32,
                 format = FloatFormat{Type::f32, opcode.has("ftz")}](Bits a, Bits b, Bits c) {
      return (is_real ? format.value(c) >= 0 : sign_extended(c, 32) >= 0) ? a : b;
    });
  }
  if (!opcode.is({"set", "setp"})) return std::nullopt;
  const Type type = opcode.type(opcode.is({"set"}) ? 1 : 0);
  if (!is_float(type)) return compare(opcode, type, IntegerFormat{type});
  return compare(opcode, type, [format = FloatFormat{type, opcode.has("ftz")}](Bits a) {
    return format.value(a);
  });
}

}  // namespace ptxgen::sim
