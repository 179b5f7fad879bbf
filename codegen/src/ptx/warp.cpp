#include <ptxgen/ptx/warp.hpp>

#include "ptx/emitter.hpp"

namespace ptxgen::ptx {
namespace {

using detail::Emitter;
using detail::Handle;

constexpr ir::Integer kAllLanes{-1};

}  // namespace

Handle detail::shuffle(std::string_view mode, Handle value, const Input& operand) {
  Emitter& out = *value.emitter;
  const Where where = operand.where;
  const int bits = bit_width(value.type);
  if (bits == 32) {
    const ir::Integer bound{mode == "up" ? 0 : 31};
    return out.compute(value.type, spell({"shfl.sync", mode, "b32"}),
                       {out.use(value, where), out.use(operand, Type::u32), bound, kAllLanes},
                       where);
  }
  if (bits < 16) refuse(where, "a {} cannot be shuffled", to_string(value.type));

  const Type whole = bits == 16 ? Type::u16 : Type::u64;
  const auto word_from = [&](const Value& bits_in) {
    const Handle word = convert(Type::u32, {bits_in.handle(), where});
    return Value{convert(whole, {shuffle(mode, word, operand), where})};
  };
  const Value all{reinterpret(whole, {value, where})};
  const Value low = word_from(all);
  const Value moved = bits == 16 ? low : low | word_from(all >> 32) << 32;
  return reinterpret(value.type, {moved.handle(), where});
}

Val<u32> lane_index(Kernel& k, Where where) {
  return Val<u32>{Emitter::of(k).read_special("laneid", where)};
}

void sync_warp(Kernel& k, Where where) { Emitter::of(k).emit("bar.warp.sync", {kAllLanes}, where); }

Val<pred> elect(Kernel& k, Where where) {
  Emitter& out = Emitter::of(k);
  const Handle elected = out.temporary(Type::pred);
  out.emit("elect.sync", {ir::Pair{ir::Sink{}, out.use(elected, where)}, kAllLanes}, where);
  return Val<pred>{elected};
}

Val<u32> ballot(const Val<pred>& condition, Where where) {
  Emitter& out = *condition.handle().emitter;
  return Val<u32>{out.compute(Type::u32, "vote.sync.ballot.b32",
                              {out.use(condition.handle(), where), kAllLanes}, where)};
}

}  // namespace ptxgen::ptx
