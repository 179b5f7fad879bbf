#include <ptxgen/detail/cublaslt.hpp>

#include <algorithm>
#include <bit>

#include <cublasLt.h>

#include <ptxgen/detail/cuda.hpp>
#include <ptxgen/detail/shared_library.hpp>
#include <ptxgen/support/fail.hpp>

// These have the same arguments in versions 12 and 13.
#define PTXGEN_CUBLASLT_FUNCTIONS(X) \
  X(GetVersion)                      \
  X(GetStatusString)                 \
  X(Create)                          \
  X(Destroy)                         \
  X(MatmulDescCreate)                \
  X(MatmulDescDestroy)               \
  X(MatmulDescSetAttribute)          \
  X(MatrixLayoutCreate)              \
  X(MatrixLayoutSetAttribute)        \
  X(MatrixLayoutDestroy)             \
  X(MatmulPreferenceCreate)          \
  X(MatmulPreferenceDestroy)         \
  X(MatmulPreferenceSetAttribute)    \
  X(MatmulAlgoGetHeuristic)          \
  X(Matmul)

namespace ptxgen::detail {
namespace {

constexpr std::size_t kWorkspaceBytes = std::size_t{32} << 20;

/// Headers before CUDA 12.8 lack e2m1. With those, plan_e2m1() finds no algorithm.
#if CUBLAS_VERSION >= 120800
#define PTXGEN_HAS_E2M1
constexpr cudaDataType kE2m1 = CUDA_R_4F_E2M1;
#else
constexpr cudaDataType kE2m1 = CUDA_R_4I;
#endif

struct Library {
// NOLINTNEXTLINE(bugprone-macro-parentheses): the argument is the name being declared
#define PTXGEN_DECLARE(name) decltype(&cublasLt##name) name = nullptr;
  PTXGEN_CUBLASLT_FUNCTIONS(PTXGEN_DECLARE)
#undef PTXGEN_DECLARE
};

const Library& lt() {
  static const Library library = [] {
    const SharedLibrary file{"cuBLASLt 13 or 12",
                             toolkit_libraries({"libcublasLt.so.13", "libcublasLt.so.12"})};
    Library functions;
#define PTXGEN_BIND(name) file.bind(functions.name, "cublasLt" #name);
    PTXGEN_CUBLASLT_FUNCTIONS(PTXGEN_BIND)
#undef PTXGEN_BIND
    return functions;
  }();
  return library;
}

void check(cublasStatus_t status, std::string_view action) {
  if (status == CUBLAS_STATUS_SUCCESS) return;
  fail(ErrorCode::device_failure, "cuBLASLt cannot {}: {}", action, lt().GetStatusString(status));
}

/// Like check(), but returns false where cuBLASLt merely does not take the case.
bool accepts(cublasStatus_t status, std::string_view action) {
  if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_INVALID_VALUE) return false;
  check(status, action);
  return true;
}

cudaDataType data_type(DType dtype) {
  switch (dtype) {
    case DType::bf16: return CUDA_R_16BF;
    case DType::f16: return CUDA_R_16F;
    case DType::e4m3: return CUDA_R_8F_E4M3;
    case DType::e5m2: return CUDA_R_8F_E5M2;
    case DType::f64: return CUDA_R_64F;
    case DType::s8: return CUDA_R_8I;
    case DType::s32: return CUDA_R_32I;
    default: return CUDA_R_32F;
  }
}

cublasComputeType_t compute_type(DType dtype) {
  if (dtype == DType::f64) return CUBLAS_COMPUTE_64F;
  if (dtype == DType::s8) return CUBLAS_COMPUTE_32I;
  return dtype == DType::tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
}

cublasLtEpilogue_t epilogue_of(const CublasLt::Fusion& fusion) {
  const bool has_bias = fusion.bias.data() != nullptr;
  if (fusion.has_gelu) return has_bias ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_GELU;
  if (fusion.has_relu) return has_bias ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_RELU;
  return has_bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
}

template <class Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

/// cuBLASLt is column-major, so each of our lines is a column to it.
Owned<cublasLtMatrixLayout_t> make_layout(const MatrixOperand& matrix, std::int64_t batch,
                                          bool is_e2m1 = false) {
  const int packing = is_e2m1 ? 2 : 1;
  cublasLtMatrixLayout_t layout = nullptr;
  check(lt().MatrixLayoutCreate(&layout, is_e2m1 ? kE2m1 : data_type(matrix.dtype),
                                packing * matrix.shape.length, matrix.shape.lines,
                                packing * matrix.ld),
        "describe a matrix");
  Owned<cublasLtMatrixLayout_t> owned{layout, lt().MatrixLayoutDestroy};
  const auto set = [&](cublasLtMatrixLayoutAttribute_t attribute, auto value) {
    check(lt().MatrixLayoutSetAttribute(layout, attribute, &value, sizeof value),
          "describe a batch");
  };
  if (batch > 1) {
    set(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, static_cast<std::int32_t>(batch));
    set(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, matrix.stride);
  }
  return owned;
}

Owned<cublasLtMatmulDesc_t> make_operation(const GemmProblem& problem, bool swapped,
                                           const std::optional<CublasLt::Fusion>& fusion,
                                           [[maybe_unused]] DeviceSpan e2m1_scales) {
  cublasLtMatmulDesc_t operation = nullptr;
  check(
      lt().MatmulDescCreate(&operation, compute_type(problem.dtype), data_type(sum_dtype(problem))),
      "describe a product");
  Owned<cublasLtMatmulDesc_t> owned{operation, lt().MatmulDescDestroy};
  const auto set = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
    check(lt().MatmulDescSetAttribute(operation, attribute, &value, sizeof value),
          "describe a product");
  };
  const auto operator_of = [](Transpose transpose) {
    return transpose == Transpose::n ? CUBLAS_OP_N : CUBLAS_OP_T;
  };
  set(CUBLASLT_MATMUL_DESC_TRANSA, operator_of(swapped ? problem.transb : problem.transa));
  set(CUBLASLT_MATMUL_DESC_TRANSB, operator_of(swapped ? problem.transa : problem.transb));
  if (problem.fast_accumulation) set(CUBLASLT_MATMUL_DESC_FAST_ACCUM, std::int8_t{1});
  if (fusion) {
    set(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogue_of(*fusion));
    set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, fusion->bias.address());
  }
