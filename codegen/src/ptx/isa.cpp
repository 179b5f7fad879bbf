// Matches opcodes against the table, and turns a row's notation into operand rules.

#include <ptxgen/detail/ptx/isa.hpp>

#include <algorithm>
#include <cctype>
#include <string>

#include <ptxgen/support/text.hpp>

namespace ptxgen::ptx::isa {
namespace {

constexpr int kShapeStep = 8;
constexpr int kWidestShape = 256;

/// What an opcode's modifiers say about its operands.
struct Modifiers {
  std::vector<Type> types;
  Space space = Space::generic;
  int vector = 1;
  int matrices = 1;
  int dimensions = 0;
  int n = 0;

  void note(std::string_view word) {
    if (const auto type = find_type(word)) types.push_back(*type);
    note_space(word);
    if (word.size() != 2) return;
    if (word[0] == 'v') vector = word[1] - '0';
    if (word[0] == 'x') matrices = word[1] - '0';
    if (word[1] == 'd') dimensions = word[0] - '0';
  }

  void note_space(std::string_view word) { space = find_space(word).value_or(space); }
};

bool consume(std::string_view& text, char prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(1);
  return true;
}

/// Takes what comes before the next `separator` off `text`, and the separator too.
std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view piece = text.substr(0, text.find(separator));
  text.remove_prefix(piece.size());
  consume(text, separator);
  return piece;
}

/// Matches a shape such as `m64n#k16`, whose N is any multiple of 8 up to 256.
bool matches_shape(std::string_view shape, std::string_view word, Modifiers& modifiers) {
  const std::string_view before = shape.substr(0, shape.find('#'));
  const std::string_view after = shape.substr(before.size() + 1);
  if (word.size() < shape.size() || !word.starts_with(before) || !word.ends_with(after)) {
    return false;
  }
  const auto n = parse_integer(word.substr(before.size(), word.size() - shape.size() + 1));
  if (!n || *n < kShapeStep || *n > kWidestShape || *n % kShapeStep != 0) return false;
  modifiers.n = static_cast<int>(*n);
  return true;
}

bool matches_choice(std::string_view choices, std::string_view word, Modifiers& modifiers) {
  while (!choices.empty()) {
    const std::string_view choice = take_until(choices, '|');
    if (const std::string_view set = modifier_set(choice); !set.empty()) {
      if (matches_choice(set, word, modifiers)) return true;
    } else if (choice.find('#') != std::string_view::npos) {
      if (matches_shape(choice, word, modifiers)) return true;
    } else if (choice == word) {
      return true;
    }
  }
  return false;
}

std::optional<Modifiers> match(std::string_view pattern, std::span<const std::string_view> words) {
  Modifiers modifiers;
  std::size_t next = 0;
  while (!pattern.empty()) {
    std::string_view slot = take_until(pattern, ' ');
    consume(slot, '.');
    const bool optional = slot.ends_with('?');
    if (optional) slot.remove_suffix(1);
    if (next < words.size() && matches_choice(slot, words[next], modifiers)) {
      modifiers.note(words[next++]);
    } else if (!optional) {
      return std::nullopt;
    }
  }
  if (next != words.size()) return std::nullopt;
  return modifiers;
}

Type type_named(std::string_view name, const Modifiers& modifiers) {
  if (name == "T") return modifiers.types.at(0);
  if (name == "U") return modifiers.types.at(1);
  if (name != "W") return find_type(name).value();
  const Type narrow = modifiers.types.at(0);
  return find_type(to_string(narrow).front() + std::to_string(2 * bit_width(narrow))).value();
}

OperandRule address_rule(std::string_view inside, Modifiers modifiers) {
  if (inside == "tensor") return {.kind = OperandKind::tensor, .count = modifiers.dimensions};
  modifiers.note_space(inside);
  return {.kind = OperandKind::address, .space = modifiers.space};
}

OperandRule vector_rule(std::string_view inside, const Modifiers& modifiers) {
  const std::vector<std::string_view> parts = split(inside, "*");
  OperandRule rule{.kind = OperandKind::vector, .type = type_named(parts.at(1), modifiers)};
  if (parts[0] == "x") {
    rule.count = modifiers.matrices;
  } else if (parts[0] == "n/2") {
    rule.count = modifiers.n / 2;
  } else {
    rule.count = static_cast<int>(parse_integer(parts[0]).value());
  }
  return rule;
}

OperandRule shape_rule(std::string_view text, const Modifiers& modifiers) {
  if (text == "imm") return {.kind = OperandKind::immediate};
  if (text == "label") return {.kind = OperandKind::label};
  if (text == "function") return {.kind = OperandKind::function};
  if (text == "()") return {.kind = OperandKind::list};
  if (consume(text, '!')) return {.type = Type::pred, .may_be_negated = true};
  if (text == "_") return {.kind = OperandKind::sink};
  if (consume(text, '[')) return address_rule(text.substr(0, text.size() - 1), modifiers);
  if (consume(text, '{')) return vector_rule(text.substr(0, text.size() - 1), modifiers);
  if (consume(text, '&')) return {.kind = OperandKind::source, .type = type_named(text, modifiers)};
  if (consume(text, '~')) {
    return {.kind = modifiers.vector > 1 ? OperandKind::vector : OperandKind::value,
            .type = type_named(text, modifiers),
            .count = modifiers.vector,
            .may_be_wider = true};
  }
  if (text.ends_with("|pred")) {
    return {.kind = OperandKind::pair, .type = type_named(split(text, "|").at(0), modifiers)};
  }
  return {.type = type_named(text, modifiers)};
}

OperandRule operand_rule(std::string_view text, const Modifiers& modifiers) {
  const bool only_written = consume(text, '=');
  const bool updated = consume(text, '+');
  OperandRule rule = shape_rule(text, modifiers);
  rule.read = !only_written;
  rule.written = only_written || updated;
  return rule;
}

/// The words that can fill a slot.
std::vector<std::string> words_for(std::string_view choices) {
  std::vector<std::string> words;
  for (const std::string_view choice : split(choices, "|")) {
    if (const std::string_view set = modifier_set(choice); !set.empty()) {
      for (std::string& word : words_for(set)) words.push_back(std::move(word));
    } else if (const std::size_t mark = choice.find('#'); mark != std::string_view::npos) {
      for (int n = kShapeStep; n <= kWidestShape; n += kShapeStep) {
        words.push_back(std::string{choice}.replace(mark, 1, std::to_string(n)));
      }
    } else {
      words.emplace_back(choice);
    }
  }
  return words;
}

}  // namespace

