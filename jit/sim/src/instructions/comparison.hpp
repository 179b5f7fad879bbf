#pragma once

#include "instructions/semantics.hpp"

namespace ptxgen::sim {

/// The test that a setp, a set or a vset makes.
class Comparison {
 public:
  explicit Comparison(const Opcode& opcode)
      : less_{opcode.has_any({"lt", "le", "ne", "lo", "ls", "ltu", "leu", "neu", "num"})},
        equal_{opcode.has_any({"eq", "le", "ge", "ls", "hs", "equ", "leu", "geu", "num"})},
        greater_{opcode.has_any({"gt", "ge", "ne", "hi", "hs", "gtu", "geu", "neu", "num"})},
        unordered_{opcode.has_any({"equ", "neu", "ltu", "leu", "gtu", "geu", "nan"})} {}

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

}  // namespace ptxgen::sim
