// Takes each wait, fence and barrier out of a kernel in turn. The simulator must notice.

#include <map>
#include <set>
#include <utility>

#include <ptxgen/detail/decode/blueprint.hpp>
#include <ptxgen/detail/decode_data.hpp>
#include <ptxgen/detail/gemm/blueprint.hpp>
#include <ptxgen/sim.hpp>
#include <ptxgen/support/format.hpp>
#include <ptxgen/support/text.hpp>

#include "burn/faulty_backend.hpp"
#include "support/checks.hpp"
#include "support/product.hpp"

namespace ptxgen::test {
namespace {

struct Mutant {
  std::string
      name;  ///< The file that emitted the instruction, its opcode, and its rank among those.
  KernelSource source;
};

/// The line without its ordering, if it has any.
std::optional<std::string> weakened(std::string line) {
  const auto replace = [&](std::string_view from, std::string_view to) {
    return line.replace(line.find(from), from.size(), to);
  };
  if (contains(line, "try_wait")) return formatted("mov.pred {} 1;", split(line, " ")[1]);
  if (contains(line, ".acquire.gpu")) return replace(".acquire", ".relaxed");
  if (contains(line, ".release.gpu")) return replace(".release", ".relaxed");
  for (const std::string_view part : {"bar.", "barrier.", "fence", "wait", "commit_group",
                                      "bra $stored", "tcgen05.commit", "tcgen05.dealloc"}) {
    if (contains(line, part) && !contains(line, "mbarrier.init")) return "";
  }
  return std::nullopt;
}

std::vector<Mutant> mutants_of(const KernelSource& source) {
  std::vector<std::string> lines{""};
  for (const char c : source.ptx)
    c == '\n' ? void(lines.emplace_back()) : lines.back().push_back(c);
  std::vector<Mutant> mutants;
  std::map<std::string, int> counts;
  for (const auto& [number, where] : source.origins) {
    std::string& line = lines[number - 1];
    const std::optional<std::string> mutated = weakened(line);
    if (!mutated || line.ends_with(':')) continue;
    const std::vector<std::string_view> words = split(line, " ;");
    const std::string_view file{where.file};
    std::string name = formatted("{} {}", file.substr(file.rfind('/') + 1),
                                 words[words[0].starts_with('@') ? 1 : 0]);
    const std::string original = std::exchange(line, *mutated);
    Mutant& mutant = mutants.emplace_back(Mutant{formatted("{} {}", name, ++counts[name]), source});
    mutant.source.ptx = fmt::to_string(fmt::join(lines, "\n"));
    line = original;
  }
  return mutants;
}

using Launches = std::function<void(const Device&)>;

/// Whether any of eight orders of execution shows a fault, with `mutant` in place of `original`.
bool is_reported(const KernelSource& original, const KernelSource& mutant,
                 const Launches& launches) {
  for (std::uint64_t seed = 1; seed <= 8; ++seed) {
    const auto backend = std::make_shared<FaultyBackend>(
        sim::make_device({.device = describe_device(original.arch), .seed = seed}));
    static_cast<void>(backend->inner.load(original.ptx, [&] { return mutant; }));
    try {
      launches(Device{backend});
    } catch (const sim::Fault&) {
      return true;
    }
  }
  return false;
}

void check_mutants(const KernelSource& source, const Launches& launches,
                   const std::set<std::string>& harmless) {
  CHECK(!is_reported(source, source, launches));
  const std::vector<Mutant> mutants = mutants_of(source);
  CHECK(mutants.size() > 10);
  for (const Mutant& mutant : mutants) {
    CAPTURE(mutant.name);
    CHECK(is_reported(source, mutant.source, launches) != harmless.contains(mutant.name));
  }
}

/// Its launches read what the one before wrote: as their C, with and without tensor maps, as the
/// copy of an unaligned A, and as block scales.
void check_mutants(const GemmProblem& problem, GemmOptions options,
                   const std::set<std::string>& harmless) {
  options.alignment = GemmAlignment::any;
  const GemmPlan plan =
      plan_gemm(problem, describe_device(options.arch.value_or(Arch::sm_90a)), options);
  const HostGemm host{problem, {}, 1};
  const auto launches = [&](const Device& device) {
    const Product product{Gemm{device, problem, options}, host};
    const Product shifted{product.gemm, host, {1, 0, 1}};
    GemmArgs mixed = shifted.args(1, 1);
    mixed.d = product.args().c;
    product.gemm.launch(product.args(1, 0));
    product.gemm.launch(product.args(1, 1));
    product.gemm.launch(product.args(0, 1));
    product.gemm.launch(mixed);
    if (problem.scales == GemmScales::block) {
      GemmArgs scaled = product.args(1, 0);
      scaled.a_scale = mixed.d;
      scaled.c = scaled.d = mixed.c;
      product.gemm.launch(scaled);
    }
    device.synchronize();
  };
  check_mutants(generate_gemm(problem, gemm_detail::kernel_config(plan.config), plan.arch),
                launches, harmless);
}

/// The first launch writes into the second's X, and that into the third's weights and row terms.
void check_mutants(const detail::LayerRecipe& layer, const DecodeOptions& options,
                   const std::set<std::string>& harmless) {
  const PackedWeights packed = pack_weights(detail::random_layer(layer, 1), DType::bf16);
  const detail::Tokens tokens{DType::bf16, 16, layer.k, 1};
  const DecodePlan plan =
      plan_decode({16, layer.n, layer.k, packed.format}, describe_device(Arch::sm_90a), options);
  const auto launches = [&](const Device& device) {
    const Decode decode{device, plan.problem, options};
    const DeviceWeights weights{device, packed};
    const Buffer memory =
        device.allocate(weights.blocks().size().value() + layer.n * 2 * sizeof(float));
    device.fill(memory, 0, memory.size());
    const detail::DeviceTokens data{device, tokens, DType::bf16, layer.n};
    const detail::DeviceTokens next{device, tokens, DType::bf16, layer.n};
    const Workspace workspace{device, decode.workspace_bytes()};
    // The first row of Y lies at the start of that memory, and the last at its end.
    const auto spread = (static_cast<std::int64_t>(memory.size()) / 2 - layer.n) / 15;
    const DecodeArgs given = data.args();
    decode.launch(weights, {.x = given.x, .y = next.args().x, .workspace = workspace});
    decode.launch(weights,
                  {.x = next.args().x, .y = memory, .ldy = spread, .workspace = workspace});
    decode.launch({device, plan.problem, memory},
                  {.x = given.x, .y = given.y, .workspace = workspace});
    device.synchronize();
  };
  check_mutants(generate_decode(plan.problem, decode_detail::kernel_config(plan.config), plan.arch),
                launches, harmless);
}

// TMA signals an mbarrier as a thread would, so the barrier after this fence is enough for it to
// see mbarrier.init. The fence stays because NVIDIA's programming guide has it.
constexpr const char* kFenceAfterInit = "team.cpp fence.proxy.async.shared::cta 1";

// Each tile starts with a wait for a stage. That follows the producer's wait for earlier kernels,
// and ends the warp's loads from the last tile's buffers. The tile layer counts on neither.
constexpr const char* kConsumersWait = "team.cpp griddepcontrol.wait 2";
constexpr const char* kFenceBeforeC = "epilogue.cpp fence.proxy.async.shared::cta 1";

// A courier waits for earlier kernels too, but acts only when consumers call it. Its lanes have
// written nothing that the first must wait for.
constexpr const char* kConsumersWaitBesideCourier = "team.cpp griddepcontrol.wait 3";
constexpr const char* kCouriersLanes = "reduction.cpp bar.warp.sync 2";
// Where a block has one split tile, its ticket may be taken at any time.
constexpr const char* kFirstCall = "courier.cpp mbarrier.try_wait.parity.shared.b64 1";

TEST_CASE("the simulator reports each mutant of a split GEMM") {
  // Each chunk has a buffer of its own, so the first is waited for only together with the second.
  constexpr const char* kFirstCommit = "epilogue.cpp cp.async.bulk.commit_group 1";
  check_mutants({330, 141, 40},
                with_config("tile=64x72x16,stages=2,cluster=1x1,schedule=stream_k", 5),
                {kFenceAfterInit, kConsumersWait, kFenceBeforeC, kFirstCommit,
                 kConsumersWaitBesideCourier, kCouriersLanes});
}

TEST_CASE("the simulator reports each mutant of a GEMM whose consumers take turns") {
  check_mutants({330, 141, 72},
                with_config("tile=64x64x16,stages=2,cluster=1x1,schedule=stream_k,turns=yes", 4),
                {kFenceAfterInit, kConsumersWait, kFenceBeforeC});
}

TEST_CASE("the simulator reports each mutant of a GEMM in clusters, with one buffer per warp") {
  // C's second chunk is fetched by the same code as its first, with or without a map, but no store
  // lies between the two.
  const std::string wait = "epilogue.cpp cp.async.bulk.wait_group.read ";
  check_mutants({760, 61, 384},
                with_config("tile=256x32x128,stages=3,cluster=1x2,schedule=stream_k", 4),
                {kFenceAfterInit, kConsumersWait, kFenceBeforeC, wait + "3", wait + "4",
                 kConsumersWaitBesideCourier, kCouriersLanes, kFirstCall});
}

TEST_CASE("the simulator reports each mutant of a GEMM whose parts are added in a cluster") {
  // A block has one segment, so nobody waits for its last stage.
  constexpr const char* kLastRelease = "ring.cpp mbarrier.arrive.shared.b64 2";
  check_mutants({60, 24, 288}, with_config("tile=64x24x32,stages=2,splits=3,reduction=cluster"),
                {kFenceAfterInit, kConsumersWait, kLastRelease});
}

TEST_CASE("the simulator reports each mutant of a GEMM with accurate FP8") {
  check_mutants({300, 13, 512, DType::e4m3},
                with_config("tile=64x16x256,stages=2,cluster=1x1,schedule=data_parallel", 2),
                {kFenceAfterInit, kConsumersWait, kFenceBeforeC});
}

TEST_CASE("the simulator reports each mutant of a GEMM with block scales") {
  // A warp has met to release its scales since it last used its buffers.
  constexpr const char* kLanesBeforeC = "epilogue.cpp bar.warp.sync 1";
  check_mutants({.m = 200, .n = 13, .k = 384, .dtype = DType::e4m3, .scales = GemmScales::block},
                with_config("tile=64x16x128,stages=4,cluster=1x1,schedule=data_parallel", 2),
                {kFenceAfterInit, "team.cpp griddepcontrol.wait 3", kFenceBeforeC, kLanesBeforeC});
}

TEST_CASE("the simulator reports each mutant of a GEMM on tensor memory") {
  for (const int blocks : {1, 2}) {
    CAPTURE(blocks);
    GemmOptions options = with_config(
        formatted("native=yes,tile=128x32x16,stages=2,cluster={}x1,schedule=data_parallel", blocks),
        blocks);
    options.arch = Arch::sm_100a;
    check_mutants({.m = 128 * blocks - 8, .n = 125, .k = 48, .output = DType::f32}, options, {});
  }
}

TEST_CASE("the simulator reports each mutant of a decode kernel") {
  // A step has two pieces, and the wait between them lets the one that is running go on. The wait
  // for X comes before the weights' release, and has ended their loads. Decode counts on neither.
  // The second wait for earlier kernels only holds the next launch back.
  const std::set<std::string> harmless{
      kFenceAfterInit, "warpgroup_core.cpp wgmma.commit_group.sync.aligned 1",
      "warpgroup_core.cpp wgmma.wait_group.sync.aligned 1",
      "ring.cpp fence.proxy.async.shared::cta 1", "team.cpp griddepcontrol.wait 2"};
  std::set<std::string> with_courier{"team.cpp griddepcontrol.wait 4", kFirstCall, kCouriersLanes};
  with_courier.insert(harmless.begin(), harmless.end());
  const auto options = [](const std::string& config) {
    return DecodeOptions{
        .config = parse_decode_choices("tile=64x16x128,stages=2,x_stages=2,cluster=2," + config),
        .sm_count = 4};
  };
  check_mutants({.n = 384, .k = 512}, options("schedule=stream_k"), with_courier);
  check_mutants({.n = 64, .k = 768}, options("splits=2"), harmless);
}

}  // namespace
}  // namespace ptxgen::test
