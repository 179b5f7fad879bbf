// What the runtime asks of a device, and what it refuses before asking.

#include <ptxgen/gemm.hpp>

#include <bit>
#include <set>

#include <ptxgen/detail/gemm/parameters.hpp>
#include <ptxgen/detail/gemm_operands.hpp>

#include "support/checks.hpp"
#include "support/random.hpp"
#include "support/recording_backend.hpp"

namespace ptxgen::test {
namespace {

constexpr GemmProblem kPlain{96, 64, 128};
constexpr GemmProblem kDeep{128, 128, 32768};

struct Fixture : RecordingDevice {
  /// Matrices far enough apart for any problem here. Nothing reads them.
  static GemmArgs imaginary_args() {
    const auto at = [](std::uintptr_t index) {
      return DeviceSpan{std::bit_cast<void*>(index << 36)};
    };
    return {.a = at(1), .b = at(2), .d = at(3)};
  }

  /// Of a product, and not of its reduction kernel.
  [[nodiscard]] const RecordingBackend::Launch& last() const {
    return backend->launches
        .end()[backend->launches.back().source.name.ends_with("reduction") ? -2 : -1];
  }
  [[nodiscard]] gemm_detail::Operands last_operands() const {
    return last().argument<gemm_detail::Operands>("operands");
  }
  [[nodiscard]] bool last_was_split() const {
    return last().argument<tile::WorkParameter>("work").partition.split_tiles != 0;
  }

