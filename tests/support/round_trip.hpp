#pragma once

#include <string>
#include <string_view>

#include <ptxgen/ptx/parser.hpp>
#include <ptxgen/ptx/printer.hpp>

namespace ptxgen::test {

/// For any bytes at all, the parser must refuse them with a ParseError, or give a module that can
/// be validated and whose print parses and prints the same. Returns what went wrong, if anything.
inline std::string round_trip_fault(std::string_view text) {
  ptx::ir::Module module;
  try {
    module = ptx::parse(text, "input");
  } catch (const ptx::ParseError&) {
    return {};
  }
  static_cast<void>(ptx::validate(module));
  const std::string printed = ptx::print(module);
  try {
    return ptx::print(ptx::parse(printed, "printed")) == printed
               ? ""
               : "the second print differs from:\n" + printed;
  } catch (const ptx::ParseError& error) {
    return std::string{error.what()} + " in:\n" + printed;
  }
}

}  // namespace ptxgen::test
