#include <ptxgen/gemm.hpp>

#include "boundary.hpp"
#include "problems.hpp"

using namespace ptxgen;
using namespace ptxgen::c;

struct ptxgen_gemm {
  Gemm gemm;
};

namespace {

GemmArgs args_of(const ptxgen_gemm_args* args) {
  const ptxgen_gemm_args given = read_struct("args", args);
  GemmArgs ours{.a = given.a,
                .b = given.b,
                .c = given.c,
                .d = given.d,
                .lda = unless_zero(given.lda),
                .ldb = unless_zero(given.ldb),
                .ldc = unless_zero(given.ldc),
                .ldd = unless_zero(given.ldd),
                .alpha = given.alpha == nullptr ? 1 : *given.alpha,
                .beta = given.beta,
                .m = element_of(given.m),
                .workspace = workspace_of(given.workspace),
                .stream = given.stream,
                .stride_a = element_of(given.strides, 0),
                .stride_b = element_of(given.strides, 1),
                .stride_c = element_of(given.strides, 2),
                .stride_d = element_of(given.strides, 3),
                .a_scale = DeviceSpan{given.a_scale},
                .b_scale = DeviceSpan{given.b_scale},
                .d_scale = DeviceSpan{given.d_scale}};
  for (std::size_t i = 0; i < std::size(given.inputs); ++i)
    ours.inputs.at(i).memory = given.inputs[i];
  return ours;
}

}  // namespace

ptxgen_status ptxgen_gemm_create(const ptxgen_device* device, const ptxgen_gemm_problem* problem,
                                 const ptxgen_options* options, ptxgen_gemm** gemm) {
  return create(gemm, [&] {
    const GemmRequest request{problem, options};
    return Gemm{device_of(device), request.problem, request.options, request.epilogue};
  });
}

size_t ptxgen_gemm_workspace_bytes(const ptxgen_gemm* gemm) {
  return gemm == nullptr ? 0 : gemm->gemm.workspace_bytes();
}

ptxgen_status ptxgen_gemm_launch(const ptxgen_gemm* gemm, const ptxgen_gemm_args* args) {
  return guarded([&] { not_null("gemm", gemm)->gemm.launch(args_of(args)); });
}

void ptxgen_gemm_destroy(ptxgen_gemm* gemm) { delete gemm; }

ptxgen_status ptxgen_gemm_run(const ptxgen_device* device, const ptxgen_gemm_problem* problem,
                              const ptxgen_gemm_args* args) {
  return guarded([&] {
    const ptxgen_gemm_problem what = read_struct("problem", problem);
    require(text_or(what.epilogue, "none") == "none",
            "problem.epilogue is given, but only ptxgen_gemm_create takes one");
    gemm(device_of(device), gemm_problem_of(what), args_of(args));
  });
}
