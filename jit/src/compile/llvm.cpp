// LLVM's NVPTX backend. As a library it ends the process on IR that it cannot lower, so it runs as
// the program `llc`.

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

#include "compile/compiler.hpp"
#include "compile/program.hpp"

namespace ptxgen::detail {
namespace {

/// The one that the build found, or nothing in a build without this route.
constexpr std::string_view kBuiltWith = PTXGEN_LLC;

class Llvm final : public Compiler {
 public:
  [[nodiscard]] CompilerVersion version(const std::optional<jit::Cache>& /*memos*/) const override {
    const std::string log = run_program(program_, {"--version"}).log;
    const std::size_t at = std::min(log.find("LLVM version"), log.size());
    return {log.substr(at, log.find('\n', at) - at)};
  }

  [[nodiscard]] Translation translate(const jit::Source& source, Arch arch,
                                      Output /*output*/) const override {
    std::vector<std::string> arguments = source.options;
    arguments.insert(arguments.end(),
                     {kTriple, formatted("-mcpu={}", to_string(known_target(arch))), "-o",
                      kOutputFile, kInputFile});
    ProgramRun run = run_program(program_, arguments, source.text, source.name);
    if (!run.has_succeeded || run.output.empty())
      fail(ErrorCode::compile_failed, "{}",
           trim(std::string_view{run.log}.substr(0, run.log.find("PLEASE submit"))));
    return {std::move(run.output), std::move(run.log)};
  }

 private:
  static constexpr const char* kTriple = "-mtriple=nvptx64-nvidia-cuda";

  /// The newest that this LLVM knows, among those that `arch` can run.
  [[nodiscard]] Arch known_target(Arch arch) const {
    const std::string known = run_program(program_, {kTriple, "-mcpu=help"}).log;
    Arch newest = Arch::sm_50;
    for (const Arch each : all_archs()) {
      if (can_run(arch, each) && can_run(each, newest) &&
          known.find(formatted(" {} ", to_string(each))) != std::string::npos)
        newest = each;
    }
    return newest;
  }

  std::filesystem::path program_ = find_program("PTXGEN_LLC", {kBuiltWith, "llc"});
};

}  // namespace

std::unique_ptr<Compiler> open_llvm() {
  if (kBuiltWith.empty())
    fail(ErrorCode::unavailable,
         "this build has no LLVM route: configure it with -DPTXGEN_LLVM=ON");
  return std::make_unique<Llvm>();
}

}  // namespace ptxgen::detail
