// Grouped products, and the layer of experts that is made of them.

#include <cmath>
#include <limits>

#include <ptxgen/detail/grouped_data.hpp>
#include <ptxgen/detail/upload.hpp>
#include <ptxgen/experts.hpp>

#include "device/fixture.hpp"
#include "support/random.hpp"

namespace ptxgen::test {
namespace {

using detail::GroupedTestTokens;
using detail::GroupedTestWeights;
using Offsets = std::vector<std::int32_t>;

/// One prepared product, for any routing.
struct Routed {
  Routed(const Device& device, const GroupedProblem& problem, const GroupedOptions& options = {})
      : weights{device, problem, 5, 1},
        tokens{device, weights.problem(), 2},
        product{device, weights.problem(), options},
        workspace{device, product.workspace_bytes()} {}

  [[nodiscard]] GroupedArgs args() const {
    GroupedArgs all = tokens.args(weights);
    all.workspace = workspace;
    return all;
  }

  void expect_match(const Offsets& offsets) {
    // Some of them lie outside X, on either side.
    Offsets indices(product.plan().problem.m);
    Random random{test_seed()};
    for (std::int32_t& index : indices)
      index = random.between<std::int32_t>(-1, static_cast<std::int32_t>(indices.size()));
    tokens.route(offsets, indices);
    product.launch(args());
    const oracle::Verdict verdict = tokens.judge(weights, nullptr, 0x1p26);
    const GroupedPlan& plan = product.plan();
    INFO(to_string(plan.problem), " ", to_string(plan.config), " on ", plan.sm_count,
         " SMs: ", to_string(verdict));
    CHECK(verdict.passed());
  }

