// Uses what the runtime serves, and checks every result.

#include <cooperative_groups.h>
#include <cudaTypedefs.h>

#include <cuda/pipeline>
#include <numeric>
#include <string>
#include <thread>

#include "check.cuh"

namespace cg = cooperative_groups;
using Ints = std::vector<int>;

__constant__ int addends[2];
__device__ int total = 5;
__managed__ int shared_with_host = 3;

__global__ void add(int* values, int addend) { values[threadIdx.x] += addend; }
__global__ void add_constants() { atomicAdd(&total, addends[0] + addends[1]); }
__global__ void double_managed() { shared_with_host *= 2; }
__global__ void greet() { printf("thread %d says %s\n", threadIdx.x, "hello"); }

__global__ void reverse(int* values, int count) {
  extern __shared__ int staged[];
  for (int i = threadIdx.x; i < count; i += blockDim.x) staged[i] = values[i];
  __syncthreads();
  for (int i = threadIdx.x; i < count; i += blockDim.x) values[i] = staged[count - 1 - i];
}

/// Adds up five rows of 64, two of which are on their way at a time.
__global__ void add_rows(const int* rows, int* sums) {
  __shared__ int stages[2][64];
#pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::pipeline_shared_state<cuda::thread_scope_block, 2> state;
  const cg::thread_block block = cg::this_thread_block();
  auto pipeline = cuda::make_pipeline(block, &state);
  for (int row = 0, fetched = 0; row < 5; ++row) {
    for (; fetched < 5 && fetched < row + 2; ++fetched) {
      pipeline.producer_acquire();
      cuda::memcpy_async(block, stages[fetched % 2], rows + 64 * fetched, sizeof *stages, pipeline);
      pipeline.producer_commit();
    }
    pipeline.consumer_wait();
    sums[threadIdx.x] += stages[row % 2][63 - threadIdx.x];
    pipeline.consumer_release();
  }
}

__global__ void rotate_grid(int* values) {
  const int next = values[(blockIdx.x + 1) % gridDim.x];
  cg::this_grid().sync();
  if (threadIdx.x == 0) values[blockIdx.x] = next;
}

__global__ void swap_in_cluster(int* values) {
#if __CUDA_ARCH__ >= 900
  __shared__ int own;
  const cg::cluster_group cluster = cg::this_cluster();
  int& value = values[blockIdx.y * gridDim.x + blockIdx.x];
  own = value;
  cluster.sync();
  value = *cluster.map_shared_rank(&own, cluster.block_index().y ^ 1);
  cluster.sync();
#endif
}

__global__ void load_box(const __grid_constant__ CUtensorMap map, int* out) {
#if __CUDA_ARCH__ >= 900
  __shared__ alignas(128) int box[8];
  __shared__ unsigned long long barrier;
  const unsigned to = __cvta_generic_to_shared(box), full = __cvta_generic_to_shared(&barrier);
  asm volatile(
      "{ .reg .pred done;\n"
      "mbarrier.init.shared.b64 [%2], 1;\n"
      "fence.proxy.async;\n"
      "mbarrier.arrive.expect_tx.shared.b64 _, [%2], 32;\n"
      "cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes"
      " [%0], [%1, {4, 1}], [%2];\n"
      "again: mbarrier.try_wait.parity.shared.b64 done, [%2], 0;\n"
      "@!done bra again; }" ::"r"(to), "l"(&map), "r"(full) : "memory");
  for (int i = 0; i < 8; ++i) out[i] = box[i];
#endif
}

/// Every lane stores the same box, as in CUTLASS.
__global__ void store_box(const __grid_constant__ CUtensorMap map) {
#if __CUDA_ARCH__ >= 900
  __shared__ alignas(128) int box[8];
  box[threadIdx.x] = -1 - static_cast<int>(threadIdx.x);
  asm volatile("fence.proxy.async;" ::: "memory");
  __syncthreads();
  const unsigned from = __cvta_generic_to_shared(box);
  asm volatile(
      "cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {0, 0}], [%1];\n"
      "cp.async.bulk.commit_group;\n"
      "cp.async.bulk.wait_group 0;" ::"l"(&map), "r"(from) : "memory");
#endif
}

