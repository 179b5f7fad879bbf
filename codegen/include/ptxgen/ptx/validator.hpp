#pragma once

#include <string>
#include <vector>

#include <ptxgen/error.hpp>
#include <ptxgen/ptx/ir.hpp>

namespace ptxgen::ptx {

struct Diagnostic {
  ErrorCode code = ErrorCode::invalid_kernel;
  std::string message;
  Where where{};
  ir::Position position{};
  bool assembles = false;  ///< It is a fault that ptxas lets through.
};

/// Everything wrong with a module: operands and their types, what its target or version lacks,
/// unknown labels, variables and functions, registers that are read but never written, and too much
/// static shared memory.
[[nodiscard]] std::vector<Diagnostic> validate(const ir::Module& module);

}  // namespace ptxgen::ptx
