// Decode's epilogues, and gated ones for both products. The sums are exact, so the results must be.

#include <ptxgen/detail/upload.hpp>

#include "device/decode_rig.hpp"
#include "support/random.hpp"

namespace ptxgen::test {
namespace {

using Shape = EpilogueInput::Shape;

double in_bf16(double value) { return decode(DType::bf16, encode(DType::bf16, value)); }

HostMatrix integers(DType dtype, std::int64_t rows, std::int64_t columns, Random& random) {
  HostMatrix matrix{dtype, {rows, columns}, columns};
  for (std::int64_t i = 0; i < rows * columns; ++i)
    matrix.set(i / columns, i % columns, random.between(-2, 2));
  return matrix;
}

/// A bias before the gate and a residual after it. The gate itself uses all that it is given.
GemmEpilogue mixing_epilogue() {
  const GemmEpilogue gate =
      GemmEpilogue::gated("mix", {{"gain", Shape::per_row, DType::f32}}, [](const auto& e) {
        return mad(*e.up, e.inputs[0], e.value) +
               ptx::convert<ptx::f32>((e.row + 2 * e.column) % 5);
      });
  return GemmEpilogue::bias().then(gate).then(GemmEpilogue::residual());
}

struct FusedRig : Rig {
  static constexpr std::int64_t kTokens = 70;
  static constexpr std::int64_t kPairs = 148;
  static constexpr std::int64_t kDepth = 256;

  QuantizedLayer half_layer() {
    QuantizedLayer half = detail::random_layer({WeightType::int4, kPairs, kDepth}, random.bits());
    std::ranges::fill(half.scales, 1.0F / 32);
    return half;
  }

  [[nodiscard]] double product(const QuantizedLayer& of, std::int64_t token,
                               std::int64_t output) const {
    double sum = 0;
    for (std::int64_t k = 0; k < kDepth; ++k) sum += x.get(token, k) * of.weight(output, k);
    return sum;
  }

  DeviceSpan on_device(const HostMatrix& matrix) {
    return buffers.emplace_back(detail::upload(device, matrix.bytes()));
  }

  /// The result's rows are `padding` longer than they need be, and nothing may be written there.
  HostMatrix result_of(std::int64_t columns, std::int64_t padding,
                       const std::function<void(DeviceSpan, std::int64_t)>& launch) {
    const HostMatrix blank{DType::bf16, {kTokens, columns}, columns + padding};
    const DeviceSpan memory = on_device(blank);
    launch(memory, blank.ld());
    HostMatrix result = blank;
    device.download(result.bytes().data(), memory, result.bytes().size());
    CHECK(result.has_same_padding(blank));
    return result;
  }

  HostMatrix by_decode(const GemmEpilogue& epilogue, const DecodeOptions& options,
                       const decltype(DecodeArgs::inputs)& inputs = {}) {
    const DeviceWeights weights{device, pack_weights(layer, DType::bf16)};
    const Decode decode{device, weights.problem(kTokens, DType::bf16, DType::bf16), options,
                        epilogue};
    const Workspace workspace{device, decode.workspace_bytes()};
    return result_of(epilogue.is_gated() ? kPairs : 2 * kPairs, 1, [&](DeviceSpan y, auto ld) {
      decode.launch(
          weights,
          {.x = on_device(x), .y = y, .ldy = ld, .workspace = workspace, .inputs = inputs});
    });
  }

  HostMatrix by_gemm(const GemmEpilogue& epilogue, const char* config, std::int64_t padding,
                     const decltype(GemmArgs::inputs)& inputs = {}) {
    HostMatrix b{DType::bf16, {layer.n, kDepth}, kDepth};
    for (std::int64_t i = 0; i < layer.n * kDepth; ++i)
      b.set(i / kDepth, i % kDepth, layer.weight(i / kDepth, i % kDepth));
    const Gemm gemm{device, {kTokens, layer.n, kDepth}, with_config(config), epilogue};
    const Workspace workspace{device, gemm.workspace_bytes()};
    return result_of(kPairs, padding, [&](DeviceSpan d, auto ld) {
      gemm.launch({.a = on_device(x),
                   .b = on_device(b),
                   .d = d,
                   .ldd = ld,
                   .workspace = workspace,
                   .inputs = inputs});
    });
  }

  static int count_wrong(const HostMatrix& result, const auto& is_right) {
    const auto [rows, columns] = result.shape();
    int wrong = 0;
    for (std::int64_t i = 0; i < rows * columns; ++i)
      wrong += is_right(result.get(i / columns, i % columns), i / columns, i % columns) ? 0 : 1;
    return wrong;
  }

