// Inputs that have broken other libraries' 4-bit kernels.

#include <ptxgen/ptx/instructions.hpp>

#include "device/decode_rig.hpp"

namespace ptxgen::test {
namespace {

using detail::random_layer;

constexpr WeightType kInt4 = WeightType::int4;
constexpr WeightType kMxfp4 = WeightType::mxfp4;
constexpr WeightType kNvfp4 = WeightType::nvfp4;

// One config for many tests keeps the compiles few.
constexpr std::string_view kSplit = "tile=64x16x128,blocks_per_sm=1,schedule=stream_k";

TEST_CASE_FIXTURE(DecodeRig, "one-hot activations give each weight, rounded once") {
  on_every_path([&](DType activations, const DecodeOptions& options) {
    for (const WeightType type : {kInt4, kMxfp4})
      expect_weights(random_layer({type, 16, 128}, 1), activations, with(options, kSplit));
  });
}

TEST_CASE_FIXTURE(DecodeRig,
                  "scales keep their signs, tiny ones their size, and zero points differ by row") {
  QuantizedLayer layer = random_layer({kInt4, 8, 128, 32, true}, 1);
  const std::array scales{1.0F, -1.0F,
                          static_cast<float>(decode(DType::f16, encode(DType::f16, 1e-5))), 3.0F};
  for (std::size_t i = 0; i < layer.scales.size(); ++i) {
    layer.scales[i] = scales[i % 4];
    layer.zero_points[i] = std::array<std::uint8_t, 3>{0, 5, 15}[i / 4 % 3];
  }
  on_every_path([&](DType activations, const DecodeOptions& options) {
    expect_weights(layer, activations, with(options, kSplit));
  });
}

TEST_CASE_FIXTURE(DecodeRig, "rounded weights are the nearest in the activations' type") {
  // The difference of two weights shows whether each was rounded before the sum.
  for (const auto& [activations, scale_type, has_zero_points] :
       {std::tuple{DType::bf16, DType::f16, false},
        {DType::bf16, DType::bf16, false},
        {DType::bf16, DType::bf16, true},
        {DType::f16, DType::f16, true}}) {
    const auto nearest = [](DType dtype, double x) { return decode(dtype, encode(dtype, x)); };
    QuantizedLayer layer = random_layer({kInt4, 16, 128, 32, has_zero_points}, 1);
    for (int i = 0; scale_type == DType::bf16 && i < std::ssize(layer.scales); ++i) {
      // The rows' scales go from 2⁻⁸⁸ to 2³⁰, near both limits of rounding at once.
      const double scale = std::ldexp(layer.scales[i], 36 - i / 4 * 114 / 15);
      layer.scales[i] = static_cast<float>(nearest(scale_type, scale));
    }
    Tokens tokens{activations, layer.k / 2, layer.k, 1};
    tokens.x.fill(0);
    for (std::int64_t i = 0; i < layer.k; ++i) tokens.x.set(i % 64, i, i < 64 ? 1 : -1);
    const DeviceWeights weights{device, pack_weights(layer, activations)};
    DecodeProblem problem = weights.problem(layer.k / 2, activations, activations);
    problem.round_weights = true;
    REQUIRE(problem.weights.scale_type == scale_type);
    const detail::DeviceTokens data{device, tokens, activations, layer.n};
    Decode{device, problem, with({}, "splits=1")}.launch(weights, data.args());
    const HostMatrix y = data.download_y();
    int wrong = 0;
    for (std::int64_t i = 0; i < layer.n * 64; ++i) {
      const auto weight = [&](auto k) { return nearest(activations, layer.weight(i / 64, k)); };
      const double expected = nearest(activations, weight(i % 64) - weight(i % 64 + 64));
      wrong += y.get(i % 64, i / 64) == expected ? 0 : 1;
    }
    CHECK(wrong == 0);
  }
}

TEST_CASE("a scale that is too large to round with leaves its layer exact") {
  QuantizedLayer layer = QuantizedLayer::make(kInt4, 8, 128, 128);
  layer.scales[3] = -0x1.fep30F;
  CHECK(pack_weights(layer, DType::bf16).format.scale_type == DType::bf16);
  layer.scales[3] = -0x1p31F;
  CHECK(pack_weights(layer, DType::bf16).format.scale_type == DType::f32);
}

TEST_CASE_FIXTURE(DecodeRig, "groups that alternate match, whole and cut in two along K") {
  QuantizedLayer layer = random_layer({kInt4, 24, 256}, 1);
  for (int k = 0; k < 256; ++k) layer.group_of[k] = k % 2;
  on_every_path([&](DType activations, const DecodeOptions& options) {
    for (const QuantizedLayer& part :
         {layer, slice_inputs(layer, 0, 128), slice_inputs(layer, 128, 128)})
      expect_match(part, {activations, 3, part.k, 2}, with(options, kSplit));
  });
}

TEST_CASE_FIXTURE(DecodeRig,
                  "awkward sizes match, with K split among parts that have their own scales") {
  on_every_path([&](DType activations, const DecodeOptions& options) {
    for (const auto& [k, group] : {std::pair{192, 64}, {10944, 128}, {2880, 64}, {32, 32}})
      expect_match(random_layer({kInt4, k > 3000 ? scaled(72, 8) : 72, k, group}, 1),
                   {activations, 5, k, 2}, with(options, kSplit));
  });
}

TEST_CASE_FIXTURE(DecodeRig, "activations of 448 and weights of 6 give a finite f16") {
  QuantizedLayer layer = QuantizedLayer::make(kMxfp4, 8, 1024, 32);
  std::ranges::fill(layer.codes, 0x77);
  Tokens tokens{DType::e4m3, 1, layer.k, 1};
  tokens.x.fill(448);
  tokens.scales = {1e-3F};
  for (const Arch arch : {Arch::sm_90a, Arch::sm_80})
    CHECK(Layer{device, layer, tokens, with({.arch = arch}, kSplit), DType::f16}.result().get(
              0, 7) == 2752);
}

TEST_CASE_FIXTURE(DecodeRig,
                  "every MXFP4 scale is exact, 255 is NaN, and a row's scales may span 2^40") {
  QuantizedLayer each = random_layer({kMxfp4, 256, 32}, 1);
  for (int byte = 0; byte < 256; ++byte)
    each.scales[byte] = byte == 255 ? NAN : std::ldexp(1.0F, byte - 127);
  QuantizedLayer wide = random_layer({kMxfp4, 8, 64}, 1);
  wide.scales[0] = 0x1p30F;
  wide.scales[1] = 0x1p-10F;
  QuantizedLayer widest_folded = random_layer({kMxfp4, 8, 64}, 1);
  widest_folded.scales[0] = 1;
  widest_folded.scales[1] = 0x1p-11F;
  REQUIRE(pack_weights(widest_folded, DType::e4m3).format == kMxfp4Format);
  on_every_path([&](DType activations, const DecodeOptions& options) {
    for (const QuantizedLayer& layer : {each, wide, widest_folded})
      expect_weights(layer, activations, with(options, kSplit));
  });
}

TEST_CASE_FIXTURE(DecodeRig,
                  "every NVFP4 code is exact with every scale, NaN and negative ones too") {
  QuantizedLayer each = QuantizedLayer::make(kNvfp4, 256, 16, 16);
  for (int byte = 0; byte < 256; ++byte) {
    each.scales[byte] = static_cast<float>(decode(DType::e4m3, byte));
    for (int code = 0; code < 16; ++code) each.set_code(byte, (code + byte) % 16, code);
  }
  on_16_bit_paths([&](DType activations, const DecodeOptions& options) {
    for (const QuantizedLayer& layer : {each, random_layer({kNvfp4, 16, 144}, 1)})
      expect_weights(layer, activations, with(options, kSplit));
  });
}

TEST_CASE_FIXTURE(DecodeRig,
                  "fused NVFP4 layers keep their global scales, whole and cut in a group") {
  std::vector parts(3, random_layer({.type = kNvfp4, .n = 22, .k = 272, .has_bias = true}, 1));
  parts[0].global_scales.assign(22, 1 / 7013.0F);
  parts[1].global_scales.assign(22, 1 / 311.0F);
  parts[2].global_scales.clear();
  const QuantizedLayer layer = fuse(parts);
  for (int i = 0; i < 3; ++i) CHECK(layer.weight(22 * i + 5, 40) == parts[i].weight(5, 40));
  on_16_bit_paths([&](DType activations, const DecodeOptions& options) {
    for (const QuantizedLayer& part : {layer, slice_inputs(layer, 8, 64)})
      expect_match(part, {activations, 3, part.k, 2}, with(options, kSplit));
  });
}

TEST_CASE_FIXTURE(DecodeRig, "NVFP4's smallest scales lose nothing in a long sum") {
  QuantizedLayer layer = random_layer({kNvfp4, 8, scaled(8192, 512)}, 1);
  for (std::size_t i = 0; i < layer.scales.size(); ++i)
    layer.scales[i] = static_cast<float>(decode(DType::e4m3, 1 + i % 3));
  on_16_bit_paths([&](DType activations, const DecodeOptions& options) {
    expect_match(layer, {activations, 16, layer.k, 2}, with(options, kSplit));
  });
}

TEST_CASE_FIXTURE(DecodeRig, "any number of outputs matches, and nothing beside Y is written") {
  for (const Arch arch : {Arch::sm_90a, Arch::sm_80}) {
    for (const int n : {1, 2, 63, 65, scaled(50257, 131)}) {
      const QuantizedLayer layer = random_layer({kInt4, n, 256, 128, false, n == 63, true}, 1);
      expect_match(layer, {DType::bf16, 3, layer.k, 2}, with({.arch = arch}, kSplit), DType::bf16,
                   n % 3);
    }
  }
}

TEST_CASE_FIXTURE(DecodeRig, "the quantizer rounds to nearest, and a token of zeros gives zeros") {
  constexpr std::int64_t kLength = 16416;
  const QuantizedLayer layer = random_layer({kInt4, 8, kLength}, 1);
  for (const DType from : {DType::bf16, DType::f16}) {
    for (const Arch arch : {Arch::sm_90a, Arch::sm_80}) {
      Tokens wide{from, 3, kLength, 1, 8};
      for (int i = 0; i < kLength; ++i) wide.x.set(1, i, 0);
      // With 448 in it, a token's scale is 1. This one has every tie, and the subnormals.
      for (int i = 0; i < kLength; ++i)
        wide.x.set(2, i,
                   (decode(DType::e4m3, i % 127) + decode(DType::e4m3, i % 126 + 1)) /
                       (i % 3 == 0 ? -2 : 2));
      wide.x.set(2, 9, 448);
      Tokens narrow{DType::e4m3, 3, kLength, 1};
      const Layer prepared{device, layer, narrow, with({.arch = arch}, kSplit)};
      const detail::DeviceTokens source{device, wide, DType::bf16, 1};
      const DecodeArgs args = prepared.args();
      Quantizer{device, from, {.arch = arch}}.launch(
          {3, kLength, source.args().x, args.x, args.token_scales, wide.x.ld()});
      const HostMatrix y = prepared.result();
      device.download(narrow.x.bytes().data(), args.x, narrow.x.bytes().size());
      device.download(narrow.scales.data(), args.token_scales, 3 * sizeof(float));

      int wrong = 0;
      for (int i = 0; i < 3 * kLength; ++i) {
        const float scaled_value =
            static_cast<float>(wide.x.get(i % 3, i / 3)) * (1 / narrow.scales[i % 3]);
        wrong +=
            narrow.x.get(i % 3, i / 3) == decode(DType::e4m3, encode(DType::e4m3, scaled_value))
                ? 0
                : 1;
      }
      CHECK(wrong == 0);
      CHECK((narrow.scales[2] == 1 && y.get(1, 0) == 0));
      CHECK(detail::judge_decode(layer, narrow, y).passed());
    }
  }
}

/// Lets the next launch start, dawdles, and only then copies.
KernelSource generate_late_copy() {
  using namespace ptx;
  Kernel k{"late_copy", Arch::sm_90};
  const auto to = k.param<Global<u32>>("to");
  const auto from = k.param<Global<u32>>("from");
  const auto words = k.param<u32>("words");
  griddepcontrol_launch_dependents(k);
  k.repeat(100, [&] { k.instruction("nanosleep.u32", {1000}); });
  k.for_("i", k.thread_index(), words, k.block_size(),
         [&](const Val<u32>& i) { store(to[i], load(from[i])); });
  return k.finish();
}

TEST_CASE_FIXTURE(DecodeRig, "what a kernel writes after it has let this one start is seen") {
  const QuantizedLayer layer = random_layer({kInt4, 64, 512}, 1);
  const Tokens tokens{DType::e4m3, 4, layer.k, 2};
  for (const bool weights_are_constant : {false, true}) {
    const Layer prepared{device, layer, tokens,
                         with({.weights_are_constant = weights_are_constant}, kSplit)};
    std::vector written{prepared.args().x, prepared.args().token_scales};
    if (!weights_are_constant) written.push_back(prepared.weights.blocks());
    const Function late_copy = device.load(generate_late_copy());
    for (const DeviceSpan& memory : written) {
      const Buffer saved = device.allocate(memory.size().value_or(0));
      device.copy(saved, memory, saved.size());
      device.fill(memory, 0, saved.size());
      late_copy({.block = 64}, memory.data(), saved.data(),
                static_cast<std::uint32_t>(saved.size() / 4));
      CHECK(detail::judge_decode(layer, tokens, prepared.result()).passed());
    }
  }
}

TEST_CASE_FIXTURE(DecodeRig,
                  "in batch-invariant mode a token has the same bits alone and among others") {
  const QuantizedLayer layer = random_layer({kInt4, scaled(4096, 128), scaled(4096, 640)}, 1);
  on_every_path([&](DType activations, DecodeOptions options) {
    options.batch_invariant = true;
    Tokens alone{activations, 1, layer.k, 2};
    const HostMatrix expected = Layer{device, layer, alone, options}.result();
    for (const int m : {64, scaled(300, 9)}) {
      Tokens many{activations, m, layer.k, 3};
      for (std::int64_t i = 0; i < layer.k; ++i) many.x.set(m - 3, i, alone.x.get(0, i));
      if (!alone.scales.empty()) many.scales[m - 3] = alone.scales[0];
      const HostMatrix y = Layer{device, layer, many, options}.result();
      CHECK(std::ranges::equal(expected.bytes(),
                               y.bytes().subspan((m - 3) * layer.n * 2, layer.n * 2)));
    }
  });
}

}  // namespace
}  // namespace ptxgen::test
