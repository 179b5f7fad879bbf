#include <ptxgen/detail/once_map.hpp>
#include <ptxgen/detail/shared_library.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

#include "cache/entries.hpp"
#include "compile/compiler.hpp"
#include "compile/log.hpp"
#include "compile/program.hpp"

namespace ptxgen::detail {
namespace {

std::filesystem::path find_ptxas() {
  std::vector<std::filesystem::path> candidates;
  for (const auto& root : chosen_toolkits()) candidates.push_back(root / "bin/ptxas");
  candidates.emplace_back("ptxas");
  for (const auto& root : usual_toolkits()) candidates.push_back(root / "bin/ptxas");
  return find_program("PTXGEN_PTXAS", candidates);
}

class Ptxas final : public Compiler {
 public:
  [[nodiscard]] CompilerVersion version(const std::optional<jit::Cache>& memos) const override {
    static auto& known = *new OnceMap<std::string, std::string>;
    const std::string stamp = stamp_of(program_);
    const std::string& number =
        known.get(stamp, [&] { return memo(memos, stamp, [&] { return ask_version(); }); });
    const std::vector<std::string_view> parts = split(number, ".");
    const auto part = [&](std::size_t i) {
      return static_cast<int>(i < parts.size() ? parse_integer(parts[i]).value_or(0) : 0);
    };
    return {"ptxas " + number, 1000 * part(0) + 10 * part(1)};
  }

  [[nodiscard]] Translation translate(const jit::Source& source, Arch arch,
                                      Output /*output*/) const override {
    std::vector<std::string> arguments = source.options;
    arguments.insert(arguments.end(), {"--verbose", "--gpu-name", std::string{to_string(arch)},
                                       "--output-file", kOutputFile, kInputFile});
    ProgramRun run = run_program(program_, arguments, source.text, source.name);
    if (!run.has_succeeded || run.output.empty())
      fail(ErrorCode::compile_failed, "{}{}", trim(run.log), quoted_lines(run.log, source));
    return {std::move(run.output), std::move(run.log)};
  }

 private:
  /// From `Cuda compilation tools, release 13.0, V13.0.88`.
  [[nodiscard]] std::string ask_version() const {
    constexpr std::string_view kMark = ", V";
    const std::string log = run_program(program_, {"--version"}).log;
    const std::size_t at = log.find(kMark);
    if (at == std::string::npos)
      fail(ErrorCode::unavailable, "{} does not tell its version", program_.string());
    return log.substr(at + kMark.size(), log.find('\n', at) - at - kMark.size());
  }

  std::filesystem::path program_ = find_ptxas();
};

}  // namespace

std::unique_ptr<Compiler> open_ptxas() { return std::make_unique<Ptxas>(); }

}  // namespace ptxgen::detail
