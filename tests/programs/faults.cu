// Does the wrong thing that its argument names, or else exits with the argument as its status.
// The tests find lines by their comments.

#include <string>

#include "check.cuh"

__device__ int neighbour(const int* values) {
  return values[threadIdx.x ^ 1];  // racing read
}

__global__ void race(int* out) {
  __shared__ int values[64];
  values[threadIdx.x] = threadIdx.x;     // racing write
  out[threadIdx.x] = neighbour(values);  // racing call
}

__global__ void fill(int* out) {
  out[threadIdx.x] = threadIdx.x + 1;  // filling
}

__global__ void diverge(int* out) {
  if (threadIdx.x % 2 == 0) {
    out[threadIdx.x] = 1;
    asm volatile("bar.sync 0; // even");  // even barrier
  } else {
    asm volatile("bar.sync 0; // odd");  // odd barrier
  }
}

__global__ void pass_on_unwritten(int* out) {
  __shared__ int values[64];
  if (threadIdx.x < 32) values[threadIdx.x] = out[threadIdx.x];
  __syncthreads();
  out[threadIdx.x] = values[threadIdx.x ^ 1];  // unwritten
}

int main(int /*count*/, char** arguments) {
  const std::string what = arguments[1];
  int* out = uploaded(std::vector<int>(64));
  if (what == "race") {
    race<<<1, 64>>>(out);
  } else if (what == "stray") {
    fill<<<1, 65>>>(out);
  } else if (what == "diverge") {
    diverge<<<1, 64>>>(out);
  } else if (what == "unwritten") {
    pass_on_unwritten<<<1, 64>>>(out);
  } else if (what == "streams") {
    cudaStream_t stream;
    CALL(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    fill<<<1, 64, 0, stream>>>(out);
    downloaded(out, 64);
  } else if (what == "graph") {
    cudaGraph_t graph;
    cudaGraphCreate(&graph, 0);
  } else {
    fill<<<1, 64>>>(out);
    CHECK(downloaded(out, 64).back() == 64);
    std::puts("filled");
    return std::stoi(what);
  }
}
