// Matches opcodes against the patterns of the table's rows.

#include <cctype>

#include <ptxgen/support/text.hpp>

#include "ptx/table/notation.hpp"

namespace ptxgen::ptx::isa {
namespace {

constexpr int kWidestShape = 256;

struct Slot {
  std::string_view choices;
  bool is_optional = false;
  bool is_in_name = false;
  bool is_filled = false;
};

std::vector<Slot> slots_of(std::string_view pattern) {
  std::vector<Slot> slots;
  const std::size_t name_length = std::min(pattern.find(' '), pattern.size());
  for (std::string_view choices : split(pattern, " .")) {
    const bool is_optional = choices.ends_with('?');
    if (is_optional) choices.remove_suffix(1);
    slots.push_back({choices, is_optional, choices.data() < pattern.data() + name_length});
  }
  return slots;
}

/// A choice such as `m64n#k16`, cut at its marks.
struct ShapeChoice {
  explicit ShapeChoice(std::string_view choice)
      : before{choice.substr(0, choice.find('#'))},
        after{choice.substr(choice.rfind('#') + 1)},
        step{choice.find('#') == choice.rfind('#') ? 8 : 16} {}

  [[nodiscard]] std::string with(std::int64_t n) const {
    return std::string{before}.append(std::to_string(n)).append(after);
  }

  [[nodiscard]] bool matches(std::string_view word) const {
    const int n = find_shape(word).value_or(Shape{}).n;
    return n != 0 && n <= kWidestShape && n % step == 0 && with(n) == word;
  }

  std::string_view before;
  std::string_view after;
  int step;
};

/// Modifiers of one kind keep their order among themselves.
enum Kind { kFree, kType, kSpace, kLayout, kOperation, kPacking, kEviction, kKinds };

Kind kind_of(std::string_view word) {
  if (bits_of_type(word) != 0) return kType;
  if (find_space(word)) return kSpace;
  if (is_choice("b8x16|PACKED", word)) return kPacking;
  if (word.starts_with("L2::evict")) return kEviction;
  if (word == "popc" || word == "and" || word == "xor") return kOperation;
  return word == "row" || word == "col" ? kLayout : kFree;
}

/// Puts each word in a slot. `first` is the first slot that is left for each kind.
bool fill(std::span<Slot> slots, Words words, std::array<std::size_t, kKinds> first = {}) {
  if (words.empty())
    return std::ranges::all_of(slots, [](const Slot& s) { return s.is_filled || s.is_optional; });
  const Kind kind = kind_of(words.front());
  for (std::size_t i = first[kind]; i < slots.size(); ++i) {
    if (slots[i].is_filled || !is_choice(slots[i].choices, words.front())) continue;
    slots[i].is_filled = true;
    if (kind != kFree) first[kind] = i + 1;
    if (fill(slots, words.subspan(1), first)) return true;
    slots[i].is_filled = false;
  }
  return false;
}

bool matches(std::string_view pattern, Words words) {
  if (!is_choice(pattern.substr(0, pattern.find_first_of(" .")), words.front())) return false;
  std::vector<Slot> all = slots_of(pattern);
  std::span<Slot> slots = all;
  for (; !slots.empty() && slots.front().is_in_name; slots = slots.subspan(1)) {
    if (!words.empty() && is_choice(slots.front().choices, words.front())) {
      words = words.subspan(1);
    } else if (!slots.front().is_optional) {
      return false;
    }
  }
  return words.size() <= slots.size() && fill(slots, words);
}

/// ptxas does not mind these twice.
void drop_repeated_flags(std::vector<std::string_view>& words) {
  for (const std::string_view flag : {"sync", "uni", "cc", "sat", "relu"}) {
    const auto first = std::ranges::find(words, flag);
    if (first != words.end()) words.erase(std::remove(first + 1, words.end(), flag), words.end());
  }
}

/// The words that can fill a slot.
std::vector<std::string> words_for(std::string_view choices) {
  std::vector<std::string> words;
  for (const std::string_view choice : split(choices, "|")) {
    if (const std::string_view set = modifier_set(choice); !set.empty()) {
      for (std::string& word : words_for(set)) words.push_back(std::move(word));
    } else if (choice.find('#') != std::string_view::npos) {
      const ShapeChoice shape{choice};
      for (int n = shape.step; n <= kWidestShape; n += shape.step) words.push_back(shape.with(n));
    } else {
      words.emplace_back(choice);
    }
  }
  return words;
}

}  // namespace

bool is_choice(std::string_view choices, std::string_view word) {
  while (!choices.empty()) {
    const std::string_view choice = take_until(choices, '|');
    if (const std::string_view set = modifier_set(choice); !set.empty()) {
      if (is_choice(set, word)) return true;
    } else if (choice.find('#') == std::string_view::npos ? choice == word
                                                          : ShapeChoice{choice}.matches(word)) {
      return true;
    }
  }
  return false;
}

std::vector<std::string> spellings(const Form& form) {
  std::vector<std::string> opcodes{""};
  for (const Slot& slot : slots_of(form.pattern)) {
    std::vector<std::string> longer = slot.is_optional ? opcodes : std::vector<std::string>{};
    for (const std::string& word : words_for(slot.choices)) {
      for (std::string opcode : opcodes)
        longer.push_back(opcode.append(opcode.empty() ? "" : ".").append(word));
    }
    opcodes = std::move(longer);
  }
  std::erase_if(opcodes, [&](const std::string& opcode) {
    return !opcode.empty() && is_excluded(split(opcode, "."), form);
  });
  return opcodes;
}

std::vector<Signature> lookup(std::string_view opcode, std::span<const Form> rows) {
  std::vector<std::string_view> words = split(opcode, ".");
  std::vector<Signature> signatures;
  if (std::ranges::count(opcode, '.') >= std::ssize(words)) return signatures;
  // A module's own rows stand as they are written.
  const bool is_table = rows.data() == forms().data();
  if (is_table) drop_repeated_flags(words);
  for (const Form& form : rows) {
    if (!matches(form.pattern, words) || (is_table && is_excluded(words, form))) continue;
    for (std::vector<OperandRule>& operands : operand_lists(form.operands, words)) {
      const Needs later = combine(needs_of_modifiers(words), needs_of_operands(words[0], operands));
      signatures.push_back(
          {&form, std::move(operands), is_table ? combine(form.needs, later) : form.needs});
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
  for (const Slot& slot : slots_of(form.pattern))
    count *= static_cast<double>(words_for(slot.choices).size() + 1);
  if (form.pattern.size() > kLongestPattern || count > kMostSpellings ||
      !std::ranges::all_of(form.pattern, is_allowed)) {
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

}  // namespace ptxgen::ptx::isa