  GemmArgs args = imaginary_args();
};

TEST_CASE_FIXTURE(Fixture,
                  "a prepared launch only launches, as its plan says, on the caller's stream") {
  const Gemm gemm{device, kDeep, {.config = {.reduction = GemmReduction::kernel}}};
  const Workspace workspace{device, gemm.workspace_bytes()};
  const OwnedStream stream = device.create_stream();
  args.workspace = workspace;
  args.stream = stream;
  backend->calls.clear();
  gemm.launch(args);
  CHECK(backend->calls == "launch launch ");
  CHECK(backend->launches.back().options.stream == stream.get());
  CHECK(last().options.stream == stream.get());
  CHECK(last().options.grid.x == gemm.plan().grid_size);
  CHECK(last().options.pdl);
  CHECK(last_was_split());

  Gemm{device, kPlain, {.pdl = false}}.launch(args);
  CHECK_FALSE(last().options.pdl);
}

TEST_CASE_FIXTURE(Fixture,
                  "a streamed operand gets a lookahead or pairs of lines, but never both") {
  const auto launch = [&](const GemmProblem& problem, std::string_view config) {
    Gemm{device, problem, {.config = parse_gemm_choices(config), .max_workspace_bytes = 0}}.launch(
        args);
    return last_operands();
  };
  const auto has_pairs = [&](std::string_view map) {
    return last().argument<RecordingBackend::Map>(map).fetches_line_pairs;
  };

  const auto mostly_a_in_ring = launch({192, 9216, 8192}, "tile=192x80x64,cluster=1x4");
  CHECK(mostly_a_in_ring.b_reads.readers == 1);
  CHECK(mostly_a_in_ring.a_reads.readers == 116);
  CHECK(mostly_a_in_ring.b_reads.lookahead > 0);
  CHECK_FALSE(has_pairs("b_map"));

  CHECK(launch({16, 16384, 8192}, "tile=64x128x64,cluster=1x1").b_reads.lookahead == 0);
  CHECK(has_pairs("b_map"));
  CHECK_FALSE(has_pairs("a_map"));

  const auto square = launch({1024, 1024, 8192}, "tile=128x64x64");
  CHECK(square.early_steps > 1);
  CHECK(square.b_reads.lookahead == 0);
  CHECK_FALSE(has_pairs("b_map"));
}

TEST_CASE_FIXTURE(Fixture, "what BLAS would not touch gets no tensor map") {
  const Gemm gemm{device, kPlain, {.config = {.swapped = false}}};
  args.c = args.a;
  gemm.launch(args);
  CHECK(last().argument<RecordingBackend::Map>("c_map").address == 0);

  gemm.launch({.a = args.a, .b = args.b, .c = args.d, .alpha = 0, .beta = 2});
  for (const char* name : {"a_map", "b_map"}) {
    CHECK(last().argument<RecordingBackend::Map>(name).address == args.d.address());
    CHECK(last().argument<RecordingBackend::Map>(name).columns == 1);
  }
  CHECK(last_operands().k == 0);
  CHECK(last().argument<RecordingBackend::Map>("d_map").address == args.d.address());

  Gemm{device, {96, 64, 0}}.launch({.d = args.d, .alpha = 5});
  CHECK(last_operands().alpha == 0);

  backend->launches.clear();
  gemm.launch({.m = 0});
  Gemm{device, {96, 0, 128}}.launch({});
  CHECK(backend->launches.empty());
}

TEST_CASE_FIXTURE(Fixture, "TMA is not given the ragged end of D's rows") {
  args.ldd = 72;
  Gemm{device, {96, 69, 128}}.launch(args);
  CHECK(last().argument<RecordingBackend::Map>("d_map").columns == 64);
  CHECK(last_operands().columns == 69);
}

TEST_CASE_FIXTURE(Fixture, "bad arguments are refused before anything is launched") {
  const Gemm gemm{device, kPlain};
  const auto launch_with = [&](const std::function<void(GemmArgs&)>& change) {
    GemmArgs changed = args;
    change(changed);
    gemm.launch(changed);
  };
  CHECK_REFUSED("lda is 96, but a row of A has 128 elements",
                launch_with([](auto& a) { a.lda = 96; }));
  CHECK_REFUSED("ldb is -8", launch_with([](auto& a) { a.ldb = -8; }));
  CHECK_REFUSED("may span at most", launch_with([](auto& a) { a.lda = std::int64_t{1} << 62; }));
  CHECK_REFUSED("D is at 0x3000000001, but its elements have 2 bytes",
                launch_with([](auto& a) { a.d = a.d.subspan(1); }));
  CHECK_REFUSED("a_scale is given, but the type is bf16",
                launch_with([](auto& a) { a.a_scale = 2; }));
  CHECK_REFUSED("d_scale is given", launch_with([](auto& a) { a.d_scale = a.a; }));
  CHECK_REFUSED("unsupported: B is at 0x2000000002",
                launch_with([](auto& a) { a.b = a.b.subspan(2); }));
  CHECK_REFUSED("A has 24574 bytes, but 96 rows of 128 elements with lda = 128 need 24576",
                launch_with([](auto& a) { a.a = a.a.subspan(0, 24574); }));
  CHECK_REFUSED("B is null", launch_with([](auto& a) { a.b = {}; }));
  CHECK_REFUSED("C is null", launch_with([](auto& a) { a.beta = 1; }));
  CHECK_REFUSED("D is null", launch_with([](auto& a) { a.d = {}; }));
  CHECK_REFUSED("overlaps A", launch_with([](auto& a) { a.d = a.a.subspan(24560); }));
  CHECK_REFUSED("overlaps C", launch_with([](auto& a) {
                  a.beta = 1;
                  a.c = a.d.subspan(16);
                }));
  CHECK_REFUSED("m is 97, but 96 to 96 was prepared", launch_with([](auto& a) { a.m = 97; }));
  CHECK_REFUSED("alpha is 1e+60", launch_with([](auto& a) { a.alpha = 1e60; }));
  CHECK(backend->launches.empty());
}

TEST_CASE("two footprints overlap exactly when they share a byte") {
  Random random{1};
  const auto any = [&] {
    const auto row_bytes = random.between<std::uint64_t>(1, 5);
    return detail::Footprint{random.between<std::uint64_t>(0, 60),
                             random.between<std::uint64_t>(1, 6), row_bytes,
                             random.pick<std::uint64_t>({row_bytes, 9, 12, 12})};
  };
  for (int i = 0; i < 20000; ++i) {
    const detail::Footprint pair[] = {any(), any()};
    std::set<std::uint64_t> bytes;
    bool shared = false;
    for (const auto& [address, rows, row_bytes, pitch] : pair) {
      for (std::uint64_t j = 0; j < rows * row_bytes; ++j) {
        shared |= !bytes.insert(address + j / row_bytes * pitch + j % row_bytes).second;
      }
    }
    REQUIRE(overlap(pair[0], pair[1]) == shared);
  }
}

TEST_CASE_FIXTURE(Fixture, "a workspace is cleared once, and bare memory before each launch") {
  const Gemm gemm{device, kDeep, {.config = {.schedule = Schedule::split_k}}};
  const Buffer memory = device.allocate(gemm.workspace_bytes());
  backend->calls.clear();
  const Workspace wrapped{device, memory};
  args.workspace = wrapped;
  gemm.launch(args);
  args.workspace = memory;
  gemm.launch(args);
  CHECK(backend->calls == "fill synchronize launch fill launch ");
  CHECK(backend->last_fill_bytes <= 1024);

  args.workspace = DeviceSpan{memory.data()};
  CHECK_REFUSED("workspace has no size", gemm.launch(args));
  args.workspace = memory.span().subspan(8);
  CHECK_REFUSED("must be aligned to 16", gemm.launch(args));
  args.workspace = args.a.subspan(0, memory.size());
  CHECK_REFUSED("workspace at 0x1000000000 overlaps A", gemm.launch(args));
}

TEST_CASE_FIXTURE(Fixture,
                  "a small workspace means whole tiles, unless the caller chose to split") {
  const Gemm gemm{device, kDeep};
  CHECK_REFUSED("workspace is missing", gemm.launch(args));
  const Workspace small{device, gemm.workspace_bytes() - 1};
  args.workspace = small;
  gemm.launch(args);
  CHECK_FALSE(last_was_split());
  CHECK_REFUSED("but schedule",
                Gemm{device, kDeep, {.config = exactly(gemm.plan().config)}}.launch(args));
}

TEST_CASE_FIXTURE(Fixture, "every M up to 4096 runs on at most 20 kernels and one workspace") {
  for (const char* config : {"", "schedule=hybrid"}) {
    const int before = device.compile_count();
    const Gemm gemm{device, {4096, 1024, 8192}, {.config = parse_gemm_choices(config), .min_m = 1}};
    const Workspace workspace{device, gemm.workspace_bytes()};
    args.workspace = workspace;
    for (args.m = 1; args.m <= 4096; args.m = *args.m + 1) {
      gemm.launch(args);
      const GemmPlan plan = gemm.plan(args.m);
      REQUIRE(plan.workspace_bytes <= workspace.size());
      REQUIRE(last().options.grid.x == plan.grid_size);
      backend->launches.clear();
    }
    CHECK(device.compile_count() - before <= 20);
  }
  CHECK_REFUSED("min_m is 97", Gemm{device, kPlain, {.min_m = 97}});
}

TEST_CASE_FIXTURE(Fixture, "a plan uses only the clusters that the device has room for") {
  const GemmOptions options{.config = parse_gemm_choices("cluster=2x2")};
  backend->cluster_room = 30;
  CHECK(Gemm{device, {8192, 8192, 512}, options}.plan().grid_size == 120);
  backend->cluster_room = 0;
  CHECK_REFUSED("no room for one such cluster", Gemm{device, kPlain, options});
}

TEST_CASE_FIXTURE(Fixture, "the planner chooses again where its clusters have no room") {
  const GemmProblem skinny{16, 4096, 4096};
  const auto cluster_size = [&] {
    const Gemm gemm{device, skinny};
    const Workspace workspace{device, gemm.workspace_bytes()};
    args.workspace = workspace;
    gemm.launch(args);
    return last().source.cluster_size;
  };
  REQUIRE(cluster_size() > 1);
  backend->largest_cluster = 1;
  CHECK(cluster_size() == 1);
}

TEST_CASE_FIXTURE(Fixture, "a smaller L2 is asked for less ahead of time") {
  const auto early_steps = [&] {
    Gemm{device,
         {1024, 1024, 8192},
         {.config = {.tile = TileShape{128, 64, 64}}, .max_workspace_bytes = 0}}
        .launch(args);
    return last_operands().early_steps;
  };
  const std::uint32_t usual = early_steps();
  backend->device_info.l2_bytes /= 8;
  CHECK(early_steps() < usual);
}

}  // namespace
}  // namespace ptxgen::test
