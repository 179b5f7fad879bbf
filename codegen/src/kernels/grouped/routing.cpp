#include <ptxgen/detail/grouped/routing.hpp>

#include <ptxgen/support/format.hpp>
#include <ptxgen/tile/layout.hpp>

#include "tile/conversion.hpp"

namespace ptxgen::grouped_detail {
namespace {

using namespace ptx;
using tile::kWarpSize;

/// Loads that a thread has in flight.
constexpr int kAtOnce = 8;

/// What both kernels start from.
class Router {
 public:
  Router(Kernel& k, int threads, bool has_64_bit_ids)
      : in{k.struct_param<Routing>("routing")},
        lane{lane_index(k).named("lane")},
        experts{word(offsetof(Routing, experts), "experts")},
        vectors{word(offsetof(Routing, vectors), "vectors")},
        id_type_{has_64_bit_ids ? Type::s64 : Type::s32} {
    k.set_block_size(threads);
    if (!has_wgmma(k.arch())) return;
    griddepcontrol_launch_dependents(k);
    griddepcontrol_wait(k);
  }

  [[nodiscard]] Val<u32> word(std::size_t offset, std::string_view name) const {
    return in.field<u32>(offset).named(name);
  }
  [[nodiscard]] Global<u8> pointer(std::size_t offset) const {
    return in.field<Global<u8>>(offset);
  }

  /// Counted from our first. It is `experts` for any that is not ours, and for slots from `end` on.
  [[nodiscard]] Val<u32> expert_of(const Val<u32>& slot, const Val<u32>& end) const {
    const Val<pred> exists = slot < end;
    const Value id = load_if(exists, pointer(offsetof(Routing, ids)).as(id_type_)[slot]);
    const Val<u64> wide = reinterpret<u64>(id_type_ == Type::s64 ? id : convert<s64>(id));
    const Val<u64> own = wide - convert<u64>(word(offsetof(Routing, first_expert), "first_expert"));
    const Val<pred> is_ours = exists & (own < convert<u64>(experts));
    return select(is_ours, convert<u32>(own), experts).named("expert");
  }

  [[nodiscard]] Global<u8> row(const Val<u32>& position) const {
    return pointer(offsetof(
        Routing, rows))[convert<u64>(position) * convert<u64>(vectors * Routing::kVectorBytes)];
  }

  StructParam in;
  Val<u32> lane;
  Val<u32> experts;
  Val<u32> vectors;

