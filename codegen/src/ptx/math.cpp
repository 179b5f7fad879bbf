#include <ptxgen/ptx/math.hpp>

#include <numbers>

#include "ptx/emitter.hpp"

namespace ptxgen::ptx {

detail::Handle detail::unary(std::string_view opcode, Handle x, Where where) {
  Emitter& out = *x.emitter;
  return out.compute(x.type, spell({opcode, to_string(x.type)}), {out.use(x, where)}, where);
}

Val<f32> fast_exp2(const Val<f32>& x, Where where) {
  return Val<f32>{unary("ex2.approx", x.handle(), where)};
}
Val<f32> fast_exp2_ftz(const Val<f32>& x, Where where) {
  return Val<f32>{unary("ex2.approx.ftz", x.handle(), where)};
}
Val<f32> fast_log2(const Val<f32>& x, Where where) {
  return Val<f32>{unary("lg2.approx", x.handle(), where)};
}
Val<f32> fast_reciprocal(const Val<f32>& x, Where where) {
  return Val<f32>{unary("rcp.approx", x.handle(), where)};
}
Val<f32> fast_rsqrt(const Val<f32>& x, Where where) {
  return Val<f32>{unary("rsqrt.approx", x.handle(), where)};
}
Val<f32> fast_tanh(const Val<f32>& x, Where where) {
  return Val<f32>{unary("tanh.approx", x.handle(), where)};
}

Val<f32> fast_exp(const Val<f32>& x, Where where) {
  return fast_exp2(x * In<f32>{std::numbers::log2e, where}, where);
}

}  // namespace ptxgen::ptx
