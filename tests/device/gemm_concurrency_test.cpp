// Streams, graphs, threads and other kernels.

#include <deque>
#include <future>

#include <ptxgen/detail/cuda.hpp>
#include <ptxgen/ptx/instructions.hpp>

#include "device/fixture.hpp"

namespace ptxgen::test {
namespace {

const auto kSplit = scaled<GemmProblem>({384, 512, 2048}, {200, 128, 160});
constexpr std::string_view kSplitConfig = "tile=128x128x32,cluster=2x1,schedule=stream_k";

/// Counts, on the device, the words in which a product's results differ from its first.
class Watch {
 public:
  explicit Watch(const Product& product)
      : device_{product.gemm.device()},
        result_{product.args().c},
        first_{device_.allocate(result_.size().value_or(0))},
        differences_{device_.allocate(sizeof(std::uint32_t))},
        kernel_{device_.load(generate())} {
    product.gemm.launch(product.args());
    device_.copy(first_, result_, first_.size());
    device_.fill(differences_, 0, differences_.size());
    device_.synchronize();
  }

  /// Also spoils the result, so that the next launch has to write all of it.
  void compare(Stream stream) const {
    constexpr int kThreads = 256;
    const auto blocks = static_cast<std::int64_t>(first_.size() / sizeof(std::uint32_t) / kThreads);
    kernel_({.grid = blocks, .block = kThreads, .stream = stream}, result_.data(), first_.data(),
            differences_.data());
  }

  [[nodiscard]] std::uint32_t differences(Stream stream) const {
    std::uint32_t count = 0;
    device_.download(&count, differences_, sizeof count, stream);
    return count;
  }

 private:
  static KernelSource generate() {
    using namespace ptx;
    Kernel k{"compare", Arch::sm_90};
    const auto result = k.param<Global<u32>>("result");
    const auto first = k.param<Global<u32>>("first");
    const auto differences = k.param<Global<u32>>("differences");
    const Val<u32> i = k.global_thread_index();
    k.if_(load(result[i]) != load(first[i]), [&] { atomic_add_release(differences, 1); });
    store(result[i], ~0U);
    return k.finish();
  }

  Device device_;
  DeviceSpan result_;
  Buffer first_;
  Buffer differences_;
  Function kernel_;
};

/// One stream's own product, checked once against the oracle and from then on against itself.
struct Lane {
  Lane(Rig& rig, const Gemm& gemm, std::uint64_t seed)
      : product{gemm, {kSplit, {}, seed}}, watch{product}, stream{rig.device.create_stream()} {
    rig.expect_match(product);
    rig.device.synchronize();
  }

  void enqueue(Stream on) const {
    product.gemm.launch(product.args(1, 0, on));
    watch.compare(on);
  }

