#include <ptxgen/detail/ptx/ir.hpp>

#include <functional>
#include <numeric>

namespace ptxgen::ptx::ir {

std::optional<std::int64_t> Function::directive(std::string_view directive_name) const {
  for (const Directive& each : directives) {
    if (each.name != directive_name) continue;
    return std::accumulate(each.values.begin(), each.values.end(), std::int64_t{1},
                           std::multiplies<>{});
  }
  return std::nullopt;
}

void Function::set_directive(std::string_view directive_name, int value) {
  std::erase_if(directives, [&](const Directive& each) { return each.name == directive_name; });
  directives.push_back({std::string{directive_name}, {value}});
}

}  // namespace ptxgen::ptx::ir
