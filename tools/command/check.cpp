#include <algorithm>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/detail/ptx/checker.hpp>
#include <ptxgen/detail/ptx/kernel_memory.hpp>
#include <ptxgen/detail/ptx/loading.hpp>
#include <ptxgen/ptx/parser.hpp>
#include <ptxgen/support/format.hpp>

#include "command/commands.hpp"
#include "command/report.hpp"
#include "formats/unicode.hpp"

namespace ptxgen::tools {
namespace {

using namespace ptx;

constexpr std::size_t kMostFindings = 100;

isa::Needs needs_of(const ir::Function& function, InstructionChecker& checker, int version) {
  isa::Needs needs;
  for (const ir::Statement& statement : function.body) {
    if (const auto* instruction = std::get_if<ir::Instruction>(&statement.content)) {
      needs = combine(needs, checker.check(*instruction, function, {}, version).needs);
    }
  }
  if (function.directive("reqnctapercluster")) needs = combine(needs, {Arch::sm_90});
  return needs;
}

Json number_or_null(std::optional<std::int64_t> number) { return number ? Json(*number) : Json{}; }

void describe_kernels(const ir::Module& module, Json& report) {
  InstructionChecker checker{module.target};
  std::vector<isa::Needs> function_needs;
  function_needs.reserve(module.functions.size());
  for (const ir::Function& function : module.functions)
    function_needs.push_back(needs_of(function, checker, module.version));
  CallGraph{module}.gather(function_needs, isa::combine);

  Json kernels = Json::array();
  Json parameters = Json::array();
  for (const KernelMemory& memory : kernel_memory(module)) {
    const ir::Function& kernel = *memory.kernel;
    if (kernel.is_unread) continue;
    const isa::Needs needs = function_needs[&kernel - module.functions.data()];
    kernels.push_back({{"kernel", kernel.name},
                       {"lowest_target", to_string(needs.arch)},
                       {"lowest_version",
                        isa::version_text(std::max(needs.version, lowest_ptx_version(needs.arch)))},
                       {"static_shared", memory.static_shared_bytes},
                       {"dynamic_shared", memory.has_dynamic_shared},
                       {"local", memory.local_bytes},
                       {"max_threads", number_or_null(kernel.directive("maxntid"))},
                       {"exact_threads", number_or_null(kernel.directive("reqntid"))},
                       {"cluster", number_or_null(kernel.directive("reqnctapercluster"))}});
    for (const ir::Variable& parameter : kernel.parameters) {
      parameters.push_back({{"kernel", kernel.name},
                            {"parameter", parameter.name},
                            {"type", to_string(parameter.type)},
                            {"bytes", parameter.bytes()}});
    }
  }
  report["kernels"] = std::move(kernels);
  report["parameters"] = std::move(parameters);
}

std::vector<Diagnostic> examine(const std::string& path, Json& report) {
  const std::string text = to_utf8(ptxgen::detail::read_file(path, kLargestPtx));
  std::vector<Diagnostic> findings;
  try {
    const ir::Module module = parse_all(text, path, findings);
    report["target"] = to_string(module.target);
    report["version"] = isa::version_text(module.version);
    describe_kernels(module, report);
    std::ranges::move(validate(module), std::back_inserter(findings));
  } catch (const ParseError& error) {
    findings.push_back(error.diagnostic);
  }
  return findings;
}

/// From the gravest down.
enum Kind { kError, kUnsupported, kWarning };

Kind kind_of(const Diagnostic& finding) {
  if (finding.assembles) return kWarning;
  return finding.code == ErrorCode::unsupported ? kUnsupported : kError;
}

/// The gravest, in the order of their lines.
void report_findings(std::vector<Diagnostic> findings, const CheckFlags& flags, Json& report) {
  constexpr std::array<std::string_view, 3> kNames{"error", "unsupported", "warning"};
  const auto line_of = [](const Diagnostic& finding) { return finding.position.line; };
  std::ranges::stable_sort(findings, {}, [&](const Diagnostic& finding) {
    return std::pair{kind_of(finding), line_of(finding)};
  });
  findings.resize(std::min(findings.size(), kMostFindings));
  std::ranges::stable_sort(findings, {}, line_of);
  if (flags.json) report["findings"] = Json::array();
  for (const Diagnostic& finding : findings) {
    const auto [line, column] = finding.position;
    const std::string_view kind = kNames[kind_of(finding)];
    if (flags.json) {
      report["findings"].push_back(
          {{"line", line}, {"column", column}, {"kind", kind}, {"message", finding.message}});
    } else {
      std::fputs(
          formatted("{}:{}:{}: {}: {}\n", flags.file, line, column, kind, finding.message).c_str(),
          stderr);
    }
  }
}

}  // namespace

ExitStatus check_command(const CheckFlags& flags) {
  Json report{{"file", flags.file}, {"errors", 0}, {"unsupported", 0}, {"warnings", 0}};
  const std::vector<Diagnostic> findings = examine(flags.file, report);
  const auto errors = std::ranges::count(findings, kError, kind_of);
  const auto unsupported = std::ranges::count(findings, kUnsupported, kind_of);
  report["errors"] = errors;
  report["unsupported"] = unsupported;
  report["warnings"] = std::ranges::count(findings, kWarning, kind_of);
  report_findings(findings, flags, report);
  print_report(report, flags.json);
  if (errors != 0) return ExitStatus::wrong_result;
  return unsupported != 0 ? ExitStatus::could_not_run : ExitStatus::done;
}

}  // namespace ptxgen::tools
