#pragma once

#include <algorithm>

#include "ptx/table/table.hpp"

/// What the files that read the table's notation share.
namespace ptxgen::ptx::isa {

/// An opcode's mnemonic and modifiers.
using Words = std::span<const std::string_view>;

inline bool consume(std::string_view& text, char prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(1);
  return true;
}

/// Takes what comes before the next `separator` off `text`, and the separator too.
inline std::string_view take_until(std::string_view& text, char separator) {
  const std::string_view piece = text.substr(0, text.find(separator));
  text.remove_prefix(piece.size());
  consume(text, separator);
  return piece;
}

/// Whether `word` is one of the choices, as a slot gives them.
[[nodiscard]] bool is_choice(std::string_view choices, std::string_view word);

[[nodiscard]] inline bool has_choice(std::string_view choices, Words words) {
  return std::ranges::any_of(words, [&](auto word) { return is_choice(choices, word); });
}

/// The length that `.v2`, `.v4` or `.v8` gives, or 1.
[[nodiscard]] int vector_length(Words words);

/// Whether modifiers that each fit a slot of a row still do not go together.
[[nodiscard]] bool is_excluded(Words words, const Form& form);

/// Each list of operands that a row allows for these words. It throws if the notation is wrong.
[[nodiscard]] std::vector<std::vector<OperandRule>> operand_lists(std::string_view operands,
                                                                  Words words);

}  // namespace ptxgen::ptx::isa
