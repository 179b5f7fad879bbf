#pragma once

#include <deque>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include <ptxgen/kernel_source.hpp>
#include <ptxgen/ptx/ir.hpp>
#include <ptxgen/sim.hpp>

#include "instructions/semantics.hpp"
#include "lanes.hpp"
#include "program/layout.hpp"

/// A kernel in the form that the simulator runs.
namespace ptxgen::sim {

struct Operand {
  std::uint32_t slot = 0;  ///< Among a warp's registers, or among the program's constants.
  bool is_constant = false;
  bool is_variable = false;  ///< The constant is its address.
  bool negated = false;
  std::uint8_t bits = 64;
  std::int64_t offset = 0;  ///< Of an address.
  const ptx::ir::Register* declared = nullptr;
};

/// A function's variable in `.local`. A second call in the same thread puts it on the stack.
struct LocalVariable {
  Extent home;
  std::uint64_t alignment = 1;
  std::uint32_t slot = 0;  ///< Holds its address.
};

/// A function, with its fixed place in registers and in local memory.
struct Callee {
  std::string name;
  std::optional<std::uint32_t> entry{};  ///< Missing for one that the driver provides.
  std::uint32_t return_slot = 0;
  std::vector<Extent> parameters{};
  std::vector<Extent> results{};
  std::vector<Extent> passed{};  ///< All its variables in `.param`.
  std::vector<LocalVariable> locals{};
  std::uint32_t stack_slot = 0;  ///< Holds how much of the stack was in use when it was called.
  std::uint32_t first_slot = 0;
  std::uint32_t end_slot = 0;
  Bits address = 0;
};

struct Instruction {
  const Semantics* semantics = nullptr;
  std::optional<Operand> guard{};
  /// Vectors, pairs and coordinates are spelled out. A call's variables are their addresses.
  std::vector<Operand> results{};
  std::vector<Operand> sources{};
  std::vector<std::uint32_t> targets{};  ///< Of a branch.
  /// Whom it calls or returns from; null for an indirect call and for the kernel's `ret`.
  const Callee* callee = nullptr;
  const ptx::ir::Instruction* as_written = nullptr;
  bool has_label = false;
  int line = 0;  ///< 0 for the `ret` at the end of every function.
  int column = 0;
  ptx::ir::SourceLine source{};
};

/// PTX text that has been read and checked, and whose variables have their memory.
struct LoadedModule {
  std::string text;
  ptx::ir::Module ir;
  std::vector<std::size_t> line_starts{0};
  std::map<std::string, std::uint64_t, std::less<>> addresses{};

  /// What a name stands for, with aliases followed: the definition, if the module has it.
  [[nodiscard]] const ptx::ir::Function* find_function(std::string_view name) const;
  /// A number that stands for the function, and is no address of memory.
  [[nodiscard]] Bits address_of(const ptx::ir::Function& function) const;
};

struct SpecialSlot {
  std::uint32_t slot = 0;
  std::string_view name;
};

struct Program {
  const LoadedModule* module = nullptr;
  const ptx::ir::Function* kernel = nullptr;
  std::vector<Origin> origins{};

  /// A function comes before its callers, so lanes that are in it catch up with those that wait.
  std::vector<Instruction> code{};
  std::uint32_t entry = 0;
  std::deque<Callee> callees{};
  std::map<std::pair<std::string, const void*>, Semantics>
      semantics{};  ///< By opcode and signature.
  std::map<const ptx::ir::Register*, ptx::ir::Register> high_halves{};  ///< Of those of 128 bits.

  std::uint32_t slots = 0;
  std::vector<Lanes> constants{};
  std::vector<SpecialSlot> specials{};
  /// From a shared variable's constant to a register that has its block's rank in it too.
  std::map<std::uint32_t, std::uint32_t> ranked_addresses{};

  Layout parameters{};
  Layout shared{};
  Layout local{};
  Extent stack{};                ///< For alloca and recursion. It is empty if there is neither.
  std::uint32_t stack_slot = 0;  ///< Holds how much of it is in use.
  int dynamic_shared_bytes = 0;
  int shared_bytes = 0;  ///< All that a block takes of an SM's.

  [[nodiscard]] bool has_opcode_with(std::string_view part) const;
};

class DeviceMemory;

/// Both throw what a driver would: an error that names the line.
[[nodiscard]] LoadedModule load_module(const KernelSource& source, DeviceMemory& memory);
void decode(Program& program, const LoadedModule& module, const KernelSource& source,
            const Options& options);

}  // namespace ptxgen::sim
