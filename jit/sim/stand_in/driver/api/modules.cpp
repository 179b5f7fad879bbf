// Modules and their kernels. A library is a module, and a CUkernel is a CUfunction.

#include <algorithm>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/support/math.hpp>

#include "driver/context.hpp"

using namespace ptxgen;
using namespace ptxgen::stand_in;

namespace {

constexpr std::size_t kLargestImage = 1 << 30;

template <class Handle>
auto load(Handle* module, const void* image) {
  return [=](Context& context) {
    expect(image != nullptr, CUDA_ERROR_INVALID_VALUE, "the image is null");
    hand_out(module, context.modules.add(image, context.gpu, context.allocations));
  };
}

template <class Handle>
auto load_file(Handle* module, const char* path) {
  return [=](Context& context) {
    expect(std::filesystem::exists(&at(path)), CUDA_ERROR_FILE_NOT_FOUND, "there is no {}", path);
    load(module, detail::read_file(path, kLargestImage).c_str())(context);
  };
}

template <class Handle>
auto find_kernel(Handle* kernel, const void* handle, const char* name) {
  return [=](Context& context) {
    Module& module = context.modules[handle];
    const auto& all = module.loaded.ir.functions;
    const auto function = std::ranges::find_if(all, [&](const ptx::ir::Function& each) {
      return each.is_kernel && each.has_body && each.name == &at(name);
    });
    if (function == all.end()) throw Failure{CUDA_ERROR_NOT_FOUND};
    Kernel*& known = module.kernels[name];
    if (known == nullptr) known = context.kernels.add(module, *function, context.gpu);
    hand_out(kernel, known);
  };
}

auto find_variable(CUdeviceptr* start, size_t* bytes, const void* module, const char* name) {
  return [=](Context& context) {
    const auto& all = context.modules[module].loaded.addresses;
    const auto found = all.find(&at(name));
    if (found == all.end()) throw Failure{CUDA_ERROR_NOT_FOUND};
    if (start != nullptr) *start = found->second;
    if (bytes != nullptr) *bytes = context.gpu.memory.find(found->second, 0).segment->bytes;
  };
}

CUfunction as_function(CUkernel kernel) { return reinterpret_cast<CUfunction>(kernel); }

}  // namespace

CUresult cuModuleLoad(CUmodule* module, const char* path) { return serve(load_file(module, path)); }

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return serve(load(module, image));
}

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned, CUjit_option*, void**) {
  return serve(load(module, image));
}

CUresult cuModuleLoadFatBinary(CUmodule* module, const void* image) {
  return serve(load(module, image));
}

CUresult cuLibraryLoadData(CUlibrary* library, const void* image, CUjit_option*, void**, unsigned,
                           CUlibraryOption*, void**, unsigned) {
  return serve(load(library, image));
}

CUresult cuLibraryLoadFromFile(CUlibrary* library, const char* path, CUjit_option*, void**,
                               unsigned, CUlibraryOption*, void**, unsigned) {
  return serve(load_file(library, path));
}

CUresult cuModuleUnload(CUmodule) { return serve(ignore); }
CUresult cuLibraryUnload(CUlibrary) { return serve(ignore); }

CUresult cuModuleGetLoadingMode(CUmoduleLoadingMode* mode) {
  return serve([&](Context& /*context*/) { at(mode) = CU_MODULE_LAZY_LOADING; });
}

CUresult cuLibraryGetModule(CUmodule* module, CUlibrary library) {
  return serve([&](Context& context) { hand_out(module, &context.modules[library]); });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
  return serve(find_kernel(function, module, name));
}

CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
  return serve(find_kernel(kernel, library, name));
}

CUresult cuKernelGetFunction(CUfunction* function, CUkernel kernel) {
  return serve([&](Context& context) { hand_out(function, &context.kernels[kernel]); });
}

CUresult cuModuleGetGlobal(CUdeviceptr* start, size_t* bytes, CUmodule module, const char* name) {
  return serve(find_variable(start, bytes, module, name));
}

CUresult cuLibraryGetGlobal(CUdeviceptr* start, size_t* bytes, CUlibrary library,
                            const char* name) {
  return serve(find_variable(start, bytes, library, name));
}

CUresult cuFuncGetAttribute(int* value, CUfunction_attribute which, CUfunction function) {
  return serve([&](Context& context) { at(value) = context.kernels[function].attribute(which); });
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute which, int value) {
  return serve([&](Context& context) { context.kernels[function].set_attribute(which, value); });
}

CUresult cuKernelGetAttribute(int* value, CUfunction_attribute which, CUkernel kernel, CUdevice) {
  return cuFuncGetAttribute(value, which, as_function(kernel));
}

CUresult cuKernelSetAttribute(CUfunction_attribute which, int value, CUkernel kernel, CUdevice) {
  return cuFuncSetAttribute(as_function(kernel), which, value);
}

CUresult cuFuncSetCacheConfig(CUfunction, CUfunc_cache) { return serve(ignore); }

CUresult cuFuncGetName(const char** name, CUfunction function) {
  return serve([&](Context& context) { at(name) = context.kernels[function].name().c_str(); });
}

CUresult cuFuncGetParamInfo(CUfunction function, size_t index, size_t* offset, size_t* bytes) {
  return serve([&](Context& context) {
    const Kernel& kernel = context.kernels[function];
    at(offset) = kernel.offset_of(index);
    if (bytes != nullptr) *bytes = kernel.parameters()[index].bytes();
  });
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks, CUfunction function, int threads,
                                                     size_t shared_bytes) {
  return serve([&](Context& context) {
    at(blocks) = context.kernels[function].blocks_per_sm(threads, shared_bytes);
  });
}

CUresult cuOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(int* blocks, CUfunction function,
                                                              int threads, size_t shared_bytes,
                                                              unsigned /*flags*/) {
  return cuOccupancyMaxActiveBlocksPerMultiprocessor(blocks, function, threads, shared_bytes);
}

CUresult cuOccupancyMaxActiveClusters(int* clusters, CUfunction function,
                                      const CUlaunchConfig* config) {
  return serve([&](Context& context) {
    at(clusters) = context.kernels[function].resident_clusters(at(config));
  });
}

CUresult cuOccupancyMaxPotentialBlockSize(int* grid, int* block, CUfunction function,
                                          CUoccupancyB2DSize shared_bytes_for, size_t shared_bytes,
                                          int most_threads) {
  return serve([&](Context& context) {
    Kernel& kernel = context.kernels[function];
    const int allowed = kernel.attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    at(grid) = at(block) = 0;
    for (int threads = most_threads == 0 ? allowed : std::min(most_threads, allowed); threads > 0;
         threads = round_up(threads, sim::kWarpSize) - sim::kWarpSize) {
      const std::size_t bytes = shared_bytes_for ? shared_bytes_for(threads) : shared_bytes;
      const int blocks = kernel.blocks_per_sm(threads, bytes) * context.gpu.info().sm_count;
      if (blocks * threads > *grid * *block) std::tie(*grid, *block) = std::pair{blocks, threads};
    }
  });
}