  GroupedTestWeights weights;
  GroupedTestTokens tokens;
  Grouped product;
  Workspace workspace;
};

TEST_CASE_FIXTURE(Rig, "one grouped product serves any routing, and offsets that make no sense") {
  constexpr std::int32_t kHuge = std::numeric_limits<std::int32_t>::max();
  for (const std::optional<WeightFormat> packed :
       {std::optional<WeightFormat>{}, {WeightFormat{}}}) {
    Routed routed{
        device, {.m = 150, .n = 64, .k = 128, .groups = 4, .packed = packed}, {.sm_count = 3}};
    for (const Offsets& offsets : {Offsets{0, 0, 150, 150},
                                   {0, 0, 0, 0},
                                   {1, 2, 3, 4},
                                   {70, 70, 87, 140},
                                   {-5, 40, 20, kHuge}})
      routed.expect_match(offsets);
  }
}

TEST_CASE_FIXTURE(Rig, "random routings match for every kind of weights, on both paths") {
  using enum DType;
  const std::array<GroupedProblem, 9> kinds{
      {{.dtype = bf16},
       {.dtype = f16, .output = f32, .transw = Transpose::n},
       {.dtype = e4m3, .scales = GemmScales::block},
       {.dtype = e5m2},
       {.dtype = s8, .scales = GemmScales::row},
       {.dtype = f16, .packed = WeightFormat{.group = 64, .has_zero_points = true}},
       {.dtype = e4m3, .packed = kMxfp4Format},
       {.packed = kMxfp4Format},
       {.packed = kNvfp4Format}}};
  Random random{test_seed()};
  for (std::size_t i = 0; i < scaled(3, 1) * kinds.size(); ++i) {
    GroupedProblem problem = kinds[i % kinds.size()];
    problem.groups = random.pick({1, 3, scaled(200, 40)});
    problem.m = random.size(scaled(5000, problem.groups > 3 ? 12 : 200));
    problem.n = problem.packed ? 64 * random.size(scaled(12, 3)) : 8 * random.size(scaled(100, 24));
    problem.k = 64 * random.size(scaled(40, 5));
    problem.gathers = random.pick({false, true});
    const Arch arch = random.pick({Arch::sm_90a, Arch::sm_90a, Arch::sm_80});
    Routed{device,
           problem,
           {.sm_count = std::min(random.pick({2, 5, 132}), device.info().sm_count), .arch = arch}}
        .expect_match(detail::offsets_of(
            detail::random_routing(problem.m, 1, problem.groups, random.bits()), problem.groups));
  }
}

TEST_CASE_FIXTURE(Rig, "grouped tiles match in clusters, in turns, swapped, and in bands") {
  for (const char* config : {"tile=128x32x64,cluster=2x2", "tile=64x64x64,turns=yes",
                             "tile=8x64x64,swapped=yes,schedule=data_parallel"})
    Routed{device, {200, 72, 64, 3}, {.config = config, .sm_count = 4}}.expect_match(
        {150, 151, 190});
  Routed{device,
         {40, 192, 128, 2, DType::bf16, kMxfp4Format},
         {.config = "tile=64x16x128,cluster=2", .sm_count = 4}}
      .expect_match({35, 40});
}

TEST_CASE_FIXTURE(Rig, "rows are gathered by either kernel, on both paths and in clusters") {
  using enum DType;
  const std::array<std::pair<GroupedProblem, GroupedOptions>, 5> cases{
      {{{.k = 72}, {.config = "tile=96x64x64,swapped=yes,cluster=1x2"}},
       {{.k = 144, .dtype = e4m3, .scales = GemmScales::block}, {}},
       {{.k = 72}, {.arch = Arch::sm_80}},
       {{.k = 256, .packed = WeightFormat{}}, {.config = "tile=64x48x256,cluster=2"}},
       {{.k = 128, .dtype = e4m3, .packed = kMxfp4Format}, {.arch = Arch::sm_80}}}};
  for (auto [problem, options] : cases) {
    std::tie(problem.m, problem.n, problem.groups, problem.gathers) = std::tuple{90, 64, 3, true};
    options.sm_count = 2;
    Routed{device, problem, options}.expect_match({70, 70, 87});
  }
}

TEST_CASE_FIXTURE(Rig, "many waves of narrowed tiles are drawn, with the same bits on every run") {
  // The last tiles are split only if they are long.
  const std::int64_t k = scaled(16384, 128);
  for (const auto& [problem, config] :
       {std::pair{GroupedProblem{260, 100, k, 5}, "tile=96x64x64,swapped=yes,cluster=1x2"},
        {{260, 64, k, 5, DType::e4m3, kMxfp4Format}, "tile=64x80x128"}}) {
    Routed routed{device, problem, {.config = config, .sm_count = problem.packed ? 2 : 4}};
    routed.expect_match({110, 111, 150, 220, 259});
    const HostMatrix first = routed.tokens.download_y();
    routed.expect_match({110, 111, 150, 220, 259});
    CHECK(same_bits(first, routed.tokens.download_y()));
  }
}

TEST_CASE_FIXTURE(Rig, "the last of the tiles that are drawn are split") {
  Routed routed{device,
                {.m = 6, .n = 8, .k = 10240, .groups = 6},
                {.config = "tile=128x64x64,swapped=yes", .sm_count = 2}};
  routed.expect_match({1, 2, 3, 4, 5, 6});
}

TEST_CASE_FIXTURE(Rig,
                  "the tiles of a short last wave are split, with the same bits on every run") {
  for (const std::optional<WeightFormat> packed :
       {std::optional<WeightFormat>{}, {WeightFormat{}}}) {
    Routed routed{device,
                  {.m = 6, .n = 64, .k = packed ? 8192 : 4096, .groups = 6, .packed = packed},
                  {.sm_count = 5}};
    REQUIRE(routed.product.workspace_bytes() != 0);
    routed.expect_match({0, 3, 3, 3, 3, 6});
    const HostMatrix first = routed.tokens.download_y();
    routed.expect_match({1, 2, 3, 4, 5, 6});
    routed.expect_match({0, 3, 3, 3, 3, 6});
    CHECK(same_bits(first, routed.tokens.download_y()));
  }
}

TEST_CASE_FIXTURE(Rig, "weights of more than 2^32 bytes are reached" * kNeedsGpu) {
  for (const auto& [groups, packed] :
       {std::pair{160, std::optional<WeightFormat>{}}, {520, kMxfp4Format}}) {
    Offsets offsets(groups, 2);
    offsets.back() = 5;
    Routed{device, {.m = 5, .n = 4096, .k = 4096, .groups = groups, .packed = packed}}.expect_match(
        offsets);
  }
}

TEST_CASE_FIXTURE(Rig, "a grouped launch refuses what does not fit its problem") {
  const Routed routed{device, {8, 64, 64, 3}};
  const auto launch = [&](const std::function<void(GroupedArgs&)>& change) {
    GroupedArgs changed = routed.args();
    change(changed);
    routed.product.launch(changed);
  };
  CHECK_REFUSED("3 groups need 24576",
                launch([](GroupedArgs& args) { args.w.memory = args.w.memory.subspan(0, 24560); }));
  CHECK_REFUSED("for each of the 3 groups",
                launch([](GroupedArgs& args) { args.offsets = args.offsets.subspan(4); }));
  CHECK_REFUSED("does not gather", launch([](GroupedArgs& args) { args.indices = args.offsets; }));
  CHECK_REFUSED("m is 9", launch([](GroupedArgs& args) { args.m = 9; }));
  CHECK_REFUSED("y at", launch([](GroupedArgs& args) { args.y = args.w.memory.subspan(16384); }));
  const Routed gathering{device, {.m = 8, .n = 64, .k = 64, .groups = 3, .gathers = true}};
  GroupedArgs gathered = gathering.args();
  gathered.x_rows = 9;
  CHECK_REFUSED("has 1024 bytes", gathering.product.launch(gathered));
  gathered.x_rows = 2;
  gathered.indices = gathered.offsets;
  CHECK_REFUSED("for each of the 8 rows", gathering.product.launch(gathered));
  CHECK_REFUSED("groups is 1025", Grouped{device, {8, 64, 64, 1025}});
  CHECK_REFUSED("multiple of 64", Grouped{device, {8, 72, 128, 2, DType::bf16, WeightFormat{}}});
  CHECK_REFUSED("data_parallel or hybrid",
                Grouped{device, {8, 64, 64, 2}, {.config = "schedule=stream_k"}});
}

/// A layer with random weights and tokens, and its result in float64.
class Layer {
 public:
  Layer(const Device& device, const ExpertsProblem& problem, bool is_clamped)
      : device_{device},
        problem_{problem},
        is_clamped_{is_clamped},
        gate_up_{device, product(2 * problem.inner, problem.hidden, problem.packed_gate_up),
                 problem.experts, 1, /*is_gated=*/true},
        down_{device, product(problem.hidden, problem.inner, problem.packed_down), problem.experts,
              2},
        x_{problem.dtype, {problem.tokens, problem.hidden}, problem.hidden + 8},
        biases_{problem.dtype,
                {problem.experts, 2 * problem.inner + problem.hidden},
                2 * problem.inner + problem.hidden} {
    problem_.packed_gate_up = gate_up_.problem().packed;
    problem_.packed_down = down_.problem().packed;
    x_.fill_normal(3);
    biases_.fill_normal(4);
  }

