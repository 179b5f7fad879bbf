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

Bits value_of(const ir::Pointer& pointer, const LoadedModule& module) {
  const auto found = module.addresses.find(pointer.name);
  const Bits address = found != module.addresses.end()
                           ? found->second
                           : module.address_of(*module.find_function(pointer.name));
  return (address + pointer.offset) >> 8 * pointer.byte.value_or(0);
}

void initialise(const ir::Variable& variable, const LoadedModule& module, Segment& segment) {
  const auto bits_of =
      Overloaded{[&](const ir::Pointer& pointer) { return value_of(pointer, module); },
                 [](const ir::Integer& integer) -> Bits { return integer.value; },
                 [&](const ir::Float& number) { return constant_bits(number, variable.type); }};
  const int bytes = bit_width(variable.type) / 8;
  for (std::size_t i = 0; i < variable.initial.size(); ++i) {
    const Bits bits = std::visit(bits_of, variable.initial[i]);
    std::memcpy(segment.data() + i * bytes, &bits, std::min<std::size_t>(bytes, sizeof bits));
  }
  segment.shadow.initialise();
}

}  // namespace

const ir::Function* LoadedModule::find_function(std::string_view name) const {
  const auto named = [&](std::string_view wanted) {
    const ptx::ir::Function* found = nullptr;
    for (const ptx::ir::Function& each : ir.functions) {
      if (each.name == wanted && (found == nullptr || each.has_body)) found = &each;
    }
    return found;
  };
  const ptx::ir::Function* found = named(name);
  return found != nullptr && !found->alias_of.empty() ? named(found->alias_of) : found;
}

Bits LoadedModule::address_of(const ptx::ir::Function& function) const {
  constexpr Bits kFirst = 0x7000'0000;
  constexpr Bits kStep = 16;
  return kFirst + kStep * (&function - ir.functions.data());
}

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
