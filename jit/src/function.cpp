// Loading and launching a kernel: the part that is the same on every backend.

#include <ptxgen/detail/backend.hpp>
#include <ptxgen/detail/launch_checks.hpp>
#include <ptxgen/support/fail.hpp>

#include "trace.hpp"

namespace ptxgen {
namespace {

constexpr std::size_t kMostParameters = 512;
constexpr int kMostThreads = 1024;

void check_loadable(const KernelSource& source, const DeviceInfo& device) {
  if (!can_run(device.arch, source.arch)) {
    fail(ErrorCode::unsupported, "{} is written for {}, but the device is {}", source.name,
         to_string(source.arch), to_string(device.arch));
  }
  require(source.shared_bytes >= 0 && source.shared_bytes <= device.shared_bytes_per_block,
          "{} needs {} bytes of shared memory, but the device has {}", source.name,
          source.shared_bytes, device.shared_bytes_per_block);
  require(source.cluster_size >= 1, "cluster_size is {}, but must be at least 1",
          source.cluster_size);
  require(source.parameters.size() <= kMostParameters, "{} has {} parameters, but the limit is {}",
          source.name, source.parameters.size(), kMostParameters);
}

void check_extent(std::string_view name, const Dim3& size, const Dim3& limit) {
  require(size.x >= 1 && size.y >= 1 && size.z >= 1 && size.x <= limit.x && size.y <= limit.y &&
              size.z <= limit.z,
          "{} is {}x{}x{}, but must be 1x1x1 to {}x{}x{}", name, size.x, size.y, size.z, limit.x,
          limit.y, limit.z);
}

}  // namespace

void detail::check_shape(const KernelSource& source, const LaunchOptions& options) {
  check_extent("grid", options.grid, {0x7fffffff, 0xffff, 0xffff});
  check_extent("block", options.block, {kMostThreads, kMostThreads, 64});
  const std::int64_t threads = options.block.x * options.block.y * options.block.z;
  require(threads <= kMostThreads, "block has {} threads, but the limit is {}", threads,
          kMostThreads);
  require(source.block_size == 0 || threads == source.block_size,
          "block has {} threads, but {} is written for {}", threads, source.name,
          source.block_size);
  require(options.grid.x % source.cluster_size == 0, "grid.x is {}, but {} has clusters of {}",
          options.grid.x, source.name, source.cluster_size);
}

void* detail::Backend::module_of(const KernelSource& source) {
  return modules_.get(source.ptx, [&] {
    dump_ptx(source);
    void* module = compile(source);
    ++compile_count_;
    return module;
  });
}

const detail::LoadedKernel& detail::Backend::load(const std::string& key,
                                                  const std::function<KernelSource()>& generate) {
  return kernels_.get(key, [&] {
    LoadedKernel kernel{generate()};
    check_loadable(kernel.source, info());
    kernel.handle = find_kernel(module_of(kernel.source), kernel.source);
    return kernel;
  });
}

void* detail::Backend::module_of_cubin(const std::string& bytes) {
  if (!runs_cubins())
    fail(ErrorCode::unsupported, "the device is {}, but a cubin needs a real GPU", info().name);
  return modules_.get(bytes, [&] { return load_cubin(bytes); });
}

Function detail::Backend::function_in(const Device& device, void* module,
                                      const KernelSource& needs) {
  const std::string key = formatted("cubin {} {} {}", module, needs.name, needs.shared_bytes);
  return {device.backend_, kernels_.get(key, [&] {
            check_loadable(needs, info());
            return LoadedKernel{needs, find_kernel(module, needs)};
          })};
}

Function::Function(std::shared_ptr<detail::Backend> backend, const detail::LoadedKernel& kernel)
    : backend_{std::move(backend)}, kernel_{&kernel} {}

const KernelSource& Function::source() const { return kernel_->source; }

int Function::resident_clusters(int block_size) const {
  detail::check_shape(source(), {.grid = source().cluster_size, .block = block_size});
  return backend_->resident_clusters(*kernel_, block_size);
}

void Function::launch(const LaunchOptions& options, std::span<const Argument> arguments) const {
  const KernelSource& kernel = source();
  detail::check_shape(kernel, options);
  require(arguments.size() == kernel.parameters.size(), "{} takes {} arguments, but got {}",
          kernel.name, kernel.parameters.size(), arguments.size());
  std::array<void*, kMostParameters> pointers;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const KernelParameter& parameter = kernel.parameters[i];
    require(arguments[i].size() == parameter.bytes, "argument {} of {} has {} bytes, but needs {}",
            parameter.name, kernel.name, arguments[i].size(), parameter.bytes);
    pointers[i] = const_cast<std::byte*>(arguments[i].data());
  }
  backend_->launch(*kernel_, options, pointers.data());
}

}  // namespace ptxgen
