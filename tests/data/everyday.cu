// Everyday CUDA C++, for the parser's tests. everyday.ptx is made from it, in this folder, with
//   nvcc -arch=sm_90 -ptx -lineinfo everyday.cu && sed -i "s|$PWD/||; s|/[^\"]*/include/||" everyday.ptx

#include <cassert>
#include <cstdio>
#include <cuda_bf16.h>
#include <cuda_fp16.h>

struct Window {
  int first;
  float weights[3];
  double bias;
};

__constant__ float taps[4] = {0.25f, 0.5f, -1.0f, 2.0f};
__device__ unsigned long long total = 7;
__device__ unsigned long long* where_to_count = &total;

__device__ __noinline__ float weigh(Window window, float x) {
  return window.weights[window.first % 3] * x + float(window.bias);
}

extern "C" __global__ void __launch_bounds__(256, 2) softmax(float* rows, int length) {
  __shared__ float partial[8];
  float* row = rows + size_t(blockIdx.x) * length;
  float top = -INFINITY;
  for (int i = threadIdx.x; i < length; i += blockDim.x) top = fmaxf(top, row[i]);
  for (int d = warpSize / 2; d > 0; d /= 2) top = fmaxf(top, __shfl_xor_sync(~0u, top, d));
  if (threadIdx.x % 32 == 0) partial[threadIdx.x / 32] = top;
  __syncthreads();
  row[threadIdx.x] = __fdividef(__expf(row[threadIdx.x] - partial[0]), partial[7]);
}

extern "C" __global__ void tally(const int4* __restrict__ in, int* bins, float* sum) {
  extern __shared__ int local_bins[];
  const int4 v = in[threadIdx.x];
  const unsigned votes = __ballot_sync(__activemask(), v.x > 0);
  if (__any_sync(~0u, v.y < 0) && !__all_sync(~0u, v.z)) atomicMax(bins, __popc(votes));
  atomicAdd(&local_bins[v.w & 15], __clz(v.x) + __ffs(v.y) + __brev(v.z));
  atomicCAS(bins + 1, v.x, __byte_perm(v.y, v.z, 0x5410));
  atomicOr(bins + 2, __reduce_add_sync(~0u, v.x) + __match_any_sync(~0u, v.y));
  atomicAdd(sum, __int_as_float(atomicExch(bins + 3, __funnelshift_l(v.x, v.y, v.z))));
  atomicAdd(where_to_count, clock64());
  __threadfence();
  ((volatile int*)bins)[4] = __syncthreads_count(abs(v.x) > 9) + (v.y >> 7 & 31);
}

extern "C" __global__ void maths(float2* x, double* y, __half2* h, __nv_bfloat16* b, char* c) {
  const float2 v = x[threadIdx.x];
  x[threadIdx.x] = {sqrtf(v.x) + rsqrtf(v.y) + __sinf(v.x) + __log2f(v.y) + 1 / v.x,
                    tanhf(v.y) + floorf(v.x) + copysignf(__saturatef(v.x), v.y) + expf(v.x)};
  y[0] = sqrt(fabs(y[1])) / y[2] + exp(y[3]) + llrint(y[4]);
  h[0] = __hfma2(h[1], h[2], __floats2half2_rn(v.x, v.y));
  b[0] = __float2bfloat16(__bfloat162float(b[1]) + __low2float(h[3]));
  c[0] = c[1] * 3 + isnan(v.x);
}

extern "C" __global__ void report(Window window, const float* x, int n) {
  float history[16];
  for (int i = 0; i < n; ++i) history[i & 15] = weigh(window, x[i]) * taps[i & 3];
  assert(n >= 16);
  if (history[n & 15] < 0) __trap();
  printf("%d: %f\n", n, history[window.first]);
}
