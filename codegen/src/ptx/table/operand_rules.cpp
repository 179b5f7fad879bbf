// Turns the notation of a row's operands into rules.

#include <limits>
#include <stdexcept>

#include <ptxgen/support/format.hpp>
#include <ptxgen/support/text.hpp>

#include "ptx/table/notation.hpp"

namespace ptxgen::ptx::isa {
namespace {

constexpr int kWarpSize = 32;
constexpr std::string_view kNoConstant = "none";
constexpr std::size_t kMostLists = 256;

int number_in(std::string_view text) { return static_cast<int>(parse_integer(text).value()); }

/// What an opcode's modifiers say about its operands.
struct Modifiers {
  explicit Modifiers(Words all) : words{all}, vector{vector_length(all)} {
    for (const std::string_view word : words.subspan(1)) {
      if (const auto type = find_type(word)) types.push_back(*type);
      if (bits_of_type(word) != 0) type_names.push_back(word);
      space = find_space(word).value_or(space);
      shape = find_shape(word).value_or(shape);
      if (word[0] == 'x') matrices = static_cast<int>(parse_integer(word.substr(1)).value_or(1));
      if (word.size() == 2 && word[1] == 'd') dimensions = word[0] - '0';
    }
  }

  [[nodiscard]] bool has(std::string_view choices) const { return has_choice(choices, words); }

  Words words;
  int vector;
  std::vector<Type> types;
  std::vector<std::string_view> type_names;  ///< With those that no register has.
  Space space = Space::generic;
  Shape shape;
  int matrices = 1;
  int dimensions = 0;
};

Type type_named(std::string_view name, const Modifiers& modifiers) {
  if (name == "T") return modifiers.types.at(0);
  if (name == "U") return modifiers.types.at(1);
  if (name != "W") return find_type(name).value();
  const Type narrow = modifiers.types.at(0);
  return find_type(to_string(narrow).front() + std::to_string(2 * bit_width(narrow))).value();
}

int length_named(std::string_view name, const Modifiers& modifiers) {
  if (name == "x") return modifiers.matrices;
  if (name == "2x") return 2 * modifiers.matrices;
  if (name == "4x") return 4 * modifiers.matrices;
  if (name == "lanes") return modifiers.has("cta_group::2") ? 8 : 4;
  if (name == "v") return modifiers.vector;
  if (name == "n/2") return modifiers.shape.n / 2;
  if (name == "d") return modifiers.dimensions == 3 ? 4 : modifiers.dimensions;
  return name == "d-2" ? modifiers.dimensions - 2 : number_in(name);
}

/// From `2*f32`.
OperandRule several(OperandKind kind, std::string_view text, const Modifiers& modifiers) {
  const int count = length_named(take_until(text, '*'), modifiers);
  const bool may_be_special = consume(text, '%');
  return {.kind = kind,
          .type = type_named(text, modifiers),
          .count = count,
          .may_be_special = may_be_special};
}

std::string_view element_of(char matrix, const Modifiers& modifiers) {
  const std::vector<std::string_view>& names = modifiers.type_names;
  if (names.size() == 1 || matrix == 'D') return names.at(0);
  if (matrix == 'C') return names.at(names.size() == 2 ? 1 : 3);
  return names.size() == 2 ? "f16" : names.at(matrix == 'A' ? 1 : 2);
}

OperandRule fragment_rule(char matrix, const Modifiers& modifiers) {
  if (matrix == 'F') matrix = modifiers.has("a") ? 'A' : modifiers.has("b") ? 'B' : 'C';
  const std::string_view element = element_of(matrix, modifiers);
  const Type type = element == "f16"                    ? Type::f16x2
                    : is_choice("f32|f64|s32", element) ? find_type(element).value()
                    : is_choice("bf16|tf32", element)   ? Type::b32
                                                        : Type::u32;
  const auto [m, n, k] = modifiers.shape;
  const int sparse_k = modifiers.has("SPARSE") ? k / 2 : k;
  const int elements = matrix == 'A' ? m * sparse_k : matrix == 'B' ? k * n : m * n;
  // The first tensor cores have each quarter of a warp hold a whole matrix.
  const int lanes = modifiers.has("wgmma")                         ? 4 * kWarpSize
                    : modifiers.has("m8n8k4") && type != Type::f64 ? kWarpSize / 4
                                                                   : kWarpSize;
  // wmma repeats the elements of A and B in f16 until they fill 8 registers.
  const bool is_padded = modifiers.has("wmma") && element == "f16" && matrix < 'C';
  const bool is_in_bytes = modifiers.has("kind::f8f6f4|kind::mxf8f6f4") && matrix < 'C';
  const int bits = is_in_bytes ? 8 : bits_of_type(element);
  return {.kind = OperandKind::vector,
          .type = type,
          .count = is_padded ? 8 : elements * bits / bit_width(type) / lanes,
          .is_raw = type == Type::b32,
          .limits = {matrix < 'C' && type != Type::f64 ? kNoConstant : ""}};
}

OperandRule address_rule(std::string_view inside, const Modifiers& modifiers) {
  if (inside.ends_with("tmem"))
    return {.kind = OperandKind::tensor_memory, .is_raw = inside.starts_with('*')};
  if (inside == "tensor")
    return {.kind = OperandKind::tensor, .type = Type::s32, .count = modifiers.dimensions};
  if (inside.find('*') != std::string_view::npos)
    return several(OperandKind::tensor, inside, modifiers);
  return {.kind = OperandKind::address, .space = find_space(inside).value_or(modifiers.space)};
}

OperandRule value_rule(std::string_view text, const Modifiers& modifiers) {
  OperandRule rule;
  consume(text, '!');
  if (consume(text, '&')) {
    rule.kind = OperandKind::source;
    rule.space = modifiers.space;
  }
  rule.may_be_special = consume(text, '%') || rule.kind == OperandKind::source;
  rule.may_be_wider = consume(text, '~');
  if (rule.may_be_wider) rule.count = modifiers.vector;
  if (rule.count > 1) rule.kind = OperandKind::vector;
  if (modifiers.has("async")) rule.may_be_wider = false;
  rule.is_raw = consume(text, '*');
  rule.type = type_named(take_until(text, '.'), modifiers);
  rule.selection = text == "part"     ? Selection::part
                   : text == "halves" ? Selection::halves
                   : text == "bytes"  ? Selection::bytes
                                      : Selection::none;
  return rule;
}

OperandRule shape_rule(std::string_view text, const Modifiers& modifiers) {
  if (text == "imm") return {.kind = OperandKind::immediate};
  if (text == "label") return {.kind = OperandKind::label};
  if (text == "function") return {.kind = OperandKind::function};
  if (text == "targets") return {.kind = OperandKind::targets};
  if (text == "()") return {.kind = OperandKind::list};
  if (text == "_") return {.kind = OperandKind::sink};
  if (text.ends_with("|pred")) {
    OperandRule rule = shape_rule(text.substr(0, text.rfind('|')), modifiers);
    rule.has_predicate = rule.kind == OperandKind::vector;
    if (!rule.has_predicate) rule.kind = OperandKind::pair;
    return rule;
  }
  if (consume(text, '[')) return address_rule(take_until(text, ']'), modifiers);
  if (!consume(text, '{')) return value_rule(text, modifiers);
  return text.size() == 2 ? fragment_rule(text.front(), modifiers)
                          : several(OperandKind::vector, take_until(text, '}'), modifiers);
}

OperandRule operand_rule(std::string_view text, const Modifiers& modifiers) {
  const bool only_written = consume(text, '=');
  const bool updated = consume(text, '+');
  OperandRule rule = shape_rule(take_until(text, '<'), modifiers);
  rule.read = !only_written;
  rule.written = only_written || updated;
  if (!text.empty()) rule.limits = {take_until(text, '>')};
  static_cast<void>(rule.limits.describe());
  return rule;
}

/// Cuts at each `/` but that of `n/2`.
std::string_view take_alternative(std::string_view& text) {
  const std::size_t end = text.find('/', text.find("{n/2") <= 1 ? text.find('*') : 0);
  const std::string_view first = text.substr(0, end);
  text.remove_prefix(first.size());
  consume(text, '/');
  return first;
}

struct Range {
  explicit Range(std::string_view text) {
    const std::vector<std::string_view> ends = split(take_until(text, '%'), ".");
    is_bounded = !ends.empty();
    if (is_bounded) lowest = parse_integer(ends.front()).value();
    if (is_bounded) highest = parse_integer(ends.back()).value();
    if (!text.empty()) step = std::max(number_in(text), 1);
  }

