#include "loader.hpp"

#include <algorithm>
#include <array>
#include <chrono>

#include <ptxgen/detail/backend.hpp>
#include <ptxgen/detail/memo.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

#include "cache/entries.hpp"
#include "compile/compile.hpp"
#include "compile/older_compilers.hpp"
#include "environment.hpp"
#include "trace.hpp"

namespace ptxgen {
namespace {

using namespace detail;
using jit::Route;

/// As in `PTX 8.7 needs driver 570 or later`.
std::string driver_needed(std::string_view ptx) {
  constexpr std::array<std::pair<std::string_view, int>, 10> kFirstDrivers{{{"8.0", 525},
                                                                            {"8.1", 530},
                                                                            {"8.2", 535},
                                                                            {"8.3", 545},
                                                                            {"8.4", 550},
                                                                            {"8.5", 555},
                                                                            {"8.6", 565},
                                                                            {"8.7", 570},
                                                                            {"8.8", 575},
                                                                            {"9.0", 580}}};
  constexpr std::string_view kDirective = ".version";
  const std::size_t place = ptx.find(kDirective);
  if (place == std::string_view::npos) return "PTX needs a driver";
  const std::string_view version = trim(ptx.substr(place + kDirective.size())).substr(0, 3);
  const auto* const first = std::ranges::lower_bound(kFirstDrivers, version, {},
                                                     &std::pair<std::string_view, int>::first);
  if (first == kFirstDrivers.end()) return formatted("PTX {} needs a driver after 580", version);
  return formatted("PTX {} needs driver {} or later", version, first->second);
}

/// One kernel's way to the driver.
class Attempts {
 public:
  Attempts(const KernelSource& kernel, const DeviceInfo& device, jit::Options options,
           const Loader::LoadImage& load_image)
      : kernel_{kernel}, device_{device}, options_{std::move(options)}, load_image_{load_image} {}

  std::pair<void*, jit::Provenance> run() {
    if (const std::optional<Route> route = options_.route) {
      try_route(*route, "it was chosen");
    } else if (!try_pinned()) {
      try_default_routes();
    }
    if (module_ != nullptr) return {module_, provenance_};
    fail(code_, "cannot compile {}.{}", printable(kernel_.name), failures_);
  }

 private:
  /// ptxas goes first because its cubins can be cached, unless the driver's compiler is newer.
  void try_default_routes() {
    const std::string objection = objection_to_ptxas();
    if (objection.empty() &&
        try_route(Route::ptxas, "it is as new as the driver, and its cubins can be cached"))
      return;
    if (try_route(Route::driver, objection.empty() ? "ptxas failed" : objection)) return;
    if (!objection.empty() && try_route(Route::ptxas, "the driver failed")) return;
    try_route(Route::nvrtc, "the driver and ptxas failed");
  }

  [[nodiscard]] std::string objection_to_ptxas() const try {
    const CompilerVersion version = open_compiler(Route::ptxas)->version(options_.cache);
    if (version.cuda / 1000 == device_.driver_version / 1000 &&
        version.cuda >= device_.driver_version &&
        compute_capability_of(device_) / 10 == sm_number(device_.arch) / 10) {
      return {};
    }
    return formatted("{} does not match the driver or the GPU", version.text);
  } catch (const Error& error) {
    return error.what();
  }

  bool try_pinned() {
    const std::optional<jit::Compiled> found = find_pinned(options_.cache, kernel_.ptx, device_);
    return found && attempt("pinned cubin", [&] {
             module_ = load_image_(found->cubin.bytes());
             provenance_ = found->provenance;
             provenance_.reason = "it was compiled ahead of time";
           });
  }

