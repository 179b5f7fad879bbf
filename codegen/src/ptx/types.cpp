#include <ptxgen/ptx/types.hpp>

#include <algorithm>
#include <array>

#include <ptxgen/detail/ptx/isa.hpp>

namespace ptxgen::ptx {
namespace {

struct TypeRow {
  std::string_view name;
  int bits;
};

// In the order of Type.
constexpr std::array<TypeRow, 20> kTypes{{
    {"pred", 1},  {"b8", 8},      {"b16", 16}, {"b32", 32}, {"b64", 64},
    {"u8", 8},    {"u16", 16},    {"u32", 32}, {"u64", 64}, {"s8", 8},
    {"s16", 16},  {"s32", 32},    {"s64", 64}, {"f16", 16}, {"f16x2", 32},
    {"bf16", 16}, {"bf16x2", 32}, {"f32", 32}, {"f64", 64}, {"b128", 128},
}};

constexpr std::array<std::string_view, 7> kSpaces{"generic", "global", "shared", "shared::cluster",
                                                  "param",   "local",  "const"};

}  // namespace

std::string_view to_string(Type type) { return kTypes.at(static_cast<std::size_t>(type)).name; }
std::string_view to_string(Space space) { return kSpaces.at(static_cast<std::size_t>(space)); }
int bit_width(Type type) { return kTypes.at(static_cast<std::size_t>(type)).bits; }
bool is_float(Type type) {
  return to_string(type).starts_with('f') || to_string(type).starts_with("bf");
}
bool is_signed_integer(Type type) { return to_string(type).front() == 's'; }

std::optional<Type> isa::find_type(std::string_view name) {
  for (std::size_t i = 0; i < kTypes.size(); ++i) {
    if (kTypes[i].name == name) return static_cast<Type>(i);
  }
  return std::nullopt;
}

std::optional<Space> isa::find_space(std::string_view name) {
  if (name == "shared::cta") return Space::shared;
  if (name == "param::entry" || name == "param::func") return Space::param;
  const auto* found = std::find(kSpaces.begin() + 1, kSpaces.end(), name);
  if (found == kSpaces.end()) return std::nullopt;
  return static_cast<Space>(found - kSpaces.begin());
}

}  // namespace ptxgen::ptx
