#include <ptxgen/detail/ptx/loading.hpp>

#include <algorithm>
#include <climits>

#include <ptxgen/detail/ptx/checker.hpp>
#include <ptxgen/ptx/parser.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen::ptx {

ir::Module parse_loadable(std::string_view text, std::string_view file) {
  std::vector<Diagnostic> faults;
  ir::Module module = parse_all(text, file, faults);
  InstructionChecker checker{module.target};
  std::ranges::move(validate(module, checker, Strangers::tolerated), std::back_inserter(faults));
  for (const Diagnostic& fault : faults) {
    if (!fault.assembles && fault.code != ErrorCode::unsupported) throw ParseError{file, fault};
  }
  return module;
}

void read_launch_needs(const ir::Function& function, KernelSource& kernel) {
  const auto read = [&](std::string_view directive, int& value) {
    value = static_cast<int>(
        std::min<std::int64_t>(function.directive(directive).value_or(value), INT_MAX));
  };
  read("reqntid", kernel.block_size);
  read("reqnctapercluster", kernel.cluster_size);
  for (const ir::Variable& parameter : function.parameters)
    kernel.parameters.push_back({parameter.name, static_cast<std::size_t>(parameter.bytes())});
}

KernelSource source_of(const ir::Module& module, const ir::Function& kernel,
                       std::string_view text) {
  KernelSource source{.name = kernel.name, .ptx = std::string{text}, .arch = module.target};
  read_launch_needs(kernel, source);
  return source;
}

KernelSource parse_kernel(std::string_view text, std::string_view file, std::string_view name) {
  const ir::Module module = parse_loadable(text, file);
  for (const ir::Function& function : module.functions) {
    if (function.is_kernel && function.has_body && function.name == name)
      return source_of(module, function, text);
  }
  fail(ErrorCode::invalid_argument, "{} has no kernel '{}'", file, printable(name));
}

}  // namespace ptxgen::ptx
