#include "ptx/names.hpp"

#include <algorithm>
#include <map>

#include <ptxgen/detail/ptx/checker.hpp>
#include <ptxgen/support/format.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen::ptx {
namespace {

constexpr std::size_t kLongestName = 200;
constexpr std::string_view kDigits = "0123456789";

/// `%u7` is a u32, `%ul7` a u64, `%us7` a u16 and `%ub7` a u8; and likewise for the other kinds.
std::string temporary_stem(Type type) {
  std::string stem{to_string(type).front()};
  if (bit_width(type) == 8) stem += 'b';
  if (bit_width(type) == 16) stem += 's';
  if (bit_width(type) == 64) stem += 'l';
  return stem;
}

bool looks_like_temporary(std::string_view name) {
  const std::string_view stem = name.substr(0, name.find_last_not_of(kDigits) + 1);
  if (stem.size() == name.size() || stem.size() > 2) return false;
  return std::string_view{"pbusf"}.find(stem.front()) != std::string_view::npos &&
         stem.find_first_not_of("bsl", 1) == std::string_view::npos;
}

bool is_identifier(std::string_view name) {
  const auto is_word = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_';
  };
  return !name.empty() && name != "_" && name.size() <= kLongestName &&
         kDigits.find(name.front()) == std::string_view::npos &&
         std::all_of(name.begin(), name.end(), is_word);
}

}  // namespace

void check_name(std::string_view what, std::string_view name, Where where) {
  // PTX's own words, and the driver's functions behind printf and assert.
  for (const std::string_view reserved :
       {"WARP_SZ", "function_name", "inlined_at", "vprintf", "__assertfail"}) {
    if (name == reserved)
      raise({ErrorCode::invalid_kernel, formatted("the {} name '{}' is reserved", what, name),
             where});
  }
  if (is_identifier(name)) return;
  raise({ErrorCode::invalid_kernel,
         formatted("the {} name is '{}', but must be 1 to {} letters, digits or underscores, and "
                   "not start with a digit",
                   what, printable(name.substr(0, kLongestName)), kLongestName),
         where});
}

bool NameTable::is_free(const std::string& name) const {
  return !taken_.contains(name) && !looks_like_temporary(name) &&
         !isa::find_special_register(name) && !isa::find_special_register(name + ".x");
}

std::string NameTable::claim(std::string_view wanted) {
  std::string name{wanted};
  int& copies = copies_.try_emplace(name, 1).first->second;
  while (!is_free(name)) name = formatted("{}_{}", wanted, ++copies);
  taken_.insert(name);
  return name;
}

std::string NameTable::claim_family(std::string_view wanted, int count) {
  std::string stem{wanted};
  for (int i = 0; i < count;) {
    if (is_free(stem + std::to_string(i))) {
      ++i;
    } else {
      stem += '_';
      i = 0;
    }
  }
  for (int i = 0; i < count; ++i) taken_.insert(stem + std::to_string(i));
  return stem;
}

void name_temporaries(std::vector<ir::Register>& registers) {
  std::map<Type, int> next;
  for (ir::Register& reg : registers) {
    if (reg.name.empty()) reg.name = temporary_stem(reg.type) + std::to_string(next[reg.type]++);
  }
}

}  // namespace ptxgen::ptx
