#include "jit/sources.hpp"
#include "support/checks.hpp"
#include "support/process.hpp"

namespace ptxgen::test {
namespace {

TEST_CASE("GEMM and decode pass the oracle by every route, and from the cache") {
  const ScratchFolder folder;
  const auto run = [&](const std::string& kind, const std::string& route) {
    std::vector<std::string> line{"run",  kind, "-m",   "56",    "-n",
                                  "2048", "-k", "4096", "--via", route};
    if (kind == "gemm") line.insert(line.end(), {"--oracle", "cublaslt"});
    const Outcome outcome =
        run_built_with({"PTXGEN_LOG=1", "PTXGEN_CACHE_DIR=" + folder / "cache"}, "ptxgen", line);
    CHECK_MESSAGE(outcome.status == 0, outcome.out, outcome.err);
    return outcome.err;
  };
  for (const char* kind : {"gemm", "decode"}) {
    CHECK_CONTAINS(run(kind, "driver"), "by the driver");
    CHECK_CONTAINS(run(kind, "nvrtc"), "by NVRTC");
    CHECK_CONTAINS(run(kind, "ptxas"), "ptxgen: compiled ");
    CHECK(!contains(run(kind, "ptxas"), "ptxgen: compiled "));
  }
}

TEST_CASE("a module's kernels launch, and its variables are read and written") {
  const Device device = Device::cuda();
  const jit::Module module{device, jit::compile(kScaleInCuda, device.info().arch).cubin};
  CHECK(module.read<float>("state::factor") == 8);
  module.write("&state::factor", 3.0F);
  CHECK_REFUSED("has 4 bytes, but the type has 8", module.read<double>("state::factor"));
  CHECK_REFUSED("has no variable 'nothing'", module.global("nothing"));

  std::array<float, 4> x{1, 2, 3, 4};
  const Buffer buffer = device.allocate(sizeof x);
  device.upload(buffer, x.data(), sizeof x);
  const Function scale = module.kernel("scale<WIDTH>");
  const std::array<double, 3> terms{0.5};
  CHECK_REFUSED("argument 2 of", scale({.block = 4}, buffer.data(), 4, terms));
  scale({.block = 4}, buffer.data(), short{4}, terms);
  device.download(x.data(), buffer, sizeof x);
  CHECK(x == std::array{12.5F, 9.5F, 6.5F, 3.5F});
}

TEST_CASE("a kernel in LLVM IR runs on the GPU" *
          doctest::skip(error_of([] { static_cast<void>(jit::compiler_of(jit::Route::llvm)); }) !=
                        "no error")) {
  const Device device = Device::cuda();
  std::array<std::uint32_t, 32> squares{};
  const Buffer out = device.allocate(sizeof squares);
  jit::Module{device, jit::compile(kSquaresInLlvm, device.info().arch).cubin}.kernel("squares")(
      {.block = 32}, out.data());
  device.download(squares.data(), out, sizeof squares);
  for (std::uint32_t i = 0; i < squares.size(); ++i) CHECK(squares[i] == i * i);
}

}  // namespace
}  // namespace ptxgen::test
