#include <sys/resource.h>

#include <csignal>
#include <filesystem>
#include <thread>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/jit.hpp>
#include <ptxgen/kernels/lcg.hpp>

#include "support/checks.hpp"
#include "support/process.hpp"
#include "support/random.hpp"

namespace ptxgen::test {
namespace {

namespace fs = std::filesystem;
using namespace jit;

struct Cached {
  ScratchFolder folder;
  Cache cache{folder / "cache"};

  [[nodiscard]] bool hits(const Source& source, Arch arch = Arch::sm_80) const {
    return compile(source, arch, {.cache = cache}).provenance.was_cached;
  }
  /// Whether it takes an entry of its own, and then finds that.
  [[nodiscard]] bool is_new(const Source& source, Arch arch = Arch::sm_80) const {
    return !hits(source, arch) && hits(source, arch);
  }
};

Source lcg(int variety = 0) {
  return {Language::ptx, generate_lcg(Arch::sm_80).ptx + "// " + std::to_string(variety) + "\n"};
}

TEST_CASE("the key covers the source, the target, the options and every header") {
  const Cached rig;
  fs::create_directories(rig.folder / "first");
  fs::create_directories(rig.folder / "second/inner");
  const auto write = [&](std::string_view name, std::string_view text) {
    static_cast<void>(rig.folder.write(name, text));
  };
  write("second/outer.h", "#include \"inner/deep.h\"\n");
  write("second/inner/deep.h", "#define DEEP 1\n");
  write("beside.h", "#define BESIDE 1\n");
  Source source{
      .text =
          "#include \"own.h\"\n#include \"beside.h\"\n__device__ int sum = DEEP + BESIDE + OWN;\n",
      .name = rig.folder / "k.cu",
      .headers = {{"own.h", "  #  include <outer.h>\n#define OWN 1\n"}},
      .include_folders = {rig.folder / "first", rig.folder / "second"}};
  CHECK(rig.is_new(source));
  CHECK(rig.is_new(source, Arch::sm_86));
  const std::vector<std::function<void()>> changes{
      [&] { source.text += "\n"; },
      [&] { source.options = {"--use_fast_math"}; },
      [&] { source.defines["A"] = "1"; },
      [&] { source.defines["A"] = "2"; },
      [&] { source.name_expressions = {"&sum"}; },
      [&] { source.headers["own.h"] += "\n"; },
      [&] { write("beside.h", "#define BESIDE 2\n"); },
      [&] { write("second/inner/deep.h", "#define DEEP 2\n"); },
      [&] { write("first/outer.h", "#define DEEP 3\n"); }};
  for (const auto& change : changes) {
    CAPTURE(&change - changes.data());
    change();
    CHECK(rig.is_new(source));
  }
  CHECK(compile(source, Arch::sm_80, {.cache = rig.cache}).cubin.names().at("&sum") == "sum");
}

TEST_CASE("a source whose headers cannot be known is never cached, and the result says why") {
  const Cached rig;
  const std::string header = rig.folder.write("a.h", "");
  for (const auto& [source, cause] :
       {std::pair{Source{.text = "#include NAME\n", .defines = {{"NAME", '"' + header + '"'}}},
                  "source has `#include NAME`"},
        {Source{.text = "#include <a.h>\n", .options = {"-I" + rig.folder / ""}},
         "the raw option '-I"}}) {
    CHECK_CONTAINS(compile(source, Arch::sm_80, {.cache = rig.cache}).provenance.why_not_cached,
                   cause);
    CHECK(!rig.hits(source));
  }
  CHECK_CONTAINS(
      compile(lcg(), Arch::sm_80, {.cache = Cache{header + "/cache"}}).provenance.why_not_cached,
      "cannot write to the cache");
  CHECK(compile(lcg(), Arch::sm_80, {.cache = rig.cache}).provenance.why_not_cached == "");
}

TEST_CASE("Thrust's computed includes are followed") {
  const Cached rig;
  fs::create_directories(rig.folder / "cccl/thrust/system/cuda");
  const auto write = [&](const std::string& name, std::string_view text) {
    static_cast<void>(rig.folder.write("cccl/" + name, text));
  };
  write("thrust/tag.h",
        "#define ROOT thrust/system/cuda\n#define __THRUST_TAG <ROOT/tag.h>\n#include "
        "__THRUST_TAG\n");
  write("thrust/system/cuda/tag.h", "#include <deep.h>\n");
  const Source source{.text = "#include <thrust/tag.h>\n__device__ int x = DEEP;\n",
                      .include_folders = {rig.folder / "cccl"}};
  for (const char* text : {"#define DEEP 1\n", "#define DEEP 2\n"}) {
    write("deep.h", text);
    CHECK(rig.is_new(source));
  }
}

TEST_CASE("CUB is cached with the toolkit's CCCL among the folders") {
  const fs::path include = fs::canonical(PTXGEN_PTXAS).parent_path().parent_path() / "include";
  CHECK(Cached{}.is_new({.text = "#include <cub/block/block_reduce.cuh>\n",
                         .include_folders = {include / "cccl", include}}));
}

TEST_CASE("a user's header that takes the place of a standard one is a miss") {
  const Cached rig;
  const Source source{.text = "#include <stdint.h>\n__device__ uint8_t x;\n",
                      .include_folders = {rig.folder / ""}};
  CHECK(rig.is_new(source));
  static_cast<void>(rig.folder.write("stdint.h", "using uint8_t = int;\n"));
  CHECK(rig.is_new(source));
}

TEST_CASE("an entry that is cut, changed or open to others is a miss, and is replaced") {
  const Cached rig;
  REQUIRE(rig.is_new(lcg()));
  const fs::path file = rig.cache.list().at(0).file;
  Random random{7};
  for (int i = 0; i < 12; ++i) {
    std::string bytes = ptxgen::detail::read_file(file, 1 << 20);
    const std::size_t place = i < 4 ? i / 2 * 13 : random.between<std::size_t>(0, bytes.size() - 1);
    if (i % 2 == 0) bytes.resize(place);
    if (i % 2 != 0) bytes[place] = static_cast<char>(bytes[place] ^ 1 << random.between(0, 7));
    ptxgen::detail::write_file(file, bytes);
    CHECK(rig.cache.list().at(0).target == "");
    CHECK(rig.is_new(lcg()));
  }
  fs::permissions(file, fs::perms::others_write, fs::perm_options::add);
  CHECK(rig.is_new(lcg()));

  REQUIRE(rig.is_new(lcg(1)));
  fs::copy_file(file, rig.cache.list().at(0).file, fs::copy_options::overwrite_existing);
  CHECK(rig.is_new(lcg(1)));
}

TEST_CASE("the least recently used entry goes first, and a pinned one never") {
  Cached rig;
  rig.cache = Cache{rig.cache.folder(), 3 * (16 << 10)};
  pin(generate_lcg(Arch::sm_80), Arch::sm_80, {.cache = rig.cache});
  for (const int i : {0, 1, 2}) CHECK(!rig.hits(lcg(i)));
  CHECK(rig.hits(lcg(0)));
  CHECK(!rig.hits(lcg(3)));
  for (const int i : {0, 2, 3}) CHECK(rig.hits(lcg(i)));
  CHECK(!rig.hits(lcg(1)));
  CHECK(rig.cache.list().size() == 4);
  CHECK(rig.cache.list().back().is_pinned);
}

TEST_CASE("a full disk costs nothing but the entry, and leaves no part of it") {
  const Cached rig;
  const Source source{.text = "__device__ char big[100000] = {1};"};
  rlimit before{};
  getrlimit(RLIMIT_FSIZE, &before);
  const rlimit small{50'000, before.rlim_max};
  const auto handler = std::signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &small);
  const std::size_t bytes = compile(source, Arch::sm_80, {.cache = rig.cache}).cubin.bytes().size();
  setrlimit(RLIMIT_FSIZE, &before);
  std::signal(SIGXFSZ, handler);
  CHECK(bytes > 100'000);
  CHECK(fs::is_empty(rig.cache.folder()));
}

TEST_CASE("clearing removes the cache's files and no others") {
  const Cached rig;
  REQUIRE(rig.is_new(lcg()));
  const std::string digest(32, 'a');
  static_cast<void>(rig.folder.write("cache/" + digest + ".ptxgen-draft-Ab12Cd", "cut"));
  for (const std::string& other :
       {std::string{"notes.ptxgen"}, digest + ".cubin", digest + ".ptxgen.bak"})
    static_cast<void>(rig.folder.write("cache/" + other, "mine"));
  fs::create_directory(rig.cache.folder() / (digest + ".ptxgen"));
  CHECK(rig.cache.list().size() == 1);
  CHECK_CONTAINS(run_ptxgen("cache list --dir " + rig.cache.folder().string()).out,
                 "cubins       1\n");
  CHECK_CONTAINS(run_ptxgen("cache clear --dir " + rig.cache.folder().string()).out,
                 "removed_files  2\n");
  CHECK(std::distance(fs::directory_iterator{rig.cache.folder()}, {}) == 4);
  CHECK(Cache{rig.folder / "missing"}.clear() == 0);
  CHECK_REFUSED("io: cannot write to the cache",
                pin(generate_lcg(Arch::sm_80), Arch::sm_80, {.cache = Cache{"/dev/null/cache"}}));
}

TEST_CASE("threads may compile, evict and clear at the same time") {
  Cached rig;
  rig.cache = Cache{rig.cache.folder(), 2 * (16 << 10)};
  const std::string expected = compile(lcg(), Arch::sm_80, {.cache = {}}).cubin.bytes();
  std::vector<std::jthread> threads(4);
  for (int i = 0; i < 4; ++i) {
    threads[i] = std::jthread{[&, i] {
      for (int round = 0; round < 6; ++round) {
        CHECK(compile(lcg((i + round) % 3), Arch::sm_80, {.cache = rig.cache}).cubin.bytes() ==
              expected);
        if (round == i) rig.cache.clear();
      }
    }};
  }
}

}  // namespace
}  // namespace ptxgen::test
