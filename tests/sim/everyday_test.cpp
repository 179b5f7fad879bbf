// Other people's PTX, from tests/data. everyday.ptx is what nvcc wrote for everyday.cu.

#include <cmath>
#include <numeric>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/jit.hpp>
#include <ptxgen/ptx/parser.hpp>

#include "sim/rig.hpp"
#include "support/random.hpp"

namespace ptxgen::test {
namespace {

struct Everyday {
  [[nodiscard]] Function load(std::string_view name, int shared_bytes = 0) const {
    KernelSource source = ptx::parse_kernel(detail::read_file("tests/data/everyday.ptx", 1 << 20),
                                            "everyday.ptx", name);
    source.shared_bytes = shared_bytes;
    return device.load(source);
  }

  template <class T>
  [[nodiscard]] Buffer upload(const std::vector<T>& values) const {
    Buffer buffer = device.allocate(values.size() * sizeof(T));
    device.upload(buffer, values.data(), buffer.size());
    return buffer;
  }

  /// The `count` words that a kernel writes to its only parameter.
  [[nodiscard]] std::vector<std::uint32_t> words_from(const std::string& text,
                                                      std::string_view name, int threads,
                                                      std::size_t count) const {
    std::vector<std::uint32_t> words(count);
    const Buffer out = upload(words);
    device.load(ptx::parse_kernel(text, name, name))({.block = threads}, out.data());
    device.download(words.data(), out, out.size());
    return words;
  }

  std::string printed;
  Device device = sim::make_device({.print = [this](std::string_view text) { printed += text; }});
};

TEST_CASE_FIXTURE(Everyday, "shuffles and fast functions") {
  std::vector<float> row(256);
  for (std::size_t i = 0; i < row.size(); ++i) row[i] = static_cast<float>(i) / 64;
  const Buffer buffer = upload(row);
  load("softmax")({.block = 256}, buffer.data(), 256);
  std::vector<float> result(row.size());
  device.download(result.data(), buffer, buffer.size());
  for (std::size_t i = 0; i < row.size(); ++i)
    CHECK(result[i] == doctest::Approx{std::exp(row[i] - row[31]) / row[255]});
}

TEST_CASE_FIXTURE(Everyday,
                  "a struct by value, a call, constants, local memory, printf and assert") {
  struct Window {
    int first = 4;
    float weights[3] = {1, 2, 3};
    double bias = 0.5;
  };
  std::vector<float> x(19);
  std::iota(x.begin(), x.end(), 0.0F);
  const Buffer buffer = upload(x);
  load("report")({}, Window{}, buffer.data(), 19);
  device.synchronize();
  CHECK(printed == "19: 2.125000\n");

  load("report")({}, Window{}, buffer.data(), 9);
  CHECK_REFUSED("fails the assertion 'n >= 16'", device.synchronize());
}

TEST_CASE_FIXTURE(Everyday, "a finding names the line of CUDA C++") {
  const Buffer in = upload(std::vector<int>(4 * 32));
  const Buffer bins = upload(std::vector<int>(8));
  load("tally", 64)({.block = 32}, in.data(), bins.data(), bins.span().subspan(28).data());
  CHECK_REFUSED("dynamic shared memory (64 bytes), which nothing has written",
                device.synchronize());

  const Buffer data = upload(std::vector<double>(64, 1));
  load("maths")({.block = 2}, in.data(), data.data(), bins.data(), bins.data(), nullptr);
  CHECK_REFUSED("from everyday.cu:5", device.synchronize());
}

TEST_CASE_FIXTURE(Everyday, "the carry flag between a subtraction and an addition") {
  CHECK(words_from(jit::Source::read("tests/data/carry.ptx").text, "carry", 1, 4) ==
        std::vector<std::uint32_t>{1, 0, 10, 9});
}

TEST_CASE_FIXTURE(Everyday, "128-bit division") {
  __extension__ using Wide = unsigned __int128;
  jit::Source source = jit::Source::read("tests/data/int128.cu");
  source.options = {"--device-int128"};
  const Function divide =
      device.load(ptx::parse_kernel(jit::compile_to_ptx(source, Arch::sm_80), "int128", "divide"));
  const auto wide = [](std::uint64_t high, std::uint64_t low) { return Wide{high} << 64 | low; };
  std::vector<Wide> x{wide(0xfedcba9876543210, 0x0123456789abcdef), wide(5, 0x1000000000000003)};
  Random random{1};
  for (int i = 0; i < 50; ++i) {
    const Buffer in = upload(x);
    const Buffer out = upload(x);
    divide({}, in.data(), out.data());
    std::vector<Wide> y(2);
    device.download(y.data(), out, out.size());
    CHECK((y[0] == x[0] / x[1] && y[1] == x[0] % x[1]));
    for (Wide& each : x) each = wide(random.bits(), random.bits()) >> random.between(0, 100) | 1;
  }
}

TEST_CASE_FIXTURE(Everyday, "a warp may be at two barriers only if they are not aligned") {
  const std::string text = jit::Source::read("tests/data/diverged_barrier.ptx").text;
  const auto run_with = [&](std::string_view even, std::string_view odd) {
    constexpr std::string_view kBarrier = "bar.sync 0";
    std::string changed = text;
    changed.replace(changed.rfind(kBarrier), kBarrier.size(), odd);
    changed.replace(changed.find(kBarrier), kBarrier.size(), even);
    return words_from(changed, "diverged", 64, 64);
  };
  for (const std::string barrier :
       {"bar.sync 0", "bar.sync 1, 64", "bar.arrive 1, 64", "barrier.sync.aligned 0"}) {
    const std::string finding = error_of([&] { run_with(barrier, barrier); });
    CHECK_CONTAINS(finding, "is at an aligned barrier, which its whole warp must execute");
    CHECK_CONTAINS(finding, barrier);
  }
  CHECK_REFUSED("of the same warp uses barrier 1", run_with("barrier.sync 0", "barrier.sync 1"));
  const std::vector<std::uint32_t> words = run_with("barrier.sync 0", "barrier.sync 0");
  for (std::size_t i = 0; i < words.size(); ++i) CHECK(words[i] == 2 - i % 2);
}

}  // namespace
}  // namespace ptxgen::test
