#include <ptxgen/ptx/module.hpp>

#include "ptx/emitter.hpp"

namespace ptxgen::ptx {

using detail::Emitter;

Module::Module(Arch arch) : state_{std::make_shared<detail::ModuleState>(arch)} {}
Module::Module(Module&&) noexcept = default;
Module& Module::operator=(Module&&) noexcept = default;
Module::~Module() = default;

void Module::kernel(std::string_view name, const Definition& define, Where where) {
  Kernel k{std::make_unique<Emitter>(state_, name, Emitter::Role::kernel, std::nullopt, where)};
  define(k);
  Emitter::of(k).close(where);
}

Func Module::function(std::string_view name, std::optional<Type> result, const Definition& define,
                      Where where) {
  Kernel k{std::make_unique<Emitter>(state_, name, Emitter::Role::function, result, where)};
  define(k);
  Emitter::of(k).close(where);
  return Func{{state_.get(), state_->signatures.size() - 1}};
}

detail::ModuleSymbol Module::add_array(std::string_view name, Space space, Type type,
                                       std::int64_t length, const std::vector<Number>& initial,
                                       Where where) {
  ir::Variable array = detail::make_array(name, space, type, length, where);
  array.linkage = ir::Linkage::visible;
  if (std::ssize(initial) > length) {
    detail::refuse(where, "{} has {} elements, but {} initial values", name, length,
                   initial.size());
  }
  for (const Number& number : initial) {
    const auto input = std::visit(
        [&](auto value) {
          return detail::Input{value, where};
        },
        number.value_);
    std::visit([&](auto bits) { array.initial.emplace_back(bits); },
               detail::encode_number(input, type));
  }
  state_->claim("array", name, where);
  state_->module.variables.push_back(std::move(array));
  return {state_.get(), state_->module.variables.size() - 1};
}

void Module::add_instruction(const InstructionForm& form, Where where) {
  state_->check_unfinished(where);
  const isa::Form row{form.pattern, form.operands, {form.lowest_arch, form.lowest_version}};
  if (const std::string fault = isa::notation_fault(row); !fault.empty())
    detail::refuse(where, "{}", fault);
  state_->checker.add_form(row);
}

std::vector<KernelSource> Module::finish(Where where) { return state_->finish(where); }

}  // namespace ptxgen::ptx
