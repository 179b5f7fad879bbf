#include "checkpoint/model.hpp"
#include "support/process.hpp"

namespace ptxgen::test {
namespace {

template <class T>
TensorView view_of(std::string dtype, std::vector<std::int64_t> shape,
                   const std::vector<T>& values) {
  return {std::move(dtype), std::move(shape), std::as_bytes(std::span{values})};
}

TEST_CASE("NVFP4 opens under each producer's config, and scales for activations are no obstacle") {
  Model compressed{"compressed_nvfp4"};
  compressed.tensors[kDown + ".input_global_scale"] = {"F32", {1}};
  compressed.check_opens_quietly();
  compressed.check_opens_quietly(R"("format": "mixed-precision")");
  compressed.config = {{"quant_method", "auto-round"},
                       {"packing_format", "auto_round:llm_compressor"},
                       {"data_type", "nv_fp"}};
  compressed.check_opens_quietly();

  Model modelopt{"modelopt_nvfp4"};
  modelopt.tensors[kDown + ".input_scale"] = {"F32", {}};
  modelopt.check_opens_quietly();
  modelopt.check_opens_quietly(R"("quant_algo": "W4A16_NVFP4")");
}

TEST_CASE("ModelOpt's config may be in a file of its own") {
  const ScratchFolder folder;
  static_cast<void>(folder.write("model.safetensors", Sample{"modelopt_nvfp4"}.bytes));
  static_cast<void>(folder.write("config.json", R"({"model_type": "llama"})"));
  static_cast<void>(folder.write("hf_quant_config.json", R"({"producer": {"name": "modelopt"},
      "quantization": {"quant_algo": "NVFP4", "exclude_modules": [], "kv_cache_quant_algo": "FP8"}})"));
  const Checkpoint checkpoint{folder / ""};
  CHECK(have_same_weights(checkpoint.read("layer"), Model{"modelopt_nvfp4"}.expected));
  CHECK(warnings_of(checkpoint) == "");
}

TEST_CASE("an NVFP4 layer that lacks a scale is refused by that scale's name") {
  for (const auto& [producer, scale] : {std::pair{"compressed_nvfp4", ".weight_global_scale"},
                                        {"compressed_nvfp4", ".weight_scale"},
                                        {"modelopt_nvfp4", ".weight_scale_2"},
                                        {"modelopt_nvfp4", ".weight_scale"}}) {
    Model model{producer};
    model.tensors.erase(kDown + scale);
    CHECK_REFUSED(kDown + scale + " is missing", model.open().read(kDown));
    model.check_reads(model.open(), kUp);
  }
  Model model{"compressed_nvfp4"};
  const std::vector zero{0.0F};
  model.tensors[kDown + ".weight_global_scale"] = view_of("F32", {1}, zero);
  CHECK_REFUSED("weight_global_scale: it is 0", model.open().read(kDown));
}

TEST_CASE("ModelOpt's layers of other formats are left out, by its config or by their tensors") {
  Model model{"modelopt_nvfp4"};
  model.tensors[kUp + ".weight"].dtype = "F8_E4M3";
  const Checkpoint checkpoint = model.open(R"("quant_algo": "MIXED_PRECISION",
      "quantized_layers": {"model.layers.0.self_attn": {"quant_algo": "W4A16_AWQ"}})");
  CHECK(checkpoint.layers() == std::vector{kDown});
  model.check_reads(checkpoint, kDown);
  CHECK_REFUSED("the weights are FP8", checkpoint.read(kUp));
  CHECK_REFUSED("ModelOpt's w4a16_awq", checkpoint.read(kQuery));
}

TEST_CASE("ModelOpt's stacked experts have K before N, and one global scale or one each") {
  const Sample sample{"modelopt_nvfp4"};
  const auto stacked = [&](const char* name) {
    const TensorView& plain = sample.tensors.at(name);
    const std::size_t size = plain.bytes.size();
    std::vector<std::byte> both(2 * size);
    for (std::size_t i = 0; i < size; ++i)
      both[size + i] = plain.bytes[i % 32 * plain.shape[1] + i / 32];
    return both;
  };
  const std::vector codes = stacked("layer.weight");
  const std::vector scales = stacked("layer.weight_scale");
  const std::vector globals{1.0F, 0x1p-9F};
  TensorViews tensors{{"experts.up", view_of("U8", {2, 32, 32}, codes)},
                      {"experts.up_weight_scale", view_of("F8_E4M3", {2, 4, 32}, scales)},
                      {"experts.up_input_scale", {"F32", {}}}};
  for (const TensorView& global :
       {sample.tensors.at("layer.weight_scale_2"), view_of("F32", {2}, globals)}) {
    tensors["experts.up_weight_scale_2"] = global;
    const Checkpoint checkpoint{R"({"quant_algo": "NVFP4"})", tensors};
    CHECK(checkpoint.layers() == std::vector<std::string>{"experts.up[0]", "experts.up[1]"});
    CHECK(have_same_weights(checkpoint.read("experts.up[1]"), Model{"modelopt_nvfp4"}.expected));
    CHECK(warnings_of(checkpoint) == "");
  }
}

TEST_CASE("the command packs NVFP4 and runs it, but not for e4m3") {
  const ScratchFolder folder;
  const std::string pack = "pack tests/data/layers/modelopt_nvfp4 -o " + folder / "packed";
  CHECK_CONTAINS(run_ptxgen(pack + " --act e4m3").err, "nvfp4 needs bf16 or f16");
  CHECK(folder.count_files() == 0);
  CHECK(run_ptxgen(pack).status == 0);
  const Outcome run = run_ptxgen("run decode -m 3 --device sim --checkpoint " + folder / "packed");
  CHECK_MESSAGE(run.status == 0, run.err);
  CHECK_CONTAINS(run.out, "3x32x64 nvfp4");
}

TEST_CASE("a stored file of NVFP4 with an odd N still opens") {
  CHECK(
      have_same_weights(Checkpoint{"tests/data/packed_v1/nvfp4_31_rows.safetensors"}.read("layer"),
                        slice_outputs(Model{"modelopt_nvfp4"}.expected, 0, 31)));
}

}  // namespace
}  // namespace ptxgen::test
