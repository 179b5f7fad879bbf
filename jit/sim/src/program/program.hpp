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

/// A function. None calls itself, so each has one fixed place in registers and in local memory.
struct Callee {
  std::string name;
  std::optional<std::uint32_t> entry{};  ///< Missing for one that the driver provides.
  std::uint32_t return_slot = 0;
  std::vector<Extent> parameters{};
  std::vector<Extent> results{};
};

struct Instruction {
  const Semantics* semantics = nullptr;
  std::optional<Operand> guard{};
  /// Vectors, pairs and coordinates are spelled out. A call's variables are their addresses.
  std::vector<Operand> results{};
  std::vector<Operand> sources{};
  std::uint32_t target = 0;        ///< Of a branch.
  const Callee* callee = nullptr;  ///< Whom it calls or returns from; null for the kernel's `ret`.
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
  std::map<std::pair<std::string, const void*>, Semantics> semantics{};  ///< By opcode and row.

  std::uint32_t slots = 0;
  std::vector<Lanes> constants{};
  std::vector<SpecialSlot> specials{};

  Layout parameters{};
  Layout shared{};
  Layout local{};
  int dynamic_shared_bytes = 0;
  int shared_bytes = 0;  ///< All that a block takes of an SM's.
};

class DeviceMemory;

/// Both throw what a driver would: an error that names the line.
[[nodiscard]] LoadedModule load_module(const KernelSource& source, DeviceMemory& memory);
void decode(Program& program, const LoadedModule& module, const KernelSource& source,
            const Options& options);

}  // namespace ptxgen::sim
