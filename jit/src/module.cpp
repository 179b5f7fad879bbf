#include <ptxgen/cubin.hpp>
#include <ptxgen/detail/backend.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen::jit {
namespace {

void* load(const Device& device, const Cubin& cubin) {
  const DeviceInfo& info = device.info();
  if (!cubin.can_run_on(info)) {
    fail(ErrorCode::unsupported, "the cubin is for {}, but {} is sm_{}", cubin.target(), info.name,
         compute_capability_of(info));
  }
  return device.backend().module_of_cubin(cubin.bytes());
}

}  // namespace

Module::Module(const Device& device, Cubin cubin)
    : device_{device}, cubin_{std::move(cubin)}, handle_{load(device, cubin_)} {}

Function Module::kernel(std::string_view name, int dynamic_shared_bytes) const {
  const KernelInfo& kernel = cubin_.kernel(name);
  KernelSource needs{.name = kernel.name,
                     .arch = device_.info().arch,
                     .block_size = kernel.block_size,
                     .shared_bytes = dynamic_shared_bytes,
                     .cluster_size = kernel.cluster_size};
  for (const std::size_t bytes : kernel.parameter_bytes)
    needs.parameters.push_back({std::to_string(needs.parameters.size() + 1), bytes});
  return device_.backend().function_in(device_, handle_, needs);
}

DeviceSpan Module::global(std::string_view name) const {
  const Cubin::Names& names = cubin_.names();
  auto lowered = names.find(name);
  if (lowered == names.end()) lowered = names.find(formatted("&{}", name));
  const std::optional<DeviceSpan> found = device_.backend().find_global(
      handle_, lowered == names.end() ? std::string{name} : lowered->second);
  require(found.has_value(), "the cubin has no variable '{}'", printable(name));
  return *found;
}

DeviceSpan Module::global(std::string_view name, std::size_t bytes) const {
  const DeviceSpan memory = global(name);
  require(memory.size() == bytes, "{} has {} bytes, but the type has {}", name,
          memory.size().value_or(0), bytes);
  return memory;
}

}  // namespace ptxgen::jit