  Random random{test_seed()};
  QuantizedLayer gate = half_layer();
  QuantizedLayer up = half_layer();
  QuantizedLayer layer = interleave(gate, up);
  HostMatrix x = integers(DType::bf16, kTokens, kDepth, random);
  std::vector<Buffer> buffers;
};

TEST_CASE_FIXTURE(FusedRig, "a gated epilogue sees its pair, its place and its inputs") {
  const HostMatrix bias = integers(DType::bf16, 1, layer.n, random);
  const HostMatrix gain = integers(DType::f32, 1, kTokens, random);
  const HostMatrix residual = integers(DType::bf16, kTokens, kPairs, random);
  const auto upload_inputs = [&]() -> decltype(GemmArgs::inputs) {
    return {{{on_device(bias)}, {on_device(gain)}, {on_device(residual)}}};
  };
  const auto inputs = upload_inputs();
  const auto is_right = [&](double value, std::int64_t row, std::int64_t column) {
    const double of_gate = product(gate, row, column) + bias.get(0, 2 * column);
    const double of_up = product(up, row, column) + bias.get(0, 2 * column + 1);
    return value ==
           in_bf16(of_up * gain.get(0, row) + of_gate +
                   static_cast<double>((row + 2 * column) % 5) + residual.get(row, column));
  };
  for (const auto& [config, padding] : {std::pair{"tile=128x256x64,consumers=2,splits=1", 4},
                                        {"tile=128x128x64,consumers=1,schedule=stream_k", 1},
                                        {"tile=64x72x64,splits=2", 4},
                                        {"tile=64x64x64,reduction=kernel,splits=2", 0},
                                        {"loads=elements", 0}}) {
    CAPTURE(config);
    CHECK(count_wrong(by_gemm(mixing_epilogue(), config, padding, inputs), is_right) == 0);
  }
  for (const DecodeOptions& options :
       {with({}, "tile=256x40x128,consumers=2,schedule=stream_k"),
        with({}, "tile=128x72x128,cluster=2,splits=2"), DecodeOptions{.arch = Arch::sm_80}})
    CHECK(count_wrong(by_decode(mixing_epilogue(), options, inputs), is_right) == 0);

  const std::optional<Device> blackwell = open_device_for(Arch::sm_100a);
  if (!blackwell) return;
  device = *blackwell;
  for (const char* config :
       {"native=yes,tile=128x256x64,cluster=2x1", "native=yes,tile=128x48x64,splits=2"})
    CHECK(count_wrong(by_gemm(mixing_epilogue(), config, 4, upload_inputs()), is_right) == 0);
}

TEST_CASE_FIXTURE(FusedRig, "SwiGLU matches in both products") {
  const auto is_right = [&](double value, std::int64_t row, std::int64_t column) {
    const double of_gate = product(gate, row, column);
    const double plain = of_gate * product(up, row, column);
    const double expected = plain / (1 + std::exp(-of_gate));
    // One rounding to bf16, and a tanh that is good to 11 bits.
    return std::abs(value - expected) <= 0x1p-8 * std::abs(expected) + 0x1p-11 * std::abs(plain);
  };
  CHECK(count_wrong(by_gemm(parse_gemm_epilogue("swiglu"), "", 4), is_right) == 0);
  CHECK(count_wrong(by_decode(GemmEpilogue::swiglu(), {}), is_right) == 0);
}

TEST_CASE_FIXTURE(FusedRig, "decode runs a GEMM's epilogues, and tells users' apart") {
  const HostMatrix residual = integers(DType::f32, kTokens, layer.n, random);
  for (const double factor : {2, 3}) {
    const GemmEpilogue times{"times", {}, [&](const auto& e) { return e.value * factor; }};
    const HostMatrix y =
        by_decode(GemmEpilogue::relu().then(times).then(GemmEpilogue::residual(DType::f32)), {},
                  {{{on_device(residual)}}});
    CHECK(count_wrong(y, [&](double value, std::int64_t row, std::int64_t column) {
            return value == in_bf16(std::max(product(layer, row, column), 0.0) * factor +
                                    residual.get(row, column));
          }) == 0);
  }
}

TEST_CASE_FIXTURE(FusedRig, "what a gated epilogue cannot do is refused") {
  const GemmEpilogue swiglu = GemmEpilogue::swiglu();
  CHECK_REFUSED("both gated", parse_gemm_epilogue("swiglu,relu,swiglu"));
  CHECK_REFUSED("n is 7, but must be even", Gemm{device, {8, 7, 8}, {}, swiglu});
  CHECK_REFUSED("n is 7, but must be even", Decode{device, {8, 7, 128}, {}, swiglu});
  CHECK_REFUSED("any type but f32", Gemm{device, {8, 8, 8, DType::f32}, {}, swiglu});
  CHECK_REFUSED("swapped=no", Gemm{device, {8, 8, 8}, with_config("swapped=yes"), swiglu});
  const Product plain{Gemm{device, {8, 8, 8}, {}, swiglu}};
  CHECK_REFUSED("beta is 1", plain.gemm.launch(plain.args(1, 1)));
  CHECK_REFUSED("gate has 148 outputs and up has 296", interleave(gate, layer));
  CHECK_REFUSED("residual is null", by_decode(GemmEpilogue::residual(), {}));
  CHECK_REFUSED("residual has 35840 bytes",
                by_decode(GemmEpilogue::residual(), {}, {{{on_device(x)}}}));
}

}  // namespace
}  // namespace ptxgen::test
