#pragma once

#include <deque>
#include <string>
#include <vector>

#include <ptxgen/device.hpp>
#include <ptxgen/ptx/ir.hpp>

#include "formats/npy.hpp"

namespace ptxgen::tools {

/// A kernel's arguments, from the `--arg` flags, with the arrays that they point to.
class KernelArguments {
 public:
  KernelArguments(Device device, const ptx::ir::Function& kernel,
                  const std::vector<std::string>& texts);

  [[nodiscard]] std::vector<Function::Argument> bytes() const;

  /// Writes the arrays that have a file to go to, and returns those files.
  std::vector<std::string> save();

 private:
  struct Array {
    NpyArray content{};
    std::string output{};
    Buffer buffer{};
  };

  [[nodiscard]] std::string argument(std::string_view text, const ptx::ir::Variable& parameter);
  [[nodiscard]] std::string field(std::string_view text, std::optional<ptx::Type> type);
  [[nodiscard]] std::string tensor_map(std::string_view text);
  const Array& add_array(std::string_view text);

  Device device_;
  std::deque<Array> arrays_;
  std::vector<std::string> arguments_;
};

}  // namespace ptxgen::tools
