#include <ptxgen/ptx/kernel.hpp>

#include "ptx/emitter.hpp"

namespace ptxgen::ptx {
namespace {

using detail::Emitter;
using detail::Handle;

constexpr int kMaxBlockSize = 1024;

Val<u32> read_axis(Emitter& out, std::string_view name, Axis axis, Where where) {
  constexpr std::string_view kAxes = "xyz";
  return Val<u32>{
      out.read_special(fmt::format("{}.{}", name, kAxes.at(static_cast<int>(axis))), where)};
}

ir::Reg predicate(Emitter& out, const In<pred>& condition) {
  if (const auto* value = std::get_if<Handle>(&condition.value)) {
    return out.use(*value, condition.where);
  }
  detail::refuse(condition.where, "the condition is known while generating; use a C++ `if`");
}

}  // namespace

Kernel::Kernel(std::string_view name, Arch arch, Where where)
    : emitter_{std::make_unique<Emitter>(name, arch, where)} {}
Kernel::Kernel(Kernel&&) noexcept = default;
Kernel& Kernel::operator=(Kernel&&) noexcept = default;
Kernel::~Kernel() = default;

Arch Kernel::arch() const { return emitter_->arch(); }
KernelSource Kernel::finish(Where where) { return emitter_->finish(where); }

Value Kernel::param(std::string_view name, Type type, Where where) {
  const Type stored = detail::storage_type(type);
  const ir::Symbol symbol =
      emitter_->add_parameter({std::string{name}, Space::param, stored}, where);
  const Handle value = emitter_->compute(type, detail::spell({"ld.param", to_string(stored)}),
                                         {ir::Address{symbol}}, where);
  return Value{value}.named(name, where);
}

Global<Dynamic> Kernel::pointer_param(std::string_view name, Type element, Where where) {
  const ir::Symbol symbol =
      emitter_->add_parameter({std::string{name}, Space::param, Type::u64}, where);
  const Handle generic = emitter_->compute(Type::u64, "ld.param.u64", {ir::Address{symbol}}, where);
  const Handle base =
      emitter_->compute(Type::u64, "cvta.to.global.u64", {emitter_->use(generic, where)}, where);
  emitter_->rename(base, name, where);
  return Global<Dynamic>{{base, 0, Space::global, element}};
}

Shared<u8> Kernel::dynamic_shared(int bytes, int alignment, Where where) {
  const Handle base = emitter_->compute(
      Type::u32, "mov.u32", {emitter_->add_dynamic_shared(bytes, alignment, where)}, where);
  emitter_->rename(base, "shared", where);
  return Shared<u8>{{base, 0, Space::shared, Type::u8}};
}

void Kernel::set_block_size(int threads, Where where) {
  if (threads < 1 || threads > kMaxBlockSize) {
    detail::refuse(where, "the block size is {}, but must be 1 to {}", threads, kMaxBlockSize);
  }
  emitter_->function().set_directive("maxntid", threads);
}

Val<u32> Kernel::thread_index(Axis axis, Where where) {
  return read_axis(*emitter_, "tid", axis, where);
}
Val<u32> Kernel::block_index(Axis axis, Where where) {
  return read_axis(*emitter_, "ctaid", axis, where);
}
Val<u32> Kernel::block_size(Axis axis, Where where) {
  return read_axis(*emitter_, "ntid", axis, where);
}
Val<u32> Kernel::grid_size(Axis axis, Where where) {
  return read_axis(*emitter_, "nctaid", axis, where);
}

Val<u32> Kernel::global_thread_index(Axis axis, Where where) {
  const Val<u32> block = block_index(axis, where);
  const Val<u32> size = block_size(axis, where);
  return mad(block, size, {thread_index(axis, where), where});
}

Value Kernel::constant(Type type, In<Dynamic> number) { return Value{make_constant(type, number)}; }

Handle Kernel::make_constant(Type type, const detail::Input& number) {
  const Handle constant = emitter_->temporary(type);
  emitter_->move(constant, number);
  return constant;
}

Handle Kernel::make_variable(std::string_view name, Type type, const detail::Input& initial) {
  const Handle variable = emitter_->variable(name, type, initial.where);
  emitter_->move(variable, initial);
  return variable;
}

void Kernel::if_(In<pred> condition, const Body& then) {
  emitter_->conditional(predicate(*emitter_, condition), then, condition.where);
}

void Kernel::if_else(In<pred> condition, const Body& then, const Body& otherwise) {
  const Where where = condition.where;
  const ir::Symbol second = emitter_->new_label("else", where);
  const ir::Symbol end = emitter_->new_label("end_if", where);
  emitter_->branch(second, where, ir::Reg{predicate(*emitter_, condition).id, true});
  emitter_->nest([&] {
    then();
    emitter_->branch(end, where);
  });
  emitter_->place_label(second, where);
  emitter_->nest(otherwise);
  emitter_->place_label(end, where);
}

void Kernel::repeat(In<u32> count, const Body& body) {
  for_("round", {0, count.where}, count, {1, count.where}, [&](const Val<u32>&) { body(); });
}

void Kernel::for_(std::string_view name, In<u32> begin, In<u32> end, In<u32> step,
                  const std::function<void(const Val<u32>&)>& body) {
  if (const auto* number = std::get_if<std::int64_t>(&step.value); number && *number < 1) {
    detail::refuse(step.where, "the step is {}, but must be at least 1", *number);
  }
  const Var<u32> counter{make_variable(name, Type::u32, begin)};
  if_(counter < end, [&] {
    do_while(
        name,
        [&] {
          body(counter);
          counter.set(counter + step);
          return counter < end;
        },
        end.where);
  });
}

void Kernel::do_while(std::string_view name, const std::function<Val<pred>()>& body, Where where) {
  const ir::Symbol top = emitter_->new_label(fmt::format("{}_loop", name), where);
  emitter_->place_label(top, where);
  emitter_->nest([&] {
    const Val<pred> again = body();
    emitter_->branch(top, where, emitter_->use(again.handle(), where));
  });
}

void Kernel::sync_threads(Where where) { emitter_->emit("bar.sync", {ir::Integer{0}}, where); }
void Kernel::comment(std::string_view text) { emitter_->comment(text); }
void Kernel::add_header_line(std::string_view text) { emitter_->add_header_line(text); }

}  // namespace ptxgen::ptx
