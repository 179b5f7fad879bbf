#include "ptx/parser/scopes.hpp"

#include <ptxgen/detail/ptx/isa.hpp>
#include <ptxgen/support/format.hpp>

namespace ptxgen::ptx::parser {

std::string Scopes::FlatNames::claim(const std::string& wanted) {
  return taken_.insert(wanted).second ? wanted : claim_copy(wanted);
}

std::string Scopes::FlatNames::claim_copy(const std::string& wanted) {
  while (true) {
    std::string name = formatted("{}_{}_", wanted.substr(0, kLongestWord / 2), ++copies_);
    if (taken_.insert(name).second) return name;
  }
}

Scopes::Scopes(Lexer& in, ir::Function& function, Surroundings& surroundings)
    : in_{in}, function_{function}, surroundings_{surroundings} {
  for (const isa::SpecialRegister& special : isa::special_registers()) {
    const std::string_view name = special.name;
    if (name.find('.') == std::string_view::npos || name.ends_with('x'))
      register_names_.claim(std::string{name.substr(0, name.find('.'))});
  }
}

void Scopes::open() {
  if (std::ssize(blocks_) == kDeepestNesting)
    in_.fail(in_.peek().position, formatted("blocks nest more than {} deep", kDeepestNesting));
  in_.expect("{");
  blocks_.emplace_back();
}

// Gives each mention of a name that the block defines its flat name, and hands the others out.
void Scopes::close() {
  const Block block = std::move(blocks_.back());
  blocks_.pop_back();
  for (const auto& [name, ids] : block.mentions) {
    if (const auto defined = block.symbols.find(name); defined != block.symbols.end()) {
      for (const std::uint32_t id : ids) function_.symbols[id] = defined->second.flat_name;
    } else if (!blocks_.empty()) {
      std::vector<std::uint32_t>& outer = blocks_.back().mentions[name];
      outer.insert(outer.end(), ids.begin(), ids.end());
    }
  }
}

std::string Scopes::define(const std::string& name, ir::Position position, int element_bytes) {
  const auto [entry, is_new] = blocks_.back().symbols.try_emplace(name);
  if (!is_new || name.starts_with('%'))
    in_.fail(position, formatted("{} is {}", name, is_new ? "a register's name" : "defined twice"));
  // An inner name must not capture mentions outside its block, so it never keeps its spelling.
  entry->second = {blocks_.size() == 1 ? symbol_names_.claim(name) : symbol_names_.claim_copy(name),
                   element_bytes};
  return entry->second.flat_name;
}

ir::Symbol Scopes::mention(std::string_view name) {
  std::vector<std::uint32_t>& ids = blocks_.back().mentions[std::string{name}];
  if (ids.empty()) {
    ids.push_back(static_cast<std::uint32_t>(function_.symbols.size()));
    function_.symbols.emplace_back(name);
  }
  return {ids.front()};
}

int Scopes::element_bytes(std::string_view name) const {
  for (std::size_t i = blocks_.size(); i-- > 0;) {
    const auto& symbols = blocks_[i].symbols;
    if (const auto found = symbols.find(name); found != symbols.end())
      return found->second.element_bytes;
  }
  const auto found = surroundings_.element_bytes.find(name);
  return found == surroundings_.element_bytes.end() ? 0 : found->second;
}

void Scopes::reserve_registers(std::size_t count, const Token& name) {
  // Long names take more than their share.
  const std::size_t cost = count * (1 + name.text.size() / 32);
  if (cost > surroundings_.registers_left) {
    in_.fail(name.position,
             formatted("the module declares more than {} registers", kMostRegisters));
  }
  surroundings_.registers_left -= cost;
}

ir::Reg Scopes::declare_register(const std::string& name, Type type, int length,
                                 ir::Position position) {
  const auto first = static_cast<std::uint32_t>(function_.registers.size());
  if (!blocks_.back().registers.emplace(name, Registers{first, length}).second)
    in_.fail(position, formatted("{} is declared twice", name));
  const std::string stem = name.substr(name.starts_with('%') ? 1 : 0);
  for (int i = 0; i < length; ++i) {
    function_.registers.push_back(
        {length == 1 ? register_names_.claim(stem) : register_names_.claim_copy(stem), type});
  }
  return {first};
}

std::optional<Scopes::Registers> Scopes::find_register(std::string_view name) const {
  const std::string key{name};
  for (std::size_t i = blocks_.size(); i-- > 0;) {
    const auto& registers = blocks_[i].registers;
    if (const auto found = registers.find(key); found != registers.end()) return found->second;
  }
  return std::nullopt;
}

}  // namespace ptxgen::ptx::parser