  /// `ids` count from 0 at this GPU's first expert.
  void expect_match(const std::vector<std::int32_t>& ids, Arch arch, double tolerance) const {
    constexpr int kFirstExpert = 7;
    std::vector<std::int64_t> wide;
    std::vector<float> shares;
    for (const std::int32_t id : ids) {
      wide.push_back(id + kFirstExpert);
      shares.push_back(id >= 0 && id < problem_.experts
                           ? 0.25F + static_cast<float>(shares.size() % 5) / 8
                           : NAN);
    }
    const GroupedOptions options{.sm_count = scaled(132, 4), .arch = arch};
    const Experts experts{device_,
                          problem_,
                          {options, options},
                          is_clamped_ ? clamped_swiglu() : GemmEpilogue::swiglu()};
    const std::array memory{detail::upload(device_, x_.bytes()),
                            problem_.has_64_bit_ids
                                ? detail::upload(device_, wide)
                                : detail::upload(device_, Offsets(wide.begin(), wide.end())),
                            detail::upload(device_, shares),
                            detail::upload(device_, biases_.bytes()),
                            device_.allocate(x_.bytes().size()),
                            device_.allocate(experts.workspace_bytes())};
    const std::size_t first_bytes = problem_.experts * 2 * problem_.inner * size_of(problem_.dtype);
    const ExpertsArgs args{
        .x = memory[0],
        .ids = memory[1],
        .router_weights = memory[2],
        .gate_up = gate_up_.on_device(),
        .down = down_.on_device(),
        .y = memory[4],
        .gate_up_bias =
            problem_.has_biases ? memory[3].span().subspan(0, first_bytes) : DeviceSpan{},
        .down_bias = problem_.has_biases ? memory[3].span().subspan(first_bytes) : DeviceSpan{},
        .first_expert = kFirstExpert,
        .ldx = x_.ld(),
        .workspace = memory[5]};
    const auto run = [&] {
      experts.launch(args);
      HostMatrix y{problem_.dtype, x_.shape(), problem_.hidden};
      device_.download(y.bytes().data(), memory[4], y.bytes().size());
      return y;
    };
    const HostMatrix y = run();
    device_.fill(memory[5], 0xff, memory[5].size());
    CHECK(same_bits(y, run()));
    for (std::int64_t token = 0; token < problem_.tokens; token += 1 + problem_.tokens / 40) {
      const std::vector<double> expected = result_of(token, ids, shares);
      double error = 0;
      double length = 0;
      for (std::int64_t i = 0; i < problem_.hidden; ++i) {
        error = std::hypot(error, y.get(token, i) - expected[i]);
        length = std::hypot(length, expected[i]);
      }
      CHECK(error <= tolerance * length);
    }
  }

