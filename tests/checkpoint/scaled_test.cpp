#include <algorithm>

#include <ptxgen/scaled_checkpoint.hpp>

#include "checkpoint/model.hpp"
#include "support/checks.hpp"
#include "support/process.hpp"

namespace ptxgen::test {
namespace {

constexpr std::string_view kBlocks = R"({"quant_method": "fp8", "weight_block_size": [128, 128]})";
constexpr std::string_view kCompressed = R"({"quant_method": "compressed-tensors"})";

/// Layers of 130 x 200, whose bytes are 2 in e4m3 and 64 in int8.
struct EightBits {
  std::vector<std::uint8_t> codes = std::vector<std::uint8_t>(std::size_t{2} * 130 * 200, 0x40);
  std::vector<float> numbers = std::vector<float>(130, 0.5);
  std::vector<std::uint8_t> exponents{127, 128, 129, 130, 120, 121, 122, 123};
  TensorViews tensors;

  EightBits() { numbers[3] = 7; }

  template <class T>
  void add(const std::string& name, const std::string& dtype,
           const std::vector<std::int64_t>& shape, const std::vector<T>& values) {
    std::size_t count = 1;
    for (const std::int64_t size : shape) count *= size;
    tensors[name] = {dtype, shape, std::as_bytes(std::span{values}.first(count))};
  }
};

TEST_CASE_FIXTURE(EightBits, "block-scaled FP8 is read with its partial blocks, apart or stacked") {
  add("up.weight", "F8_E4M3", {130, 200}, codes);
  add("up.weight_scale_inv", "F32", {2, 2}, numbers);
  add("experts.down_proj", "F8_E4M3", {2, 130, 200}, codes);
  add("experts.down_proj_scale_inv", "F8_E8M0", {2, 2, 2}, exponents);
  const ScaledCheckpoint checkpoint{kBlocks, tensors};
  CHECK(checkpoint.layers() ==
        std::vector<std::string>{"experts.down_proj[0]", "experts.down_proj[1]", "up"});
  const ScaledLayer up = checkpoint.read("up");
  CHECK(up.scales == GemmScales::block);
  CHECK(up.weight(127, 199) == 1);
  CHECK(up.weight(128, 128) == 14);
  CHECK(checkpoint.read("experts.down_proj[1]").weight(129, 0) == 0x1p-4);
  CHECK_REFUSED("has no 8-bit layer 'down'", checkpoint.read("down"));
  CHECK_REFUSED(
      "the blocks are [1,32]",
      ScaledCheckpoint{R"({"quant_method": "fp8", "weight_block_size": [1, 32]})", tensors});
  CHECK_REFUSED("the method is 'bitsandbytes'",
                ScaledCheckpoint{R"({"quant_method": "bitsandbytes"})", tensors});
}

TEST_CASE_FIXTURE(EightBits,
                  "int8 has a scale for each output, and nothing else that would count") {
  const auto read = [&] { return ScaledCheckpoint{kCompressed, tensors}.read("q"); };
  add("q.weight", "I8", {130, 200}, codes);
  CHECK_REFUSED("tensor q.weight_scale is missing", read());
  add("q.weight_scale", "F32", {130, 1}, numbers);
  add("q.bias", "F32", {130}, numbers);
  CHECK(read().weight(3, 0) == 64 * 7);
  CHECK(read().bias == numbers);
  add("q.weight_scale", "F32", {1}, numbers);
  CHECK(read().scales == GemmScales::tensor);
  add("q.weight_scale", "F32", {65, 2}, numbers);
  CHECK_REFUSED("its shape is [65, 2]", read());
  add("q.weight_zero_point", "I8", {130, 1}, codes);
  CHECK_REFUSED("the tensor q.weight_zero_point", read());
}

TEST_CASE_FIXTURE(EightBits, "a Checkpoint reads a model of FP8 alone, and names what is left") {
  add("up.weight", "F8_E4M3", {130, 200}, codes);
  add("up.weight_scale_inv", "F32", {2, 2}, numbers);
  const Checkpoint checkpoint{kBlocks, tensors};
  CHECK(checkpoint.layers().empty());
  CHECK(checkpoint.warnings().empty());
  CHECK(checkpoint.scaled_layers() == std::vector<std::string>{"up"});
  CHECK(checkpoint.read_scaled("up").weight(128, 128) == 14);
  CHECK_REFUSED("has no 4-bit layer, but only FP8", checkpoint.pack("up", DType::bf16));
  CHECK_REFUSED("the blocks are [1,32]",
                Checkpoint{R"({"quant_method": "fp8", "weight_block_size": [1, 32]})", tensors});
  CHECK_REFUSED("the weights are bitsandbytes",
                Checkpoint{R"({"quant_method": "bitsandbytes"})", tensors});
  add("experts.down_proj", "F8_E4M3", {2, 130, 200}, codes);
  CHECK_CONTAINS(Checkpoint(kBlocks, tensors).warnings().at(0), "left out: experts.down_proj");
  CHECK_CONTAINS(run_ptxgen("run decode --checkpoint tests/data/block_fp8 --layer up").err,
                 "has no 4-bit layer, but only FP8");
}

TEST_CASE_FIXTURE(EightBits, "a Checkpoint reads int8 beside 4 bits") {
  Model model{"compressed_symmetric"};
  CHECK_REFUSED("has no FP8 or int8 layer", model.open().read_scaled("q"));
  add("q.weight", "I8", {130, 200}, codes);
  add("q.weight_scale", "F32", {130, 1}, numbers);
  model.tensors.merge(tensors);
  const Checkpoint checkpoint = model.open();
  CHECK(checkpoint.layers().size() == 3);
  CHECK(checkpoint.read_scaled("q").weight(3, 0) == 64 * 7);
}

TEST_CASE_FIXTURE(EightBits, "bytes hold codes of as many bits as the config says") {
  const auto open = [&](const std::string& key, int value) {
    checkpoint::Json config = checkpoint::Json::parse(kCompressed);
    config["format"] = "int-quantized";
    config["config_groups"]["all"] = {{"targets", {"Linear"}}, {"weights", {{key, value}}}};
    return Checkpoint{config.dump(), tensors};
  };
  std::ranges::fill(codes, 0xf8);
  add("q.weight", "I8", {130, 200}, codes);
  add("q.weight_scale", "F32", {130, 1}, numbers);
  const Checkpoint narrow = open("num_bits", 4);
  CHECK(narrow.read("q").weight(3, 199) == -8 * 7);
  CHECK((narrow.scaled_layers().empty() && narrow.left_out().empty()));
  CHECK(open("num_bits", 8).layers().empty());
  CHECK(open("group_size", -1).layers().empty());
  for (const int code : {8, -9}) {
    codes[201] = static_cast<std::uint8_t>(code);
    CHECK_REFUSED("q.weight: the config gives it 4 bits", narrow.read("q"));
  }
}

TEST_CASE_FIXTURE(EightBits, "layers of 8 bits are dequantized, whatever their scales") {
  Model model{"compressed_symmetric"};
  const auto last_weight = [&](const checkpoint::Json& weights) {
    model.config["config_groups"]["wide"] = {{"targets", {"q"}}, {"weights", weights}};
    for (const auto& [name, view] : tensors) model.tensors[name] = view;
    return model.open().dequantize_8_bits("q").weights.back();
  };
  add("q.weight", "F8_E4M3", {2, 64}, codes);
  add("q.weight_scale", "F32", {1}, numbers);
  CHECK(last_weight({{"num_bits", 8}, {"strategy", "tensor"}}) == 2 * 0.5);
  add("q.weight_scale", "U8", {2, 2}, exponents);
  CHECK(last_weight({{"num_bits", 8}, {"group_size", 32}}) == 2 * 8);
  CHECK_REFUSED("its shape is [2, 2]", last_weight({{"num_bits", 8}, {"group_size", 16}}));

  const std::vector<std::int8_t> zeros{0, 0, 0, -3};
  add("q.weight", "I8", {4, 64}, codes);
  add("q.weight_scale", "F32", {4, 1}, numbers);
  add("q.weight_zero_point", "I8", {4, 1}, zeros);
  CHECK(last_weight({{"num_bits", 8}}) == (64 + 3) * 7);
  CHECK_REFUSED("of 6 bits", last_weight({{"num_bits", 6}}));
  add("q.lora.weight", "F32", {1}, numbers);
  CHECK_REFUSED("the tensor q.lora.weight", last_weight({{"num_bits", 8}}));
}

TEST_CASE_FIXTURE(EightBits, "GPTQ of 8 bits with the wrong version is corrected, with a warning") {
  Model model{"gptq_v1"};
  model.config = {{"quant_method", "gptq"},
                  {"bits", 4},
                  {"group_size", 32},
                  {"sym", true},
                  {"dynamic", {{"wide", {{"bits", 8}, {"group_size", -1}}}}}};
  const std::vector<std::uint32_t> words(8, 0x83838383);
  const std::vector<std::uint32_t> zeros{0x80808080};
  add("wide.qweight", "I32", {2, 4}, words);
  add("wide.qzeros", "I32", {1, 1}, zeros);
  add("wide.scales", "F32", {1, 4}, numbers);
  model.tensors.merge(tensors);
  const Checkpoint checkpoint = model.open();
  CHECK(checkpoint.dequantize_8_bits("wide").weights.back() == 3 * 7);
  CHECK_CONTAINS(checkpoint.warnings().back(), "wide is labelled GPTQ v1, but has the zero points");
}

}  // namespace
}  // namespace ptxgen::test
