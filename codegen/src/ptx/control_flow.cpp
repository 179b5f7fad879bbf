// Kernel's branches, loops and jumps.

#include "ptx/emitter.hpp"

namespace ptxgen::ptx {
namespace {

using detail::Emitter;

ir::Reg predicate(Emitter& out, const In<pred>& condition) {
  if (const auto* value = std::get_if<detail::Handle>(&condition.value)) {
    return out.use(*value, condition.where);
  }
  detail::refuse(condition.where, "the condition is known while generating; use a C++ `if`");
}

ir::Reg unless(ir::Reg condition) { return {condition.id, true}; }

/// Emits a loop. `body` is given the label at its top, and must end with a branch there.
void emit_loop(Emitter& out, std::string_view name, Where where,
               const std::function<void(ir::Symbol)>& body) {
  const ir::Symbol top = out.new_label(formatted("{}_loop", name), where);
  out.place_label(top, where);
  out.loops.push_back({.name = std::string{name}});
  out.nest([&] { body(top); });
  const std::optional<ir::Symbol> exit = out.loops.back().exit;
  out.loops.pop_back();
  if (exit) out.place_label(*exit, where);
}

/// Emits the part of a loop that continue_ skips the rest of.
void emit_round(Emitter& out, const Kernel::Body& body, Where where) {
  out.loops.back().can_continue = true;
  body();
  if (const auto next = out.loops.back().next) out.place_label(*next, where);
}

/// The label in `slot` of the innermost loop, made when first asked for.
ir::Symbol loop_label(Emitter& out, std::optional<ir::Symbol> Emitter::Loop::*slot,
                      std::string_view suffix, Where where) {
  if (out.loops.empty()) detail::refuse(where, "there is no loop here");
  Emitter::Loop& loop = out.loops.back();
  if (!(loop.*slot)) loop.*slot = out.new_label(formatted("{}_{}", loop.name, suffix), where);
  return *(loop.*slot);
}

}  // namespace

void Kernel::if_(In<pred> condition, const Body& then) {
  emitter_->conditional(predicate(*emitter_, condition), then, condition.where);
}

void Kernel::if_else(In<pred> condition, const Body& then, const Body& otherwise) {
  const Where where = condition.where;
  const ir::Symbol second = emitter_->new_label("else", where);
  const ir::Symbol end = emitter_->new_label("end_if", where);
  emitter_->branch(second, where, unless(predicate(*emitter_, condition)));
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
  const auto round = [&] {
    emit_round(
        *emitter_, [&] { body(counter); }, end.where);
    counter.set(counter + step);
    return counter < end;
  };
  if_(counter < end, [&] { do_while(name, round, end.where); });
}

void Kernel::do_while(std::string_view name, const std::function<Val<pred>()>& body, Where where) {
  emit_loop(*emitter_, name, where, [&](ir::Symbol top) {
    emitter_->branch(top, where, emitter_->use(body().handle(), where));
  });
}

void Kernel::while_(std::string_view name, const std::function<Val<pred>()>& condition,
                    const Body& body, Where where) {
  emit_loop(*emitter_, name, where, [&](ir::Symbol top) {
    const ir::Reg goes_on = emitter_->use(condition().handle(), where);
    emitter_->branch(loop_label(*emitter_, &Emitter::Loop::exit, "done", where), where,
                     unless(goes_on));
    emit_round(*emitter_, body, where);
    emitter_->branch(top, where);
  });
}

void Kernel::break_(Where where) {
  emitter_->branch(loop_label(*emitter_, &Emitter::Loop::exit, "done", where), where);
}

void Kernel::continue_(Where where) {
  if (!emitter_->loops.empty() && !emitter_->loops.back().can_continue) {
    detail::refuse(where, "continue_ would skip the condition that this loop's body computes");
  }
  emitter_->branch(loop_label(*emitter_, &Emitter::Loop::next, "next", where), where);
}

void Kernel::return_(Where where) { emitter_->leave(std::nullopt, where); }
void Kernel::return_(In<Dynamic> result) { emitter_->leave(result, result.where); }
void Kernel::trap(Where where) { emitter_->emit("trap", {}, where); }

Label Kernel::label(std::string_view name, Where where) {
  return {emitter_.get(), emitter_->new_label(name, where).id};
}

void Kernel::place(Label label, Where where) {
  if (label.emitter_ != emitter_.get())
    detail::refuse(where, "the label belongs to another kernel");
  emitter_->place_label({label.symbol_}, where);
}

void Kernel::goto_(Label label, Where where) {
  if (label.emitter_ != emitter_.get())
    detail::refuse(where, "the label belongs to another kernel");
  emitter_->branch({label.symbol_}, where);
}

void Kernel::sync_threads(Where where) { emitter_->emit("bar.sync", {ir::Integer{0}}, where); }

}  // namespace ptxgen::ptx
