#include <cmath>
#include <filesystem>

#include <ptxgen/detail/decode_data.hpp>
#include <ptxgen/support/format.hpp>

#include "checkpoint/read_all.hpp"
#include "checkpoint/sample.hpp"
#include "formats/npy.hpp"
#include "support/checks.hpp"
#include "support/process.hpp"
#include "support/random.hpp"

namespace ptxgen::test {
namespace {

TEST_CASE("layers that their producers packed have the producers' values") {
  int count = 0;
  for (const auto& folder : std::filesystem::directory_iterator{kLayers}) {
    const Checkpoint model{folder.path()};
    const QuantizedLayer layer = model.read(model.layers().back());
    const auto values = tools::NpyMatrix::read(folder.path() / "values.npy");
    int wrong = 0;
    for (std::int64_t i = 0; i < layer.n * layer.k; ++i)
      wrong += layer.weight(i / layer.k, i % layer.k) != values.at(i / layer.k, i % layer.k);
    CHECK_MESSAGE((wrong == 0 && layer.n == values.rows() && layer.k == values.columns()),
                  folder.path().string());
    ++count;
  }
  CHECK(count == 14);
}

TEST_CASE("other spellings of a layout give the same weights") {
  const auto expect_same = [](const Sample& sample, std::string_view name,
                              std::string_view config) {
    CHECK_MESSAGE(have_same_weights(sample.read(config), Checkpoint{kLayers / name}.read("layer")),
                  config);
  };
  expect_same(Sample{"awq"}, "awq",
              "\xef\xbb\xbf"
              R"({"w_bit": 4, "q_group_size": 32, "version": "GEMM"})");
  expect_same(
      Sample{"awq"}, "awq",
      R"({"quant_method": "auto-round", "group_size": 32, "packing_format": "auto_round:auto_awq"})");
  expect_same(
      Sample{"gptq_v1"}, "gptq_v1",
      R"({"bits": 8, "group_size": 128, "dynamic": {"+:l.*r": {"bits": 4, "group_size": 32}}})");
  expect_same(
      Sample{"gptq_v2"}, "gptq_v2",
      R"({"quant_method": "auto-round", "packing_format": "auto_round", "extra_config": {"layer": {"group_size": 32}}})");
  Sample quark{"compressed_mxfp4"};
  quark.tensors["layer.weight"] = quark.tensors.extract("layer.weight_packed").mapped();
  expect_same(quark, "compressed_mxfp4",
              R"({"quant_method": "quark", "global_quant_config": {"weight": {"dtype": "fp4"}}})");
}

TEST_CASE("GPTQ v2 with every code 8 is zero, and so with a warning is the same labelled v1") {
  Sample sample{"gptq_v2"};
  const std::vector eights(1024, std::byte{0x88});
  for (const char* name : {"layer.qweight", "layer.qzeros"})
    sample.tensors[name].bytes = std::span{eights}.first(sample.tensors[name].bytes.size());
  std::string warnings;
  const auto warn = [&](std::string_view text) { warnings += text; };
  CHECK(sample.read(R"({"bits": 4, "group_size": 32, "format": "gptq_v2"})", warn).weight(3, 40) ==
        0);
  CHECK(warnings.empty());
  CHECK(sample.read(R"({"bits": 4, "group_size": 32, "sym": true})", warn).weight(3, 40) == 0);
  CHECK_CONTAINS(warnings, "is labelled GPTQ v1");
}

TEST_CASE("GPTQ v1 zero points of 0, 5 and 15 are raised as one word") {
  Sample sample{"gptq_v1"};
  const std::vector<std::uint32_t> words(8, 0x50f50f50 - 0x11111111);
  sample.tensors["layer.qzeros"].bytes = std::as_bytes(std::span{words});
  const QuantizedLayer layer = sample.read(R"({"bits": 4, "group_size": 32, "sym": false})");
  CHECK((layer.zero_points[0] == 0 && layer.zero_points[2] == 5 && layer.zero_points[4] == 15 &&
         layer.zero_points[6] == 0));
}

TEST_CASE("the zero points of a layer with one output are packed too") {
  const std::vector<std::uint32_t> codes{0x55555555};
  const std::vector<std::uint32_t> zeros{3};
  const std::vector scales{1.0F};
  const Checkpoint model{
      R"({"quant_method": "compressed-tensors", "format": "pack-quantized"})",
      {{"gate.weight_packed", {"I32", {1, 1}, std::as_bytes(std::span{codes})}},
       {"gate.weight_zero_point", {"I32", {1, 1}, std::as_bytes(std::span{zeros})}},
       {"gate.weight_scale", {"F32", {1, 1}, std::as_bytes(std::span{scales})}}}};
  CHECK(model.read("gate").weight(0, 7) == 5 - 3);
}

TEST_CASE("what is not built is refused by name") {
  const Sample sample{"gptq_v1"};
  CHECK_REFUSED("of 8 bits", sample.read(R"({"bits": 8})"));
  CHECK_REFUSED("Marlin", sample.read(R"({"bits": 4, "checkpoint_format": "marlin"})"));
  CHECK_REFUSED("AWQ of version gemv", sample.read(R"({"w_bit": 4, "version": "gemv"})"));
  CHECK_REFUSED(
      "float-quantized",
      sample.read(R"({"quant_method": "compressed-tensors", "format": "float-quantized"})"));
  CHECK_REFUSED("ModelOpt's w4a8_awq", sample.read(R"({"quant_algo": "W4A8_AWQ"})"));
  CHECK_REFUSED("nests more than 64", sample.read(std::string(100000, '[')));
}

TEST_CASE("a damaged checkpoint is refused, with the file and the tensor") {
  const ScratchFolder folder;
  const std::string whole = Sample{"gptq_v1"}.bytes;
  static_cast<void>(folder.write("quantize_config.json", R"({"bits": 4, "group_size": 64})"));
  const auto open = [&](std::string_view bytes) {
    return Checkpoint{folder.write("a.safetensors", bytes)};
  };
  CHECK_REFUSED("a.safetensors: tensor layer.scales: its shape is [2, 32], but",
                open(whole).read("layer"));
  CHECK_REFUSED("a.safetensors: tensor layer.scales: it ends at byte",
                open(whole.substr(0, whole.size() - 1)));
  CHECK_REFUSED("a.safetensors ends inside its header", open(whole.substr(0, 20)));
  CHECK_REFUSED("the limit is 67108864", open(std::string(8, '\x7f')));
  CHECK_REFUSED("has no layer 'other'", open(whole).read("other"));

  const auto with_index = [&](std::string_view shard) {
    const std::string index =
        formatted(R"({{"weight_map": {{"layer.qweight": "a.safetensors", "norm": "{}"}}}})", shard);
    return Checkpoint{
        std::filesystem::path{folder.write("model.safetensors.index.json", index)}.parent_path()};
  };
  CHECK_REFUSED("b.safetensors, which is missing", with_index("b.safetensors"));
  CHECK_REFUSED("tensor norm is not in a file of that folder", with_index("../a.safetensors"));
  const std::string header = R"({"norm": {"dtype": "F32", "shape": [0], "data_offsets": [0, 0]}})";
  static_cast<void>(folder.write("b.safetensors",
                                 static_cast<char>(header.size()) + std::string(7, '\0') + header));
  CHECK(with_index("b.safetensors").layers() == std::vector<std::string>{"layer"});
}

TEST_CASE("randomly damaged files are read or refused, and nothing else") {
  Random random{1};
  for (const auto& folder : std::filesystem::directory_iterator{kLayers}) {
    const std::string whole =
        contents(folder.path() / "config.json") + contents(folder.path() / "model.safetensors");
    CHECK(read_all(whole) >= 1);
    for (int i = 0; i < 300; ++i) {
      std::string damaged = whole;
      damaged[random.between(0, 600)] = random.pick({'0', '1', '9', '-', '[', '"', 'I', '\0'});
      CHECK_NOTHROW(read_all(damaged));
    }
  }
}

TEST_CASE("packing loses nothing, and nor do slicing and fusing") {
  Random random{2};
  for (int i = 0; i < 80; ++i) {
    const WeightType type =
        random.pick({WeightType::int4, WeightType::int4, WeightType::mxfp4, WeightType::nvfp4});
    const bool is_int4 = type == WeightType::int4;
    const bool is_nvfp4 = type == WeightType::nvfp4;
    const QuantizedLayer layer = detail::random_layer(
        {type, 8 + random.size(160), 32 + (is_nvfp4 ? 16 : 32) * random.size(20),
         random.pick({32, 64, 96, 128, 1024}), is_int4 && i % 2 == 0, i % 5 == 0, i % 4 == 0},
        random.bits());
    const DType activations = is_nvfp4 ? DType::f16 : random.pick({DType::e4m3, DType::f16});
    CHECK(have_same_weights(unpack_weights(pack_weights(layer, activations)), layer));
    CHECK(have_same_weights(
        fuse(std::vector{slice_outputs(layer, 0, 8), slice_outputs(layer, 8, layer.n - 8)}),
        layer));
    const QuantizedLayer rest = slice_inputs(layer, 32, layer.k - 32);
    CHECK((rest.bias.empty() && rest.weight(5, 7) == layer.weight(5, 39)));
  }
}

TEST_CASE("scales become bf16 only if all of them are, and the weights keep their values") {
  Random random{3};
  for (int i = 0; i < 20; ++i) {
    QuantizedLayer layer =
        detail::random_layer({WeightType::int4, 8 + random.size(160), 32 + 32 * random.size(20),
                              random.pick({32, 64, 128}), i % 2 == 0, i % 5 == 0},
                             random.bits());
    for (float& scale : layer.scales) scale = static_cast<float>(random.size(256) - 128) / 4096;
    const bool is_bf16 = i % 3 != 0;
    if (!is_bf16) layer.scales.back() = 1 + 0x1p-10F;
    const PackedWeights plain = pack_weights(layer, DType::bf16);
    const PackedWeights packed = prefer_bf16_scales(plain);
    CHECK(plain.format.scale_type == DType::f16);
    CHECK(packed.format.scale_type == (is_bf16 ? DType::bf16 : DType::f16));
    CHECK(have_same_weights(unpack_weights(packed), layer));
  }
}

TEST_CASE("NVFP4 that no kernel computes exactly is refused") {
  QuantizedLayer layer = detail::random_layer({WeightType::nvfp4, 8, 32}, 1);
  CHECK_REFUSED("nvfp4 needs bf16 or f16", pack_weights(layer, DType::e4m3));
  layer.global_scales[7] = 0x1p127F;
  CHECK_REFUSED("a global scale is 1.7", pack_weights(layer, DType::bf16));
  layer.scales[3] = 0.3F;
  CHECK_REFUSED("a scale is 0.3, but", pack_weights(layer, DType::bf16));
  layer.type = WeightType::mxfp4;
  CHECK_REFUSED("global_scales has 8 elements", pack_weights(layer, DType::bf16));
}

TEST_CASE("a packed file serves either kind of activations, and appears whole or not at all") {
  const ScratchFolder folder;
  const std::string file = folder / "packed.safetensors";
  CHECK(run_ptxgen("pack tests/data/layers/gpt_oss --act e4m3 -o " + file).status == 0);
  const Checkpoint model{kLayers / "gpt_oss"};
  for (const DType activations : {DType::e4m3, DType::bf16})
    CHECK(Checkpoint{file}.pack("layer[1]", activations).blocks ==
          model.pack("layer[1]", activations).blocks);
  const Outcome run = run_ptxgen(
      "run decode -m 3 --device sim --layer layer[0] --layer layer[1] --checkpoint " + file);
  CHECK_MESSAGE(run.status == 0, run.err);
  CHECK_CONTAINS(run.out, "3x64x64 mxfp4");

  const std::string before = folder.read("packed.safetensors");
  CHECK(run_ptxgen("pack tests/data/layers/gpt_oss --layer layer[0] --layer none -o " + file)
            .status == 2);
  CHECK((folder.read("packed.safetensors") == before && folder.count_files() == 1));
  CHECK_CONTAINS(run_ptxgen("pack tests/data/layers/awq -o " + folder.write("own", "precious")).err,
                 "is not a file of packed weights");
}

TEST_CASE("a bit that flips anywhere in a packed layer is refused, naming the layer") {
  const ScratchFolder folder;
  const Checkpoint model{kLayers / "gptq_act_order"};
  write_packed(folder / "packed", {"first", "second"},
               [&](const std::string&) { return model.pack("layer", DType::bf16); });
  const std::string whole = folder.read("packed");
  const auto flipped = [&](std::size_t byte, std::int64_t bit) {
    std::string bytes = whole;
    bytes[byte] = static_cast<char>(bytes[byte] ^ 1 << bit);
    return Checkpoint{folder.write("damaged", bytes)};
  };
  constexpr std::size_t kHeader = 4096;
  const std::size_t second = (kHeader + whole.size()) / 2;
  Random random{3};
  for (std::size_t byte = second; byte < whole.size(); byte += random.between(1, 60)) {
    const Checkpoint damaged = flipped(byte, random.between(0, 7));
    CHECK_REFUSED("layer second is damaged", damaged.pack("second", DType::bf16));
    CHECK(have_same_weights(damaged.read("first"), model.read("layer")));
  }
  CHECK_REFUSED("layer first is damaged", flipped(whole.find(":32") + 1, 0).read("first"));
  CHECK_REFUSED("layer first is damaged",
                flipped(whole.find("first.sources") + 6, 0).read("first"));
  const Checkpoint renamed = flipped(whole.find("second.blocks") + 7, 0);
  CHECK(renamed.layers().size() == 2);
  CHECK_REFUSED("second.blocks is missing", renamed.read("second"));
}

TEST_CASE("pack leaves no file behind when a signal ends it") {
  // 4,096 experts that share their zeros, so that a small file takes long to pack.
  const ScratchFolder model;
  std::string header;
  for (int i = 0; i < 4096; ++i) {
    header += formatted(
        R"({0}"{1}_blocks":{{"dtype":"U8","shape":[1024,32,16],"data_offsets":[0,524288]}},)"
        R"("{1}_scales":{{"dtype":"U8","shape":[1024,32],"data_offsets":[0,32768]}})",
        i == 0 ? '{' : ',', i);
  }
  const std::uint64_t length = (header += '}').size();
  static_cast<void>(model.write("quantize_config.json", R"({"quant_method": "mxfp4"})"));
  const std::string file = model.write(
      "model.safetensors", std::string{reinterpret_cast<const char*>(&length), sizeof length} +
                               header + std::string(524288, '\0'));
  // The signal waits for the unfinished file, however slow the machine is.
  constexpr const char* kScript = R"sh(
    (until [ -n "$(ls -A "$2")" ] || ! kill -0 $$; do sleep 0.01; done; kill -s "$3" $$) &
    exec env --default-signal "$0" pack "$1" -o "$2/packed")sh";
  const std::string command =
      std::filesystem::read_symlink("/proc/self/exe").replace_filename("ptxgen");
  for (const char* signal : {"INT", "TERM", "HUP"}) {
    const ScratchFolder folder;
    CHECK(run_program({"/bin/sh", "-c", kScript, command, file, folder / "", signal}).status == -1);
    CHECK(folder.count_files() == 0);
  }
}

TEST_CASE("packed files of version 1 open, and one of a later version is refused by name") {
  const std::filesystem::path stored = "tests/data/packed_v1";
  for (const auto& [name, layer] : {std::pair{"gptq_act_order", "layer"},
                                    {"auto_round_v1", "layer"},
                                    {"gpt_oss", "layer[1]"}}) {
    for (const char* activations : {"e4m3", "bf16"}) {
      const Checkpoint packed{stored / formatted("{}_{}.safetensors", name, activations)};
      CHECK(have_same_weights(packed.read(layer), Checkpoint{kLayers / name}.read(layer)));
      const DType type = parse_dtype(activations);
      CHECK(packed.pack(layer, type).blocks == Checkpoint{kLayers / name}.pack(layer, type).blocks);
    }
  }
  std::string later = contents(stored / "gpt_oss_bf16.safetensors");
  later[later.find("version\":\"1") + 10] = '2';
  const ScratchFolder folder;
  CHECK_REFUSED("of version 2", Checkpoint{folder.write("later.safetensors", later)});
}

}  // namespace
}  // namespace ptxgen::test
