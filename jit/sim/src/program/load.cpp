// Reads a module, and gives its variables their memory and their first values.

#include <cstring>

#include <ptxgen/detail/ptx/loading.hpp>
#include <ptxgen/ptx/parser.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/overloaded.hpp>

#include "memory.hpp"
#include "program/constants.hpp"
#include "program/program.hpp"

namespace ptxgen::sim {
namespace {

namespace ir = ptx::ir;

ir::Module parse_checked(const KernelSource& source) {
  try {
    return ptx::parse_loadable(source.ptx, source.name);
  } catch (const ptx::ParseError& error) {
    fail(error.code() == ErrorCode::unsupported ? error.code() : ErrorCode::compile_failed, "{}",
         error.what());
  }
}

void initialise(const ir::Variable& variable, const LoadedModule& module, Segment& segment) {
  const auto bits_of =
      Overloaded{[&](const ir::Pointer& pointer) -> Bits {
                   const auto found = module.addresses.find(pointer.name);
                   return found == module.addresses.end() ? 0 : found->second + pointer.offset;
                 },
                 [](const ir::Integer& integer) -> Bits { return integer.value; },
                 [&](const ir::Float& number) { return constant_bits(number, variable.type); }};
  const int bytes = bit_width(variable.type) / 8;
  for (std::size_t i = 0; i < variable.initial.size(); ++i) {
    const Bits bits = std::visit(bits_of, variable.initial[i]);
    std::memcpy(segment.data() + i * bytes, &bits, bytes);
  }
  segment.shadow.initialise();
}

}  // namespace

LoadedModule load_module(const KernelSource& source, DeviceMemory& memory) {
  LoadedModule module{source.ptx, parse_checked(source)};
  for (std::size_t i = 0; i < module.text.size(); ++i) {
    if (module.text[i] == '\n') module.line_starts.push_back(i + 1);
  }
  for (const ir::Variable& variable : module.ir.variables) {
    if (variable.space != Space::global && variable.space != Space::constant) continue;
    module.addresses[variable.name] =
        memory.allocate(variable.space, variable.bytes(), variable.name);
  }
  for (const ir::Variable& variable : module.ir.variables) {
    if (const auto found = module.addresses.find(variable.name); found != module.addresses.end())
      initialise(variable, module, *memory.find(found->second, 0).segment);
  }
  return module;
}

}  // namespace ptxgen::sim
