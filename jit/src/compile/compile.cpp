// Which compilers a source goes through, and where the cache comes in.

#include "compile/compile.hpp"

#include <algorithm>
#include <array>

#include <ptxgen/detail/cuda.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

#include "cache/digest.hpp"
#include "cache/entries.hpp"
#include "compile/older_compilers.hpp"
#include "trace.hpp"

namespace ptxgen {
namespace {

using namespace detail;
using namespace jit;

constexpr std::array<std::string_view, 4> kRouteNames{"driver", "nvrtc", "ptxas", "llvm"};

/// It leaves the compiler out.
EntryName pinned_name(std::string_view ptx, Arch arch) {
  return {Digest{}.add(ptx).add(to_string(arch)).text(), EntryKind::pinned};
}

/// Unlike PTX, machine code runs only within its generation.
bool runs_cubins_of(Arch arch, Arch target) {
  return can_run(arch, target) && sm_number(arch) / 10 == sm_number(target) / 10;
}

/// A toolkit that is older than the GPU does not know its target. It then compiles for the latest
/// earlier one of the same generation, whose machine code that GPU runs.
Arch known_target(Arch arch, const CompilerVersion& compiler) {
  const int latest_ptx = compiler.cuda >= 12090 ? 88 : 87;
  if (compiler.cuda >= 13000 || lowest_ptx_version(arch) <= latest_ptx) return arch;
  std::optional<Arch> known;
  for (const Arch each : all_archs()) {
    if (runs_cubins_of(arch, each) && lowest_ptx_version(each) <= latest_ptx &&
        (!known || can_run(each, *known)))
      known = each;
  }
  return known.value_or(arch);
}

Translation translate_to_ptx(const Source& source, Arch arch) {
  if (source.language == Language::ptx) return {source.text};
  if (source.language == Language::llvm)
    return open_llvm()->translate(source, arch, Compiler::Output::ptx);
  const std::unique_ptr<Compiler> nvrtc = open_nvrtc();
  return nvrtc->translate(source, known_target(arch, nvrtc->version({})), Compiler::Output::ptx);
}

/// The route that makes the cubin, and why.
std::pair<Route, std::string> choose(const Source& source, const std::optional<Route>& chosen) {
  require(chosen != Route::driver, "the route is driver, but that returns no cubin");
  require(chosen != Route::llvm || source.language == Language::llvm,
          "the route is llvm, but {} is not LLVM IR", source.name);
  if (chosen && chosen != Route::llvm) return {*chosen, "it was chosen"};
  if (source.language == Language::cuda) return {Route::nvrtc, "only it takes CUDA C++"};
  std::string causes;
  for (const Route route : {Route::ptxas, Route::nvrtc}) {
    try {
      static_cast<void>(open_compiler(route));
      return {route, causes.empty() ? "it is the first choice for PTX" : causes};
    } catch (const Error& error) {
      causes.append(causes.empty() ? "" : "; ").append(error.what());
    }
  }
  fail(ErrorCode::unavailable, "nothing here makes a cubin: {}", causes);
}

}  // namespace

std::string_view jit::to_string(Route route) { return name_of("route", route, kRouteNames); }
Route jit::parse_route(std::string_view text) {
  return static_cast<Route>(index_of_name("route", text, kRouteNames));
}

std::string jit::compiler_of(Route route) {
  if (route != Route::driver) return open_compiler(route)->version({}).text;
  const int version = driver_version();
  return formatted("the driver for CUDA {}.{}", version / 1000, version % 1000 / 10);
}

std::unique_ptr<Compiler> detail::open_compiler(Route route) {
  switch (route) {
    case Route::nvrtc: return open_nvrtc();
    case Route::ptxas: return open_ptxas();
    case Route::llvm: return open_llvm();
    default:
      fail(ErrorCode::invalid_argument, "the route is {}, but that is no compiler",
           to_string(route));
  }
}

Compiled detail::assemble(const Source& source, Arch arch, Route route,
                          const std::optional<Cache>& cache, bool keeps_memos) {
  const std::unique_ptr<Compiler> compiler = open_compiler(route);
  const CompilerVersion release = compiler->version(keeps_memos ? cache : std::nullopt);
  const std::string& version = release.text;
  arch = known_target(arch, release);
  const auto read_key = [&] { return key_of(source, compiler->include_folders()); };
  const SourceKey key = cache ? read_key() : SourceKey{};
  const bool uses_cache = cache && key.obstacle.empty();
  const EntryName name{Digest{}.add(key.digest).add(to_string(arch)).add(version).text()};
  if (uses_cache) {
    if (std::optional<Compiled> found = find_cubin(*cache, name)) return *std::move(found);
  }

  Source taken = source;
  if (source.language == Language::ptx)
    taken.text = ptx_for_compiler(std::move(taken.text), release.cuda);
  auto [bytes, log, names] = compiler->translate(taken, arch, Compiler::Output::cubin);
  Compiled compiled{Cubin{std::move(bytes), std::move(log), std::move(names)},
                    {.route = route, .compiler = version, .why_not_cached = key.obstacle}};
  std::string& obstacle = compiled.provenance.why_not_cached;
  try {
    if (uses_cache) {
      require(read_key().digest == key.digest, "a header changed while it was being compiled");
      store_cubin(*cache, name, source.name, compiled);
    }
  } catch (const Error& error) {
    obstacle = error.what();
  }
  if (!obstacle.empty()) log_line(formatted("{} is not cached: {}", source.name, obstacle));
  return compiled;
}

std::optional<Compiled> detail::find_pinned(const std::optional<Cache>& cache, std::string_view ptx,
                                            const DeviceInfo& device) {
  if (!cache) return std::nullopt;
  // The device's own target comes first, and then those that it can run, from the latest down.
  std::vector<Arch> archs{all_archs().begin(), all_archs().end()};
  std::erase_if(archs, [&](Arch arch) { return !runs_cubins_of(device.arch, arch); });
  std::ranges::stable_sort(archs, std::greater{}, [&](Arch arch) {
    return std::pair{arch == device.arch, sm_number(arch)};
  });
  for (const Arch arch : archs) {
    std::optional<Compiled> found = find_cubin(*cache, pinned_name(ptx, arch));
    if (found && found->cubin.can_run_on(device)) return found;
  }
  return std::nullopt;
}

Compiled jit::compile(const Source& source, Arch arch, const Options& options) {
  check_source(source);
  const auto [route, reason] = choose(source, options.route);
  Compiled compiled = [&, route = route] {
    if (source.language == Language::ptx ||
        (source.language == Language::cuda && route == Route::nvrtc))
      return assemble(source, arch, route, options.cache);
    auto [ptx, log, names] = translate_to_ptx(source, arch);
    auto [cubin, provenance] =
        assemble({Language::ptx, std::move(ptx), source.name + ".ptx"}, arch, route, options.cache);
    return Compiled{Cubin{cubin.bytes(), log + cubin.log(), std::move(names)},
                    std::move(provenance)};
  }();
  compiled.provenance.reason = reason;
  return compiled;
}

std::string jit::compile_to_ptx(const Source& source, Arch arch) {
  check_source(source);
  return translate_to_ptx(source, arch).output;
}

Compiled jit::pin(const KernelSource& kernel, Arch arch, const Options& options) {
  require(options.cache.has_value(), "there is no cache to pin {} in", printable(kernel.name));
  const Source source = source_of(kernel);
  const std::string compiler = compiler_of(choose(source, options.route).first);
  std::optional<Compiled> found = find_cubin(*options.cache, pinned_name(kernel.ptx, arch));
  if (found && found->provenance.compiler == compiler) return *std::move(found);
  Compiled compiled = compile(source, arch, {options.route, std::nullopt});
  store_cubin(*options.cache, pinned_name(kernel.ptx, arch), source.name, compiled);
  return compiled;
}

}  // namespace ptxgen
