// What nvcc wrote for tests/data/everyday.cu.

#include <cmath>
#include <numeric>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/ptx/parser.hpp>

#include "sim/rig.hpp"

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

}  // namespace
}  // namespace ptxgen::test
