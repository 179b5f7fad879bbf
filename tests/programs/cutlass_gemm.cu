// A warp-specialised GEMM of CUTLASS's, with TMA and clusters: cutlass_gemm M N K
// It uses wgmma, or with -DBLOCKS=1 or 2, tcgen05 for that many blocks and cluster launch control.
// For two blocks, every matrix is transposed, and the sums are then read as mma's fragments.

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

#if BLOCKS == 2
constexpr bool kIsTransposed = true;
#else
constexpr bool kIsTransposed = false;
#endif
using Rows = std::conditional_t<kIsTransposed, ColumnMajor, RowMajor>;
using Columns = std::conditional_t<kIsTransposed, RowMajor, ColumnMajor>;

using Epilogue = cutlass::epilogue::collective::CollectiveBuilder<
    Arch, OpClassTensorOp, Tile, Cluster, cutlass::epilogue::collective::EpilogueTileAuto, float,
    float, Half, Rows, 8, Half, Rows, 8, Writing>::CollectiveOp;
using Mainloop = cutlass::gemm::collective::CollectiveBuilder<
    Arch, OpClassTensorOp, Half, Rows, 8, Half, Columns, 8, float, Tile, Cluster,
    cutlass::gemm::collective::StageCountAutoCarveout<sizeof(Epilogue::SharedStorage)>,
    Multiplying>::CollectiveOp;
using Gemm = cutlass::gemm::device::GemmUniversalAdapter<
    cutlass::gemm::kernel::GemmUniversal<cute::Shape<int, int, int>, Mainloop, Epilogue>>;

/// Of a matrix of `lines` by `length`, which lies the other way if kIsTransposed.
auto strides(int lines, int length) {
  if constexpr (kIsTransposed) {
    return cute::make_stride(cute::_1{}, std::int64_t{lines}, std::int64_t{0});
  } else {
    return cute::make_stride(std::int64_t{length}, cute::_1{}, std::int64_t{0});
  }
}

float at(const std::vector<Half>& matrix, int lines, int line, int index) {
  return matrix[kIsTransposed ? index * lines + line : line * (matrix.size() / lines) + index];
}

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
                                {uploaded(a), strides(m, k), uploaded(b), strides(n, k)},
                                {{1, 2}, uploaded(c), strides(m, n), d, strides(m, n)}};
  CHECK(Gemm{}(problem) == cutlass::Status::kSuccess);

  const auto result = downloaded(d, m * n);
  for (int i = 0; i < m * n; ++i) {
    float sum = 2 * at(c, m, i / n, i % n);
    for (int j = 0; j < k; ++j) sum += at(a, m, i / n, j) * at(b, n, i % n, j);
    CHECK(at(result, m, i / n, i % n) == sum);
  }
  std::puts("the product is right");
}
