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

/// Everything wrong with a module: what ptxas would refuse, and registers that are read but never
/// written. After PTX 9.0, an instruction that ptxgen does not know is `unsupported`.
[[nodiscard]] std::vector<Diagnostic> validate(const ir::Module& module);

}  // namespace ptxgen::ptx
