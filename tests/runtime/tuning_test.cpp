#include <ptxgen/tuning.hpp>

#include <thread>

#include <ptxgen/decode.hpp>
#include <ptxgen/detail/files.hpp>
#include <ptxgen/detail/grouped/blueprint.hpp>
#include <ptxgen/grouped.hpp>

#include "support/checks.hpp"
#include "support/process.hpp"
#include "support/recording_backend.hpp"

namespace ptxgen::test {
namespace {

constexpr const char* kReleased = "tests/data/tuning_v1.json";
constexpr GemmProblem kProblem{200, 512, 4096};
constexpr const char* kConfig =
    "tile=64x24x32,stages=3,consumers=1,cluster=1x1,schedule=split_k,splits=2";

TEST_CASE_FIXTURE(RecordingDevice,
                  "a tuning file of version 1 decides the configs of its problems") {
  CHECK_FALSE(use_tuning(device, Tuning::read(kReleased)));
  CHECK(to_string(Gemm{device, kProblem}.plan().config) == kConfig);
  CHECK(to_string(Gemm{device, {256, 512, 4096}, {.min_m = 1}}.plan(199).config) == kConfig);
  CHECK(Decode{device, {16, 512, 4096}}.plan().config.stages == 5);
  const WeightFormat with_bf16_scales{WeightType::int4, 128, DType::bf16};
  CHECK(Decode{device, {16, 512, 4096, with_bf16_scales}}.plan().config.stages == 5);

  SUBCASE("and an entry for bf16 scales stands beside that for f16") {
    const DecodeProblem other{16, 512, 4096, with_bf16_scales};
    CHECK_FALSE(use_tuning(
        device,
        {device.info().name, device.info().sm_count, {{"decode", to_string(other), "stages=3"}}}));
    CHECK(Decode{device, other}.plan().config.stages == 3);
    CHECK(Decode{device, {16, 512, 4096}}.plan().config.stages == 5);
  }

  SUBCASE("and no others, nor any that the caller's options rule out") {
    CHECK(to_string(Gemm{device, {201, 512, 4096}}.plan().config) != kConfig);
    CHECK(to_string(Gemm{device, {200, 512, 4096, DType::f16}}.plan().config) != kConfig);
    CHECK(Gemm{device, kProblem, {.max_workspace_bytes = 0}}.plan().workspace_bytes == 0);
    CHECK(Gemm{device, kProblem, {.config = {.stages = 2}}}.plan().config.stages == 2);
  }
}

TEST_CASE_FIXTURE(RecordingDevice,
                  "a grouped product takes any candidate that was tuned near its M") {
  const ScratchFolder folder;
  for (GroupedProblem problem :
       {GroupedProblem{40, 128, 256, 8}, {40, 128, 256, 8, DType::bf16, WeightFormat{}}}) {
    const std::vector plans = grouped_detail::candidates(problem, device.info(), {});
    REQUIRE(plans.size() >= 16);
    CHECK(plans[0].config == plan_grouped(problem, device.info()).config);
    const GroupedConfig tuned = plans[9].config;
    Tuning{device.info().name,
           device.info().sm_count,
           {{"grouped", to_string(problem), to_string(tuned)}}}
        .add_to(folder / "tuning.json");
    CHECK_FALSE(use_tuning(device, Tuning::read(folder / "tuning.json")));
    problem.m = 64;
    CHECK(Grouped{device, problem}.plan().config == tuned);
    problem.m = 80;
    CHECK(Grouped{device, problem}.plan().config == plan_grouped(problem, device.info()).config);
    CHECK(Grouped{device, problem, {.usual_m = 40}}.plan().config == tuned);
    std::tie(problem.m, problem.groups) = std::pair{40, 9};
    CHECK(Grouped{device, problem}.plan().config != tuned);
  }
}

TEST_CASE_FIXTURE(RecordingDevice, "a tuning for another GPU is ignored, with a note") {
  Tuning tuning = Tuning::read(kReleased);
  tuning.gpu = "NVIDIA A100";
  CHECK_CONTAINS(use_tuning(device, tuning).value_or(""), "is for NVIDIA A100 with 132 SMs");
  CHECK(to_string(Gemm{device, kProblem}.plan().config) != kConfig);
}

TEST_CASE("a tuning file keeps any text, and a bad one is refused by name") {
  const ScratchFolder folder;
  const std::string path = folder / "tuning.json";
  Tuning tuning{"a \"GPU\"\n", 7};
  tuning.add({"gemm", "1x1x1", "stages=2", 1});
  tuning.add({"gemm", "1x1x1", "stages=3", 2});
  tuning.write(path);
  const std::string text = detail::read_file(path, 1 << 20);
  const auto read = [&](const std::string& content) {
    detail::write_file(path, content);
    return Tuning::read(path);
  };
  const Tuning again = read("\xef\xbb\xbf" + text + "\r\n");
  CHECK(again.gpu == tuning.gpu);
  REQUIRE(again.entries.size() == 1);
  CHECK(again.entries[0].config == "stages=3");

  const auto changed = [&](std::string_view from, std::string_view to) {
    return std::string{text}.replace(text.find(from), from.size(), to);
  };
  CHECK_REFUSED("tuning.json: its version is 2", read(changed("\"version\": 1", "\"version\": 2")));
  CHECK_REFUSED("tuning.json: stages is 'x'", read(changed("stages=3", "stages=x")));
  CHECK_REFUSED("'gpu' not found", read(changed("gpu", "cpu")));
  CHECK_REFUSED("it is no tuning file", read("[]"));
  CHECK_REFUSED("nested more than", read(std::string(100000, '[')));
  for (std::size_t size = 0; size + 1 < text.size(); size += 7)
    CHECK_REFUSED("tuning.json: ", read(text.substr(0, size)));
}

TEST_CASE("four tunings that are added to one file at once are all kept") {
  const ScratchFolder folder;
  const std::string path = folder / "tuning.json";
  {
    std::vector<std::jthread> threads(4);
    for (int i = 0; i < 4; ++i) {
      threads[i] = std::jthread{[&, i] {
        for (int m = 10 * i; m < 10 * i + 10; ++m)
          Tuning{"GPU", 7, {{"gemm", std::to_string(m) + "x1x1", "stages=2"}}}.add_to(path);
      }};
    }
  }
  Tuning{"GPU", 7, {{"gemm", "5x1x1", "stages=3"}}}.add_to(path);
  CHECK_REFUSED("is for GPU with 7 SMs, but",
                Tuning{"GPU", 8, {{"gemm", "5x1x1", "stages=4"}}}.add_to(path));
  const Tuning all = Tuning::read(path);
  CHECK(all.entries.size() == 40);
  CHECK(all.entries.back().config == "stages=3");
  CHECK(folder.count_files() == 1);
}

TEST_CASE("the longest tuning file is read, and one that would be too long is not written") {
  const ScratchFolder folder;
  constexpr std::size_t kCount = 400'000;
  std::string text =
      R"({"format":"ptxgen tuning","version":1,"gpu":"GPU","sm_count":7,"entries":[)";
  for (std::size_t i = 0; i < kCount; ++i) text += R"({"kind":"","problem":"1","config":""},)";
  text.back() = ']';
  const std::string path = folder.write("tuning.json", text + '}');
  const Tuning tuning = Tuning::read(path);
  CHECK(tuning.entries.size() == kCount);
  const Tuning long_one{std::string(std::size_t{16} << 20, 'G'), 7};
  CHECK_REFUSED("but the limit is 16777216", long_one.write(path));
  CHECK(std::filesystem::file_size(path) == text.size() + 1);
}

}  // namespace
}  // namespace ptxgen::test
