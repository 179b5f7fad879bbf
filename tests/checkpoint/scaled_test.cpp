#include <ptxgen/scaled_checkpoint.hpp>

#include "support/checks.hpp"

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

}  // namespace
}  // namespace ptxgen::test