 private:
  Type id_type_;
};

Val<u32> total(const Val<u32>& own) { return reduce_warp(own, std::plus{}); }

Val<u32> count_bits(Kernel& k, const Val<u32>& bits) {
  return k.instruction("popc.b32", {bits}).front().as<u32>();
}

/// For the last expert's block, where the rows of all end at `end`.
void clear_spare_rows(Kernel& k, const Router& router, const Val<u32>& end, const Val<u32>& slots) {
  const Val<u32> count = min(slots - end, router.word(offsetof(Routing, spare_rows), "spare_rows"));
  const Val<u32> thread = k.thread_index();
  k.if_(thread == 0, [&] {
    store(router.pointer(offsetof(Routing, offsets)).as<u32>()[router.experts], end + count);
  });
  k.for_("spare_row", end + thread, end + count, Routing::kSortThreads, [&](const Val<u32>& row) {
    store(router.pointer(offsetof(Routing, indices)).as<s32>()[row], -1);
  });
  const Val<u32> zero = k.constant<u32>(0);
  const Val<u32> length = router.word(offsetof(Routing, inner_vectors), "length");
  const Global<u8> first = router.pointer(offsetof(
      Routing, inner_rows))[convert<u64>(end) * convert<u64>(length * Routing::kVectorBytes)];
  k.for_("spare", thread, count * length, Routing::kSortThreads, [&](const Val<u32>& i) {
    k.instruction("st.global.v4.u32",
                  {first[convert<u64>(i) * Routing::kVectorBytes], zero, zero, zero, zero});
  });
}

}  // namespace

// A block reads all the ids, and so needs nothing from the others. Each warp has a stretch of them.
KernelSource generate_expert_sort(bool has_64_bit_ids, Arch arch) {
  constexpr int kWarps = Routing::kSortThreads / kWarpSize;
  Kernel k{formatted("sort_by_expert_s{}", has_64_bit_ids ? 64 : 32), arch};
  const Router router{k, Routing::kSortThreads, has_64_bit_ids};
  const Val<u32>& lane = router.lane;
  const Val<u32> warp = (k.thread_index() / kWarpSize).named("warp");
  const Val<u32> own_expert = k.block_index().named("own_expert");
  k.for_("counter", k.global_thread_index(),
         router.word(offsetof(Routing, counter_words), "counter_words"),
         k.grid_size() * Routing::kSortThreads, [&](const Val<u32>& i) {
           store(router.pointer(offsetof(Routing, counters)).as<u32>()[i], 0);
         });

  const Val<u32> slots = router.word(offsetof(Routing, slots), "slots");
  const Val<u32> stretch = (slots + (kWarps - 1)) / kWarps;
  const Val<u32> begin = (warp * stretch).named("begin");
  const Val<u32> end = min(begin + stretch, slots).named("end");
  // The second argument is the first slot of 32, and the first the expert of this lane's.
  const auto for_each_id = [&](const std::function<void(const Val<u32>&, const Val<u32>&)>& visit) {
    k.for_("slot", begin, end, kAtOnce * kWarpSize, [&](const Val<u32>& first) {
      std::vector<Val<u32>> experts;
      experts.reserve(kAtOnce);
      for (int i = 0; i < kAtOnce; ++i)
        experts.push_back(router.expert_of(first + lane + i * kWarpSize, end));
      for (int i = 0; i < kAtOnce; ++i) visit(experts[i], first + i * kWarpSize);
    });
  };

  k.comment("Count the slots of earlier experts, and this one's");
  const Var<u32> earlier = k.var<u32>("earlier", 0);
  const Var<u32> own = k.var<u32>("own", 0);
  for_each_id([&](const Val<u32>& expert, const Val<u32>& /*first*/) {
    k.if_(expert < own_expert, [&] { earlier.set(earlier + 1); });
    k.if_(expert == own_expert, [&] { own.set(own + 1); });
  });
  const Shared<u32> counts = k.shared_array<u32>("counts", std::int64_t{2} * kWarps);
  const std::array of_warp{total(earlier), total(own)};
  k.if_(lane == 0, [&] {
    for (const int i : {0, 1}) store(counts[warp][i * kWarps], of_warp[i]);
  });
  k.sync_threads();
  const Val<u32> count = load(counts[lane]);
  const Val<u32> all = total(count);
  k.if_(k.thread_index() == 0,
        [&] { store(router.pointer(offsetof(Routing, offsets)).as<u32>()[own_expert], all); });
  k.if_(own_expert + 1 == router.experts, [&] { clear_spare_rows(k, router, all, slots); });
  const Var<u32> next = k.var("next_row", total(select(lane < warp + kWarps, count, 0)));
  k.if_(of_warp[1] == 0, [&] { k.return_(); });

  k.comment("Give each of its slots the next row");
  for_each_id([&](const Val<u32>& expert, const Val<u32>& first) {
    const Val<u32> found = ballot(expert == own_expert).named("found");
    k.if_(expert == own_expert, [&] {
      const Val<u32> row = next + count_bits(k, found & ((k.constant<u32>(1) << lane) - 1));
      const Val<u32> slot = first + lane;
      store(router.pointer(offsetof(Routing, positions)).as<u32>()[slot], row);
      store(router.pointer(offsetof(Routing, indices)).as<u32>()[row],
            slot / router.word(offsetof(Routing, choices), "choices"));
    });
    next.set(next + count_bits(k, found));
  });
  return k.finish();
}

KernelSource generate_expert_sum(DType dtype, DType share_dtype, bool has_64_bit_ids, Arch arch) {
  constexpr int kRowsAtOnce = 8;
  constexpr int kValues = Routing::kVectorBytes / 2;
  Kernel k{formatted("sum_experts_{}_by_{}_s{}", to_string(dtype), to_string(share_dtype),
                     has_64_bit_ids ? 64 : 32),
           arch};
  const Router router{k, Routing::kSumThreads, has_64_bit_ids};
  const Type half = tile::register_type(dtype);

  k.comment("Each lane looks up one of the token's choices");
  const Val<u32> choices = router.word(offsetof(Routing, choices), "choices");
  const Val<u32> first_slot = k.block_index() * choices;
  const Val<u32> slot = (first_slot + router.lane).named("slot");
  const Val<pred> is_ours =
      (router.expert_of(slot, first_slot + choices) != router.experts).named("is_ours");
  const Val<u32> position =
      load_if(is_ours, router.pointer(offsetof(Routing, positions)).as(Type::u32)[slot]).as<u32>();
  const Global<Dynamic> shares =
      router.pointer(offsetof(Routing, shares)).as(tile::memory_type(share_dtype));
  const Val<f32> share =
      tile::widened(share_dtype, load_if(is_ours, shares[slot]), Type::f32).as<f32>();
  const Val<u32> ours = ballot(is_ours).named("ours");

  const Val<u32> vector = mad(k.block_index(Axis::y), Routing::kSumThreads, k.thread_index());
  const Val<pred> is_inside = (vector < router.vectors).named("is_inside");
  const Val<u32> offset = vector * Routing::kVectorBytes;
  const std::vector<Var<f32>> sums = f32_registers(k, "sum", kValues);
  for (const Var<f32>& sum : sums) sum.set(0);
  k.for_("choice", 0, choices, kRowsAtOnce, [&](const Val<u32>& first) {
    std::vector<std::vector<Val<f32>>> rows;
    for (int i = 0; i < kRowsAtOnce; ++i) {
      const Global<u8> row = router.row(shuffle(position, first + i));
      rows.push_back(
          load_v4_if(is_inside & ((ours >> (first + i) & 1) != 0), row[offset].as<f32>()));
    }
    for (int i = 0; i < kRowsAtOnce; ++i) {
      const Val<f32> factor = shuffle(share, first + i);
      auto sum = sums.begin();
      for (const Val<f32>& word : rows[i]) {
        for (const Val<f32>& value : unpack_widened(half, reinterpret<u32>(word))) {
          sum->set(mad(value, factor, *sum));
          ++sum;
        }
      }
    }
  });
  k.if_(is_inside, [&] {
    const Val<u64> pitch = router.in.field<u64>(offsetof(Routing, y_pitch));
    std::vector<Argument> arguments{
        router.pointer(offsetof(Routing, y))[convert<u64>(k.block_index()) * pitch][offset]};
    for (int i = 0; i < kValues; i += 2)
      arguments.emplace_back(pack_rounded(half, sums[i], sums[i + 1]));
    k.instruction("st.global.v4.u32", arguments);
  });
  return k.finish();
}

}  // namespace ptxgen::grouped_detail