 private:
  [[nodiscard]] GroupedProblem product(std::int64_t n, std::int64_t k,
                                       const std::optional<WeightFormat>& packed) const {
    return {1,
            n,
            k,
            problem_.experts,
            problem_.quantize_to.value_or(problem_.dtype),
            packed,
            {},
            problem_.quantize_to ? problem_.scales : GemmScales::tensor};
  }

  [[nodiscard]] std::vector<double> project(const GroupedTestWeights& weights, int expert,
                                            std::span<const double> x) const {
    const std::int64_t n = weights.problem().n;
    const std::int64_t first_bias =
        (&weights == &down_ ? problem_.experts * 2 * problem_.inner : 0) + expert * n;
    std::vector<double> y(n);
    for (std::int64_t i = 0; i < n; ++i) {
      y[i] = weights.bias(expert, i) + (problem_.has_biases ? biases_.get(0, first_bias + i) : 0);
      for (std::int64_t j = 0; j < std::ssize(x); ++j) y[i] += x[j] * weights.weight(expert, i, j);
    }
    return y;
  }

  [[nodiscard]] std::vector<double> result_of(std::int64_t token, std::span<const std::int32_t> ids,
                                              std::span<const float> shares) const {
    std::vector<double> x(problem_.hidden);
    x_.get_line(token, x);
    std::vector<double> sum(problem_.hidden);
    for (std::int64_t slot = token * problem_.top_k; slot < (token + 1) * problem_.top_k; ++slot) {
      if (ids[slot] < 0 || ids[slot] >= problem_.experts) continue;
      const std::vector<double> pairs = project(gate_up_, ids[slot], x);
      std::vector<double> inner;
      for (std::size_t i = 0; i < pairs.size(); i += 2) {
        const double gate = is_clamped_ ? std::min(pairs[i], 7.0) : pairs[i];
        const double up = is_clamped_ ? std::clamp(pairs[i + 1], -7.0, 7.0) + 1 : pairs[i + 1];
        inner.push_back(up * gate / (1 + std::exp(-(is_clamped_ ? 1.702 : 1) * gate)));
      }
      const std::vector<double> y = project(down_, ids[slot], inner);
      for (std::size_t i = 0; i < y.size(); ++i) sum[i] += shares[slot] * y[i];
    }
    return sum;
  }

  Device device_;
  ExpertsProblem problem_;
  bool is_clamped_;
  GroupedTestWeights gate_up_;
  GroupedTestWeights down_;
  HostMatrix x_;
  HostMatrix biases_;  ///< Those of gate_up for all experts, and then those of down.
};

TEST_CASE_FIXTURE(Rig, "a layer of experts matches float64, and skips the experts of other GPUs") {
  // Each of three roundings to bf16 is within 2^-8. Two to e4m3 are within 2^-4 for each value, and
  // the first counts for both the gate and the up.
  constexpr double kHalves = 3 * 0x1p-8;
  constexpr double kBytes = 3 * 0x1p-4;
  const std::array<std::tuple<ExpertsProblem, Arch, double>, 5> cases{
      {{{.has_biases = true, .has_64_bit_ids = true}, Arch::sm_90a, kHalves},
       {{.packed_gate_up = WeightFormat{}, .packed_down = kMxfp4Format, .has_biases = true},
        Arch::sm_90a,
        kHalves},
       {{.packed_gate_up = kNvfp4Format}, Arch::sm_80, kHalves},
       {{.quantize_to = DType::e4m3, .scales = GemmScales::block}, Arch::sm_90a, kBytes},
       {{.quantize_to = DType::e4m3, .packed_gate_up = kMxfp4Format, .packed_down = kMxfp4Format},
        Arch::sm_90a,
        kBytes}}};
  Random random{test_seed()};
  for (auto [problem, arch, tolerance] : cases) {
    // The first has so many that its tiles are swapped.
    problem.tokens = problem.has_64_bit_ids ? scaled(250, 45) : scaled(random.pick({3, 700}), 4);
    problem.top_k = 3;
    problem.experts = scaled(12, 2);
    problem.hidden = scaled(1280, 128);
    problem.inner = scaled(320, 64);
    std::vector<std::int32_t> ids(problem.tokens * problem.top_k);
    for (std::int32_t& id : ids)
      id = random.between<std::int32_t>(-1, static_cast<std::int32_t>(problem.experts));
    ids[0] = -100;
    ids[1] = ids[2] = 1 << 30;
    Layer{device, problem, problem.has_biases}.expect_match(ids, arch, tolerance);
  }
}

}  // namespace
}  // namespace ptxgen::test