#ifdef PTXGEN_HAS_E2M1
  if (e2m1_scales.data() != nullptr) {
    for (const auto mode : {CUBLASLT_MATMUL_DESC_A_SCALE_MODE, CUBLASLT_MATMUL_DESC_B_SCALE_MODE})
      set(mode, std::int32_t{CUBLASLT_MATMUL_MATRIX_SCALE_VEC16_UE4M3});
    for (const auto pointer :
         {CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER})
      set(pointer, e2m1_scales.address());
  }
#endif
  return owned;
}

Owned<cublasLtMatmulPreference_t> make_preference(DeviceSpan first, DeviceSpan second) {
  cublasLtMatmulPreference_t preference = nullptr;
  check(lt().MatmulPreferenceCreate(&preference), "create a preference");
  Owned<cublasLtMatmulPreference_t> owned{preference, lt().MatmulPreferenceDestroy};
  const auto set = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
    check(lt().MatmulPreferenceSetAttribute(preference, attribute, &value, sizeof value),
          "set a preference");
  };
  const auto alignment = [](DeviceSpan memory) {
    return std::uint32_t{1} << std::min(std::countr_zero(memory.address()), 8);
  };
  set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{kWorkspaceBytes});
  // The other schemes round partial sums to the output type.
  set(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
      std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, alignment(first));
  set(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES, alignment(second));
  return owned;
}

}  // namespace

struct CublasLt::Session {
  Device device;
  Owned<cublasLtHandle_t> handle;
  Buffer workspace;
};

struct CublasLt::Product::Plan {
  std::shared_ptr<const Session> session;
  DType sum_type;
  bool swapped;  ///< A row-major product is the column-major one of B and A.
  Owned<cublasLtMatmulDesc_t> operation;
  Owned<cublasLtMatrixLayout_t> first;
  Owned<cublasLtMatrixLayout_t> second;
  Owned<cublasLtMatrixLayout_t> result;
  std::vector<cublasLtMatmulHeuristicResult_t> algorithms;
};

