#pragma once

#include <unordered_map>
#include <unordered_set>

#include "ptx/parser/grammar.hpp"

namespace ptxgen::ptx::parser {

/// What the nested blocks of a body declare. The IR has no blocks, so their names are made
/// distinct.
class Scopes {
 public:
  /// A vector is that many registers in a row.
  struct Registers {
    std::uint32_t first = 0;
    int count = 1;
  };

  Scopes(Lexer& in, ir::Function& function, Surroundings& surroundings);

  [[nodiscard]] bool is_open() const { return !blocks_.empty(); }
  /// Takes the opening brace.
  void open();
  void close();

  /// Returns the flat name of a new label or variable.
  std::string define(const std::string& name, ir::Position position, int element_bytes = 0);
  ir::Symbol mention(std::string_view name);
  /// Of a variable, or 0.
  [[nodiscard]] int element_bytes(std::string_view name) const;

  /// Counts registers against the module's limit.
  void reserve_registers(std::size_t count, const Token& name);
  ir::Reg declare_register(const std::string& name, Type type, int length, ir::Position position);
  [[nodiscard]] std::optional<Registers> find_register(std::string_view name) const;
  [[nodiscard]] Type type_of(ir::Reg reg) const { return function_.registers[reg.id].type; }

 private:
  class FlatNames {
   public:
    std::string claim(const std::string& wanted);
    std::string claim_copy(const std::string& wanted);

   private:
    std::unordered_set<std::string> taken_;
    int copies_ = 1;
  };

  struct Definition {
    std::string flat_name;
    int element_bytes = 0;
  };

  /// What one pair of braces declares.
  struct Block {
    std::unordered_map<std::string, Registers> registers;
    std::map<std::string, Definition, std::less<>> symbols;
    /// Symbols that are mentioned here and not yet resolved: a label may be defined further down.
    std::map<std::string, std::vector<std::uint32_t>, std::less<>> mentions;
  };

  Lexer& in_;
  ir::Function& function_;
  Surroundings& surroundings_;
  std::vector<Block> blocks_;
  FlatNames register_names_;
  FlatNames symbol_names_;
};

}  // namespace ptxgen::ptx::parser
