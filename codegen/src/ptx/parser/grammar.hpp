#pragma once

#include <map>
#include <vector>

#include "ptx/parser/lexer.hpp"

namespace ptxgen::ptx::parser {

// Constant expressions

[[nodiscard]] bool starts_constant(const Lexer& in);
Number parse_constant(Lexer& in);
/// `+8`, `+-8` or `+2*4`; 0 if none of these comes next.
std::int64_t parse_offset(Lexer& in);

// Declarations

/// The state space that the next token names, if it names one that holds variables.
[[nodiscard]] std::optional<Space> peek_space(const Lexer& in);

Type parse_type(Lexer& in, int vector_length);

/// The length that any `.v2` or `.v4` gives.
int parse_vector_length(Lexer& in);

/// Parameters and results that are declared in `.reg`. The IR has them in `.param`, and the body
/// loads and stores them. This maps their names there to the registers' names.
using RegisterParameters = std::map<std::string, std::string>;

/// Any list in parentheses. `.reg` is refused without `in_registers`.
std::vector<ir::Variable> parse_parameters(Lexer& in, RegisterParameters* in_registers);

/// From the state space to the semicolon: one or more variables, with any initial values.
std::vector<ir::Variable> parse_variables(Lexer& in, ir::Linkage linkage);

/// `.pragma`'s strings and semicolon.
std::vector<ir::Pragma> parse_pragmas(Lexer& in);

// Bodies

/// What a body needs of the module around it.
struct Surroundings {
  std::size_t registers_left = kMostRegisters;
  std::map<std::string, int, std::less<>> element_bytes;  ///< Of each variable.
};

class Scopes;

/// From the opening brace to the closing one.
void parse_body(Lexer& in, ir::Function& function, const RegisterParameters& in_registers,
                Surroundings& surroundings);

ir::Reg parse_guard(Lexer& in, Scopes& scopes);
ir::Operand parse_operand(Lexer& in, Scopes& scopes, std::string_view opcode);

}  // namespace ptxgen::ptx::parser