  bool try_route(Route route, const std::string& reason) {
    return attempt(to_string(route), [&] {
      if (route == Route::driver) {
        module_ = load_image_(ptx_for_compiler(kernel_.ptx, device_.driver_version));
        provenance_ = {route, jit::compiler_of(route)};
      } else {
        const jit::Compiled compiled =
            assemble(source_of(kernel_), device_.arch, route, options_.cache, /*keeps_memos=*/true);
        module_ = load_image_(compiled.cubin.bytes());
        provenance_ = compiled.provenance;
      }
      provenance_.reason = reason;
    });
  }

  bool attempt(std::string_view way, const std::function<void()>& action) try {
    action();
    return true;
  } catch (const Error& error) {
    const ErrorCode code = error.code();
    if (code != ErrorCode::compile_failed && code != ErrorCode::unavailable) throw;
    if (code == ErrorCode::compile_failed) code_ = code;
    failures_ += formatted("\n{}: {}", way, error.what());
    if (way != to_string(Route::driver)) return false;
    const std::string_view text = error.what();
    failures_ += code == ErrorCode::compile_failed &&
                         text.find("UNSUPPORTED_PTX_VERSION") == std::string_view::npos
                     ? quoted_lines(text, source_of(kernel_))
                     : formatted(
                           "\n{} with its JIT on. Without that, use ptxas or NVRTC of CUDA {}, or "
                           "a folder from `ptxgen cache warm`",
                           driver_needed(kernel_.ptx), device_.driver_version / 1000);
    return false;
  }

  const KernelSource& kernel_;
  const DeviceInfo& device_;
  jit::Options options_;
  const Loader::LoadImage& load_image_;

  void* module_ = nullptr;
  jit::Provenance provenance_;
  ErrorCode code_ = ErrorCode::unavailable;
  std::string failures_;
};

}  // namespace

void* Loader::load(const KernelSource& kernel, const DeviceInfo& device,
                   const LoadImage& load_image) {
  const auto start = std::chrono::steady_clock::now();
  const auto [module, provenance] = Attempts{kernel, device, options(), load_image}.run();
  const std::chrono::duration<double, std::milli> took = std::chrono::steady_clock::now() - start;
  log_line(formatted("{} {} ({} bytes of PTX) in {:.0f} ms, by {}: {}",
                     provenance.was_cached ? "loaded" : "compiled", kernel.name, kernel.ptx.size(),
                     took.count(), provenance.compiler, provenance.reason));
  const std::lock_guard lock{mutex_};
  history_.push_back({kernel.name, provenance});
  return module;
}

void Loader::configure(const jit::Options& options) {
  require(options.route != Route::llvm, "the route is llvm, but that does not take PTX");
  const std::lock_guard lock{mutex_};
  options_ = options;
}

jit::Options Loader::options() {
  const std::lock_guard lock{mutex_};
  if (options_) return *options_;
  const std::string_view name = environment("PTXGEN_ROUTE");
  const std::optional<Route> route =
      name.empty() ? std::nullopt : std::optional{jit::parse_route(name)};
  require(route != Route::llvm, "PTXGEN_ROUTE is llvm, but that does not take PTX");
  return options_.emplace(jit::Options{route});
}

std::vector<jit::Loaded> Loader::history() {
  const std::lock_guard lock{mutex_};
  return history_;
}

std::string detail::memo(const Device& device, const std::string& key,
                         const std::function<std::string()>& make) {
  return device.backend().runs_cubins()
             ? memo(device.backend().state<Loader>().options().cache, key, make)
             : make();
}

Function detail::load_built_in(const Device& device, const std::string& key,
                               const std::function<KernelSource()>& generate) {
  if (!device.backend().runs_cubins()) return device.load(key, generate);
  return device.load(key, [&] {
    return kernel_memo(device.backend().state<Loader>().options().cache, key, generate);
  });
}

void jit::configure(const Device& device, const Options& options) {
  device.backend().state<Loader>().configure(options);
}

std::vector<jit::Loaded> jit::history(const Device& device) {
  return device.backend().state<Loader>().history();
}

}  // namespace ptxgen
