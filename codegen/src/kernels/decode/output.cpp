#include "kernels/decode/output.hpp"

namespace ptxgen::decode_detail {
namespace {

using namespace ptx;
using namespace tile;

Val<u32> own_row(const Block& block) {
  const Team& team = block.team;
  return mad(team.consumer(), block.plan.sums.rows(), team.thread % kWarpgroupSize / 4 * 2);
}

}  // namespace

Output::Output(const Block& block, const Segment& segment)
    : Output{block, block.origin_of(segment)} {}

Output::Output(const Block& block, const Coordinates& origin)
    : block_{block},
      row_{(origin.row + own_row(block)).named("own_row")},
      token_{mad(block.team.lane % 4, 2, origin.column).named("own_token")} {
  const auto terms = block.operands.field<Global<f32>>(offsetof(Operands, row_terms));
  const Val<u32> last_pair = block.operands.field<u32>(offsetof(Operands, n)) - 2;
  for (int slab = 0; slab < block.plan.sums.slabs; ++slab)
    row_terms_.push_back(
        load_v4(terms.plus_bytes(min(row_ + slab * kSlabRows, last_pair) * sizeof(RowTerms))));
}

/// A thread has two of every eight tokens.
Val<u32> Output::token(int index) const { return token_ + (index / 2 * kCoreRows + index % 2); }

std::vector<Val<f32>> Output::load_token_scales() const {
  std::vector<Val<f32>> scales;
  if (!block_.plan.block.is_for_e4m3) return scales;
  const auto all = block_.operands.field<Global<f32>>(offsetof(Operands, token_scales));
  const Val<u32> last = block_.operands.field<u32>(offsetof(Operands, m)) - 1;
  for (int i = 0; i < block_.tile.tokens / 4; ++i) scales.push_back(load(all[min(token(i), last)]));
  return scales;
}

void Output::store(const Accumulator& sums, float unit) const {
  Kernel& k = block_.team.k;
  const StructParam& in = block_.operands;
  const auto pitch = in.field<u64>(offsetof(Operands, y_pitch));
  const auto m = in.field<u32>(offsetof(Operands, m));
  const Global<u16> y =
      in.field<Global<u8>>(offsetof(Operands, y))[convert<u64>(token_) * pitch].as<u16>()[row_];
  const std::vector<Val<f32>> token_scales = load_token_scales();

  const auto store_slab = [&](int slab, bool in_words) {
    const std::vector<Val<f32>>& terms = row_terms_[slab];
    const std::array factors{terms[0] * unit, terms[2] * unit};
    for (int i = 0; i < block_.tile.tokens / 4; ++i) {
      const std::span<const Var<f32>> four = sums.columns(slab, i / 2 * kCoreRows, kCoreRows);
      const auto element = [&](int row) {
        const Var<f32>& sum = four[2 * row + i % 2];
        return token_scales.empty() ? mad(sum, factors[row], terms[2 * row + 1])
                                    : mad(sum * factors[row], token_scales[i], terms[2 * row + 1]);
      };
      const Val<u32> pair =
          pack_rounded(register_type(block_.problem.output), element(0), element(1));
      const Global<u16> to = y.plus_bytes(pitch * (i / 2 * kCoreRows + i % 2))[slab * kSlabRows];
      const Val<pred> is_inside = token(i) < m;
      if (in_words) {
        k.if_(is_inside, [&] { ptx::store(to.as<u32>(), pair); });
        continue;
      }
      for (const int row : {0, 1}) {
        const Val<u16> half = convert<u16>(pair >> 16 * row);
        k.if_(is_inside, [&] { ptx::store(to[row], half); });
      }
    }
  };
  const Val<pred> is_aligned = (in.field<u64>(offsetof(Operands, y)) | pitch) % 4 == 0;
  for (int slab = 0; slab < sums.shape().slabs; ++slab) {
    k.if_(row_ + slab * kSlabRows < in.field<u32>(offsetof(Operands, n)), [&] {
      k.if_else(
          is_aligned, [&] { store_slab(slab, true); }, [&] { store_slab(slab, false); });
    });
  }
}

}  // namespace ptxgen::decode_detail