Ints counting(int count) {
  Ints values(count);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

void use_memory() {
  int* values = uploaded(counting(8));
  CALL(cudaMemset(values + 6, 0, 2 * sizeof(int)));
  CALL(cudaMemcpy(values, values + 4, 2 * sizeof(int), cudaMemcpyDeviceToDevice));
  CHECK(downloaded(values, 8) == Ints{4, 5, 2, 3, 4, 5, 0, 0});
  Ints column(4);
  CALL(cudaMemcpy2D(column.data(), 4, values + 1, 8, 4, 4, cudaMemcpyDeviceToHost));
  CHECK(column == Ints{5, 3, 5, 0});

  int *managed = nullptr, *pinned = nullptr;
  CALL(cudaMallocManaged(&managed, sizeof(int)));
  CALL(cudaMallocHost(&pinned, sizeof(int)));
  CALL(cudaHostRegister(column.data(), sizeof(int), cudaHostRegisterDefault));
  *managed = *pinned = 5;
  for (int* each : {managed, pinned, column.data()}) add<<<1, 1>>>(each, 2);
  CALL(cudaDeviceSynchronize());
  CHECK(*managed == 7 && *pinned == 7 && column[0] == 7);

  const auto type_of = [](const void* pointer) {
    cudaPointerAttributes attributes;
    CALL(cudaPointerGetAttributes(&attributes, pointer));
    return attributes.type;
  };
  CHECK(type_of(values + 1) == cudaMemoryTypeDevice && type_of(pinned) == cudaMemoryTypeHost);
  CHECK(type_of(managed) == cudaMemoryTypeManaged && type_of(&values) == cudaMemoryTypeUnregistered);
  CALL(cudaHostUnregister(column.data()));
  CALL(cudaFreeHost(pinned));
  CALL(cudaFree(managed));
  CALL(cudaFree(values));
}

void use_symbols() {
  const int second = 10;
  CALL(cudaMemcpyToSymbol(addends, &second, sizeof second, sizeof(int)));
  add_constants<<<3, 2>>>();
  int* address = nullptr;
  CALL(cudaGetSymbolAddress(reinterpret_cast<void**>(&address), total));
  CHECK(downloaded(address, 1) == Ints{65});
  ++shared_with_host;
  double_managed<<<1, 1>>>();
  CALL(cudaDeviceSynchronize());
  CHECK(shared_with_host == 8);
}

/// Any missing order would be a finding.
void use_streams() {
  cudaStream_t first, second, blocking;
  cudaEvent_t start, middle, end;
  for (auto* each : {&first, &second}) CALL(cudaStreamCreateWithFlags(each, cudaStreamNonBlocking));
  for (auto* each : {&start, &middle, &end}) CALL(cudaEventCreate(each));
  int* value = nullptr;
  int staged = 1;
  CALL(cudaMallocAsync(&value, sizeof(int), first));
  CALL(cudaEventRecord(start, first));
  CALL(cudaMemcpyAsync(value, &staged, sizeof staged, cudaMemcpyHostToDevice, first));
  staged = -1;
  add<<<1, 1, 0, first>>>(value, 2);
  CALL(cudaEventRecord(middle, first));
  CALL(cudaStreamWaitEvent(second, middle));
  add<<<1, 1, 0, second>>>(value, 4);
  CALL(cudaEventRecord(end, second));
  CALL(cudaEventSynchronize(end));
  float milliseconds = 0;
  CALL(cudaEventElapsedTime(&milliseconds, start, end));
  CHECK(milliseconds > 0);

  CALL(cudaStreamCreate(&blocking));
  add<<<1, 1, 0, cudaStreamLegacy>>>(value, 8);
  add<<<1, 1, 0, blocking>>>(value, 16);
  CALL(cudaStreamDestroy(blocking));
  add<<<1, 1, 0, cudaStreamLegacy>>>(value, 32);
  std::thread{[=] { add<<<1, 1, 0, cudaStreamPerThread>>>(value, 64); }}.join();
  CALL(cudaLaunchHostFunc(cudaStreamLegacy, [](void* data) { *static_cast<int*>(data) = 9; }, &staged));
  CHECK(downloaded(value, 1) == Ints{127} && staged == 9);
  CALL(cudaFreeAsync(value, first));
}

void use_large_shared_memory(const cudaDeviceProp& device) {
  const int count = 20'000, bytes = count * sizeof(int);
  int* values = uploaded(counting(count));
  reverse<<<1, 64, bytes>>>(values, count);
  CHECK(cudaPeekAtLastError() == cudaErrorInvalidValue);
  CHECK(std::string{cudaGetErrorName(cudaGetLastError())} == "cudaErrorInvalidValue");
  CALL(cudaGetLastError());
  CALL(cudaFuncSetAttribute(reverse, cudaFuncAttributeMaxDynamicSharedMemorySize, bytes));
  reverse<<<1, 64, bytes>>>(values, count);
  CHECK(downloaded(values, 2) == Ints{count - 1, count - 2});
  int blocks = 0;
  CALL(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, reverse, 64, bytes));
  CHECK(blocks == 2 && device.sharedMemPerMultiprocessor / bytes == 2);
}

