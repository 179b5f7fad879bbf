// The kernels and variables that nvcc's own code registers before main(). A fat binary is loaded
// when one of its symbols is first used.

#include <deque>
#include <map>
#include <mutex>
#include <vector>

#include "runtime/runtime.hpp"

using namespace ptxgen::stand_in;

namespace {

struct Binary {
  const void* image = nullptr;
  std::vector<std::pair<void**, const char*>> managed{};  ///< The host's pointers to variables.
  CUmodule module = nullptr;

  CUmodule loaded() {
    if (module == nullptr) done(cuModuleLoadFatBinary(&module, image));
    return module;
  }
};

struct Symbol {
  Binary* binary = nullptr;
  const char* name = nullptr;
};

struct Registry {
  std::mutex mutex;
  std::deque<Binary> binaries;
  std::map<const void*, Symbol> symbols;  ///< By their addresses on the host.
};

/// It outlives the program's static objects.
Registry& the_registry() {
  static Registry& registry = *new Registry;
  return registry;
}

template <class Use>
auto with_registry(const Use& use) {
  Registry& registry = the_registry();
  const std::lock_guard lock{registry.mutex};
  return use(registry);
}

void add_symbol(const void* on_host, Binary* binary, const char* name) {
  with_registry([&](Registry& registry) { registry.symbols[on_host] = {binary, name}; });
}

cudaError_t find_variable(void** start, size_t* bytes, const void* on_host) {
  return with_registry([&](Registry& registry) {
    const auto found = registry.symbols.find(on_host);
    const bool is_variable =
        found != registry.symbols.end() &&
        cuModuleGetGlobal(as_address(start), bytes, found->second.binary->loaded(),
                          found->second.name) == CUDA_SUCCESS;
    return done(is_variable ? CUDA_SUCCESS : static_cast<CUresult>(cudaErrorInvalidSymbol));
  });
}

}  // namespace

CUfunction ptxgen::stand_in::kernel_of(const void* function) {
  return with_registry([&](Registry& registry) {
    auto* kernel = static_cast<CUfunction>(const_cast<void*>(function));
    if (const auto found = registry.symbols.find(function); found != registry.symbols.end())
      cuModuleGetFunction(&kernel, found->second.binary->loaded(), found->second.name);
    return kernel;
  });
}

cudaError_t ptxgen::stand_in::locate_symbol(void** address, const void* symbol, size_t offset,
                                            size_t bytes) {
  size_t size = 0;
  if (const cudaError_t error = find_variable(address, &size, symbol)) return error;
  if (offset > size || bytes > size - offset) return done(CUDA_ERROR_INVALID_VALUE);
  *address = static_cast<char*>(*address) + offset;
  return cudaSuccess;
}

cudaError_t cudaGetSymbolAddress(void** start, const void* symbol) {
  return find_variable(start, nullptr, symbol);
}

cudaError_t cudaGetSymbolSize(size_t* bytes, const void* symbol) {
  return find_variable(nullptr, bytes, symbol);
}

extern "C" {

Binary* __cudaRegisterFatBinary(const void* image) {
  return with_registry(
      [&](Registry& registry) { return &registry.binaries.emplace_back(Binary{image}); });
}

void __cudaRegisterFatBinaryEnd(Binary* /*binary*/) {}
void __cudaUnregisterFatBinary(Binary* /*binary*/) {}

// These three get more arguments, which say nothing that the PTX does not.

void __cudaRegisterFunction(Binary* binary, const void* on_host, const char*, const char* name) {
  add_symbol(on_host, binary, name);
}

void __cudaRegisterVar(Binary* binary, const void* on_host, const char*, const char* name) {
  add_symbol(on_host, binary, name);
}

void __cudaRegisterManagedVar(Binary* binary, void** pointer, const char*, const char* name) {
  binary->managed.emplace_back(pointer, name);
}

/// The host is about to use a `__managed__` variable.
char __cudaInitModule(Binary* binary) {
  with_registry([&](Registry& registry) {
    for (const auto& [pointer, name] : binary->managed) {
      cuModuleGetGlobal(as_address(pointer), nullptr, binary->loaded(), name);
      registry.symbols[*pointer] = {binary, name};
    }
  });
  return 1;
}
}