  bool is_bounded;
  std::int64_t lowest = std::numeric_limits<std::int64_t>::min();
  std::int64_t highest = std::numeric_limits<std::int64_t>::max();
  int step = 1;
};

}  // namespace

bool Limits::allow(std::int64_t constant) const {
  if (text == kNoConstant) return false;
  return text.empty() || std::ranges::any_of(split(text, "|"), [&](std::string_view each) {
           const Range range{each};
           return constant >= range.lowest && constant <= range.highest &&
                  constant % range.step == 0;
         });
}

std::int64_t Limits::lowest() const {
  const Range first{text == kNoConstant ? "" : text.substr(0, text.find('|'))};
  return first.is_bounded ? first.lowest : 0;
}

std::string Limits::describe() const {
  if (text == kNoConstant) return {};
  std::vector<std::string> choices;
  for (const std::string_view each : split(text, "|")) {
    const Range range{each};
    std::string& choice = choices.emplace_back();
    if (range.step != 1) choice = formatted("a multiple of {} ", range.step);
    if (range.lowest == range.highest) {
      choice = std::to_string(range.lowest);
    } else if (range.is_bounded) {
      choice += formatted("from {} to {}", range.lowest, range.highest);
    }
    choice = std::string{trim(choice)};
  }
  return formatted("{}", fmt::join(choices, " or "));
}

int vector_length(Words words) {
  const auto found =
      std::ranges::find_if(words, [](auto word) { return is_choice("v2|v4|v8", word); });
  return found == words.end() ? 1 : number_in(found->substr(1));
}

std::vector<std::vector<OperandRule>> operand_lists(std::string_view operands, Words words) {
  const Modifiers modifiers{words};
  std::vector<std::vector<OperandRule>> lists(1);
  for (std::string_view text : split(operands, ", ")) {
    const bool is_optional = text.ends_with('?');
    std::string_view alternatives = take_until(text, '?');
    if (!text.empty() && !modifiers.has(text)) continue;
    std::vector<std::vector<OperandRule>> longer;
    if (is_optional) longer = lists;
    while (!alternatives.empty()) {
      const OperandRule rule = operand_rule(take_alternative(alternatives), modifiers);
      for (const std::vector<OperandRule>& list : lists) longer.emplace_back(list).push_back(rule);
      if (longer.size() > kMostLists) throw std::length_error{"too many lists of operands"};
    }
    lists = std::move(longer);
  }
  return lists;
}

}  // namespace ptxgen::ptx::isa
