#include "cuda/cuda_backend.hpp"

#include <bit>

#include <ptxgen/detail/cuda.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

#include "loader.hpp"

namespace ptxgen::detail {
namespace {

CUdevice gpu_of(CUcontext context) {
  const ContextScope scope{context};
  CUdevice device = 0;
  check(cu().CtxGetDevice(&device), "find the context's GPU");
  return device;
}

int attribute_of(CUdevice device, CUdevice_attribute which) {
  int value = 0;
  check(cu().DeviceGetAttribute(&value, which, device), "read the GPU's attributes");
  return value;
}

/// A green context has only some of its GPU's.
int sm_count_of(CUcontext context) {
#if CUDA_VERSION >= 12040
  CUdevResource sms{};
  if (cu().CtxGetDevResource != nullptr &&
      cu().CtxGetDevResource(context, &sms, CU_DEV_RESOURCE_TYPE_SM) == CUDA_SUCCESS &&
      sms.type == CU_DEV_RESOURCE_TYPE_SM) {
    return static_cast<int>(sms.sm.smCount);
  }
#endif
  return attribute_of(gpu_of(context), CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
}

/// The clock is in kilohertz and the bus in bits, and data moves on both edges of the clock.
double memory_bandwidth_of(CUdevice device) {
  return 2e3 * attribute_of(device, CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) *
         attribute_of(device, CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8;
}

DeviceInfo read_info(CUcontext context) {
  const CUdevice device = gpu_of(context);
  const auto attribute = [&](CUdevice_attribute which) { return attribute_of(device, which); };
  std::array<char, 256> name{};
  check(cu().DeviceGetName(name.data(), name.size() - 1, device), "read the GPU's name");
  std::size_t memory = 0;
  check(cu().DeviceTotalMem(&memory, device), "read the GPU's memory size");
  const int capability = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                         attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  return {
      .name = name.data(),
      .arch = best_arch_for(capability),
      .sm_count = sm_count_of(context),
      .shared_bytes_per_block = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
      .l2_bytes = static_cast<std::size_t>(attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE)),
      .memory_bytes = memory,
      .driver_version = driver_version(),
      .compute_capability = capability,
      .memory_bandwidth = memory_bandwidth_of(device)};
}

CUtensorMapDataType element_type(const TensorMapSpec& spec) {
  if (spec.rounds_to_tf32) return CU_TENSOR_MAP_DATA_TYPE_TFLOAT32;
  switch (spec.element_bytes) {
    case 1: return CU_TENSOR_MAP_DATA_TYPE_UINT8;
    case 2: return CU_TENSOR_MAP_DATA_TYPE_UINT16;
    case 4: return CU_TENSOR_MAP_DATA_TYPE_UINT32;
    default: return CU_TENSOR_MAP_DATA_TYPE_UINT64;
  }
}

CUtensorMapSwizzle swizzle_mode(int bytes) {
  switch (bytes) {
    case 32: return CU_TENSOR_MAP_SWIZZLE_32B;
    case 64: return CU_TENSOR_MAP_SWIZZLE_64B;
    case 128: return CU_TENSOR_MAP_SWIZZLE_128B;
    default: return CU_TENSOR_MAP_SWIZZLE_NONE;
  }
}

CUlaunchConfig launch_config(const KernelSource& source, const LaunchOptions& options) {
  const auto word = [](std::int64_t value) { return static_cast<unsigned>(value); };
  const auto& [grid, block] = std::tie(options.grid, options.block);
  return {word(grid.x),
          word(grid.y),
          word(grid.z),
          word(block.x),
          word(block.y),
          word(block.z),
          word(source.shared_bytes),
          options.stream,
          nullptr,
          0};
}

CUfunction function_of(const LoadedKernel& kernel) {
  return static_cast<CUfunction>(kernel.handle);
}

}  // namespace

CudaBackend::CudaBackend(CUcontext context, std::uint64_t id)
    : context_{context},
      id_{id},
      info_{read_info(context)},
      has_pool_{attribute_of(gpu_of(context), CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED) != 0} {}

bool CudaBackend::has_context() const noexcept {
  unsigned long long id = 0;
  return cu().CtxGetId(context_, &id) == CUDA_SUCCESS && id == id_;
}

CUcontext CudaBackend::context() const {
  if (has_context()) return context_;
  fail(ErrorCode::device_failure,
       "the context of this {} has been reset or destroyed; open the device and prepare again",
       info_.name);
}

void CudaBackend::quietly(const std::function<void()>& call) const noexcept {
  if (!has_context() || cu().CtxPushCurrent(context_) != CUDA_SUCCESS) return;
  const OutsideCaptures outside;
  call();
  cu().CtxPopCurrent(nullptr);
}

std::string CudaBackend::bus_id() const {
  const CUdevice device = gpu_of(context());
  std::array<char, 32> id{};
  check(cu().DeviceGetPCIBusId(id.data(), id.size() - 1, device), "read the GPU's bus address");
  return id.data();
}

std::size_t CudaBackend::free_bytes() {
  const ContextScope scope{context()};
  std::size_t free = 0;
  std::size_t total = 0;
  check(cu().MemGetInfo(&free, &total), "read how much memory is free");
  return free;
}

void* CudaBackend::allocate(std::size_t bytes) {
  const ContextScope scope{context()};
  const OutsideCaptures outside;
  CUdeviceptr address = 0;
  check(cu().MemAlloc(&address, bytes), formatted("allocate {} bytes", bytes));
  return std::bit_cast<void*>(address);
}

void CudaBackend::free(void* pointer) noexcept {
  quietly([&] {
    // The driver waits for the device when it frees plain memory, but not for the pool's. A byte of
    // plain memory gets us that wait, where synchronising the context would spoil captures.
    if (CUdeviceptr byte = 0; was_pooled(pointer) && cu().MemAlloc(&byte, 1) == CUDA_SUCCESS)
      cu().MemFree(byte);
    cu().MemFree(std::bit_cast<CUdeviceptr>(pointer));
  });
}

void* CudaBackend::allocate_on(Stream stream, std::size_t bytes) {
  if (!has_pool_) {
    if (is_capturing(stream))
      fail(ErrorCode::unsupported, "{} cannot allocate in a graph, so pass a workspace",
           info_.name);
    return allocate(bytes);
  }
  const ContextScope scope{context()};
  const OutsideCaptures outside;
  CUdeviceptr address = 0;
  check(cu().MemAllocAsync(&address, bytes, stream), formatted("allocate {} bytes", bytes));
  const std::lock_guard lock{mutex_};
  return *pooled_.insert(std::bit_cast<void*>(address)).first;
}

void CudaBackend::free_on(Stream stream, void* pointer) noexcept {
  if (!has_pool_) return free(pointer);
  quietly([&] {
    if (was_pooled(pointer)) cu().MemFreeAsync(std::bit_cast<CUdeviceptr>(pointer), stream);
  });
}

bool CudaBackend::was_pooled(void* pointer) noexcept {
  const std::lock_guard lock{mutex_};
  return pooled_.erase(pointer) != 0;
}

void CudaBackend::free_what_outlived_context() noexcept {
  const std::lock_guard lock{mutex_};
  if (pooled_.empty() || has_context()) return;
  const OutsideCaptures outside;
  for (void* pointer : pooled_) cu().MemFree(std::bit_cast<CUdeviceptr>(pointer));
  pooled_.clear();
}

void CudaBackend::upload(std::uint64_t to, const void* from, std::size_t bytes, Stream stream) {
  const ContextScope scope{context()};
  const OutsideCaptures outside;
  check(cu().MemcpyHtoDAsync(to, from, bytes, stream), "copy to the device");
  synchronize(stream);
}

void CudaBackend::download(void* to, std::uint64_t from, std::size_t bytes, Stream stream) {
  const ContextScope scope{context()};
  const OutsideCaptures outside;
  check(cu().MemcpyDtoHAsync(to, from, bytes, stream), "copy from the device");
  synchronize(stream);
}

void CudaBackend::copy(std::uint64_t to, std::uint64_t from, std::size_t bytes, Stream stream) {
  const ContextScope scope{context()};
  check(cu().MemcpyDtoDAsync(to, from, bytes, stream), "copy on the device");
}

void CudaBackend::fill(std::uint64_t to, std::uint8_t value, std::size_t bytes, Stream stream) {
  const ContextScope scope{context()};
  check(cu().MemsetD8Async(to, value, bytes, stream), "fill device memory");
}

Stream CudaBackend::create_stream() {
  const ContextScope scope{context()};
  Stream stream = nullptr;
  check(cu().StreamCreate(&stream, CU_STREAM_NON_BLOCKING), "create a stream");
  return stream;
}

void CudaBackend::destroy_stream(Stream stream) noexcept {
  quietly([&] { cu().StreamDestroy(stream); });
}

void CudaBackend::synchronize(Stream stream) {
  const ContextScope scope{context()};
  const OutsideCaptures outside;
  check(cu().StreamSynchronize(stream), "finish the stream's work");
}

std::uint64_t CudaBackend::stream_id(Stream stream) {
  const ContextScope scope{context()};
  unsigned long long id = 0;
  check(cu().StreamGetId(stream, &id), "identify the stream");
  return id;
}

bool CudaBackend::is_capturing(Stream stream) {
  const ContextScope scope{context()};
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  check(cu().StreamIsCapturing(stream, &status), "ask whether the stream is capturing");
  return status != CU_STREAM_CAPTURE_STATUS_NONE;
}

TensorMap CudaBackend::encode_tensor_map(const TensorMapSpec& spec) {
  const ContextScope scope{context()};
  constexpr std::size_t kAxes = TensorMapSpec{}.axes.size();
  std::array<cuuint64_t, kAxes> sizes{};
  std::array<cuuint64_t, kAxes> strides{};
  std::array<cuuint32_t, kAxes> box{};
  std::array<cuuint32_t, kAxes> steps{};
  for (std::size_t i = 0; i < kAxes; ++i) {
    sizes[i] = spec.axes[i].size;
    strides[i] = spec.axes[i].stride_bytes;
    box[i] = spec.axes[i].box;
    steps[i] = 1;
  }
  CUtensorMap map;
  check(cu().TensorMapEncodeTiled(&map, element_type(spec), spec.rank(),
                                  const_cast<void*>(spec.start), sizes.data(), &strides[1],
                                  box.data(), steps.data(), CU_TENSOR_MAP_INTERLEAVE_NONE,
                                  swizzle_mode(spec.swizzle_bytes),
                                  spec.fetches_line_pairs ? CU_TENSOR_MAP_L2_PROMOTION_L2_256B
                                                          : CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
                                  CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE),
        "encode a tensor map");
  return std::bit_cast<TensorMap>(map);
}

void* CudaBackend::compile(const KernelSource& source) {
  return state<Loader>().load(source, info_,
                              [this](const std::string& image) { return load_cubin(image); });
}

std::optional<DeviceSpan> CudaBackend::find_global(void* module, const std::string& name) {
  const ContextScope scope{context()};
  const OutsideCaptures outside;
  CUdeviceptr address = 0;
  std::size_t bytes = 0;
  const CUresult result =
      cu().ModuleGetGlobal(&address, &bytes, static_cast<CUmodule>(module), name.c_str());
  if (result == CUDA_ERROR_NOT_FOUND) return std::nullopt;
  check(result, "find a module's variable");
  return DeviceSpan{std::bit_cast<void*>(address), bytes};
}

void* CudaBackend::load_cubin(const std::string& bytes) {
  const ContextScope scope{context()};
  const OutsideCaptures outside;
  std::string log(std::size_t{16} << 10, '\0');
  CUjit_option options[] = {CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  void* values[] = {log.data(), std::bit_cast<void*>(log.size() - 1)};
  CUmodule module = nullptr;
  try {
    check(cu().ModuleLoadDataEx(&module, bytes.c_str(), std::size(options), options, values),
          "load the module");
  } catch (const Error& error) {
    fail(error.code(), "{}", trim(formatted("{}\n{}", error.what(), log.erase(log.find('\0')))));
  }
  return module;
}

void* CudaBackend::find_kernel(void* module, const KernelSource& source) {
  const ContextScope scope{context()};
  const OutsideCaptures outside;
  CUfunction function = nullptr;
  check(cu().ModuleGetFunction(&function, static_cast<CUmodule>(module), source.name.c_str()),
        formatted("find {} in its module", source.name));
  // Sources that differ only in their dynamic shared memory get the same function, so allow it all.
  int static_bytes = 0;
  check(cu().FuncGetAttribute(&static_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function),
        "read a kernel's shared memory");
  const int room = info_.shared_bytes_per_block - static_bytes;
  require(source.shared_bytes <= room,
          "{} needs {} bytes of dynamic shared memory, but its static arrays leave {}", source.name,
          source.shared_bytes, room);
  check(cu().FuncSetAttribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, room),
        "allow a kernel its shared memory");
  return function;
}

int CudaBackend::resident_clusters(const LoadedKernel& kernel, int block_size) {
  const ContextScope scope{context()};
  const KernelSource& source = kernel.source;
  int count = 0;
  if (source.cluster_size == 1) {
    check(cu().OccupancyMaxActiveBlocksPerMultiprocessor(&count, function_of(kernel), block_size,
                                                         source.shared_bytes),
          "count resident blocks");
    return count * info_.sm_count;
  }
  const CUlaunchConfig config =
      launch_config(source, {.grid = source.cluster_size, .block = block_size});
  check(cu().OccupancyMaxActiveClusters(&count, function_of(kernel), &config),
        "count resident clusters");
  return count;
}

void CudaBackend::launch(const LoadedKernel& kernel, const LaunchOptions& options,
                         void** arguments) {
  const ContextScope scope{context()};
  CUlaunchConfig config = launch_config(kernel.source, options);
  CUlaunchAttribute early_start{};
  if (options.pdl) {
    early_start.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    early_start.value.programmaticStreamSerializationAllowed = 1;
    config.attrs = &early_start;
    config.numAttrs = 1;
  }
  const CUresult result = cu().LaunchKernelEx(&config, function_of(kernel), arguments, nullptr);
  if (result != CUDA_SUCCESS) check(result, "launch " + kernel.source.name);
}

void prefer_shared_memory(const Device& device, const std::string& key) {
  if (dynamic_cast<CudaBackend*>(&device.backend()) == nullptr) return;
  const ContextScope scope{device};
  check(cu().FuncSetAttribute(function_of(device.backend().load(key, {})),
                              CU_FUNC_ATTRIBUTE_PREFERRED_SHARED_MEMORY_CARVEOUT,
                              CU_SHAREDMEM_CARVEOUT_MAX_SHARED),
        "set a kernel's share of L1");
}

std::function<void()> bare_launcher(const Device& device, const KernelSource& source,
                                    Stream stream) {
  const ContextScope scope{device};
  CUfunction function = function_of(device.backend().load(source.ptx, [&] { return source; }));
  return [function, stream] {
    check(cu().LaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, nullptr, nullptr),
          "launch a kernel");
  };
}

}  // namespace ptxgen::detail
