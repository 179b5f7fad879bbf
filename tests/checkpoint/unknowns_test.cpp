// Checkpoints that hold more than weights: what is refused, what gets a warning, and what opens.

#include <ptxgen/support/format.hpp>

#include "checkpoint/model.hpp"
#include "support/checks.hpp"
#include "support/process.hpp"

namespace ptxgen::test {
namespace {

std::string transform(std::string_view location, std::string_view targets = R"(["Linear"])",
                      std::string_view ignored = "[]") {
  return formatted(
      R"("transform_config": {{"config_groups": {{"v": {{"type": "hadamard", "apply": [)"
      R"({{"targets": ["Linear"], "location": "weight_input", "inverse": true}},)"
      R"({{"targets": {}, "location": "{}", "ignore": {}}}]}}}}}})",
      targets, location, ignored);
}

TEST_CASE("a transform at run time is refused for the layers that it is for") {
  const Model model{"compressed_symmetric"};
  for (const char* location : {"input", "output", "one_not_yet_invented"})
    CHECK_REFUSED("unsupported: layer " + kQuery + ": transform_config in the config changes",
                  model.open(transform(location)).read(kQuery));
  for (const std::string& keys :
       {transform("input", R"(["re:.*down_proj$"])"), transform("input", '"' + kDown + '"'),
        transform("input", R"(["Linear"])", R"(["re:.*(up|q)_proj"])")}) {
    const Checkpoint checkpoint = model.open(keys);
    CHECK_REFUSED("transform_config", checkpoint.pack(kDown, DType::bf16));
    model.check_reads(checkpoint, kQuery);
    CHECK_CONTAINS(warnings_of(checkpoint), "transform_config");
  }
}

TEST_CASE("each producer's rotation is refused by the name of its key") {
  const Model model{"gptq_v1"};
  for (const auto& [name, keys] : {
           std::pair{"rotation_config", R"("rotation_config": {"block_size": 32})"},
           {"rotation_config",
            R"("extra_config": {"q_proj": {"rotation_config": {"block_size": 32}}})"},
           {"hadamard_config", R"("hadamard_config": {"block_size": 32})"},
           {"transform_config", R"("transform_config": {"transform_block_size": 32})"},
           {"spinquant_config", R"("spinquant_config": {"r2": true})"},
           {"pre_quant_scale", R"("pre_quant_scale": true)"},
           {"algo_config", R"("algo_config": [{"name": "rotation", "online_r1_rotation": true}])"},
       })
    CHECK_REFUSED(formatted("{} in the config changes", name), model.open(keys).read(kQuery));

  for (const auto& [name, keys] : {
           std::pair{"rotation", R"("rotation": "hadamard")"},
           {"rotation", R"("rotation": "random")"},
           {"spinquant_config", R"("spinquant_config": {"online_r1_rotation": false, "r4": true})"},
           {"algo_config", R"("algo_config": [{"name": "quarot", "r4": true}])"},
       }) {
    CHECK_REFUSED(formatted("{} in the config changes", name), model.open(keys).read(kDown));
    model.check_reads(model.open(keys), kQuery);
  }
}

TEST_CASE("rotations that are already in the weights open without a warning") {
  Model model{"compressed_symmetric"};
  model.tensors[kDown + ".v_weight_input.weight"] = {"F32", {32, 32}};
  for (const char* location : {"weight_output", "q_attn", "k_cache"})
    model.check_opens_quietly(transform(location));
  for (
      const char* keys :
      {R"("transform_config": {}, "rotation": null, "rotation_config": {}, "pre_quant_scale": false)",
       R"("transform_config": {"config_groups": {}})",
       R"("spinquant_config": {"online_r1_rotation": false, "r2": true, "r3": true})",
       R"("algo_config": [{"name": "rotation", "r1": true, "r4": false}, {"name": "awq"}])"})
    model.check_opens_quietly(keys);
}

TEST_CASE("a rotation is seen in whichever of a folder's configs has it") {
  const ScratchFolder folder;
  for (const char* name : {"config.json", "model.safetensors"})
    static_cast<void>(folder.write(name, contents(kLayers / "gptq_v1" / name)));
  static_cast<void>(folder.write("quantize_config.json", R"({"bits": 4, "rotation": "hadamard"})"));
  const Outcome outcome = run_ptxgen("pack " + folder / "" + " -o " + folder / "packed");
  CHECK(outcome.status == 2);
  CHECK_CONTAINS(outcome.err, "layer layer: rotation in " + folder / "quantize_config.json");
  CHECK(folder.count_files() == 3);

  static_cast<void>(folder.write("quantize_config.json", "{"));
  CHECK_CONTAINS(warnings_of(Checkpoint{folder / ""}), "quantize_config.json is not JSON");
}

TEST_CASE("AWQ's scaled activation is refused for the layer after it") {
  for (const std::string scales :
       {"model.layers.0.mlp.act.scales", "model.layers.0.mlp.gelu_impl.scales"}) {
    Model model{"awq"};
    model.tensors[scales] = {"F16", {64}};
    CHECK_REFUSED("tensor " + scales + " changes its input", model.open().read(kDown));
    model.check_reads(model.open(), kQuery);
    // With 32 channels, these layers come before it.
    model.tensors[scales].shape = {32};
    model.check_reads(model.open(), kUp);
  }
}

TEST_CASE("in every layout, a layer with an unknown tensor is refused and its neighbours open") {
  for (const char* producer : {"gptq_act_order", "awq", "compressed_zero_points",
                               "compressed_mxfp4", "compressed_nvfp4", "modelopt_nvfp4"}) {
    for (const char* suffix :
         {".pre_quant_scale", ".input_rotation", ".v_input.weight", ".lora_A.weight"}) {
      Model model{producer};
      model.tensors[kDown + suffix] = {"F16", {64}};
      CHECK_REFUSED("tensor " + kDown + suffix, model.open().read(kDown));
      model.check_reads(model.open(), kUp);
    }
  }
  Sample experts{"gpt_oss"};
  experts.copy_to("layer_2");
  const auto read = [&] {
    return Checkpoint{R"({"quant_method": "mxfp4"})", experts.tensors}.read("layer[1]");
  };
  CHECK(read().n == 32);
  experts.tensors["layer_offsets"] = {"F16", {64}};
  CHECK_REFUSED("layer layer[1]: it has the tensor layer_offsets", read());
}

TEST_CASE("scales for rounding activations, and tensors of other modules, are no obstacle") {
  Model model{"compressed_symmetric"};
  for (const std::string& name :
       {kDown + ".input_scale", kDown + ".input_zero_point", kQuery + ".k_scale",
        kQuery + "_norm.weight", std::string{"lm_head.weight"}})
    model.tensors[name] = {"BF16", {1, 1}};
  model.tensors["attn.bias"] = {"U8", {1, 1, 8, 8}};
  model.tensors["position_ids"] = {"I64", {1, 8}};
  model.check_opens_quietly();
}

TEST_CASE("an unknown key gets one warning, at any level, and the producers' own keys get none") {
  const Model model{"gptq_v1"};
  std::vector<std::string> heard;
  const Checkpoint checkpoint{
      R"({"bits": 4, "group_size": 32, "sym": false, "twist": 3, "unset": null, "damp_percent": 0.1,
          "meta": {"anything": 1}, "dynamic": {"+:x": {"shear": 1}, "+:y": {"shear": 2}}})",
      model.tensors, [&](std::string_view text) { heard.emplace_back(text); }};
  REQUIRE(heard.size() == 1);
  CHECK_CONTAINS(heard[0], "the config: ptxgen does not know twist, shear, and reads");
  CHECK(checkpoint.warnings() == heard);
  model.check_reads(checkpoint, kDown);
  CHECK_CONTAINS(warnings_of(model.open(R"("config_groups": {"a": {"weights": {"lattice": 8}}})")),
                 "lattice");
  for (const auto& folder : std::filesystem::directory_iterator{kLayers})
    CHECK(warnings_of(Checkpoint{folder.path()}) == "");
}