std::string version_text(int version) {
  return std::to_string(version / 10) + "." + std::to_string(version % 10);
}

std::vector<std::string> spellings(const Form& form) {
  std::vector<std::string> opcodes{""};
  for (std::string_view slot : split(form.pattern, " .")) {
    const bool optional = slot.ends_with('?');
    if (optional) slot.remove_suffix(1);
    std::vector<std::string> longer = optional ? opcodes : std::vector<std::string>{};
    for (const std::string& word : words_for(slot)) {
      for (std::string opcode : opcodes)
        longer.push_back(opcode.append(opcode.empty() ? "" : ".").append(word));
    }
    opcodes = std::move(longer);
  }
  return opcodes;
}

std::vector<Signature> lookup(std::string_view opcode, std::span<const Form> rows) {
  const std::vector<std::string_view> words = split(opcode, ".");
  std::vector<Signature> signatures;
  if (std::count(opcode.begin(), opcode.end(), '.') >= std::ssize(words)) return signatures;
  for (const Form& form : rows) {
    const std::string_view mnemonics = form.pattern.substr(0, form.pattern.find(' '));
    if (words.empty() || mnemonics.find(words.front()) == std::string_view::npos) continue;
    const std::optional<Modifiers> modifiers = match(form.pattern, words);
    if (!modifiers) continue;
    Signature& signature = signatures.emplace_back(Signature{&form, {}});
    for (const std::string_view operand : split(form.operands, ", ")) {
      signature.operands.push_back(operand_rule(operand, *modifiers));
    }
  }
  return signatures;
}

std::string notation_fault(const Form& form) {
  constexpr std::size_t kLongestPattern = 200;
  constexpr double kMostSpellings = 10000;
  const auto is_allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view{"_:|?. #"}.find(static_cast<char>(c)) != std::string_view::npos;
  };
  double count = 1;
  for (const std::string_view slot : split(form.pattern, " ."))
    count *= static_cast<double>(words_for(slot).size() + 1);
  if (form.pattern.size() > kLongestPattern || count > kMostSpellings ||
      !std::all_of(form.pattern.begin(), form.pattern.end(), is_allowed)) {
    return "the pattern '" + printable(form.pattern.substr(0, kLongestPattern)) +
           "' has other than letters, digits and `_:|?. #`, or is too long";
  }
  for (const std::string& opcode : spellings(form)) {
    try {
      if (lookup(opcode, {&form, 1}).empty())
        return "the pattern '" + std::string{form.pattern} + "' must look like `name .a|b .c?`";
    } catch (const std::exception&) {
      return "the operands '" + printable(form.operands) +
             "' are not in the table's notation, or name a type that " + opcode + " lacks";
    }
  }
  return {};
}

std::optional<std::uint32_t> find_special_register(std::string_view name) {
  const auto all = special_registers();
  const auto found = std::find_if(all.begin(), all.end(),
                                  [&](const SpecialRegister& row) { return row.name == name; });
  if (found == all.end()) return std::nullopt;
  return static_cast<std::uint32_t>(found - all.begin());
}

}  // namespace ptxgen::ptx::isa
