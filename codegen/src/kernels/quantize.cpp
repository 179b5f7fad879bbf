// Rounds tokens to FP8 or s8, and finds their scales. Some lanes of a warp share each scale.

#include <ptxgen/detail/quantize.hpp>

#include <ptxgen/ptx/math.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/tile/layout.hpp>

#include "tile/conversion.hpp"

namespace ptxgen {
namespace {

using namespace ptx;
using Job = ptxgen::detail::QuantizerJob;
using Values = std::vector<Val<f32>>;

/// It stays normal, so zeros give zeros. An infinity or a NaN among the values carries over to it,
/// and so to every result that they are part of.
Val<f32> scale_for(const GemmQuantization& how, const Val<u32>& largest_bits) {
  constexpr std::uint32_t kFraction = (1 << 23) - 1;
  const Val<f32> exact = reinterpret<f32>(largest_bits) / largest_finite(how.to);
  const Val<f32> scale = select(!(exact < 0x1p-126F), exact, 0x1p-126F);
  if (!how.has_powers_of_two) return scale;
  const Val<f32> power = reinterpret<f32>((reinterpret<u32>(scale) + kFraction) & ~kFraction);
  return select(scale < 0x1p127F, power, scale);
}

/// Two values, in the low half of a word.
Val<u32> two_bytes(Kernel& k, DType to, const Val<f32>& low, const Val<f32>& high) {
  if (is_fp8(to)) return convert<u32>(tile::rounded(k, to, low, high));
  const auto byte = [&](const Val<f32>& value) {
    return reinterpret<u32>(k.instruction("cvt.rni.s32.f32", {value}).front()) & 0xff;
  };
  const Val<u32> first = byte(low);
  return mad(byte(high), 0x100, first);
}

}  // namespace

std::string ptxgen::detail::quantizer_name(const GemmQuantization& how) {
  if (!is_half(how.from) || size_of(how.to) != 1)
    fail(ErrorCode::unsupported,
         "{} is to be quantized to {}, but that must be bf16 or f16 to FP8 or s8",
         to_string(how.from), to_string(how.to));
  if (how.scales != GemmScales::row && (how.scales != GemmScales::block || !is_fp8(how.to)))
    fail(ErrorCode::unsupported, "scales is {}, but must be row, or for FP8 block",
         to_string(how.scales));
  return formatted("quantize_{}_to_{}_by_{}{}", to_string(how.from), to_string(how.to),
                   to_string(how.scales), how.has_powers_of_two ? "_pow2" : "");
}

KernelSource generate_gemm_quantizer(const GemmQuantization& how, Arch arch) {
  Kernel k{ptxgen::detail::quantizer_name(how), arch};
  k.set_block_size(Job::kThreads);
  const StructParam job = k.struct_param<Job>("job");
  const int lanes = Job::threads_per_run(how.scales);
  const Val<u32> index = mad(k.block_index(), Job::kThreads / lanes, k.thread_index() / lanes);
  const Val<u32> runs = job.field<u32>(offsetof(Job, runs));
  const Val<u32> token = (index / runs).named("token");
  const Val<u32> run = (index - token * runs).named("run");
  const auto own_line = [&](std::size_t start, std::size_t pitch) {
    return job.field<Global<u8>>(start)[convert<u64>(token) * job.field<u64>(pitch)];
  };
  const Global<u8> q = own_line(offsetof(Job, q), offsetof(Job, q_pitch));
  const Val<u32> length = job.field<u32>(offsetof(Job, run));
  const Val<u32> begin = mad(run, length, k.thread_index() % lanes * Job::kAtOnce).named("begin");
  if (has_wgmma(arch)) {
    griddepcontrol_launch_dependents(k);
    griddepcontrol_wait(k);
  }
  const Var<u32> tokens = k.var("tokens", job.field<u32>(offsetof(Job, m)));
  k.if_(job.field<u64>(offsetof(Job, device_m)) != 0, [&] {
    tokens.set(min(
        tokens, reinterpret<u32>(max(load(job.field<Global<s32>>(offsetof(Job, device_m))), 0))));
  });
  const Val<u32> end =
      select(token < tokens, min((run + 1) * length, job.field<u32>(offsetof(Job, k))), 0)
          .named("end");
  const Var<u32> row = k.var("row", token);
  k.if_((job.field<u64>(offsetof(Job, indices)) != 0) & (end != 0),
        [&] { row.set(load(job.field<Global<u32>>(offsetof(Job, indices))[token])); });
  const Val<pred> exists = (row < job.field<u32>(offsetof(Job, x_rows))).named("exists");
  const Global<u8> x = job.field<Global<u8>>(offsetof(
      Job, x))[convert<u64>(select(exists, row, 0)) * job.field<u64>(offsetof(Job, x_pitch))];
  const auto for_own_values = [&](const std::function<void(const Val<u32>&, const Values&)>& body) {
    k.for_("i", begin, end, lanes * Job::kAtOnce, [&](const Val<u32>& i) {
      Values values;
      for (const Value& word : k.instruction("ld.global.v4.u32", {x[i * size_of(how.from)]})) {
        const Val<u32> pair = select(exists, word.as<u32>(), 0);
        for (const Val<f32>& value : unpack_widened(tile::register_type(how.from), pair))
          values.push_back(value);
      }
      body(i, values);
    });
  };

  k.comment("Magnitudes are compared by their bits, among which a NaN's are the largest");
  const Var<u32> largest = k.var<u32>("largest", 0);
  for_own_values([&](const Val<u32>& /*i*/, const Values& values) {
    for (const Val<f32>& value : values)
      largest.set(max(largest, reinterpret<u32>(value) & 0x7fffffff));
  });
  for (int mask = lanes / 2; mask != 0; mask /= 2)
    largest.set(max(largest, shuffle_xor(Val<u32>{largest}, mask)));
  const Val<f32> scale = scale_for(how, largest).named("scale");
  k.if_((k.thread_index() % lanes == 0) & (end != 0), [&] {
    const Global<u8> of_token = own_line(offsetof(Job, scales), offsetof(Job, token_bytes));
    store(of_token[convert<u64>(run) * job.field<u64>(offsetof(Job, run_bytes))].as<f32>(), scale);
  });

  const Val<f32> inverse = 1.0F / scale;
  for_own_values([&](const Val<u32>& i, const Values& values) {
    std::vector<Val<u32>> pairs;
    for (int j = 0; j < Job::kAtOnce; j += 2) {
      const Val<f32> low = values[j] * inverse;
      pairs.push_back(two_bytes(k, how.to, low, values[j + 1] * inverse));
    }
    const Val<u32> low = mad(pairs[1], 0x10000, pairs[0]);
    store(q[i].as<u64>(), pack(low, mad(pairs[3], 0x10000, pairs[2])));
  });
  return k.finish();
}

}  // namespace ptxgen
