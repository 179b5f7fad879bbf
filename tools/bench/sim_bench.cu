// The simulator's speed, in millions of threads' instructions a second:
//
//   nvcc -cudart shared -arch=sm_90a sim_bench.cu -o sim_bench && ptxgen sim -- ./sim_bench [KERNEL]

#include <chrono>
#include <cstdio>
#include <cstring>
#include <ctime>

constexpr int kSide = 1024;
constexpr int kCount = kSide * kSide;
constexpr int kTile = 16;

__device__ int global_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__global__ void arithmetic(float* out) {
  unsigned state = global_index();
  float sum = 0;
  for (int i = 0; i < 1000; ++i) sum = sum * 0.5F + (state = state * 1664525 + i ^ state >> 7);
  out[global_index()] = sum;
}

__global__ void saxpy(const float* in, float* out) { out[global_index()] += 2 * in[global_index()]; }

__global__ void copy(const float4* in, float4* out) {
  for (int i = global_index(); i < kCount / 4; i += gridDim.x * blockDim.x) out[i] = in[i];
}

__global__ void stencil(const float* in, float* out) {
  const int i = global_index() + kSide;
  out[i] = in[i] + in[i - 1] + in[i + 1] + in[i - kSide] + in[i + kSide];
}

__global__ void transpose(const float* in, float* out) {
  __shared__ float tile[kTile][kTile + 1];
  const int x = threadIdx.x, y = threadIdx.y, left = blockIdx.x * kTile, top = blockIdx.y * kTile;
  tile[y][x] = in[(top + y) * kSide + left + x];
  __syncthreads();
  out[(left + y) * kSide + top + x] = tile[x][y];
}

__global__ void multiply(const float* in, float* out) {
  __shared__ float a[kTile][kTile], b[kTile][kTile];
  const int x = threadIdx.x, y = threadIdx.y;
  const int column = blockIdx.x * kTile + x, row = blockIdx.y * kTile + y;
  float sum = 0;
  for (int k = 0; k < kSide; k += kTile) {
    a[y][x] = in[row * kSide + k + x];
    b[y][x] = in[(k + y) * kSide + column];
    __syncthreads();
    for (int i = 0; i < kTile; ++i) sum += a[y][i] * b[i][x];
    __syncthreads();
  }
  out[row * kSide + column] = sum;
}

__global__ void reduce(const float* in, float* out) {
  __shared__ float sums[256];
  sums[threadIdx.x] = in[global_index()];
  for (int half = 128; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  if (threadIdx.x == 0) atomicAdd(out, sums[0]);
}

int main(int count, char** arguments) {
  float *in = nullptr, *out = nullptr;
  for (float** array : {&in, &out}) {
    cudaMalloc(array, kCount * sizeof(float));
    cudaMemset(*array, 0x3f, kCount * sizeof(float));
  }
  cudaEvent_t start, end;
  for (cudaEvent_t* event : {&start, &end}) cudaEventCreate(event);
  const auto measure = [&](const char* name, const auto& launch) {
    if (count > 1 && std::strcmp(arguments[1], name) != 0) return;
    const auto wall_before = std::chrono::steady_clock::now();
    const std::clock_t cpu_before = std::clock();
    cudaEventRecord(start);
    for (int i = 0; i < 3; ++i) launch();
    cudaEventRecord(end);
    // On the simulator, that is millions of warps' instructions.
    float milliseconds = 0;
    cudaEventElapsedTime(&milliseconds, start, end);
    const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - wall_before;
    const double cpu = static_cast<double>(std::clock() - cpu_before) / CLOCKS_PER_SEC;
    std::printf("%-10s %5.0f by the clock, %5.0f for each core\n", name,
                32 * milliseconds / wall.count(), 32 * milliseconds / cpu);
  };
  const dim3 tile{kTile, kTile};
  measure("arithmetic", [&] { arithmetic<<<16, 256>>>(out); });
  measure("saxpy", [&] { saxpy<<<kCount / 256, 256>>>(in, out); });
  measure("copy", [&] { copy<<<64, 256>>>((const float4*)in, (float4*)out); });
  measure("stencil", [&] { stencil<<<kCount / 512, 256>>>(in, out); });
  measure("transpose", [&] { transpose<<<{kSide / kTile, kSide / kTile / 2}, tile>>>(in, out); });
  measure("multiply", [&] { multiply<<<{4, 4}, tile>>>(in, out); });
  measure("reduce", [&] { reduce<<<1024, 256>>>(in, out); });
}
