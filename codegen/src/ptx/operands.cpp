#include "ptx/operands.hpp"

#include <algorithm>
#include <set>

#include <ptxgen/support/format.hpp>

namespace ptxgen::ptx {
namespace {

using isa::OperandKind;
using isa::OperandRule;

bool is_untyped(Type type) { return to_string(type).front() == 'b' && !is_float(type); }
bool is_integer(Type type) { return !is_untyped(type) && !is_float(type) && type != Type::pred; }

bool are_alike(Type a, Type b) {
  return a == b || is_untyped(a) || is_untyped(b) || (is_integer(a) && is_integer(b));
}

bool can_hold(Type declared, const OperandRule& rule) {
  if (declared == rule.type) return true;
  const bool wider = rule.may_be_wider && bit_width(declared) > bit_width(rule.type);
  if (bit_width(declared) != bit_width(rule.type) && !wider) return false;
  if (rule.is_raw) return false;
  // To ptxas, a pair of halves is also an integer.
  return are_alike(declared, rule.type) || (declared == Type::f16x2 && is_integer(rule.type));
}

/// `b0` to `b3`, `h0` or `h1` for one part. For several, a source names each from the two sources'
/// parts, and a result those that are written, from the highest down.
bool is_selector(std::string_view text, const OperandRule& rule) {
  using isa::Selection;
  const bool is_halves = text.front() == 'h';
  const std::string_view digits = text.substr(1);
  const std::size_t parts = is_halves ? 2 : 4;
  const auto all_below = [&](std::size_t end) {
    return digits.find_first_not_of(std::string_view{"01234567", end}) == std::string_view::npos;
  };
  if (rule.selection == Selection::none || (!is_halves && text.front() != 'b') || digits.empty())
    return false;
  if (rule.selection == Selection::part) return digits.size() == 1 && all_below(parts);
  if (is_halves != (rule.selection == Selection::halves)) return false;
  if (!rule.written) return digits.size() == parts && all_below(2 * parts);
  return all_below(parts) && std::ranges::adjacent_find(digits, std::less_equal{}) == digits.end();
}

bool is_sink(const ir::Scalar& scalar) { return std::holds_alternative<ir::Sink>(scalar); }

class OperandMatcher {
 public:
  OperandMatcher(const ir::Instruction& instruction, const ir::Function& function)
      : instruction_{instruction}, function_{function} {}

  [[nodiscard]] bool has_good_guard() const {
    return !instruction_.guard || is_value(*instruction_.guard, {.type = Type::pred});
  }

  /// How many operands fit before the first that does not.
  [[nodiscard]] std::size_t count_fitting(const isa::Signature& signature) const {
    std::size_t count = 0;
    while (count < signature.operands.size() &&
           std::visit([&](const auto& shape) { return fits(shape, signature.operands[count]); },
                      instruction_.operands[count]))
      ++count;
    return count;
  }

 private:
  [[nodiscard]] bool is_well_formed(const ir::Reg& reg, const OperandRule& rule) const {
    if (reg.id >= function_.registers.size()) return false;
    const bool may_be_negated =
        !rule.written && (rule.type == Type::pred || instruction_.opcode.starts_with("vmad"));
    return (!reg.negated || may_be_negated) &&
           (reg.selector[0] == 0 || is_selector(reg.selector.data(), rule));
  }

  [[nodiscard]] static bool is_special(ir::Special special, OperandRule rule) {
    const auto all = isa::special_registers();
    if (!rule.may_be_special || special.id >= all.size() || is_float(rule.type)) return false;
    const auto& [name, type, needs] = all[special.id];
    // These were narrower in early PTX.
    rule.may_be_wider |= name == "gridid" || (name.find('.') != std::string_view::npos &&
                                              name.find("cluster") == std::string_view::npos);
    return can_hold(type, rule);
  }

  [[nodiscard]] bool is_value(const ir::Scalar& scalar, const OperandRule& rule) const {
    if (const auto* reg = std::get_if<ir::Reg>(&scalar))
      return is_well_formed(*reg, rule) && can_hold(function_.registers[reg->id].type, rule);
    if (rule.written) return rule.kind != OperandKind::value && is_sink(scalar);
    if (const auto* special = std::get_if<ir::Special>(&scalar)) return is_special(*special, rule);
    if (rule.is_raw) return false;
    if (const auto* integer = std::get_if<ir::Integer>(&scalar))
      return !is_float(rule.type) && rule.limits.allow(integer->value);
    const auto* number = std::get_if<ir::Float>(&scalar);
    if (number == nullptr || !rule.limits.allow(rule.limits.lowest())) return false;
    if (rule.type == Type::f32 || rule.type == Type::f64) return true;
    return is_untyped(rule.type) && (bit_width(number->type) == bit_width(rule.type) ||
                                     (rule.kind == OperandKind::vector && rule.type == Type::b32));
  }

