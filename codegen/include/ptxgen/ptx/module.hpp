#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include <ptxgen/ptx/kernel.hpp>

namespace ptxgen::ptx {

/// A row for the instruction table, in the notation of docs/kernels.md.
struct InstructionForm {
  std::string_view pattern{};   ///< As in `bmsk .clamp|wrap .b32`.
  std::string_view operands{};  ///< As in `=T, u32, u32`.
  Arch lowest_arch = Arch::sm_50;
  int lowest_version = 0;  ///< Of PTX, times ten.
};

/// Kernels that share functions, variables and instruction forms. Each must be added before what
/// uses it.
class Module {
 public:
  using Definition = std::function<void(Kernel&)>;

  explicit Module(Arch arch);
  Module(Module&&) noexcept;
  Module& operator=(Module&&) noexcept;
  ~Module();

  void kernel(std::string_view name, const Definition& define, Where where = Where::here());

  /// A function that kernels can call. `define` declares its parameters as a kernel would. If it
  /// has a result, it must end with `return_(value)`.
  Func function(std::string_view name, std::optional<Type> result, const Definition& define,
                Where where = Where::here());

  /// An array in global memory, which keeps its contents from one launch to the next. Elements
  /// without an initial value are zero.
  template <class T>
  Array<Space::global, T> global(std::string_view name, std::int64_t length,
                                 const std::vector<Number>& initial = {},
                                 Where where = Where::here()) {
    return Array<Space::global, T>{
        add_array(name, Space::global, T::kType, length, initial, where)};
  }

  template <class T>
  Array<Space::constant, T> constant(std::string_view name, const std::vector<Number>& values,
                                     Where where = Where::here()) {
    return Array<Space::constant, T>{
        add_array(name, Space::constant, T::kType, std::ssize(values), values, where)};
  }

  /// Lets this module's kernels use an instruction that ptxgen's table lacks.
  void add_instruction(const InstructionForm& form, Where where = Where::here());

  /// The kernels, in order. They have the same PTX, so a device compiles it once for them all.
  [[nodiscard]] std::vector<KernelSource> finish(Where where = Where::here());

 private:
  detail::ModuleSymbol add_array(std::string_view name, Space space, Type type, std::int64_t length,
                                 const std::vector<Number>& initial, Where where);

  std::shared_ptr<detail::ModuleState> state_;
};

}  // namespace ptxgen::ptx
