#include "driver/module.hpp"

#include <algorithm>
#include <cstring>

#include <ptxgen/detail/launch_checks.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>

#include "driver/device_attributes.hpp"
#include "driver/handles.hpp"
#include "driver/images.hpp"
#include "driver/process.hpp"

namespace ptxgen::stand_in {
namespace {

/// Only ptxas knows how many a kernel needs. With so few, they never limit its occupancy.
constexpr int kNominalRegisters = 32;

constexpr int kLargestPortableCluster = 8;
constexpr int kLargestCluster = 16;

const CUlaunchAttributeValue* find_attribute(const CUlaunchConfig& config, CUlaunchAttributeID id) {
  const std::span all{config.attrs, config.numAttrs};
  const auto found = std::ranges::find(all, id, &CUlaunchAttribute::id);
  return found == all.end() ? nullptr : &found->value;
}

int volume(const Dim3& size) { return static_cast<int>(size.x * size.y * size.z); }

std::string to_string(const Dim3& size) { return formatted("{}x{}x{}", size.x, size.y, size.z); }

}  // namespace

Module::Module(const void* image, sim::Gpu& gpu, Allocations& allocations)
    : loaded{sim::load_module({.name = "the program's PTX", .ptx = ptx_in(image, gpu.info().arch)},
                              gpu.memory)} {
  if (!can_run(gpu.info().arch, loaded.ir.target)) {
    fail(ErrorCode::unsupported,
         "the program's PTX is for {0}, but the simulated GPU is {1}. Give --arch {0}",
         to_string(loaded.ir.target), to_string(gpu.info().arch));
  }
  // The host uses these at the same addresses, so they move into its memory.
  for (const ptx::ir::Variable& variable : loaded.ir.variables) {
    if (!variable.is_managed) continue;
    std::uint64_t& address = loaded.addresses.at(variable.name);
    const CUdeviceptr managed = allocations.allocate(Allocations::Kind::managed, variable.bytes());
    std::memcpy(std::bit_cast<void*>(managed), gpu.memory.find(address, 0).segment->data(),
                variable.bytes());
    gpu.memory.free(std::exchange(address, managed));
  }
}

const sim::Program& Kernel::program(int dynamic_shared_bytes) {
  const auto [entry, is_new] = programs_.try_emplace(dynamic_shared_bytes);
  if (is_new) {
    decode(entry->second, module_.loaded, {.name = name(), .shared_bytes = dynamic_shared_bytes},
           gpu_.options);
  }
  return entry->second;
}

std::optional<Dim3> Kernel::directive(std::string_view directive_name) const {
  const auto found =
      std::ranges::find(function_.directives, directive_name, &ptx::ir::Directive::name);
  if (found == function_.directives.end()) return std::nullopt;
  std::vector<int> values = found->values;
  values.resize(3, 1);
  return Dim3{values[0], values[1], values[2]};
}

std::size_t Kernel::offset_of(std::size_t parameter) const {
  expect(parameter < parameters().size(), CUDA_ERROR_INVALID_VALUE, "");
  const std::size_t end =
      parameter == 0 ? 0 : offset_of(parameter - 1) + parameters()[parameter - 1].bytes();
  return round_up(end, sim::alignment_of(parameters()[parameter]));
}

int Kernel::attribute(CUfunction_attribute which) {
  if (const auto found = chosen_.find(which); found != chosen_.end()) return found->second;
  const Dim3 cluster = directive("reqnctapercluster").value_or(Dim3{0, 0, 0});
  switch (which) {
    case CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK:
      return volume(directive("reqntid").value_or(directive("maxntid").value_or(kMostThreads)));
    case CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES: return program().shared_bytes;
    case CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES:
      return kUsualSharedBytes - program().shared_bytes;
    case CU_FUNC_ATTRIBUTE_NUM_REGS:
      return volume(directive("maxnreg").value_or(kNominalRegisters));
    case CU_FUNC_ATTRIBUTE_PTX_VERSION: return sm_number(module_.loaded.ir.target);
    case CU_FUNC_ATTRIBUTE_BINARY_VERSION: return compute_capability_of(gpu_.info());
    case CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT: return CU_SHAREDMEM_CARVEOUT_DEFAULT;
    case CU_FUNC_ATTRIBUTE_CLUSTER_SIZE_MUST_BE_SET: return directive("explicitcluster") ? 1 : 0;
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH: return static_cast<int>(cluster.x);
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT: return static_cast<int>(cluster.y);
    case CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH: return static_cast<int>(cluster.z);
    default: return 0;
  }
}

void Kernel::set_attribute(CUfunction_attribute which, int value) {
  require(which >= CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES && which < CU_FUNC_ATTRIBUTE_MAX,
          "attribute {} cannot be set", static_cast<int>(which));
  if (which == CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) {
    const int room = gpu_.info().shared_bytes_per_block - program().shared_bytes;
    require(value <= room, "{} asks for {} bytes of dynamic shared memory, but can have {}", name(),
            value, room);
  }
  chosen_[which] = value;
}

int Kernel::blocks_per_sm(int threads, std::size_t dynamic_shared_bytes) {
  require(threads >= 1, "a block has {} threads", threads);
  if (threads > attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK) ||
      std::cmp_greater(dynamic_shared_bytes,
                       attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)))
    return 0;
  return sim::Sms{gpu_.info()}.blocks_that_fit({.program = &program(), .block = threads},
                                               static_cast<int>(dynamic_shared_bytes));
}

