#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <ptxgen/cache.hpp>
#include <ptxgen/cubin.hpp>

/// Compiling PTX, CUDA C++ and LLVM IR. Only loading needs a GPU or a driver. Any thread may call.
/// Later releases add fields at the ends of these structs, so fill them by name.
namespace ptxgen::jit {

enum class Language { ptx, cuda, llvm };

/// Each is looked for when it is first needed.
enum class Route {
  driver,  ///< Loads PTX. It returns no cubin, and has a cache of its own.
  nvrtc,   ///< From CUDA C++ or PTX to a cubin.
  ptxas,   ///< From PTX to a cubin.
  llvm,    ///< From LLVM IR to PTX, in a build with PTXGEN_LLVM.
};

[[nodiscard]] std::string_view to_string(Route route);
[[nodiscard]] Route parse_route(std::string_view text);

/// As in `ptxas 13.0.88`. Throws `unavailable`, with the cause, if the route cannot be opened.
[[nodiscard]] std::string compiler_of(Route route);

inline constexpr std::size_t kLargestSource = std::size_t{64} << 20;

struct Source {
  using Defines = std::map<std::string, std::string>;

  /// The language is that of the suffix: `.ptx`, `.cu` or `.ll`.
  [[nodiscard]] static Source read(const std::filesystem::path& path);

  Language language = Language::cuda;
  std::string text{};
  std::string name = "source";  ///< For messages. Headers are also looked for beside it.
  /// Passed as they are to the compiler that reads `text`.
  std::vector<std::string> options{};

  // For CUDA C++ alone
  Defines defines{};
  std::map<std::string, std::string> headers{};  ///< By the name that includes them.
  std::vector<std::filesystem::path> include_folders{};
  /// Templates to instantiate, as in `top_k<8>`, or variables, as in `&table`. A Cubin and a Module
  /// know them by these names.
  std::vector<std::string> name_expressions{};
};

struct Options {
  /// What makes the machine code. By default it is the first that works.
  std::optional<Route> route{};
  std::optional<Cache> cache = Cache::standard();
};

/// Where machine code came from.
struct Provenance {
  Route route = Route::driver;
  std::string compiler{};
  bool was_cached = false;
  std::string reason{};  ///< Why it was this route.
  /// Why the cache did not take it. It is empty if it did, or if there is no cache.
  std::string why_not_cached{};
};

struct Compiled {
  Cubin cubin;
  Provenance provenance;
};

/// Throws `compile_failed` with the compiler's log and the lines that it names.
[[nodiscard]] Compiled compile(const Source& source, Arch arch, const Options& options = {});

/// For ptx::parse_kernel, and so for the driver or the simulator. It is not cached.
[[nodiscard]] std::string compile_to_ptx(const Source& source, Arch arch);

/// Compiles a kernel into the options' cache for good, where a device finds it whichever compilers
/// it has. Unlike compile(), it throws if the entry cannot be written.
Compiled pin(const KernelSource& kernel, Arch arch, const Options& options);

// Variants

inline constexpr std::size_t kMostVariants = 4096;

/// The values that one macro takes.
struct Axis {
  std::string name{};
  std::vector<std::string> values{};
};

struct Variant {
  Source::Defines defines{};  ///< A value of each axis.
  Arch arch = Arch::sm_90a;
  std::optional<Compiled> result{};
  std::optional<Error> error{};  ///< Why there is no result.
};

/// Compiles every combination, on all cores. The last axis varies fastest, and the targets faster
/// still. `on_done` is called for each as it ends, by one thread at a time.
[[nodiscard]] std::vector<Variant> compile_variants(
    const Source& source, std::span<const Axis> axes, std::span<const Arch> archs,
    const Options& options = {}, const std::function<void(const Variant&)>& on_done = {});

// Device::load, and with it every prepared product

/// For the kernels that this GPU loads from now on. Until then it has the default options, with the
/// route in `PTXGEN_ROUTE`.
void configure(const Device& device, const Options& options);

struct Loaded {
  std::string kernel{};
  Provenance provenance{};
};

/// The PTX modules that this GPU has loaded, in order.
[[nodiscard]] std::vector<Loaded> history(const Device& device);

}  // namespace ptxgen::jit
