#include <algorithm>

#include <ptxgen/detail/files.hpp>
#include <ptxgen/detail/ptx/checker.hpp>
#include <ptxgen/detail/ptx/kernel_memory.hpp>
#include <ptxgen/ptx/parser.hpp>
#include <ptxgen/support/format.hpp>

#include "command/commands.hpp"
#include "command/report.hpp"
#include "formats/unicode.hpp"

namespace ptxgen::tools {
namespace {

using namespace ptx;

constexpr std::size_t kMostFindings = 100;

isa::Needs needs_of(const ir::Function& function, InstructionChecker& checker) {
  isa::Needs needs;
  for (const ir::Statement& statement : function.body) {
    if (const auto* instruction = std::get_if<ir::Instruction>(&statement.content)) {
      needs = combine(needs, checker.check(*instruction, function, {}).needs);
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
    function_needs.push_back(needs_of(function, checker));
  CallGraph{module}.gather(function_needs, combine);

  Json kernels = Json::array();
  Json parameters = Json::array();
  for (const KernelMemory& memory : kernel_memory(module)) {
    const ir::Function& kernel = *memory.kernel;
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
  try {
    const ir::Module module = parse(text, path);
    report["target"] = to_string(module.target);
    report["version"] = isa::version_text(module.version);
    describe_kernels(module, report);
    return validate(module);
  } catch (const ParseError& error) {
    return {error.diagnostic};
  }
}

bool is_unsupported(const Diagnostic& finding) { return finding.code == ErrorCode::unsupported; }

void report_findings(std::vector<Diagnostic> findings, const CheckFlags& flags, Json& report) {
  std::stable_sort(findings.begin(), findings.end(), [](const Diagnostic& a, const Diagnostic& b) {
    return a.position.line < b.position.line;
  });
  if (flags.json) report["findings"] = Json::array();
  for (const Diagnostic& finding :
       std::span{findings}.first(std::min(findings.size(), kMostFindings))) {
    const auto [line, column] = finding.position;
    const std::string_view kind = is_unsupported(finding) ? "unsupported" : "error";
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
  Json report{{"file", flags.file}, {"errors", 0}, {"unsupported", 0}};
  const std::vector<Diagnostic> findings = examine(flags.file, report);
  const auto unsupported = std::count_if(findings.begin(), findings.end(), is_unsupported);
  const auto errors = std::ssize(findings) - unsupported;
  report["errors"] = errors;
  report["unsupported"] = unsupported;
  report_findings(findings, flags, report);
  print_report(report, flags.json);
  if (errors != 0) return ExitStatus::wrong_result;
  return unsupported != 0 ? ExitStatus::could_not_run : ExitStatus::done;
}

}  // namespace ptxgen::tools