  /// A vector has one type, which is untyped bits if any of its registers is. Those go with any
  /// constant, unless the instruction wants floats.
  [[nodiscard]] bool are_values(std::span<const ir::Scalar> items, OperandRule rule) const {
    if (std::ssize(items) != rule.count || std::ranges::all_of(items, is_sink)) return false;
    std::optional<Type> common;
    for (const ir::Scalar& item : items) {
      const auto* reg = std::get_if<ir::Reg>(&item);
      if (reg == nullptr) continue;
      if (!is_well_formed(*reg, rule)) return false;
      const Type type = function_.registers[reg->id].type;
      // ptxas takes such a vector apart for the mma that it emulates.
      if (rule.type == Type::f16x2 && is_integer(type) && !instruction_.opcode.starts_with("tex"))
        return false;
      if (common && !go_together(*common, type)) return false;
      if (!common || is_untyped(type)) common = type;
    }
    const OperandRule bits{.kind = rule.kind, .type = common.value_or(rule.type)};
    for (const ir::Scalar& item : items) {
      if (std::holds_alternative<ir::Reg>(item) || is_value(item, rule)) continue;
      const bool is_loose = !rule.is_raw && rule.limits.describe().empty() && common &&
                            is_untyped(*common) && rule.type != Type::f32 && rule.type != Type::f64;
      if (rule.written || !is_loose || !is_value(item, bits)) return false;
    }
    // ld and st take a vector of integers for one of floats.
    if (common && is_integer(*common) && rule.may_be_wider && rule.count > 1)
      return bit_width(*common) == bit_width(rule.type) || can_hold(*common, rule);
    return !common || can_hold(*common, rule);
  }

  [[nodiscard]] bool fits(const ir::Scalar& scalar, const OperandRule& rule) const {
    const auto* symbol = std::get_if<ir::Symbol>(&scalar);
    switch (rule.kind) {
      case OperandKind::source:
        if (symbol != nullptr) return !is_float(rule.type) && rule.type != Type::pred;
        return is_value(scalar, rule) && (instruction_.opcode.starts_with("mov") ||
                                          !std::holds_alternative<ir::Special>(scalar));
      case OperandKind::value: return is_value(scalar, rule);
      case OperandKind::immediate:
        return std::holds_alternative<ir::Integer>(scalar) && is_value(scalar, rule);
      case OperandKind::function:
      case OperandKind::targets:
      case OperandKind::label: return symbol != nullptr && symbol->offset == 0;
      case OperandKind::sink: return is_sink(scalar);
      default: return false;
    }
  }

  [[nodiscard]] bool fits(const ir::Vector& vector, const OperandRule& rule) const {
    std::span<const ir::Scalar> items = vector.items;
    if (vector.ends_with_predicate != rule.has_predicate || items.empty()) return false;
    if (rule.has_predicate) {
      if (!is_value(items.back(), {.type = Type::pred, .written = true})) return false;
      items = items.first(items.size() - 1);
    }
    // Triton puts braces round what ld and st move, even if it is one register.
    const bool may_be_single = rule.may_be_wider && !instruction_.opcode.starts_with("cvt");
    return (rule.kind == OperandKind::vector || may_be_single) && are_values(items, rule);
  }

  [[nodiscard]] static bool fits(const ir::List& /*list*/, const OperandRule& rule) {
    return rule.kind == OperandKind::list;
  }

  [[nodiscard]] bool fits(const ir::Pair& pair, const OperandRule& rule) const {
    return rule.kind == OperandKind::pair && is_value(pair.first, rule) &&
           is_value(pair.second, {.kind = OperandKind::pair, .type = Type::pred, .written = true});
  }

  [[nodiscard]] bool fits(const ir::Address& address, const OperandRule& rule) const {
    if (std::holds_alternative<ir::Integer>(address.base) && rule.space != Space::local)
      return false;
    if (rule.kind == OperandKind::tensor_memory)
      return address.coordinates.empty() &&
             is_value(address.base,
                      {.type = rule.is_raw ? Type::b32 : Type::u32, .is_raw = rule.is_raw});
    const bool wide = std::holds_alternative<ir::Symbol>(address.base) ||
                      is_value(address.base, {.type = Type::u64});
    if (rule.kind == OperandKind::tensor)
      return wide && are_values(address.coordinates, {.type = rule.type, .count = rule.count});
    const bool is_small = rule.space != Space::global && rule.space != Space::generic;
    return rule.kind == OperandKind::address && address.coordinates.empty() &&
           (wide || (is_small && is_value(address.base, {.type = Type::u32})));
  }

