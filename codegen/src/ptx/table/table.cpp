// The table as a whole, and the words that its rows are made of.

#include <ptxgen/support/text.hpp>

#include "ptx/table/notation.hpp"

namespace ptxgen::ptx::isa {
namespace {

constexpr int kLatestVersion = 90;

/// Such as `u33`: it has the look of a type, and is none.
bool is_false_type(std::string_view word) {
  return word.find_first_of("busf") == 0 && parse_integer(word.substr(1)) &&
         bits_of_type(word) == 0;
}

}  // namespace

std::span<const Form> forms() {
  static const std::vector<Form> all = [] {
    std::vector<Form> rows;
    for (const auto family :
         {integer_forms, floating_forms, conversion_forms, memory_forms, control_forms,
          synchronisation_forms, copy_forms, matrix_forms, texture_forms, blackwell_forms}) {
      for (const Form& form : family()) rows.push_back(form);
    }
    return rows;
  }();
  return all;
}

bool is_complete_for(int version) { return version <= kLatestVersion; }

Needs combine(const Needs& a, const Needs& b) {
  return {b.arch == Arch::sm_50 || can_run(a.arch, b.arch) ? a.arch : b.arch,
          std::max(a.version, b.version)};
}

std::string version_text(int version) {
  return std::to_string(version / 10) + "." + std::to_string(version % 10);
}

bool is_plausible_opcode(std::string_view opcode) {
  const std::vector<std::string_view> words = split(opcode, ".");
  if (words.empty() || std::ranges::any_of(words, is_false_type)) return false;
  return std::ranges::any_of(forms(), [&](const Form& form) {
    return is_choice(form.pattern.substr(0, form.pattern.find_first_of(" .")), words.front());
  });
}

std::optional<Shape> find_shape(std::string_view modifier) {
  if (!consume(modifier, 'm')) return std::nullopt;
  const auto size = [](std::string_view digits) {
    return digits.size() > 3 ? 0 : static_cast<int>(parse_integer(digits).value_or(0));
  };
  const Shape shape{size(take_until(modifier, 'n')), size(take_until(modifier, 'k')),
                    size(modifier)};
  return shape.m > 0 && shape.n > 0 ? std::optional{shape} : std::nullopt;
}

int bits_of_type(std::string_view modifier) {
  constexpr std::pair<std::string_view, int> kOthers[] = {
      {"b1", 1},      {"u2", 2},      {"s2", 2},       {"u4", 4},      {"s4", 4},
      {"e2m1", 4},    {"e2m3", 6},    {"e3m2", 6},     {"e4m3", 8},    {"e5m2", 8},
      {"ue8m0", 8},   {"ue4m3", 8},   {"e2m1x2", 8},   {"e2m3x2", 16}, {"e3m2x2", 16},
      {"e4m3x2", 16}, {"e5m2x2", 16}, {"ue8m0x2", 16}, {"e2m1x4", 16}, {"e2m3x4", 32},
      {"e3m2x4", 32}, {"e4m3x4", 32}, {"e5m2x4", 32},  {"tf32", 32},   {"u16x2", 32},
      {"s16x2", 32},  {"f32x2", 64},  {"b1024", 1024}};
  if (const auto type = find_type(modifier)) return bit_width(*type);
  for (const auto& [name, bits] : kOthers) {
    if (name == modifier) return bits;
  }
  return 0;
}

}  // namespace ptxgen::ptx::isa
