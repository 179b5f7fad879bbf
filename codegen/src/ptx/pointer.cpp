#include <ptxgen/ptx/pointer.hpp>

#include <utility>

#include "ptx/emitter.hpp"

namespace ptxgen::ptx::detail {
namespace {

/// `base + count * stride`. A 32-bit count is widened before it is multiplied, so that an offset
/// into global memory cannot wrap.
Handle add_scaled(Handle base, Handle count, int stride, Where where) {
  Emitter& out = *base.emitter;
  const int width = bit_width(count.type);
  if (is_float(count.type) || width < 32) {
    refuse(where, "the index has type {}, but must be an integer of 32 or 64 bits",
           to_string(count.type));
  }
  const bool widens = width < bit_width(base.type);
  if (width > bit_width(base.type)) count = convert(base.type, {count, where});
  const ir::Reg index = out.use(count, where);
  const std::string_view type = to_string(widens ? count.type : base.type);
  if (stride == 1 && !widens) {
    return out.compute(base.type, spell({"add", type}), {out.use(base, where), index}, where);
  }
  return out.compute(base.type, spell({"mad", widens ? "wide" : "lo", type}),
                     {index, ir::Integer{stride}, out.use(base, where)}, where);
}

std::string access(std::string_view mnemonic, const Place& place) {
  return spell({mnemonic, to_string(place.space), to_string(storage_type(place.element))});
}

}  // namespace

Place advance(const Place& place, const Input& count, int stride) {
  Place moved = place;
  if (const auto* index = std::get_if<Handle>(&count.value)) {
    moved.base = add_scaled(place.base, *index, stride, count.where);
    return moved;
  }
  const auto* number = std::get_if<std::int64_t>(&count.value);
  if (number == nullptr || !std::in_range<std::int32_t>(*number >> 24)) {
    refuse(count.where, "a constant index must be an integer below 2^55");
  }
  moved.offset += *number * stride;
  // An instruction holds 32 bits of offset.
  if (!std::in_range<std::int32_t>(moved.offset)) {
    const std::int64_t offset = std::exchange(moved.offset, 0);
    moved.base = binary(Op::add, {place.base, count.where}, {offset, count.where});
  }
  return moved;
}

Place to_global(Handle generic_address, Type element, Where where) {
  Emitter& out = *generic_address.emitter;
  return {out.compute(Type::u64, "cvta.to.global.u64", {out.use(generic_address, where)}, where), 0,
          Space::global, element};
}

Handle load(const Place& place, Where where) {
  Emitter& out = *place.base.emitter;
  return out.compute(place.element, access("ld", place), {out.use(place, where)}, where);
}

void store(const Place& place, const Input& value) {
  Emitter& out = *place.base.emitter;
  out.emit(access("st", place), {out.use(place, value.where), out.use(value, place.element)},
           value.where);
}

}  // namespace ptxgen::ptx::detail
