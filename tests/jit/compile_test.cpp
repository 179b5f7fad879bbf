// The routes to a cubin, none of which needs a GPU.

#include <nlohmann/json.hpp>

#include <ptxgen/kernels/burn.hpp>
#include <ptxgen/kernels/decode.hpp>
#include <ptxgen/kernels/gemm.hpp>
#include <ptxgen/kernels/lcg.hpp>
#include <ptxgen/ptx/parser.hpp>
#include <ptxgen/sim.hpp>

#include "jit/sources.hpp"
#include "support/checks.hpp"
#include "support/process.hpp"
#include "support/random.hpp"

namespace ptxgen::test {
namespace {

using namespace jit;
using Sizes = std::vector<std::size_t>;

Cubin cubin_of(const Source& source, Arch arch, std::optional<Route> route = {}) {
  return compile(source, arch, {route, std::nullopt}).cubin;
}

TEST_CASE("CUDA C++ compiles with its headers and names, and the cubin describes its kernel") {
  for (const auto& [arch, route] : {std::pair{Arch::sm_80, Route::nvrtc},
                                    {Arch::sm_90a, Route::ptxas},
                                    {Arch::sm_120, Route::nvrtc}}) {
    const Cubin cubin = cubin_of(kScaleInCuda, arch, route);
    CHECK(cubin.target() == to_string(arch));
    const KernelInfo& kernel = cubin.kernel("scale<WIDTH>");
    CHECK(kernel.parameter_bytes == Sizes{8, 2, 24});
    CHECK(kernel.shared_bytes == 32);
    CHECK(kernel.spill_bytes == 0);
    CHECK_CONTAINS(cubin.log(), "Used " + std::to_string(kernel.registers) + " registers");
    CHECK_REFUSED("has no kernel 'scale', but has _Z5scale", cubin.kernel("scale"));
  }
}

TEST_CASE("built kernels lose nothing through NVRTC or ptxas") {
  const DeviceInfo device = describe_device(Arch::sm_90a);
  const GemmProblem product{4096, 4096, 4096};
  const DecodeProblem layer{16, 4096, 4096, {.scale_type = DType::f16}};
  for (const KernelSource& kernel :
       {generate_gemm(product, plan_gemm(product, device).config, device.arch),
        generate_decode(layer, plan_decode(layer, device).config, device.arch)}) {
    for (const Route route : {Route::nvrtc, Route::ptxas}) {
      const Cubin cubin = cubin_of({Language::ptx, kernel.ptx}, device.arch, route);
      CHECK(!contains(cubin.log(), "C75"));
      REQUIRE(cubin.kernels().size() == 1);
      const KernelInfo& info = cubin.kernel(kernel.name);
      CHECK(info.spill_bytes == 0);
      CHECK(info.cluster_size == kernel.cluster_size);
      CHECK(std::ranges::equal(info.parameter_bytes, kernel.parameters, {}, {},
                               &KernelParameter::bytes));
    }
  }
}

TEST_CASE("a later GPU gets kernels that assemble, even with more shared memory than is known") {
  for (const int capability : {103, 110, 121, 122, 130}) {
    CAPTURE(capability);
    DeviceInfo device = describe_device(best_arch_for(capability));
    device.compute_capability = capability;
    device.shared_bytes_per_block = 400 << 10;
    const GemmProblem product{512, 512, 512};
    const DecodeProblem layer{16, 512, 512, {.scale_type = DType::f16}};
    for (const KernelSource& kernel :
         {generate_gemm(product, plan_gemm(product, device).config, device.arch),
          generate_decode(layer, plan_decode(layer, device).config, device.arch),
          generate_burn(BurnProfile::fp16_tensor, device).at(0)})
      CHECK(cubin_of({Language::ptx, kernel.ptx}, device.arch).kernels().size() == 1);
  }
}

TEST_CASE("spills and large parameters are reported") {
  const Source source{.text = R"(struct Large { float x[5000]; };
    extern "C" __global__ void __launch_bounds__(1024, 2) many(volatile float* out, Large in) {
      float x[64];
      #pragma unroll
      for (int i = 0; i < 64; ++i) x[i] = out[i];
      #pragma unroll
      for (int i = 0; i < 64; ++i) out[i] = x[63 - i] * in.x[i];
    })"};
  const Cubin cubin = cubin_of(source, Arch::sm_80);
  CHECK(cubin.kernel("many").parameter_bytes == Sizes{8, 20000});
  CHECK(cubin.kernel("many").spill_bytes > 0);
  CHECK(cubin.kernel("many").stack_bytes > 0);
  CHECK(!Cubin{cubin.bytes()}.kernel("many").spill_bytes);
}

TEST_CASE("macros leave the built-in header whole, and NDEBUG reaches it") {
  Source source{.text = "__global__ void k(T x) { assert(x); }", .defines = {{"T", "int"}}};
  CHECK_CONTAINS(compile_to_ptx(source, Arch::sm_80), "__assertfail");
  source.defines["NDEBUG"] = "1";
  CHECK(!contains(compile_to_ptx(source, Arch::sm_80), "__assertfail"));
}

TEST_CASE("the standard headers are found, and give their names in std") {
  std::string text;
  for (const char* name : {"algorithm",
                           "array",
                           "atomic",
                           "barrier",
                           "bit",
                           "bitset",
                           "cassert",
                           "cfloat",
                           "chrono",
                           "climits",
                           "cmath",
                           "complex",
                           "concepts",
                           "cstddef",
                           "cstdint",
                           "cstdio",
                           "cstdlib",
                           "cstring",
                           "expected",
                           "functional",
                           "initializer_list",
                           "iterator",
                           "latch",
                           "limits",
                           "mdspan",
                           "memory",
                           "numbers",
                           "numeric",
                           "optional",
                           "ratio",
                           "semaphore",
                           "source_location",
                           "span",
                           "tuple",
                           "type_traits",
                           "utility",
                           "variant",
                           "assert.h",
                           "float.h",
                           "limits.h",
                           "math.h",
                           "stddef.h",
                           "stdint.h",
                           "stdio.h",
                           "stdlib.h",
                           "string.h",
                           "cuda_fp16.h",
                           "cooperative_groups.h"})
    text.append("#include <").append(name).append(">\n");
  text += R"(
    static_assert(std::is_same_v<std::make_unsigned_t<int64_t>, std::uint64_t>);
    static_assert(std::numeric_limits<std::int32_t>::max() == INT_MAX && UINT8_MAX == 255);
    using Single = std::numeric_limits<float>;
    using Double = std::numeric_limits<double>;
    static_assert(FLT_MAX == Single::max() && FLT_MIN == Single::min() && FLT_EPSILON == Single::epsilon());
    static_assert(DBL_MAX == Double::max() && DBL_MIN == Double::min() && DBL_EPSILON == Double::epsilon());
    static_assert(M_PI == std::numbers::pi && M_LOG2E == std::numbers::log2e && HUGE_VALF > FLT_MAX);
    __device__ double special[] = {NAN, HUGE_VAL};
    __global__ void k(float* x, std::size_t n, ptrdiff_t i) {
      std::array<float, 2> two{std::sqrt(x[0]), std::move(x[1])};
      const auto [low, high] = std::make_pair(std::min(two[0], FLT_MAX), fmaxf(two[1], -INFINITY));
      std::memcpy(x + i, &low, sizeof low);
      assert(n != 0);
      std::printf("%f", high);
    })";
  CHECK_CONTAINS(compile_to_ptx({.text = text}, Arch::sm_80), "sqrt.rn.f32");
}

TEST_CASE("a user's own header goes before a standard one of its name") {
  const ScratchFolder folder;
  static_cast<void>(folder.write("limits.h", "constexpr int kOwn = 12345;"));
  const std::string outer = folder.write("outer.h", "#include \"limits.h\"\n");
  CHECK_CONTAINS(
      compile_to_ptx({.text = "#include \"" + outer + "\"\n__device__ int x = kOwn;"}, Arch::sm_80),
      "12345");
}

TEST_CASE("a cubin for a family fits its later GPUs, and one for a single GPU does not") {
  const Source source{Language::ptx, generate_lcg(Arch::sm_80).ptx};
  const Cubin family = cubin_of(source, Arch::sm_100f);
  const Cubin single = cubin_of(source, Arch::sm_100a);
  for (const Arch arch : all_archs()) {
    CHECK(family.can_run_on(describe_device(arch)) == (sm_number(arch) / 10 == 10));
    CHECK(single.can_run_on(describe_device(arch)) == (sm_number(arch) == 100));
  }
}

TEST_CASE("an error comes with the compiler's log and the offending line") {
  Source ptx{Language::ptx,
             ".version 7.0\r\n.target sm_80\n.address_size 64\n\n.entry k() {\n  mud.lo 1;\n}\n",
             "k.ptx"};
  for (const Route route : {Route::nvrtc, Route::ptxas}) {
    const std::string error = error_of([&] { cubin_of(ptx, Arch::sm_80, route); });
    CHECK_CONTAINS(error, "compile_failed: ptxas");
    CHECK_CONTAINS(error, "\nk.ptx:6: mud.lo 1;");
  }
  const std::string error = error_of(
      [] { cubin_of({.text = "\n__device__ int x = nope;", .name = "k.cu"}, Arch::sm_80); });
  CHECK_CONTAINS(error, "compile_failed: k.cu(2): error");
  CHECK_CONTAINS(error, "int x = nope;");
}

TEST_CASE("odd text is refused, or stays text") {
  ptx::Kernel k{"odd", Arch::sm_80};
  k.comment("\"); } \\ ?\?/ %0 {$x|y} caf\xc3\xa9\n.entry other() {}");
  k.trap();
  const Source source{Language::ptx, k.finish().ptx, "$(touch x); `y` -o z"};
  for (const Route route : {Route::nvrtc, Route::ptxas})
    CHECK(cubin_of(source, Arch::sm_80, route).kernels().size() == 1);
  CHECK_REFUSED("must be named with letters", cubin_of({.defines = {{"A B", "1"}}}, Arch::sm_80));
  CHECK_REFUSED("must be one line", cubin_of({.defines = {{"A", "1\n#error"}}}, Arch::sm_80));
  CHECK_REFUSED("no quote and no line break", cubin_of({.name = "a\"\n"}, Arch::sm_80));
  CHECK_REFUSED("zero byte", cubin_of({.text = std::string(2, '\0')}, Arch::sm_80));
  CHECK_REFUSED("takes no macros",
                cubin_of({.language = Language::ptx, .defines = {{"A", "1"}}}, Arch::sm_80));
  CHECK_REFUSED("returns no cubin", cubin_of(source, Arch::sm_80, Route::driver));
}

TEST_CASE("a cubin of CUDA 12 is read, and fits the GPUs that can run it") {
  const Cubin cubin = Cubin::read("tests/data/lcg_cuda12.cubin");
  CHECK(cubin.target() == "sm_90a");
  CHECK(cubin.kernel("lcg_burn").parameter_bytes == Sizes{8, 4, 4});
  const Cubin ampere = cubin_of({Language::ptx, generate_lcg(Arch::sm_80).ptx}, Arch::sm_86);
  for (const Arch arch : all_archs()) {
    CHECK(cubin.can_run_on(describe_device(arch)) == (sm_number(arch) == 90));
    CHECK(ampere.can_run_on(describe_device(arch)) ==
          (sm_number(arch) >= 86 && sm_number(arch) <= 89));
  }
  CHECK_REFUSED("needs a real GPU", Module{sim::make_device(), cubin});
}

TEST_CASE("a damaged cubin is refused or read, and a cut one is always refused") {
  const std::string whole = cubin_of(kScaleInCuda, Arch::sm_90a).bytes();
  Random random{7};
  for (int i = 0; i < 3000; ++i) {
    std::string bytes = whole;
    for (int j = 0; j < 4; ++j)
      bytes[random.between<std::size_t>(0, whole.size() - 1)] = static_cast<char>(random.bits());
    const std::string outcome = error_of([&] { const Cubin cubin{bytes}; });
    CHECK((outcome == "no error" || outcome.starts_with("invalid_argument: the ")));
    CHECK_REFUSED("invalid_argument",
                  Cubin{whole.substr(0, random.between<std::size_t>(0, whole.size() - 1))});
  }
}

TEST_CASE("every variant is built, and one failure hides no other") {
  const std::vector<Axis> axes{{"WIDTH", {"8", "64", "16"}}};
  const std::vector archs{Arch::sm_80, Arch::sm_90a};
  int done = 0;
  const auto variants =
      compile_variants(kScaleInCuda, axes, archs, {.cache = {}}, [&](const Variant&) { ++done; });
  REQUIRE(variants.size() == 6);
  CHECK(done == 6);
  CHECK_CONTAINS(variants[2].error.value().what(), "too wide");
  CHECK(variants[5].result.value().cubin.kernels().at(0).shared_bytes == 64);
  CHECK(variants[5].result.value().cubin.target() == "sm_90a");
  CHECK_REFUSED("has a value twice",
                compile_variants(kScaleInCuda, std::vector<Axis>{{"A", {"1", "1"}}}, archs));
  std::vector<Axis> many(40, {"", {"0", "1"}});
  for (std::size_t i = 0; i < many.size(); ++i) many[i].name = std::string(i + 1, 'A');
  CHECK_REFUSED("but the limit is 4096", compile_variants(kScaleInCuda, many, archs));
}

TEST_CASE("the command writes a cubin for each variant that compiles, and a table") {
  const ScratchFolder folder;
  const std::string source =
      folder.write("k.cu",
                   "\xef\xbb\xbftemplate <int, int> struct P {};\r\nstatic_assert(N < "
                   "4);\r\nextern \"C\" __global__ void k(T) {}\r\n");
  const Outcome outcome =
      run_ptxgen("compile " + source + " -D N=1<<1,4 -D T=int,P<1,2> --arch sm_80 --json -o " +
                 folder / "out");
  CHECK(outcome.status == 2);
  CHECK_CONTAINS(outcome.err, "ptxgen: N=4 T=int sm_80: ");
  const auto rows = nlohmann::json::parse(outcome.out)["rows"];
  REQUIRE(rows.size() == 4);
  CHECK(rows[1]["file"] == folder / "out/k.N=1%3C%3C1.T=P%3C1%2C2%3E.sm_80.cubin");
  CHECK(rows[3]["result"] == "failed");
  CHECK(Cubin::read(rows[0]["file"].get<std::string>()).kernel("k").parameter_bytes == Sizes{4});

  const std::string one = "compile " + source + " -D N -D T=int --arch sm_80 -o ";
  CHECK(run_ptxgen(one + folder / "k.ptx").status == 0);
  CHECK_CONTAINS(folder.read("k.ptx"), ".entry k(");
  CHECK_CONTAINS(run_ptxgen(one + folder / "k.cubin -D X=1,2").err, "-o must name a folder");
  CHECK_CONTAINS(run_ptxgen(one + source).err, "the source itself");
}

TEST_CASE("the command says once why it cannot cache") {
  const ScratchFolder folder;
  const std::string source = folder.write("k.cu", "#define NAME <cfloat>\n#include NAME\n");
  CHECK(run_built_with({"PTXGEN_CACHE_DIR=" + folder / "cache"}, "ptxgen",
                       {"compile", source, "--arch", "sm_80,sm_90"})
            .err == "ptxgen: " + source + " is not cached: " + source +
                        " has `#include NAME`, so the headers that it reads cannot be known\n");
}

#ifdef PTXGEN_LLVM
TEST_CASE("a kernel in LLVM IR runs, and assembles") {
  const Device device = sim::make_device();
  std::array<std::uint32_t, 32> squares{};
  const Buffer out = device.allocate(sizeof squares);
  device.load(ptx::parse_kernel(compile_to_ptx(kSquaresInLlvm, Arch::sm_90a), "squares",
                                "squares"))({.block = 32}, out.data());
  device.download(squares.data(), out, sizeof squares);
  for (std::uint32_t i = 0; i < squares.size(); ++i) CHECK(squares[i] == i * i);
  CHECK(cubin_of(kSquaresInLlvm, Arch::sm_120a, Route::llvm).kernel("squares").parameter_bytes ==
        Sizes{8});
}

TEST_CASE("IR that LLVM cannot read or cannot lower is an error, and not the end of the process") {
  CHECK_REFUSED("k.ll:2:", cubin_of({Language::llvm, "\nnonsense", "k.ll"}, Arch::sm_80));
  CHECK_REFUSED("compile_failed", cubin_of({Language::llvm,
                                            "declare void @llvm.x86.sse2.pause()\ndefine void @k() "
                                            "{ call void @llvm.x86.sse2.pause() ret void }"},
                                           Arch::sm_80));
}
#else
TEST_CASE("without the option, LLVM IR is refused with its name") {
  CHECK_REFUSED("-DPTXGEN_LLVM=ON", compile_to_ptx(kSquaresInLlvm, Arch::sm_80));
}
#endif

}  // namespace
}  // namespace ptxgen::test
