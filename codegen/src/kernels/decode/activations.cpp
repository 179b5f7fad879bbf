// The kernels that make activations ready for decode. Each gives a block to a token.

#include <ptxgen/detail/decode/blueprint.hpp>
#include <ptxgen/ptx/math.hpp>
#include <ptxgen/support/fail.hpp>

#include "tile/conversion.hpp"

namespace ptxgen {
namespace {

using namespace ptx;
using decode_detail::kTokenThreads;
using tile::kWarpSize;

constexpr float kLargestE4m3 = 448;

/// This block's line of a matrix, from two parameters.
Global<u8> own_line(Kernel& k, const std::string& name) {
  const auto start = k.param<Global<u8>>(name);
  return start[convert<u64>(k.block_index()) * k.param<u64>(name + "_pitch")];
}

void start(Kernel& k) {
  k.set_block_size(kTokenThreads);
  if (!has_wgmma(k.arch())) return;
  griddepcontrol_launch_dependents(k);
  griddepcontrol_wait(k);
}

Val<f32> largest_in_block(Kernel& k, const Val<f32>& own) {
  constexpr int kWarps = kTokenThreads / kWarpSize;
  const auto larger = [](const Val<f32>& a, const Val<f32>& b) { return max(a, b); };
  const Shared<f32> of_warps = k.shared_array<f32>("largest", kWarps);
  const Val<f32> of_warp = reduce_warp(own, larger);
  k.if_(lane_index(k) == 0, [&] { store(of_warps[k.thread_index() / kWarpSize], of_warp); });
  k.sync_threads();
  return reduce_warp(load(of_warps[lane_index(k) % kWarps]), larger);
}

}  // namespace

KernelSource generate_quantizer(DType from, Arch arch) {
  constexpr int kAtOnce = 8;
  if (!is_half(from))
    fail(ErrorCode::unsupported, "the type to quantize is {}, but must be bf16 or f16",
         to_string(from));
  Kernel k{formatted("quantize_{}_to_e4m3", to_string(from)), arch};
  const Global<u8> x = own_line(k, "x");
  const Global<u8> q = own_line(k, "q");
  const auto scales = k.param<Global<f32>>("scales");
  const auto length = k.param<u32>("k");
  start(k);
  const auto for_own_values =
      [&](const std::function<void(const Val<u32>&, const std::vector<Val<f32>>&)>& body) {
        k.for_(
            "i", k.thread_index() * kAtOnce, length, kTokenThreads * kAtOnce,
            [&](const Val<u32>& i) {
              std::vector<Val<f32>> values;
              for (const Value& word : k.instruction("ld.global.v4.u32", {x[i * size_of(from)]})) {
                for (const Val<f32>& value :
                     unpack_widened(tile::register_type(from), word.as<u32>()))
                  values.push_back(value);
              }
              body(i, values);
            });
      };

  k.comment(
      "The scale makes the largest value 448. It stays normal, so a token of zeros gives zeros");
  const Var<f32> own_largest = k.var<f32>("own_largest", 0);
  for_own_values([&](const Val<u32>& /*i*/, const std::vector<Val<f32>>& values) {
    for (const Val<f32>& value : values) own_largest.set(max(own_largest, abs(value)));
  });
  const Val<f32> scale =
      max(largest_in_block(k, own_largest) / kLargestE4m3, 0x1p-126F).named("scale");
  k.if_(k.thread_index() == 0, [&] { store(scales[k.block_index()], scale); });

  const Val<f32> inverse = 1.0F / scale;
  for_own_values([&](const Val<u32>& i, const std::vector<Val<f32>>& values) {
    const auto word = [&](int first) {
      Val<u32> bytes = tile::fp8::nearest(DType::e4m3, values[first] * inverse);
      for (int j = 1; j < 4; ++j)
        bytes = bytes | tile::fp8::nearest(DType::e4m3, values[first + j] * inverse) << 8 * j;
      return bytes;
    };
    const Val<u32> low = word(0);
    store(q[i].as<u64>(), pack(low, word(4)));
  });
  return k.finish();
}

KernelSource generate_gather(DType activations, Arch arch) {
  const int bytes = size_of(activations);
  if (bytes > 2)
    fail(ErrorCode::unsupported, "the activations are {}, but must be e4m3, bf16 or f16",
         to_string(activations));
  const Type element = bytes == 1 ? Type::u8 : Type::u16;
  Kernel k{formatted("gather_{}_bits", 8 * bytes), arch};
  const Global<Dynamic> x = own_line(k, "x").as(element);
  const Global<Dynamic> sorted = own_line(k, "sorted").as(element);
  const auto sources = k.param<Global<s32>>("sources");
  const auto length = k.param<u32>("sorted_k");
  start(k);
  k.for_("i", k.thread_index(), length, kTokenThreads, [&](const Val<u32>& i) {
    k.comment("A negative source stands for padding");
    const Val<s32> source = load(sources[i]);
    const Val<u32> value = convert<u32>(load(x[max(source, 0)]));
    store(sorted[i], convert(element, select(source >= 0, value, 0)));
  });
  return k.finish();
}

}  // namespace ptxgen
