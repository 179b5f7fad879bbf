#pragma once

#include <ptxgen.h>

#include <ptxgen/kernels/decode.hpp>
#include <ptxgen/kernels/gemm.hpp>

/// From the structs of C to those of C++, with the defaults of ptxgen.h.
namespace ptxgen::c {

[[nodiscard]] std::optional<int> sm_count_of(std::int64_t given);

[[nodiscard]] GemmProblem gemm_problem_of(const ptxgen_gemm_problem& what);

struct GemmRequest {
  GemmRequest(const ptxgen_gemm_problem* given_problem, const ptxgen_options* given_options);

  GemmProblem problem;
  GemmOptions options;
  GemmEpilogue epilogue;
};

struct DecodeRequest {
  DecodeRequest(const DecodeProblem& layer, const ptxgen_options* given);

  DecodeProblem problem;
  DecodeOptions options;
  GemmEpilogue epilogue;
};

[[nodiscard]] DeviceInfo described_device(const char* arch, std::int64_t sm_count);

[[nodiscard]] WeightType weight_type_of(const char* name);
[[nodiscard]] std::int64_t group_of(WeightType type, std::int64_t given);
[[nodiscard]] DType dtype_or_bf16(const char* name);
[[nodiscard]] DType decode_output_of(const char* name, DType activations);

}  // namespace ptxgen::c
