// Which of a config's settings a layer gets.

#include "checkpoint/model.hpp"

namespace ptxgen::test {
namespace {

using Names = std::vector<std::string>;

/// The layers that come out as 4-bit ones under the config, whose keys stay in their order.
Names layers_under(std::string_view producer, const std::string& config) {
  const Model model{producer};
  const Checkpoint checkpoint{config, model.tensors};
  for (const std::string& layer : checkpoint.layers()) model.check_reads(checkpoint, layer);
  return checkpoint.layers();
}

Names with_dynamic(std::string_view rules) {
  return layers_under(
      "gptq_v1",
      formatted(R"({{"bits": 8, "group_size": 32, "sym": false, "dynamic": {{{}}}}})", rules));
}

/// Each group is its bits and its one target.
Names with_groups(const std::vector<std::pair<int, std::string>>& groups) {
  Names texts;
  for (const auto& [bits, target] : groups) {
    texts.push_back(formatted(
        R"("group_{}": {{"targets": ["{}"], "weights": {{"num_bits": {}, "group_size": 32}}}})",
        9 - texts.size(), target, bits));
  }
  return layers_under("compressed_symmetric",
                      formatted(R"({{"format": "pack-quantized", "config_groups": {{{}}}}})",
                                fmt::join(texts, ", ")));
}

TEST_CASE("GPTQModel's first rule that fits wins, and a pattern fits from the start") {
  CHECK(with_dynamic(R"("+:model.*up": {}, "+:.*mlp": {"bits": 4})") == Names{kDown});
  CHECK(with_dynamic(R"("+:.*mlp": {"bits": 4}, "+:model.*up": {})") == Names{kDown, kUp});
  CHECK(with_dynamic(R"("mlp": {"bits": 4}, ".*attn": {"bits": 4})") == Names{kQuery});
}

TEST_CASE("patterns mean what they do in Python") {
  for (const char* pattern :
       {R"(model\\.layers\\.\\d{1,2}\\.mlp\\.down)", R"(model\\.layers\\.\\d{,2}\\.mlp\\.down)",
        R"(.*(?<=down)_proj\\Z)", R"(.*mlp.*(?<!up)_proj$)", "(?i).*DOWN", R"((?a)\\w+.*down)",
        "(?P<first>m)odel.*(?P=first)lp.d", R"(.*\\u0064own)", "(?x) .* d o w n"})
    CHECK_MESSAGE(with_dynamic(formatted(R"("+:{}": {{"bits": 4}})", pattern)) == Names{kDown},
                  pattern);
  CHECK_REFUSED("'(' is no pattern", with_dynamic(R"("(": {})"));
  CHECK_REFUSED("match limit", with_dynamic(R"("(.*)*(.*)*\\1\\2[!?]": {})"));
  CHECK_REFUSED("is no pattern", with_dynamic(R"("(*LIMIT_MATCH=999999999).*": {})"));
}

TEST_CASE("compressed-tensors takes a name, then patterns in alphabetical order, then a class") {
  CHECK(with_groups({{8, "re:.*_proj$"}, {4, kDown}}) == Names{kDown});
  CHECK(with_groups({{4, "Linear"}, {8, "re:.*mlp"}}) == Names{kQuery});
  CHECK(with_groups({{8, "re:model"}, {4, "re:.*up"}}) == Names{kUp});
  CHECK(with_groups({{8, "Linear"}, {4, "Linear"}}).size() == 3);
  CHECK(with_groups({{8, "Embedding"}, {8, "lm_head"}, {4, "Linear"}}).size() == 3);
}

TEST_CASE("a group for embeddings is for them alone") {
  Model model{"compressed_symmetric"};
  model.copy_to("model.embed_tokens");
  model.config["config_groups"]["a"] = {{"targets", {"Embedding"}}, {"weights", {{"num_bits", 8}}}};
  CHECK(model.open().layers() == Names{kDown, kUp, kQuery});
}

TEST_CASE("auto-round's rules may name a part of a layer's name, but not another layer") {
  Model model{"auto_round_v1"};
  model.tensors["model.layers.0.mlp.up.weight"] = {"F16", {1, 1}};
  const auto layers = [&](std::string_view rules) {
    return Checkpoint{
        formatted(R"({{"quant_method": "auto-round", "extra_config": {{{}}}}})", rules),
        model.tensors}
        .layers();
  };
  CHECK(layers(R"("mlp": {"bits": 8})") == Names{kQuery});
  CHECK(layers(R"("up_proj": {"bits": 4}, "mlp": {"bits": 8}, "(": {"bits": 8})") ==
        Names{kUp, kQuery});
  CHECK(layers(R"("proj": {"bits": 8}, "model.layers.0.mlp.up_proj": {"bits": 4})") == Names{kUp});
  CHECK(layers(R"("model.layers.0.mlp.up": {"bits": 8}, "attn": {"bits": 16})").size() == 3);
}

TEST_CASE("auto-round's packing may be spelled in any of its ways, or be missing") {
  for (const auto& [producer, keys] : {
           std::pair{"gptq_v1", R"("packing_format": "auto_round:gptq")"},
           {"gptq_v1", R"("packing_format": "auto")"},
           {"gptq_v1", R"("backend": "auto_round:gptq:exllamav2")"},
           {"gptq_v1", R"("bits": 4)"},
           {"gptq_v2", R"("packing_format": "auto_round:gptqmodel")"},
           {"gptq_v2", R"("backend": "auto_round:exllamav2")"},
           {"awq", R"("packing_format": "auto_round:awq")"},
       }) {
    constexpr auto kConfig =
        R"({{"quant_method": "auto-round", "group_size": 32, "sym": false, {}}})";
    CHECK_MESSAGE(layers_under(producer, formatted(kConfig, keys)).size() == 3, keys);
  }
  CHECK_REFUSED("as 'auto_round:mlx'",
                Model{"auto_round_v1"}.open(R"("packing_format": "auto_round:mlx")"));
}

TEST_CASE("Quark's layers may have types of their own") {
  Model model{"compressed_mxfp4"};
  for (const std::string& name : {kDown, kUp, kQuery})
    model.tensors[name + ".weight"] = model.tensors.extract(name + ".weight_packed").mapped();
  const Checkpoint checkpoint{
      R"({"quant_method": "quark", "global_quant_config": {"weight": {"dtype": "fp6_e3m2"}},
          "layer_quant_config": {"*down*": {"weight": {"dtype": "fp4"}}}})",
      model.tensors};
  CHECK(checkpoint.layers() == Names{kDown});
  model.check_reads(checkpoint, kDown);
  CHECK_REFUSED("Quark's fp6_e3m2", checkpoint.read(kUp));
}

TEST_CASE("4-bit tensors that are no matrix, or have one scale, are left out too") {
  Model model{"compressed_symmetric"};
  model.tensors[kUp + ".weight_packed"].shape = {2, 16, 8};
  model.config["config_groups"]["a"] = {{"targets", {kQuery}},
                                        {"weights", {{"strategy", "tensor"}}}};
  const Checkpoint checkpoint = model.open();
  CHECK(checkpoint.layers() == Names{kDown});
  CHECK_REFUSED("its codes have 3 axes", checkpoint.read(kUp));
  CHECK_REFUSED("a scale for each tensor", checkpoint.read(kQuery));
}

TEST_CASE("a layer of 8 bits is named, and refused when it is asked for") {
  const Checkpoint checkpoint = Model{"gptq_v1"}.open(R"("dynamic": {"+:.*attn": {"bits": 8}})");
  CHECK(checkpoint.layers() == Names{kDown, kUp});
  CHECK(checkpoint.left_out() ==
        Names{kQuery + ".qweight", kQuery + ".qzeros", kQuery + ".scales"});
  CHECK_CONTAINS(warnings_of(checkpoint), "left out: " + kQuery + ".qweight");
  CHECK_REFUSED("layer " + kQuery + ": the weights are of 8 bits", checkpoint.read(kQuery));
}

}  // namespace
}  // namespace ptxgen::test
