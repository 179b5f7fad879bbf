#pragma once

#include <memory>

#include <ptxgen/jit.hpp>

namespace ptxgen::detail {

struct CompilerVersion {
  std::string text;  ///< As in `ptxas 13.0.88`.
  int cuda = 0;      ///< As in 13000.
};

struct Translation {
  std::string output;
  std::string log{};
  jit::Cubin::Names names{};
};

/// A route that gives a cubin or PTX. Its functions throw `compile_failed` for a bad source.
class Compiler {
 public:
  enum class Output { ptx, cubin };

  Compiler() = default;
  Compiler(const Compiler&) = delete;
  Compiler& operator=(const Compiler&) = delete;
  virtual ~Compiler() = default;

  /// Asking a program takes milliseconds, which a memo saves.
  [[nodiscard]] virtual CompilerVersion version(const std::optional<jit::Cache>& memos) const = 0;

  [[nodiscard]] virtual Translation translate(const jit::Source& source, Arch arch,
                                              Output output) const = 0;

  /// Where its own headers are.
  [[nodiscard]] virtual std::vector<std::filesystem::path> include_folders() const { return {}; }
};

/// These throw `unavailable`.
[[nodiscard]] std::unique_ptr<Compiler> open_ptxas();
[[nodiscard]] std::unique_ptr<Compiler> open_nvrtc();
[[nodiscard]] std::unique_ptr<Compiler> open_llvm();

}  // namespace ptxgen::detail