Dim3 Kernel::cluster_of(const CUlaunchConfig& config) {
  const Dim3 required{attribute(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH),
                      attribute(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
                      attribute(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)};
  Dim3 cluster = volume(required) == 0 ? Dim3{} : required;
  if (const auto* given = find_attribute(config, CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION))
    cluster = {given->clusterDim.x, given->clusterDim.y, given->clusterDim.z};
  expect(volume(required) == 0 || to_string(cluster) == to_string(required),
         CUDA_ERROR_INVALID_CLUSTER_SIZE, "a cluster is {}, but {} needs {}", to_string(cluster),
         name(), to_string(required));
  const int most = device_attribute(gpu_.info(), CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) == 0 ? 1
                   : attribute(CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) == 0
                       ? kLargestPortableCluster
                       : kLargestCluster;
  expect(std::max({cluster.x, cluster.y, cluster.z}) <= most && volume(cluster) >= 1 &&
             volume(cluster) <= most,
         CUDA_ERROR_INVALID_CLUSTER_SIZE, "a cluster is {}, but must have 1 to {} blocks",
         to_string(cluster), most);
  return cluster;
}

int Kernel::resident_clusters(const CUlaunchConfig& config) {
  const int threads = volume({config.blockDimX, config.blockDimY, config.blockDimZ});
  return blocks_per_sm(threads, config.sharedMemBytes) * gpu_.info().sm_count /
         volume(cluster_of(config));
}

void Kernel::launch(const CUlaunchConfig& config, void** arguments, Stream stream) {
  const Dim3 grid{config.gridDimX, config.gridDimY, config.gridDimZ};
  const Dim3 block{config.blockDimX, config.blockDimY, config.blockDimZ};
  detail::check_shape({.name = name(), .block_size = volume(directive("reqntid").value_or(0))},
                      {.grid = grid, .block = block});
  const Dim3 cluster = cluster_of(config);
  expect(grid.x % cluster.x == 0 && grid.y % cluster.y == 0 && grid.z % cluster.z == 0,
         CUDA_ERROR_INVALID_CLUSTER_SIZE, "the grid is {}, which is no multiple of a cluster of {}",
         to_string(grid), to_string(cluster));
  const int most_bytes = attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
  require(std::cmp_less_equal(config.sharedMemBytes, most_bytes),
          "{} gets {} bytes of dynamic shared memory, but its MaxDynamicSharedMemorySize is {}",
          name(), config.sharedMemBytes, most_bytes);
  require(arguments != nullptr || parameters().empty(), "{} gets no arguments", name());

  const sim::LaunchShape shape{
      &program(static_cast<int>(config.sharedMemBytes)), 0, grid, block, volume(cluster), cluster};
  const auto* cooperative = find_attribute(config, CU_LAUNCH_ATTRIBUTE_COOPERATIVE);
  const bool is_cooperative = cooperative != nullptr && cooperative->cooperative != 0;
  if (is_cooperative) {
    const int fit = resident_clusters(config) * shape.cluster_size;
    expect(shape.blocks() <= fit, CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE,
           "the grid has {} blocks, but {} can be resident at once", shape.blocks(), fit);
  }
  const auto* early = find_attribute(config, CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION);
  gpu_.launch(shape, arguments, stream,
              early != nullptr && early->programmaticStreamSerializationAllowed != 0,
              is_cooperative ? sim::Placement::together : sim::Placement::in_order);
  note_launch();
}

}  // namespace ptxgen::stand_in