void use_pipeline() {
  int* sums = uploaded(Ints(64));
  add_rows<<<1, 64>>>(uploaded(counting(5 * 64)), sums);
  CHECK(downloaded(sums, 2) == Ints{955, 950});
}

void use_cooperative_launch() {
  int* values = uploaded(counting(40));
  void* arguments[] = {&values};
  CALL(cudaLaunchCooperativeKernel(rotate_grid, 40, 64, arguments));
  const Ints rotated = downloaded(values, 40);
  for (int i = 0; i < 40; ++i) CHECK(rotated[i] == (i + 1) % 40);
  CHECK(cudaLaunchCooperativeKernel(rotate_grid, 1000, 1024, arguments) ==
        cudaErrorCooperativeLaunchTooLarge);
}

void use_clusters() {
  int* values = uploaded(counting(6));
  cudaLaunchAttribute cluster{cudaLaunchAttributeClusterDimension};
  cluster.val.clusterDim = {1, 2, 1};
  cudaLaunchConfig_t config{{3, 2}, 1, 0, nullptr, &cluster, 1};
  CALL(cudaLaunchKernelEx(&config, swap_in_cluster, values));
  CHECK(downloaded(values, 6) == Ints{3, 4, 5, 0, 1, 2});
  config.gridDim.y = 3;
  CHECK(cudaLaunchKernelEx(&config, swap_in_cluster, values) == cudaErrorInvalidClusterSize);
}

void use_tensor_map() {
  void* found = nullptr;
  CALL(cudaGetDriverEntryPointByVersion("cuTensorMapEncodeTiled", &found, 12000, cudaEnableDefault));
  const cuuint64_t sizes[] = {8, 2}, strides[] = {32};
  const cuuint32_t box[] = {4, 2}, steps[] = {1, 1};
  int* tensor = uploaded(counting(16));
  CUtensorMap map;
  CHECK(reinterpret_cast<PFN_cuTensorMapEncodeTiled_v12000>(found)(
            &map, CU_TENSOR_MAP_DATA_TYPE_INT32, 2, tensor, sizes, strides, box, steps,
            {}, {}, {}, {}) == CUDA_SUCCESS);
  int* out = uploaded(counting(8));
  load_box<<<1, 1>>>(map, out);
  CHECK(downloaded(out, 8) == Ints{12, 13, 14, 15, 0, 0, 0, 0});
  store_box<<<1, 8>>>(map);
  CHECK(downloaded(tensor + 3, 6) == Ints{-4, 4, 5, 6, 7, -5});
}

int main() {
  cudaDeviceProp device;
  CALL(cudaGetDeviceProperties(&device, 0));
  std::printf("%s has %d SMs\n", device.name, device.multiProcessorCount);
  use_memory();
  use_symbols();
  use_streams();
  use_large_shared_memory(device);
  use_pipeline();
  use_cooperative_launch();
  if (device.clusterLaunch) {
    use_clusters();
    use_tensor_map();
  }
  // Nothing waits for this one.
  greet<<<1, 1>>>();
}
