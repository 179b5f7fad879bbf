// Models' folders as people have them.

#include "checkpoint/model.hpp"
#include "support/process.hpp"

namespace ptxgen::test {
namespace {

constexpr std::string_view kSettings = R"({"w_bit": 4, "q_group_size": 32})";
constexpr const char* kIndex = "model.safetensors.index.json";

std::string safetensors_of(const TensorViews& tensors) {
  checkpoint::Json header;
  std::string data;
  for (const auto& [name, view] : tensors) {
    header[name] = {{"dtype", view.dtype},
                    {"shape", view.shape},
                    {"data_offsets", {data.size(), data.size() + view.bytes.size()}}};
    data.append(reinterpret_cast<const char*>(view.bytes.data()), view.bytes.size());
  }
  const std::string text = header.dump();
  const std::uint64_t length = text.size();
  return std::string{reinterpret_cast<const char*>(&length), sizeof length} + text + data;
}

struct Folder {
  Folder() { put("quant_config.json", kSettings); }

  void put(const std::string& name, std::string_view bytes) const {
    static_cast<void>(scratch.write(name, bytes));
  }
  [[nodiscard]] Checkpoint open() const { return Checkpoint{scratch / ""}; }
  void check_opens() const { model.check_reads(open(), kDown); }

  ScratchFolder scratch;
  Model model{"awq"};
  std::string weights = safetensors_of(model.tensors);
};

TEST_CASE("a config may have Python's Infinity and NaN, and its settings in any of their places") {
  const Model model{"awq"};
  for (const std::string_view config :
       {R"({"limits": [Infinity, -Infinity, NaN], "quantization_config": @})",
        R"({"vision_config": {}, "llm_config": {"quantization_config": @}})",
        R"({"thinker_config": {"text_config": {"quantization_config": @}}})",
        R"({"quantization_config": null, "compression_config": @})",
        R"({"compression_config": {"quantization_config": @}})"}) {
    std::string text{config};
    model.check_reads({text.replace(text.find('@'), 1, kSettings), model.tensors}, kDown);
  }
}

TEST_CASE_FIXTURE(Folder, "the order of GPTQModel's rules is that of its own file") {
  const Model gptq{"gptq_v1"};
  put("model.safetensors", safetensors_of(gptq.tensors));
  put("config.json", R"({"quantization_config": {"bits": 4, "sym": false,
      "dynamic": {"+:.*": {"group_size": 64}, "+:model": {"group_size": 32}}}})");
  put("quantize_config.json",
      R"({"bits": 4, "dynamic": {"+:model": {"group_size": 32}, "+:.*": {"group_size": 64}}})");
  gptq.check_reads(open(), kDown);
}

TEST_CASE_FIXTURE(Folder, "what macOS leaves beside the weights is passed over") {
  put("weights.safetensors", weights);
  put("._weights.safetensors", "Mac OS X");
  check_opens();
}

TEST_CASE_FIXTURE(Folder, "a git-LFS pointer is refused as that, for a file, a shard or an index") {
  constexpr std::string_view kPointer =
      "version https://git-lfs.github.com/spec/v1\noid sha256:0\n";
  put("a.safetensors", kPointer);
  CHECK_REFUSED("a.safetensors is a git-LFS pointer", open());
  put(kIndex, R"({"weight_map": {"norm": "a.safetensors"}})");
  CHECK_REFUSED("a.safetensors is a git-LFS pointer", open());
  put(kIndex, kPointer);
  CHECK_REFUSED("index.json is a git-LFS pointer", open());
}

TEST_CASE_FIXTURE(Folder,
                  "an index from before quantizing gets a warning, if the files are whole") {
  put(kIndex, R"({"weight_map": {"norm": "model-00001-of-00004.safetensors"}})");
  put("model-00001-of-00002.safetensors", weights);
  CHECK_REFUSED("00004.safetensors, which is missing", open());
  put("model-00002-of-00002.safetensors", safetensors_of({{"norm", {"F32", {0}}}}));
  check_opens();
  CHECK_CONTAINS(warnings_of(open()), "read without the index");

  constexpr auto kNaming =
      R"({{"weight_map": {{"{}.weight": "model-00001-of-00002.safetensors"}}}})";
  put(kIndex, formatted(kNaming, kDown));
  check_opens();
  CHECK_CONTAINS(warnings_of(open()), "from before the model was quantized");
  put(kIndex, formatted(kNaming, "lost"));
  CHECK_REFUSED("tensor lost.weight is not in", open());
}

TEST_CASE("symmetric GPTQ may have empty zero points") {
  Model model{"auto_round_v1"};
  model.tensors[kDown + ".qzeros"] = {"F32", {0}};
  model.check_opens_quietly();
  CHECK_REFUSED("qzeros", model.open(R"("sym": false)").read(kDown));
}

TEST_CASE("zero points may be floats, if they are whole") {
  Model model{"compressed_zero_points"};
  std::vector<float> zeros(model.expected.zero_points.begin(), model.expected.zero_points.end());
  for (float& zero : zeros) zero -= 8;
  model.tensors[kDown + ".weight_zero_point"] = {"F32", {32, 2}, std::as_bytes(std::span{zeros})};
  model.check_opens_quietly();
  zeros[5] = 0.5F;
  CHECK_REFUSED("it has 0.5, which is no whole number", model.open().read(kDown));
}

TEST_CASE_FIXTURE(Folder, "pack names the layers that it cannot run, and stops only at damage") {
  Model mixed{"compressed_symmetric"};
  for (const char* name : {"one_output", "short", "wide"}) mixed.copy_to(name);
  const auto cut = [&](const std::string& name, const std::vector<std::int64_t>& shape, int bytes) {
    TensorView& view = mixed.tensors.at(name);
    view = {view.dtype, shape, view.bytes.first(shape[0] * shape[1] * bytes)};
  };
  for (const auto& [name, words] : {std::pair<std::string, int>{"one_output", 8}, {"short", 1}}) {
    mixed.tensors.erase(name + ".weight_shape");
    cut(name + ".weight_packed", {1, words}, 4);
    cut(name + ".weight_scale", {1, (words + 3) / 4}, 2);
  }
  mixed.tensors[kUp + ".pre_quant_scale"] = {"F32", {0}};
  mixed.config["config_groups"]["a"] = {{"targets", {"wide"}}, {"weights", {{"num_bits", 8}}}};
  put("quant_config.json", mixed.config.dump());
  put("model.safetensors", safetensors_of(mixed.tensors));

  const std::string pack = formatted("pack {} -o {}", scratch / "", scratch / "packed");
  const Outcome outcome = run_ptxgen(pack + " --json");
  REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
  CHECK(Checkpoint{scratch / "packed"}.layers() ==
        std::vector<std::string>{kDown, kQuery, "one_output"});
  for (const char* words : {"up_proj.pre_quant_scale", "layer short: k is 8", "wide.weight_packed"})
    CHECK_CONTAINS(outcome.err, words);
  const auto report = checkpoint::Json::parse(outcome.out);
  CHECK(report["layers_left_out"].get<std::vector<std::string>>() ==
        std::vector<std::string>{kUp, "short"});

  CHECK(run_ptxgen(pack + " --layer one_output --layer short").status == 2);
  mixed.tensors.erase(kQuery + ".weight_scale");
  put("model.safetensors", safetensors_of(mixed.tensors));
  CHECK(run_ptxgen(pack).status == 2);
}

}  // namespace
}  // namespace ptxgen::test
