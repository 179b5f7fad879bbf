#include <cmath>

#include "device/fixture.hpp"

namespace ptxgen::test {
namespace {

using namespace ptx;
using Shape = EpilogueInput::Shape;

TEST_CASE_FIXTURE(Rig, "the built-in epilogues match, to the precision of each output") {
  for (const DType dtype : {DType::bf16, DType::f32, DType::f64}) {
    for (const char* names : {"bias,gelu", "silu,residual", "relu"}) {
      CAPTURE(names);
      expect_match(Product{Gemm{device, {70, 50, 24, dtype}, {}, parse_gemm_epilogue(names)}}, 1.5,
                   1);
    }
  }
}

TEST_CASE_FIXTURE(Rig,
                  "a user's epilogue sees its element's place and inputs, under every reduction") {
  const GemmEpilogue causal{"causal",
                            {{"gain", Shape::scalar, DType::f32},
                             {"of_row", Shape::per_row, DType::e4m3},
                             {"of_column", Shape::per_column},
                             {"gate", Shape::matrix, DType::f64}},
                            [](const EpilogueElement& e) {
                              const Value sum = mad(e.value, e.inputs[0],
                                                    mad(e.inputs[1], e.inputs[2], e.inputs[3]));
                              return select(e.column <= e.row + e.batch, sum, -7.0);
                            }};
  const auto on_host = [](const oracle::HostElement& e) -> oracle::Estimate {
    if (e.column > e.row + e.batch) return {-7, 0};
    const double scaled = e.estimate.value * e.inputs[0];
    const double product = e.inputs[1] * e.inputs[2];
    return {scaled + product + e.inputs[3],
            e.estimate.error * std::abs(e.inputs[0]) +
                0x1p-22 * (std::abs(scaled) + std::abs(product) + std::abs(e.inputs[3]))};
  };
  Layout layout = Layout::row_major;
  for (const char* config :
       {"", "swapped=yes", "tile=64x32x32,splits=3", "tile=64x32x32,reduction=cluster,splits=3",
        "tile=32x64x32,swapped=yes,reduction=kernel,splits=3", "loads=elements"}) {
    CAPTURE(config);
    layout = layout == Layout::row_major ? Layout::column_major : Layout::row_major;
    const Product product{Gemm{device,
                               {.m = 75, .n = 52, .k = 96, .layout = layout, .batch = 2},
                               with_config(config),
                               causal}};
    CHECK(judge.check(product.gemm, product.args(), on_host).passed());
    CHECK_REFUSED("needs a HostEpilogue", judge.check(product.gemm, product.args()));
  }
}

TEST_CASE_FIXTURE(Rig, "epilogues share a kernel exactly when they emit the same") {
  const GemmProblem problem{8, 8, 8};
  const auto constant = [](double number) {
    return GemmEpilogue{"constant", {}, [number](const EpilogueElement& e) {
                          return e.k.constant(Type::f32, number);
                        }};
  };
  const int before = device.compile_count();
  for (const double number : {3, 5, 3})
    CHECK(Product{Gemm{device, problem, {}, constant(number)}}.result().get(7, 7) == number);
  CHECK(device.compile_count() - before == 2);
}

TEST_CASE_FIXTURE(Rig, "an epilogue's mistakes and missing inputs are refused") {
  const GemmProblem problem{8, 8, 8};
  const GemmEpilogue integer{"index", {}, [](const EpilogueElement& e) { return e.row; }};
  CHECK_REFUSED("'index' returns u32, but must return f32", Gemm{device, problem, {}, integer});
  CHECK_REFUSED("has 5 inputs, but the limit is 4",
                parse_gemm_epilogue("bias,bias,bias,bias,bias"));
  CHECK_REFUSED("epilogue is 'tanh'", parse_gemm_epilogue("bias,tanh"));

  const Product product{Gemm{device, problem, {}, GemmEpilogue::bias()}};
  GemmArgs args = product.args();
  CHECK_REFUSED("inputs[0] is given", Gemm{device, problem}.launch(args));
  args.inputs[0].memory = args.inputs[0].memory.subspan(0, 14);
  CHECK_REFUSED("bias has 14 bytes", product.gemm.launch(args));
  args.inputs[0].memory = args.c;
  CHECK_REFUSED("overlaps bias", product.gemm.launch(args));
  args.inputs[0] = {};
  CHECK_REFUSED("bias is null", product.gemm.launch(args));
}

}  // namespace
}  // namespace ptxgen::test
