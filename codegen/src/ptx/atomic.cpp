#include <ptxgen/ptx/atomic.hpp>

#include "ptx/emitter.hpp"

namespace ptxgen::ptx {

detail::Handle detail::atomic(std::string_view operation, const Place& place,
                              std::initializer_list<Input> values) {
  Emitter& out = *place.base.emitter;
  const Where where = values.begin()->where;
  Type type = place.element;
  if (operation == "exch" || operation == "cas") type = bits_type(type);
  if (operation == "add" && type == Type::s64) type = Type::u64;

  std::vector<ir::Operand> operands{ir::Sink{}, out.use(place, where)};
  for (const Input& value : values) operands.emplace_back(out.use(value, place.element));
  const Handle old = out.temporary(place.element);
  operands.front() = out.use(old, where);
  out.emit(spell({"atom", to_string(place.space), operation, type == Type::f16 ? "noftz" : "",
                  to_string(type)}),
           std::move(operands), where);
  return old;
}

void fence(Kernel& k, Where where) {
  detail::Emitter::of(k).emit(can_run(k.arch(), Arch::sm_70) ? "fence.acq_rel.gpu" : "membar.gl",
                              {}, where);
}

}  // namespace ptxgen::ptx
