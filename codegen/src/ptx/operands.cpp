#include "ptx/operands.hpp"

#include <algorithm>

#include <ptxgen/support/format.hpp>

namespace ptxgen::ptx {
namespace {

using isa::OperandKind;
using isa::OperandRule;

bool is_untyped(Type type) { return to_string(type).front() == 'b' && !is_float(type); }

/// PTX's rule: untyped bits go with everything of their width, and integers with each other.
bool can_hold(Type declared, const OperandRule& rule) {
  if (declared == rule.type) return true;
  const bool wider = rule.may_be_wider && bit_width(declared) > bit_width(rule.type);
  if (bit_width(declared) != bit_width(rule.type) && !wider) return false;
  return is_untyped(declared) || is_untyped(rule.type) ||
         (!is_float(declared) && !is_float(rule.type));
}

class OperandMatcher {
 public:
  explicit OperandMatcher(const ir::Function& function) : function_{function} {}

  [[nodiscard]] bool has_good_guard(const ir::Instruction& instruction) const {
    return !instruction.guard ||
           is_value(*instruction.guard, {.type = Type::pred, .may_be_negated = true});
  }

  /// How many operands fit before the first that does not.
  [[nodiscard]] std::size_t count_fitting(const ir::Instruction& instruction,
                                          const isa::Signature& signature) const {
    std::size_t count = 0;
    while (count < signature.operands.size() &&
           fits(instruction.operands[count], signature.operands[count]))
      ++count;
    return count;
  }

 private:
  [[nodiscard]] bool fits(const ir::Operand& operand, const OperandRule& rule) const {
    return std::visit([&](const auto& shape) { return fits_shape(shape, rule); }, operand);
  }

  [[nodiscard]] bool is_value(const ir::Scalar& scalar, const OperandRule& rule) const {
    if (const auto* reg = std::get_if<ir::Reg>(&scalar)) {
      return reg->id < function_.registers.size() && (!reg->negated || rule.may_be_negated) &&
             can_hold(function_.registers[reg->id].type, rule);
    }
    if (rule.written) {
      return rule.kind != OperandKind::value && std::holds_alternative<ir::Sink>(scalar);
    }
    if (std::holds_alternative<ir::Integer>(scalar)) return !is_float(rule.type);
    return std::holds_alternative<ir::Float>(scalar) &&
           (rule.type == Type::f32 || rule.type == Type::f64 || is_untyped(rule.type));
  }

  [[nodiscard]] bool are_values(const std::vector<ir::Scalar>& items,
                                const OperandRule& rule) const {
    return std::ssize(items) == rule.count &&
           std::all_of(items.begin(), items.end(),
                       [&](const ir::Scalar& item) { return is_value(item, rule); });
  }

  [[nodiscard]] bool is_source(const ir::Scalar& scalar, const OperandRule& rule) const {
    if (const auto* special = std::get_if<ir::Special>(&scalar)) {
      const auto all = isa::special_registers();
      return special->id < all.size() && can_hold(all[special->id].type, rule);
    }
    if (std::holds_alternative<ir::Symbol>(scalar)) {
      return can_hold(Type::u32, rule) || can_hold(Type::u64, rule);
    }
    return is_value(scalar, rule);
  }

  [[nodiscard]] bool fits_shape(const ir::Scalar& scalar, const OperandRule& rule) const {
    switch (rule.kind) {
      case OperandKind::value: return is_value(scalar, rule);
      case OperandKind::source: return is_source(scalar, rule);
      case OperandKind::immediate: return std::holds_alternative<ir::Integer>(scalar);
      case OperandKind::function:
      case OperandKind::label: return std::holds_alternative<ir::Symbol>(scalar);
      case OperandKind::sink: return std::holds_alternative<ir::Sink>(scalar);
      default: return false;
    }
  }

  [[nodiscard]] bool fits_shape(const ir::Vector& vector, const OperandRule& rule) const {
    return rule.kind == OperandKind::vector && are_values(vector.items, rule);
  }

  [[nodiscard]] static bool fits_shape(const ir::List& /*list*/, const OperandRule& rule) {
    return rule.kind == OperandKind::list;
  }

  [[nodiscard]] bool fits_shape(const ir::Pair& pair, const OperandRule& rule) const {
    return rule.kind == OperandKind::pair && is_value(pair.first, rule) &&
           is_value(pair.second, {.type = Type::pred, .written = true});
  }

  [[nodiscard]] bool fits_shape(const ir::Address& address, const OperandRule& rule) const {
    const bool wide = std::holds_alternative<ir::Symbol>(address.base) ||
                      is_value(address.base, {.type = Type::u64});
    if (rule.kind == OperandKind::tensor) {
      return wide && are_values(address.coordinates, {.type = Type::s32, .count = rule.count});
    }
    const bool is_small = rule.space != Space::global && rule.space != Space::generic;
    return rule.kind == OperandKind::address && address.coordinates.empty() &&
           (wide || (is_small && is_value(address.base, {.type = Type::u32})));
  }

  const ir::Function& function_;
};

std::string describe(const OperandRule& rule) {
  const std::string_view type = to_string(rule.type);
  switch (rule.kind) {
    case OperandKind::value:
    case OperandKind::source:
      return formatted("a {} of type {}", rule.written ? "register" : "value", type);
    case OperandKind::immediate: return "an integer constant";
    case OperandKind::vector: return formatted("a vector of {} {}", rule.count, type);
    case OperandKind::pair: return formatted("a pair {}|pred", type);
    case OperandKind::address: return formatted("a {} address", to_string(rule.space));
    case OperandKind::tensor: return formatted("a tensor map with {} coordinates", rule.count);
    case OperandKind::label: return "a label";
    case OperandKind::function: return "a function's name";
    case OperandKind::list: return "a list in parentheses";
    case OperandKind::sink: return "_";
  }
  return {};
}

}  // namespace

bool fits(const ir::Instruction& instruction, const isa::Signature& signature,
          const ir::Function& function) {
  const OperandMatcher matcher{function};
  return matcher.has_good_guard(instruction) &&
         instruction.operands.size() == signature.operands.size() &&
         matcher.count_fitting(instruction, signature) == signature.operands.size();
}

std::string explain_misfit(const ir::Instruction& instruction, const isa::Signature& signature,
                           const ir::Function& function) {
  const OperandMatcher matcher{function};
  if (!matcher.has_good_guard(instruction)) {
    return formatted("the guard of {} must be a predicate", instruction.opcode);
  }
  if (instruction.operands.size() != signature.operands.size()) {
    return formatted("{} takes {} operands, but has {}", instruction.opcode,
                     signature.operands.size(), instruction.operands.size());
  }
  const std::size_t index = matcher.count_fitting(instruction, signature);
  return formatted("operand {} of {} must be {}", index + 1, instruction.opcode,
                   describe(signature.operands.at(index)));
}

}  // namespace ptxgen::ptx