  Product product;
  Watch watch;
  OwnedStream stream;
};

TEST_CASE_FIXTURE(Rig, "thousands of split launches on two streams each give the same bits") {
  const Gemm gemm{device, kSplit, with_config(kSplitConfig, scaled(100, 6))};
  const Lane lanes[] = {{*this, gemm, 1}, {*this, gemm, 2}};
  for (int i = 0; i < scaled(3000, 4); ++i) {
    for (const Lane& lane : lanes) lane.enqueue(lane.stream);
  }
  for (const Lane& lane : lanes) CHECK(lane.watch.differences(lane.stream) == 0);
}

TEST_CASE_FIXTURE(Rig,
                  "two graphs from one stream, replayed on two, give the same bits 1000 times" *
                      kNeedsGpu) {
  const Gemm gemm{device, kSplit, with_config(kSplitConfig)};
  const Lane lanes[] = {{*this, gemm, 1}, {*this, gemm, 2}};
  const OwnedStream recorder = device.create_stream();
  const detail::Graph graphs[] = {{device, recorder, [&] { lanes[0].enqueue(recorder); }},
                                  {device, recorder, [&] { lanes[1].enqueue(recorder); }}};
  for (int i = 0; i < 2000; ++i) graphs[i % 2].launch(lanes[i % 2].stream);
  for (const Lane& lane : lanes) CHECK(lane.watch.differences(lane.stream) == 0);
}

TEST_CASE_FIXTURE(Rig, "the one-call form can be captured, even on its first use" * kNeedsGpu) {
  const GemmProblem problem{128, 136, 8200};
  const DeviceGemm data{device, {problem, {}, 1}};
  const OwnedStream stream = device.create_stream();
  GemmArgs args = data.args();
  args.stream = stream;
  const detail::Graph graph{device, stream, [&] { gemm(device, problem, args); }};
  CHECK(judge.check(problem, args, [&] { graph.launch(stream); }).passed());
}

/// Each block takes a whole SM, reports in, and waits for `state[1]`. One that gives up says so.
KernelSource generate_hog() {
  using namespace ptx;
  Kernel k{"hog", Arch::sm_90};
  set_cluster_size(k, 2);
  k.dynamic_shared(max_shared_bytes(k.arch()));
  const auto state = k.param<Global<u32>>("state");
  atomic_add_release(state[0], 1);
  const Var<u32> patience = k.var<u32>("patience", 1 << 24);
  k.do_while("wait", [&] {
    patience.set(patience - 1);
    return (load_acquire(state[1]) == 0) & (patience != 0);
  });
  k.if_(patience == 0, [&] { atomic_add_release(state[2], 1); });
  return k.finish();
}

/// Runs `work` while another kernel holds so many pairs of SMs, and says if it ended before that.
bool ends_beside_hog(const Device& device, int pairs, const std::function<void()>& work) {
  const Function hog = device.load(generate_hog());
  const int blocks = 2 * pairs;
  const OwnedStream hog_stream = device.create_stream();
  const OwnedStream stream = device.create_stream();
  const Buffer state = device.allocate(3 * sizeof(int));
  std::array<int, 3> seen{};
  device.upload(state, seen.data(), state.size());

  hog({.grid = blocks, .stream = hog_stream}, state.data());
  while (seen[0] < blocks) device.download(seen.data(), state, state.size(), stream);
  work();
  device.upload(state.span().subspan(sizeof(int)), &blocks, sizeof(int), stream);
  device.download(seen.data(), state, state.size(), hog_stream);
  return seen[2] == 0;
}

TEST_CASE_FIXTURE(Rig, "a split launch ends beside a kernel that holds all but two SMs") {
  device = open_test_device(true);
  judge = oracle::GemmOracle{device, oracle::Reference::cpu};
  const Product product{Gemm{device, kSplit, with_config(kSplitConfig)}};
  const int pairs = device.load(generate_hog()).resident_clusters(1) - 1;
  const OwnedStream stream = device.create_stream();
  const GemmArgs args = product.args(1, 0, stream);
  const oracle::Verdict verdict = judge.check(kSplit, args, [&] {
    CHECK(ends_beside_hog(device, pairs, [&] {
      product.gemm.launch(args);
      device.synchronize(stream);
    }));
  });
  CHECK(verdict.passed());
}

TEST_CASE_FIXTURE(Rig, "launches on 24 streams end beside a kernel that holds half of the SMs" *
                           kNeedsGpu) {
  const Gemm gemm{device, kSplit, with_config(kSplitConfig)};
  std::deque<Lane> lanes;
  for (int i = 0; i < 24; ++i) lanes.emplace_back(*this, gemm, i);
  CHECK(ends_beside_hog(device, device.info().sm_count / 4, [&] {
    for (int i = 0; i < 8; ++i) {
      for (const Lane& lane : lanes) lane.enqueue(lane.stream);
    }
    for (const Lane& lane : lanes) CHECK(lane.watch.differences(lane.stream) == 0);
  }));
}

TEST_CASE_FIXTURE(Rig, "in a chain with PDL, each product sees the one before") {
  // B moves every column one place along.
  const auto problem = scaled<GemmProblem>({256, 512, 512}, {130, 96, 96});
  const int products = scaled(513, 3);
  HostGemm host{problem, {}, 1};
  host.b.fill(0);
  for (std::int64_t i = 0; i < problem.n; ++i) host.b.set(i, (i + 1) % problem.k, 1);
  for (const std::string_view config : {std::string_view{"schedule=data_parallel"}, kSplitConfig}) {
    const Product product{Gemm{device, problem, with_config(config, scaled(40, 4))}, host};
    const OwnedStream stream = device.create_stream();
    GemmArgs args = product.args(1, 0, stream);
    const auto chain = [&] {
      for (int i = 0; i < products; ++i) {
        product.gemm.launch(args);
        std::swap(args.a, args.c);
      }
    };
    // Only a graph starts launches soon enough after one another for a GPU to overlap them.
    std::optional<detail::Graph> graph;
    is_simulated() ? chain() : graph.emplace(device, stream, chain).launch(stream);
    HostMatrix expected = host.a;
    for (std::int64_t row = 0; row < problem.m; ++row) {
      for (std::int64_t i = 0; i < problem.n; ++i)
        expected.set(row, i, host.a.get(row, (i + products) % problem.k));
    }
    CHECK(same_bits(product.data.download_c(stream), expected));
  }
}

TEST_CASE_FIXTURE(Rig, "eight new threads with no context compile one kernel between them") {
  const GemmProblem problem{200, scaled(120, 24), scaled(700, 70)};
  GemmOptions options = with_config("tile=64x24x16,stages=7,schedule=stream_k");
  options.alignment = GemmAlignment::aligned;
  const int before = device.compile_count();
  std::vector<std::future<bool>> threads(8);
  for (std::future<bool>& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      const Product product{is_simulated() ? Gemm{device, problem, options}
                                           : Gemm{problem, options}};
      const OwnedStream stream = device.create_stream();
      return oracle::GemmOracle{device, oracle::Reference::cpu}
          .check(product.gemm, product.args(1, 0, stream))
          .passed();
    });
  }
  for (std::future<bool>& thread : threads) CHECK(thread.get());
  CHECK(device.compile_count() - before == 1);
}

}  // namespace
}  // namespace ptxgen::test
