#pragma once

#include "step.hpp"

namespace ptxgen::sim {

/// The test that a setp or a set makes.
class Comparison {
 public:
  explicit Comparison(const Opcode& opcode) {
    const auto any = [&](std::initializer_list<std::string_view> names) {
      return !opcode.which(names).empty();
    };
    less_ = any({"lt", "le", "ne", "lo", "ls", "ltu", "leu", "neu", "num"});
    equal_ = any({"eq", "le", "ge", "ls", "hs", "equ", "leu", "geu", "num"});
    greater_ = any({"gt", "ge", "ne", "hi", "hs", "gtu", "geu", "neu", "num"});
    unordered_ = any({"equ", "neu", "ltu", "leu", "gtu", "geu", "nan"});
  }

  template <class Number>
  [[nodiscard]] bool operator()(Number a, Number b) const {
    return a < b ? less_ : a == b ? equal_ : a > b ? greater_ : unordered_;
  }

 private:
  bool less_;
  bool equal_;
  bool greater_;
  bool unordered_;
};

/// A setp of what `read` makes of its two sources, perhaps combined with a predicate.
template <class Read>
Semantics set_predicate(const Opcode& opcode, Read read) {
  const auto compare = lanewise(
      [read, test = Comparison{opcode}](Bits a, Bits b) { return test(read(a), read(b)); });
  const std::string_view logic = opcode.which({"and", "or", "xor"});
  if (logic.empty()) return {compare, Undefined::passed_on};
  return {[compare, is_and = logic == "and", is_or = logic == "or"](Step& step) {
            const Mask others =
                lanes_where(step.lanes, [&](int lane) { return step.predicate(2, lane); });
            compare(step);
            for (const int lane : Each{step.lanes}) {
              Bits& result = step.result(0)[lane];
              const Bits other = has_lane(others, lane) ? 1 : 0;
              result = is_and ? result & other : is_or ? result | other : result ^ other;
            }
          },
          Undefined::passed_on};
}

}  // namespace ptxgen::sim
