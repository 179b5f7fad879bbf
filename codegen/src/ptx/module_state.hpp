#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include <ptxgen/detail/ptx/checker.hpp>
#include <ptxgen/detail/ptx/handle.hpp>
#include <ptxgen/kernel_source.hpp>
#include <ptxgen/support/format.hpp>

namespace ptxgen::ptx::detail {

/// Refuses what the line `where` asked of the builder.
template <class... Args>
[[noreturn]] void refuse(Where where, fmt::format_string<Args...> message, Args&&... args) {
  raise({ErrorCode::invalid_kernel, formatted(message, std::forward<Args>(args)...), where});
}

/// What a caller must give a function and gets from it.
struct CallSignature {
  struct Parameter {
    Type type = Type::b32;
    bool is_pointer = false;
  };

  std::string name;
  std::optional<Type> result{};
  std::vector<Parameter> parameters{};
};

/// What the functions of a module under construction have in common.
class ModuleState {
 public:
  explicit ModuleState(Arch arch);

  void check_unfinished(Where where) const;

  /// Reserves the name of a kernel, a function or a variable.
  void claim(std::string_view what, std::string_view name, Where where);
  /// A name that no user can give.
  [[nodiscard]] std::string claim_internal(std::string_view stem);
  [[nodiscard]] bool is_claimed(const std::string& name) const { return names_.contains(name); }

  /// The index of one of this module's variables or signatures.
  [[nodiscard]] std::size_t index_of(const ModuleSymbol& symbol, Where where) const;

  /// Declares a function that the driver provides, unless that is done.
  void declare_external(const CallSignature& signature);

  /// Checks and prints the module, and returns its kernels.
  [[nodiscard]] std::vector<KernelSource> finish(Where where);

  ir::Module module;
  InstructionChecker checker;
  std::vector<CallSignature> signatures;
  std::vector<KernelSource> kernels;  ///< All but their PTX.
  int open_functions = 0;

 private:
  std::set<std::string> names_;
  bool finished_ = false;
};

}  // namespace ptxgen::ptx::detail
