#pragma once

#include <cstddef>
#include <string_view>

#include <ptxgen/kernel_source.hpp>
#include <ptxgen/ptx/validator.hpp>

namespace ptxgen::ptx {

inline constexpr std::size_t kLargestPtx = std::size_t{64} << 20;
inline constexpr std::size_t kMostRegisters = std::size_t{1} << 21;  ///< In a whole module.
inline constexpr std::size_t kMostFunctions = 4096;
inline constexpr std::size_t kLongestWord = 4096;
inline constexpr int kDeepestNesting = 64;

/// Reads `file:line:column: message`.
class ParseError : public Error {
 public:
  ParseError(std::string_view file, Diagnostic fault);

  Diagnostic diagnostic;
};

/// Reads PTX text, and throws a ParseError at the first thing that it cannot. Whether instructions
/// exist and fit their operands is for validate() to say.
///
/// Blocks in braces and vector registers are flattened, with their names changed, constant
/// expressions are worked out, and parameters in `.reg` move to `.param`. Comments on lines of
/// their own are kept in the header and in bodies; debugging sections, inlining records and pragmas
/// outside bodies are dropped. What print() wrote comes back as a module that prints the same.
[[nodiscard]] ir::Module parse(std::string_view text, std::string_view file);

/// One kernel of PTX text, checked and ready for Device::load. Set its `shared_bytes` if it has
/// dynamic shared memory.
[[nodiscard]] KernelSource parse_kernel(std::string_view text, std::string_view file,
                                        std::string_view name);

}  // namespace ptxgen::ptx
