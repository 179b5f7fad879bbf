#include <ptxgen/ptx/ir.hpp>

#include <functional>
#include <numeric>

#include <ptxgen/detail/ptx/isa.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

namespace ptxgen::ptx::ir {

Special Special::named(std::string_view name) {
  const std::optional<std::uint32_t> found = isa::find_special_register(name);
  require(found.has_value(), "there is no special register %{}", printable(name));
  return {found.value_or(0)};
}

std::string_view Special::name() const {
  require(id < isa::special_registers().size(), "there is no special register number {}", id);
  return isa::special_registers()[id].name;
}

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