int CublasLt::version() { return static_cast<int>(lt().GetVersion()); }

CublasLt::CublasLt(const Device& device) {
  const ContextScope scope{device};
  cublasLtHandle_t handle = nullptr;
  check(lt().Create(&handle), "start");
  session_ = std::make_shared<const Session>(
      Session{device, {handle, lt().Destroy}, device.allocate(kWorkspaceBytes)});
}

std::optional<CublasLt> CublasLt::try_open(
    const Device& device, const std::function<void(std::string_view)>& on_failure) try {
  return CublasLt{device};
} catch (const Error& error) {
  on_failure(error.what());
  return std::nullopt;
}

CublasLt::Product CublasLt::plan(const GemmProblem& problem, const MatrixOperand& a,
                                 const MatrixOperand& b, int most_algorithms,
                                 const std::optional<Fusion>& fusion) const {
  return plan(problem, a, b, most_algorithms, fusion, {});
}

CublasLt::Product CublasLt::plan_e2m1(const GemmProblem& problem_in_bytes, const MatrixOperand& a,
                                      const MatrixOperand& b, DeviceSpan scales) const {
  return plan(problem_in_bytes, a, b, 1, {}, scales);
}

CublasLt::Product CublasLt::plan(const GemmProblem& problem, const MatrixOperand& a,
                                 const MatrixOperand& b, int most_algorithms,
                                 const std::optional<Fusion>& fusion,
                                 DeviceSpan e2m1_scales) const {
  const ContextScope scope{session_->device};
  const bool is_e2m1 = e2m1_scales.data() != nullptr;
  const bool swapped = problem.layout == Layout::row_major;
  const MatrixOperand& first = swapped ? b : a;
  const MatrixOperand& second = swapped ? a : b;
  const StoredShape shape = stored_shape(problem, GemmOperand::d);
  const MatrixOperand result{"D",
                             {},
                             dtype_of(problem, GemmOperand::d),
                             shape,
                             shape.length,
                             problem.batch,
                             shape.lines * shape.length};
  Product::Plan plan{session_,
                     sum_dtype(problem),
                     swapped,
                     make_operation(problem, swapped, fusion, e2m1_scales),
                     make_layout(first, problem.batch, is_e2m1),
                     make_layout(second, problem.batch, is_e2m1),
                     make_layout(result, problem.batch),
                     std::vector<cublasLtMatmulHeuristicResult_t>(most_algorithms)};
  int found = 0;
  const cublasStatus_t status = lt().MatmulAlgoGetHeuristic(
      session_->handle.get(), plan.operation.get(), plan.first.get(), plan.second.get(),
      plan.result.get(), plan.result.get(), make_preference(first.memory, second.memory).get(),
      most_algorithms, plan.algorithms.data(), &found);
  plan.algorithms.resize(accepts(status, "choose an algorithm") ? found : 0);

  Product product;
  product.plan_ = std::make_shared<const Product::Plan>(std::move(plan));
  return product;
}

int CublasLt::Product::algorithms() const { return static_cast<int>(plan_->algorithms.size()); }

bool CublasLt::Product::run(int algorithm, DeviceSpan a, DeviceSpan b, DeviceSpan d,
                            Stream stream) const {
  const Session& session = *plan_->session;
  const ContextScope scope{session.device};
  if (plan_->swapped) std::swap(a, b);
  // Alpha and beta have the type of the sums, and zero has the same bits in all.
  const std::uint64_t one = encode(plan_->sum_type, 1);
  const std::uint64_t zero = 0;
  return accepts(
      lt().Matmul(session.handle.get(), plan_->operation.get(), &one, a.data(), plan_->first.get(),
                  b.data(), plan_->second.get(), &zero, d.data(), plan_->result.get(), d.data(),
                  plan_->result.get(), &plan_->algorithms.at(algorithm).algo,
                  session.workspace.data(), session.workspace.size(), stream),
      "multiply");
}

}  // namespace ptxgen::detail
