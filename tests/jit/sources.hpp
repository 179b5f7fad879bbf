#pragma once

#include <ptxgen/jit.hpp>

namespace ptxgen::test {

/// `squares(u32* out)`
inline const jit::Source kSquaresInLlvm{jit::Language::llvm, R"(
define ptx_kernel void @squares(ptr addrspace(1) %out) {
  %i = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %place = getelementptr i32, ptr addrspace(1) %out, i32 %i
  %square = mul i32 %i, %i
  store i32 %square, ptr addrspace(1) %place
  ret void
}
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
)",
                                        "squares.ll"};

inline const jit::Source kScaleInCuda{.text = R"(
#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>
#include "limits.h"
static_assert(WIDTH <= kWidest, "too wide");
struct Terms { double offset; char padding[16]; };
namespace state { __device__ float factor = WIDTH; }
template <int kWidth>
__global__ void scale(float* x, short count, Terms terms) {
  __shared__ float row[kWidth];
  row[threadIdx.x] = __half2float(__float2half(x[threadIdx.x]));
  __syncthreads();
  x[threadIdx.x] = row[count - 1 - threadIdx.x] * state::factor + terms.offset;
}
)",
                                      .name = "scale.cu",
                                      .defines = {{"WIDTH", "8"}},
                                      .headers = {{"limits.h", "constexpr int kWidest = 32;"}},
                                      .name_expressions = {"scale<WIDTH>", "&state::factor"}};

}  // namespace ptxgen::test