  const ir::Instruction& instruction_;
  const ir::Function& function_;
};

std::string describe(const OperandRule& rule) {
  const std::string_view type = to_string(rule.type);
  const std::string limits = rule.limits.describe();
  switch (rule.kind) {
    case OperandKind::value:
    case OperandKind::source:
      if (rule.is_raw) return formatted("a register that is declared as {}", type);
      return formatted(
          "a {} of type {}{}",
          rule.written || (limits.empty() && !rule.limits.text.empty()) ? "register" : "value",
          type, limits.empty() ? "" : ", and as a constant " + limits);
    case OperandKind::immediate:
      return limits.empty() ? "an integer constant" : "a constant that is " + limits;
    case OperandKind::vector: return formatted("a vector of {} {}", rule.count, type);
    case OperandKind::pair: return formatted("a pair {}|pred", type);
    case OperandKind::address: return formatted("a {} address", to_string(rule.space));
    case OperandKind::tensor:
      return formatted("a tensor map or an image with {} coordinates of type {}", rule.count, type);
    case OperandKind::tensor_memory:
      return formatted("an address in tensor memory, in a {} register",
                       rule.is_raw ? ".b32" : "32-bit");
    case OperandKind::label: return "a label";
    case OperandKind::function: return "a function's name";
    case OperandKind::targets: return "the name of a prototype or of a list of targets";
    case OperandKind::list: return "a list in parentheses";
    case OperandKind::sink: return "_";
  }
  return {};
}

std::string video_fault(const ir::Instruction& instruction) {
  const std::string& opcode = instruction.opcode;
  const auto reg = [&](std::size_t i) {
    const auto* found = std::get_if<ir::Reg>(std::get_if<ir::Scalar>(&instruction.operands[i]));
    return found == nullptr ? ir::Reg{} : *found;
  };
  const auto has = [&](std::string_view text) { return opcode.find(text) != std::string::npos; };
  if (opcode.starts_with("vmad")) {
    const bool negates_product = reg(1).negated != reg(2).negated;
    if (negates_product && reg(3).negated) return "may negate its product or its addend, not both";
    if (has(".po") && (reg(1).negated || reg(2).negated || reg(3).negated))
      return "may negate nothing";
  } else if (reg(0).selector[0] != 0 && opcode.find_first_of("24") > opcode.find('.') &&
             (has(".add") || has(".min") || has(".max"))) {
    return "cannot both select a part of its result and have a second operation";
  }
  return {};
}

}  // namespace

bool go_together(Type a, Type b) { return bit_width(a) == bit_width(b) && are_alike(a, b); }

bool fits(const ir::Instruction& instruction, const isa::Signature& signature,
          const ir::Function& function) {
  const OperandMatcher matcher{instruction, function};
  return instruction.operands.size() == signature.operands.size() && matcher.has_good_guard() &&
         matcher.count_fitting(signature) == signature.operands.size();
}

std::string explain_misfit(const ir::Instruction& instruction,
                           std::span<const isa::Signature> signatures,
                           const ir::Function& function) {
  const OperandMatcher matcher{instruction, function};
  if (!matcher.has_good_guard())
    return formatted("the guard of {} must be a predicate", instruction.opcode);
  std::set<std::size_t> counts;
  const isa::Signature* closest = nullptr;
  for (const isa::Signature& signature : signatures) {
    counts.insert(signature.operands.size());
    if (signature.operands.size() == instruction.operands.size() &&
        (closest == nullptr || matcher.count_fitting(signature) > matcher.count_fitting(*closest)))
      closest = &signature;
  }
  if (closest == nullptr) {
    return formatted("{} takes {} operands, but has {}", instruction.opcode,
                     fmt::join(counts, " or "), instruction.operands.size());
  }
  const std::size_t index = matcher.count_fitting(*closest);
  return formatted("operand {} of {} must be {}", index + 1, instruction.opcode,
                   describe(closest->operands.at(index)));
}

std::string combination_fault(const ir::Instruction& instruction) {
  const std::string& opcode = instruction.opcode;
  if (instruction.operands.empty()) return {};
  if (const auto* pair = std::get_if<ir::Pair>(instruction.operands.data())) {
    if (is_sink(pair->first) && (is_sink(pair->second) || opcode.starts_with("shfl")))
      return "cannot drop its first result";
    if (is_sink(pair->second) && (opcode.starts_with("elect") || opcode.starts_with("lop3")))
      return "cannot drop its predicate";
  }
  if (const auto* vector = std::get_if<ir::Vector>(instruction.operands.data());
      vector != nullptr && opcode.starts_with("tcgen05") &&
      std::ranges::any_of(vector->items, is_sink))
    return "cannot drop a result";
  const bool is_video = opcode.starts_with('v') && instruction.operands.size() == 4;
  return is_video ? video_fault(instruction) : "";
}

}  // namespace ptxgen::ptx
