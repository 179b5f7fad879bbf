// A warp-specialised GEMM of CUTLASS's, with TMA and clusters: cutlass_gemm M N K
// It uses wgmma, or with -DBLOCKS=1 or 2, tcgen05 for that many blocks and cluster launch control.

#include <cutlass/cutlass.h>
#include <cutlass/gemm/device/gemm_universal_adapter.h>

#include <cutlass/epilogue/collective/collective_builder.hpp>
#include <cutlass/gemm/collective/collective_builder.hpp>
#include <cutlass/gemm/kernel/gemm_universal.hpp>
#include <random>

#include "check.cuh"

using Half = cutlass::half_t;
using cutlass::arch::OpClassTensorOp;
using cutlass::layout::ColumnMajor;
using cutlass::layout::RowMajor;
using Cluster = cute::Shape<cute::_2, cute::_1, cute::_1>;

#ifdef BLOCKS
using Arch = cutlass::arch::Sm100;
using Tile = cute::Shape<cute::Int<128 * BLOCKS>, cute::_256, cute::_64>;
using Writing = std::conditional_t<BLOCKS == 1, cutlass::epilogue::TmaWarpSpecialized1Sm,
                                   cutlass::epilogue::TmaWarpSpecialized2Sm>;
using Multiplying = std::conditional_t<BLOCKS == 1, cutlass::gemm::KernelTmaWarpSpecialized1SmSm100,
                                       cutlass::gemm::KernelTmaWarpSpecialized2SmSm100>;
#else
using Arch = cutlass::arch::Sm90;
using Tile = cute::Shape<cute::_128, cute::_128, cute::_64>;
using Writing = cutlass::epilogue::TmaWarpSpecializedCooperative;
using Multiplying = cutlass::gemm::KernelTmaWarpSpecializedCooperative;
#endif

using Epilogue = cutlass::epilogue::collective::CollectiveBuilder<
    Arch, OpClassTensorOp, Tile, Cluster, cutlass::epilogue::collective::EpilogueTileAuto, float,
    float, Half, RowMajor, 8, Half, RowMajor, 8, Writing>::CollectiveOp;
using Mainloop = cutlass::gemm::collective::CollectiveBuilder<
    Arch, OpClassTensorOp, Half, RowMajor, 8, Half, ColumnMajor, 8, float, Tile, Cluster,
    cutlass::gemm::collective::StageCountAutoCarveout<sizeof(Epilogue::SharedStorage)>,
    Multiplying>::CollectiveOp;
using Gemm = cutlass::gemm::device::GemmUniversalAdapter<
    cutlass::gemm::kernel::GemmUniversal<cute::Shape<int, int, int>, Mainloop, Epilogue>>;

/// Small integers, whose sums are exact.
std::vector<Half> random_matrix(int count, unsigned seed) {
  std::mt19937 random{seed};
  std::vector<Half> values(count);
  for (Half& value : values) value = Half(static_cast<int>(random() % 5) - 2);
  return values;
}

int main(int /*count*/, char** arguments) {
  const int m = std::atoi(arguments[1]), n = std::atoi(arguments[2]), k = std::atoi(arguments[3]);
  const auto a = random_matrix(m * k, 1), b = random_matrix(n * k, 2), c = random_matrix(m * n, 3);
  Half* d = nullptr;
  CALL(cudaMalloc(&d, m * n * sizeof(Half)));
  const Gemm::Arguments problem{cutlass::gemm::GemmUniversalMode::kGemm,
                                {m, n, k},
                                {uploaded(a), {k, {}, 0}, uploaded(b), {k, {}, 0}},
                                {{1, 2}, uploaded(c), {n, {}, 0}, d, {n, {}, 0}}};
  CHECK(Gemm{}(problem) == cutlass::Status::kSuccess);

  const auto result = downloaded(d, m * n);
  for (int i = 0; i < m * n; ++i) {
    float sum = 2 * float{c[i]};
    for (int j = 0; j < k; ++j) sum += float{a[i / n * k + j]} * float{b[i % n * k + j]};
    CHECK(float{result[i]} == sum);
  }
  std::puts("the product is right");
}
