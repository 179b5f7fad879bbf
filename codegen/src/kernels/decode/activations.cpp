// The small kernels that run before a product. Those for activations give a block to each token.

#include <algorithm>
#include <deque>

#include <ptxgen/detail/decode/blueprint.hpp>
#include <ptxgen/detail/decode/clear.hpp>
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

/// Of numbers that are not negative, whose bits are in the same order as they are.
Val<f32> largest_in_warp(Kernel& k, const Val<f32>& own) {
  constexpr std::uint32_t kAllLanes = ~0U;
  if (!can_run(k.arch(), Arch::sm_80))
    return reduce_warp(own, [](const Val<f32>& a, const Val<f32>& b) { return max(a, b); });
  return reinterpret<f32>(
      k.instruction("redux.sync.max.u32", {reinterpret<u32>(own), kAllLanes}).front());
}

Val<f32> largest_in_block(Kernel& k, const Val<f32>& own) {
  constexpr int kWarps = kTokenThreads / kWarpSize;
  const Shared<f32> of_warps = k.shared_array<f32>("largest", kWarps);
  const Val<f32> of_warp = largest_in_warp(k, own);
  k.if_(lane_index(k) == 0, [&] { store(of_warps[k.thread_index() / kWarpSize], of_warp); });
  k.sync_threads();
  return largest_in_warp(k, load(of_warps[lane_index(k) % kWarps]));
}

/// Some vectors of a token's values for each thread, which are all asked for before any is used.
class Batch {
 public:
  static constexpr int kAtOnce = 8;
  static constexpr int kVectors = 4;
  static constexpr int kStride = kTokenThreads * kAtOnce;
  static constexpr int kLength = kVectors * kStride;

  Batch(Kernel& k, DType dtype, const Global<u8>& token, const Val<u32>& first,
        const Val<u32>& length, int vectors = kVectors)
      : k_{k}, half_{tile::register_type(dtype)}, first_{first}, length_{length} {
    const Global<u8> own = token[first * size_of(dtype)];
    for (int i = 0; i < vectors; ++i) {
      vectors_.push_back(
          load_v4_if(first + i * kStride < length, own[i * kStride * size_of(dtype)].as<f32>()));
    }
  }

  /// Values among which is one of the largest magnitude. From sm_86 on it compares two at a time.
  [[nodiscard]] std::vector<Val<f32>> finalists() const {
    const std::string larger = formatted("max.xorsign.abs.{}x2", to_string(half_));
    std::deque<Val<u32>> pairs;
    for (const std::vector<Val<f32>>& vector : vectors_) {
      for (const Val<f32>& word : vector) pairs.push_back(reinterpret<u32>(word));
    }
    while (pairs.size() > 1 && can_run(k_.arch(), Arch::sm_86)) {
      pairs.push_back(reinterpret<u32>(k_.instruction(larger, {pairs[0], pairs[1]}).front()));
      pairs.erase(pairs.begin(), pairs.begin() + 2);
    }
    std::vector<Val<f32>> all;
    for (const Val<u32>& pair : pairs)
      std::ranges::copy(unpack_widened(half_, pair), std::back_inserter(all));
    return all;
  }

  /// Visits those that lie in the token, with their place.
  void for_each(
      const std::function<void(const Val<u32>&, std::span<const Val<f32>>)>& visit) const {
    for (int i = 0; i < std::ssize(vectors_); ++i) {
      const Val<u32> place = first_ + i * kStride;
      k_.if_(place < length_, [&] {
        std::vector<Val<f32>> values;
        for (const Val<f32>& word : vectors_[i]) {
          for (const Val<f32>& value : unpack_widened(half_, reinterpret<u32>(word)))
            values.push_back(value);
        }
        visit(place, values);
      });
    }
  }

 private:
  Kernel& k_;
  Type half_;
  Val<u32> first_;
  Val<u32> length_;
  std::vector<std::vector<Val<f32>>> vectors_;
};

}  // namespace

KernelSource generate_quantizer(DType from, Arch arch) {
  if (!is_half(from))
    fail(ErrorCode::unsupported, "the type to quantize is {}, but must be bf16 or f16",
         to_string(from));
  Kernel k{formatted("quantize_{}_to_e4m3", to_string(from)), arch};
  const Global<u8> x = own_line(k, "x");
  const Global<u8> q = own_line(k, "q");
  const auto scales = k.param<Global<f32>>("scales");
  const auto length = k.param<u32>("k");
  // Only there does it run beside a product.
  if (has_wgmma(arch)) set_max_registers(k, decode_detail::kQuantizerRegisters);
  start(k);

  // The first values stay in registers, which for most layers is all of them. The rest are read
  // twice.
  const Val<u32> own = (k.thread_index() * Batch::kAtOnce).named("own");
  const Batch first{k, from, x, own, length};
  const auto for_each_batch = [&](const std::function<void(const Batch&)>& visit) {
    visit(first);
    k.for_("i", own + Batch::kLength, length, Batch::kStride, [&](const Val<u32>& i) {
      visit({k, from, x, i, length, 1});
    });
  };

  k.comment(
      "The scale makes the largest value 448. It stays normal, so a token of zeros gives zeros");
  const Var<f32> own_largest = k.var<f32>("own_largest", 0);
  for_each_batch([&](const Batch& batch) {
    for (const Val<f32>& value : batch.finalists()) own_largest.set(max(own_largest, abs(value)));
  });
  const Val<f32> scale =
      max(largest_in_block(k, own_largest) / kLargestE4m3, 0x1p-126F).named("scale");
  k.if_(k.thread_index() == 0, [&] { store(scales[k.block_index()], scale); });

  const Val<f32> inverse = 1.0F / scale;
  for_each_batch([&](const Batch& batch) {
    batch.for_each([&](const Val<u32>& i, std::span<const Val<f32>> values) {
      const auto pair = [&](int at) {
        return convert<u32>(
            tile::rounded(k, DType::e4m3, values[at] * inverse, values[at + 1] * inverse)
                .as<u16>());
      };
      const auto word = [&](int at) {
        const Val<u32> low = pair(at);
        return mad(pair(at + 2), 1 << 16, low);
      };
      const Val<u32> low = word(0);
      store(q[i].as<u64>(), pack(low, word(4)));
    });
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

KernelSource decode_detail::generate_clear(Arch arch) {
  Kernel k{"clear_counters", arch};
  const auto words = k.param<Global<u32>>("words");
  const auto count = k.param<u32>("count");
  start(k);
  k.for_("i", k.thread_index(), count, kTokenThreads,
         [&](const Val<u32>& i) { store(words[i], 0); });
  return k.finish();
}

}  // namespace ptxgen
