#pragma once

#include <vector>

#include "ptx/parser/lexer.hpp"

namespace ptxgen::ptx::parser {

/// The state space that the next token names, if it names one that holds variables.
[[nodiscard]] std::optional<Space> peek_space(const Lexer& in);

Type parse_type(Lexer& in);

/// From the state space to the name and any length.
ir::Variable parse_parameter(Lexer& in);

/// From the state space to the semicolon: one or more variables, with any initial values.
std::vector<ir::Variable> parse_variables(Lexer& in, ir::Linkage linkage);

/// `.pragma`'s strings and semicolon.
std::vector<ir::Pragma> parse_pragmas(Lexer& in);

/// From the opening brace to the closing one. Its registers are taken off `registers_left`.
void parse_body(Lexer& in, ir::Function& function, std::size_t& registers_left);

}  // namespace ptxgen::ptx::parser