TEST_CASE("the command prints a checkpoint's warnings") {
  const ScratchFolder folder;
  static_cast<void>(
      folder.write("quantize_config.json", R"({"w_bit": 4, "q_group_size": 32, "twist": 1})"));
  const std::string file = folder.write("model.safetensors", Sample{"awq"}.bytes);
  const Outcome outcome = run_ptxgen("pack " + file + " -o " + folder / "packed");
  CHECK(outcome.status == 0);
  CHECK_CONTAINS(outcome.err,
                 "warning: " + folder / "quantize_config.json: ptxgen does not know twist");
}

TEST_CASE("quantized tensors that no reader claims are named") {
  Model model{"compressed_symmetric"};
  for (int i = 10; i < 30; ++i)
    model.tensors[formatted("model.layers.{}.o_proj.weight", i)] = {"F8_E4M3", {8, 8}};
  model.tensors["experts.gate_up_proj_packed"] = {"I32", {2, 8, 8}};
  model.tensors["other.qweight"] = {"I32", {8, 8}};
  const Checkpoint checkpoint = model.open();
  CHECK(checkpoint.warnings().size() == 3);
  for (const char* part : {"left out: experts.gate_up_proj_packed", "left out: other.qweight",
                           "model.layers.17.o_proj.weight, and 12 more like them"})
    CHECK_CONTAINS(warnings_of(checkpoint), part);
  CHECK_REFUSED(
      "has no 4-bit layer; these quantized tensors are in no 4-bit layer, and are left out: "
      "layer.qw",
      Checkpoint{model.config.dump(), Sample{"awq"}.tensors});
}

TEST_CASE("a layer of a large model is read without going through the others, or their rules") {
  constexpr int kCount = 40'000;
  Model model{"auto_round_v1"};
  model.config["group_size"] = 128;
  model.tensors.clear();
  for (int i = 0; i < kCount; ++i) {
    const std::string name = formatted("model.layers.0.mlp.experts.{:05}.down_proj", i);
    model.copy_to(name);
    model.config["extra_config"][name + ".unquantized_neighbour"] = {{"bits", 16}};
  }
  model.config["extra_config"]["z*.*down_proj"] = {{"group_size", 32}};
  const Checkpoint checkpoint = model.open();
  int right = 0;
  for (const std::string& layer : checkpoint.layers())
    right += checkpoint.read(layer).scales == model.expected.scales ? 1 : 0;
  CHECK(right == kCount);
}

}  // namespace
}  // namespace ptxgen::test
