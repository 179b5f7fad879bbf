// Turns words of eight 4-bit codes into numbers that tensor cores take. At the speed of memory
// there is time for about 38 instructions a word, and for half as many logic operations and right
// shifts.

#include "kernels/decode/unpack.hpp"

#include <bit>

#include "tile/conversion.hpp"

namespace ptxgen::decode_detail {
namespace {

using namespace ptx;
using Word = Val<u32>;
using Words = std::vector<Word>;

constexpr std::uint32_t kEachHalf = 0x00010001;
constexpr std::uint32_t kEachByte = 0x01010101;

/// MXFP4's largest code, 6, times 2⁶ is the largest such number in e4m3.
constexpr int kE4m3Headroom = 6;

/// See int4_to_halves().
constexpr float kBf16Int4Unit = 64;
constexpr float kRoundedAtOnceUnit = kBf16Int4Unit * WeightBlock::kBf16ScaleLimit;

std::uint32_t in_both_halves(DType dtype, double value) {
  return static_cast<std::uint32_t>(encode(dtype, value)) * kEachHalf;
}

/// Four e4m3 numbers in a word.
std::uint32_t table_of(std::initializer_list<double> values, double factor = 1) {
  std::uint32_t word = 0;
  for (const double value : values)
    word = word >> 8 | static_cast<std::uint32_t>(encode(DType::e4m3, value * factor)) << 24;
  return word;
}

/// One of a word's bytes times `factor`, plus `term`. A dot product picks the byte too, and leaves
/// the logic unit to the unpacking that it limits.
Word byte_times(Kernel& k, const Word& word, int byte, std::uint32_t factor, std::uint32_t term) {
  return k.instruction("dp4a.u32.u32", {word, factor << 8 * byte, term}).front().as<u32>();
}

/// A word's lower half in both. ptxas makes this move a part of the multiplication that follows,
/// which it does not do with prmt.
Word twice(Kernel& k, const Word& word) {
  const Val<u16> half = convert<u16>(word);
  return k.instruction("mov.b32", {half, half}).front().as<u32>();
}

/// The upper half of a word, by a dot product for the same reason.
Word upper_half(Kernel& k, const Word& word) {
  return k.instruction("dp2a.lo.u32.u32", {word, 0x100, 0}).front().as<u32>();
}

/// A word of a table that prmt looks up in. ptxas would load a constant again for each prmt, so it
/// must not know that `%tid.y` is 0.
Word in_register(Kernel& k, std::uint32_t table) { return k.thread_index(Axis::y) + table; }

/// Either code of a half's low byte can stay where it is, so one shift serves four pairs. In f16,
/// a code in the last bits of 1024 is that much more than 1024. In bf16 any low byte is its number
/// times 2⁻¹³³, and no factor is large enough to undo more than 2⁻¹²⁷ of that.
Words int4_to_halves(Kernel& k, DType dtype, const Word& codes, const std::optional<Word>& zero) {
  const bool is_f16 = dtype == DType::f16;
  const Type half = tile::register_type(dtype);
  const auto of = [&](double value) { return in_both_halves(dtype, value); };
  const Word zeros = zero ? *zero * kEachHalf : k.constant<u32>(kSymmetricZero * kEachHalf);
  const Word less_zero = is_f16 ? zeros + of(-1024)
                         : zero ? mad_halves(half, zeros, of(-0x1p127), of(-0.0))
                                : k.constant<u32>(of(-kSymmetricZero / kBf16Int4Unit));
  const Word for_sixteenfold = is_f16 ? mad(zeros, 16, of(-64)) : less_zero;
  const double factor = is_f16 ? 1 : 0x1p127;
  const auto code = [&](const Word& word, std::uint32_t mask) {
    return is_f16 ? mask_and_set(word, mask * kEachHalf, of(1024)) : word & mask * kEachHalf;
  };
  Words pairs;
  for (const Word& word : {codes, codes >> 8}) {
    pairs.push_back(mad_halves(half, code(word, 0xf), of(factor), less_zero));
    pairs.push_back(mad_halves(half, code(word, 0xf0), of(factor / 16), for_sixteenfold));
  }
  return pairs;
}

/// Each times the scale in one half of `scales`, rounded once. An f16 scale is the sum of two bf16,
/// and the smaller has so few bits that its product with a code is exact.
Words times_scale(Kernel& k, DType dtype, Words pairs, const Word& scales, DType scale_type,
                  int row) {
  const Type half = tile::register_type(dtype);
  const std::uint32_t nothing = in_both_halves(dtype, -0.0);
  if (scale_type == dtype) {
    const Word scale = prmt(k, scales, 0, row == 0 ? 0x1010 : 0x3232);
    for (Word& pair : pairs) pair = mad_halves(half, pair, scale, nothing);
    return pairs;
  }
  const Val<f32> scale = unpack_widened(Type::f16, scales)[row];
  const Val<f32> most = reinterpret<f32>(reinterpret<u32>(scale) & 0xffff0000U);
  const Word large = prmt(k, reinterpret<u32>(scale), 0, 0x3232);
  const Word small = prmt(k, reinterpret<u32>(scale - most), 0, 0x3232);
  for (Word& pair : pairs)
    pair = mad_halves(half, pair, large, mad_halves(half, pair, small, nothing));
  return pairs;
}

/// Both of those in one, for bf16 scales and no zero points. Eight times a scale is exact, so the
/// zero point can come off after the multiplication.
Words symmetric_times_scale(Kernel& k, const Word& codes, const Word& scales, int row) {
  const auto scale_times = [&](double factor) {
    const Word both = mad_halves(Type::bf16, scales, in_both_halves(DType::bf16, factor),
                                 in_both_halves(DType::bf16, -0.0));
    return twice(k, both >> 16 * row);
  };
  constexpr double kFactor = 0x1p127 / WeightBlock::kBf16ScaleLimit;
  const Word for_plain = scale_times(kFactor);
  const Word for_sixteenfold = scale_times(kFactor / 16);
  const Word less_zero = scale_times(-kSymmetricZero / kRoundedAtOnceUnit);
  Words pairs;
  for (const Word& word : {codes, codes >> 8}) {
    pairs.push_back(mad_halves(Type::bf16, word & 0xf * kEachHalf, for_plain, less_zero));
    pairs.push_back(mad_halves(Type::bf16, word & 0xf0 * kEachHalf, for_sixteenfold, less_zero));
  }
  return pairs;
}

/// Where a code's three bits lie at the edge of a half's exponent and fraction, and its fourth bit
/// at the sign, they are its value times a tiny power of two, subnormal 0.5 included.
constexpr int kBf16Edge = 6;
constexpr int kF16Edge = 9;

Word shifted(const Word& word, int left) { return left >= 0 ? word << left : word >> -left; }

/// The four pairs of codes at the edge of bf16, among bits to be masked off. A sign moves six bits
/// further than its magnitude, which leaves room between them for a second code.
Words at_bf16_edge(Kernel& k, const Word& codes) {
  constexpr std::uint32_t kSigns = 0x8800 * kEachHalf;
  constexpr int kFirstWhereSet = (0xf0 & 0xaa) | (0xcc & 0x55);
  Words placed;
  for (const int at : {4, 12}) {
    const Word signs = shifted(codes, 12 - at);
    const Word magnitudes = shifted(codes, kBf16Edge - at);
    const Word both =
        k.instruction("lop3.b32", {signs, magnitudes, kSigns, kFirstWhereSet}).front().as<u32>();
    placed.insert(placed.end(), {both << 4, both});
  }
  return placed;
}

/// The same for f16, where a code gets its fourth bit to the sign as the carry of an addition. That
/// happens within a byte, so one mask serves two pairs.
Words at_f16_edge(const Word& codes) {
  constexpr std::uint32_t kCarrier = (0x8000 - (8 << kF16Edge)) * kEachHalf;
  Words placed;
  for (int i = 0; i < 4; ++i) {
    const Word alternate = codes & (0xfU << 4 * (i % 2)) * kEachByte;
    const int shift = kF16Edge - 4 * i;
    placed.push_back(shift >= 0 ? mad(alternate, 1 << shift, kCarrier)
                                : (alternate >> -shift) + kCarrier);
  }
  return placed;
}

/// One multiplication undoes the tiny power of two and applies the fold.
Words mxfp4_to_halves(Kernel& k, DType dtype, const Word& codes, const Word& folds, int byte) {
  const bool is_f16 = dtype == DType::f16;
  const int edge = is_f16 ? kF16Edge : kBf16Edge;
  const int bias = is_f16 ? 15 : 127;
  const std::uint32_t exponent = 2U << edge;
  const std::uint32_t unfolded = (2 * bias - 1) * exponent;
  // A signed byte has just the room for minus one of bf16's exponents.
  const Word factor = twice(
      k, is_f16
             ? mad(byte_times(k, folds, byte, 1, 0), -exponent, unfolded)
             : k.instruction("dp4a.u32.s32",
                             {folds, std::bit_cast<std::int32_t>(exponent << 8 * byte), unfolded})
                   .front()
                   .as<u32>());
  const std::uint32_t kept = (0x8000 | 7 << edge) * kEachHalf;
  Words pairs;
  for (const Word& placed : is_f16 ? at_f16_edge(codes) : at_bf16_edge(k, codes)) {
    pairs.push_back(
        mad_halves(tile::register_type(dtype), placed & kept, factor, in_both_halves(dtype, -0.0)));
  }
  return pairs;
}

/// NVFP4 is packed for bf16's edge. Three of a half's codes are spaced as they will be there, and
/// lie 0, 3 and 6 bits below it. The fourth has the bits that are left, and one multiplication
/// makes three copies of those, which do not meet and of which each has some bits in place.
Words nvfp4_at_edge(DType dtype, const Word& codes) {
  constexpr std::uint32_t kAtBf16Edge = (0x8000 | 7 << kBf16Edge) * kEachHalf;
  constexpr std::uint32_t kAtF16Edge = (0x8000 | 7 << kF16Edge) * kEachHalf;
  const Word fourth = (codes >> 10 & 0b11011 * kEachHalf) * (1 << 2 | 1 << 7 | 1 << 12);
  Words placed;
  for (const auto& [word, below] : {std::pair{codes, 0}, {codes, 3}, {codes, 6}, {fourth, 0}}) {
    // For f16, one copy of a code keeps its sign in place, and a second has its other bits.
    constexpr std::uint32_t kTwoCopies = 1 | 1 << (kF16Edge - kBf16Edge);
    placed.push_back(dtype == DType::bf16
                         ? word << below & kAtBf16Edge
                         : (word & kAtBf16Edge >> below) * (kTwoCopies << below) & kAtF16Edge);
  }
  return placed;
}

/// A code times its scale has six bits, so it is exact in either type. Both give 1 / kNvfp4Gain of
/// it: f16 has no room for a factor that would undo all of the tiny power of two.
Words nvfp4_to_halves(Kernel& k, DType dtype, const Word& codes, const Word& scales, int first) {
  const bool is_f16 = dtype == DType::f16;
  // In bf16 the byte has three more bits of exponent above it, which make up for the tinier power.
  const std::uint32_t place = 1U << (is_f16 ? WeightBlock::kNvfp4Shift : 4);
  const std::uint32_t above = is_f16 ? 0 : 0x7000;
  const Words placed = nvfp4_at_edge(dtype, codes);
  Words pairs;
  for (const int group : {0, 1}) {
    const Word factor = twice(k, byte_times(k, scales, first + group, place, above));
    for (const int i : {2 * group, 2 * group + 1}) {
      pairs.push_back(
          mad_halves(tile::register_type(dtype), placed[i], factor, in_both_halves(dtype, -0.0)));
    }
  }
  return pairs;
}

/// prmt looks a nibble up in a table of eight bytes, and with the nibble's top bit set gives the
/// entry's sign. So two tables of entries with no sign each answer for half of the codes, and give
/// 0 for the others. The negative numbers are all even as bytes, and are kept halved.
Words symmetric_to_e4m3(Kernel& k, const Word& codes) {
  const Word flipped = codes ^ 0x88888888U;
  const Word lowest = in_register(k, table_of({-8, -7, -6, -5}) / 2);
  const Word from_zero = in_register(k, table_of({0, 1, 2, 3}));
  const auto look_up = [&](const Word& plain, const Word& inverted) {
    const Word negative = prmt(k, lowest, table_of({-4, -3, -2, -1}) / 2, plain);
    return mad(negative, 2, prmt(k, from_zero, table_of({4, 5, 6, 7}), inverted));
  };
  return {look_up(codes, flipped), look_up(upper_half(k, codes), upper_half(k, flipped))};
}

/// A byte from 0 to 15 is that many times 2⁻⁹ in e4m3. Both differences are taken with a bit to
/// borrow from, and the one that has kept it is the magnitude.
Words asymmetric_to_e4m3(Kernel& k, const Word& codes, const Word& zero) {
  constexpr std::uint32_t kSigns = 0x80 * kEachByte;
  const Word below = mad(zero, -kEachByte, kSigns);
  const Word above = mad(zero, kEachByte, kSigns);
  Words bytes;
  for (const int shift : {0, 4}) {
    const Word code = codes >> shift & 0xf * kEachByte;
    const Word up = code + below;
    const Word is_up = prmt(k, up, 0, 0xba98);
    bytes.push_back(((up ^ kSigns) & is_up) | ((above - code) & ~is_up));
  }
  return bytes;
}

/// The fold comes off the exponents of a table of magnitudes.
Words mxfp4_to_e4m3(Kernel& k, const Word& codes, const Word& fold) {
  constexpr std::uint32_t kExponents = 8 * kEachByte;
  const Word small = mad(fold, -(kExponents << 8), table_of({0, 0.5, 1, 1.5}, 1 << kE4m3Headroom));
  const Word large = mad(fold, -kExponents, table_of({2, 3, 4, 6}, 1 << kE4m3Headroom));
  const Word magnitudes = codes & 0x77777777;
  return {prmt(k, small, large, magnitudes) | (codes & 0x80 * kEachByte),
          prmt(k, small, large, upper_half(k, magnitudes)) | (codes << 4 & 0x80 * kEachByte)};
}

}  // namespace

OwnWeights::OwnWeights(const WeightBlock& block, const Shared<u8>& first, const Word& thread)
    : start{first},
      codes{thread * WeightBlock::word_offset(1, 0, 0)},
      scales{thread / 4 * (block.scale_offset(0, 2) - block.scale_offset(0, 0))},
      zero_points{thread / 4 * 2} {}

OwnWeights::OwnWeights(const tile::Team& team, const DecodeBlueprint& plan)
    : OwnWeights{plan.block, plan.weights.at(team.memory, 0), team.thread % tile::kWarpgroupSize} {
  const Word own_slabs = team.consumer() * (plan.sums.slabs * plan.slab_step_bytes);
  // Without the shuffle, ptxas works each out again at the start of every K step.
  const auto kept = [&](const Word& offset) { return shuffle_xor(offset + own_slabs, 0); };
  codes = kept(codes).named("own_codes");
  scales = kept(scales).named("own_scales");
  zero_points = zero_points + own_slabs;
}

namespace {

OwnWeights in_stage(OwnWeights own, const Word& offset) {
  own.start = named(own.start[offset], "stage_weights");
  return own;
}

}  // namespace

StageWeights::StageWeights(Kernel& k, const DecodeBlueprint& plan, DType activations,
                           const OwnWeights& own, const Word& stage)
    : StageWeights{k,
                   plan.block,
                   activations,
                   in_stage(own, stage * plan.weights.stride),
                   plan.sums.slabs,
                   plan.slab_step_bytes} {
  rounds_ = plan.rounds;
  rounds_at_once_ = plan.rounds_at_once;
}

StageWeights::StageWeights(Kernel& k, const WeightBlock& block, DType activations,
                           const OwnWeights& own, int slabs, int slab_bytes)
    : k_{k}, block_{block}, activations_{activations}, slabs_(slabs) {
  const auto append = [](Words& all, const Words& more) {
    all.insert(all.end(), more.begin(), more.end());
  };
  const int row_bytes = block_.scale_offset(0, 1) - block_.scale_offset(0, 0);
  for (int offset = 0; offset < slabs * slab_bytes; offset += block_.bytes()) {
    Loaded& loaded = slabs_[offset / slab_bytes].emplace_back();
    const Shared<u8> codes = own.start[own.codes][offset];
    for (const int part : {0, 2})
      append(loaded.codes, load_words(codes[WeightBlock::word_offset(0, part, 0)], 4));
    for (int group = 0; group < (block_.is_folded() ? 1 : block_.groups()); ++group) {
      append(
          loaded.scales,
          load_words(own.start[own.scales][offset + block_.scale_offset(group, 0)], row_bytes / 2));
      if (!block_.format.has_zero_points) continue;
      loaded.zero_points.push_back(convert<u32>(
          load(own.start[own.zero_points][offset + block_.zero_point_offset(group, 0)].as<u16>())));
    }
  }
}

/// One row's 32 weights from 32·`part` on.
Words StageWeights::unpack_word(const Loaded& loaded, int part, int row) const {
  const Word& codes = loaded.codes[2 * part + row];
  const auto zero_point = [&] {
    return loaded.zero_points[part * WeightBlock::kWordDepth / block_.format.group] >> 8 * row &
           0xff;
  };
  const auto fold = [&] {
    if (!block_.is_folded()) return k_.constant<u32>(kE4m3Headroom);
    return byte_times(k_, loaded.scales[row], part, 1, 0);
  };
  if (block_.is_nvfp4())
    return nvfp4_to_halves(k_, activations_, codes, loaded.scales[2 * row + part / 2],
                           part % 2 * 2);
  if (block_.format.type == WeightType::mxfp4) {
    return block_.is_for_e4m3
               ? mxfp4_to_e4m3(k_, codes, fold())
               : mxfp4_to_halves(k_, activations_, codes,
                                 block_.is_folded() ? loaded.scales[row] : k_.constant<u32>(0),
                                 part);
  }
  if (!block_.is_for_e4m3) {
    const Word& scales = loaded.scales[part * WeightBlock::kWordDepth / block_.format.group];
    if (rounds_at_once_) return symmetric_times_scale(k_, codes, scales, row);
    Words pairs =
        int4_to_halves(k_, activations_, codes,
                       block_.format.has_zero_points ? std::optional{zero_point()} : std::nullopt);
    if (!rounds_) return pairs;
    return times_scale(k_, activations_, pairs, scales, *block_.format.scale_type, row);
  }
  return block_.format.has_zero_points ? asymmetric_to_e4m3(k_, codes, zero_point())
                                       : symmetric_to_e4m3(k_, codes);
}

tile::Fragments StageWeights::unpack(int first, int depth) const {
  tile::Fragments all{.dtype = activations_, .may_be_nan = false};
  for (const std::vector<Loaded>& slab : slabs_) {
    auto& fragments = all.slabs.emplace_back();
    for (int k = first; k < first + depth; k += WeightBlock::kWordDepth) {
      const int part = k % WeightBlock::kDepth / WeightBlock::kWordDepth;
      const Words upper = unpack_word(slab[k / WeightBlock::kDepth], part, 0);
      const Words lower = unpack_word(slab[k / WeightBlock::kDepth], part, 1);
      for (std::size_t i = 0; i < upper.size(); i += 2) {
        Fragment words{upper[i], lower[i], upper[i + 1], lower[i + 1]};
        if (block_.is_for_e4m3) words = make_fragment(words);
        fragments.emplace_back(words.begin(), words.end());
      }
    }
  }
  return all;
}

std::vector<Val<f32>> StageWeights::scales(int k) const {
  std::vector<Val<f32>> all;
  if (block_.is_folded()) return all;
  const DType type = *block_.format.scale_type;
  const int group = k % WeightBlock::kDepth / block_.format.group;
  for (const std::vector<Loaded>& slab : slabs_) {
    const Words& words = slab[k / WeightBlock::kDepth].scales;
    const auto pair = is_half(type) ? unpack_widened(tile::register_type(type), words[group])
                                    : std::vector{reinterpret<f32>(words[2 * group]),
                                                  reinterpret<f32>(words[2 * group + 1])};
    for (const Val<f32>& scale : pair) all.push_back(scale.named("scale"));
  }
  return all;
}

std::vector<Val<f32>> StageWeights::values(int first, int row) const {
  const int part = first % WeightBlock::kDepth / WeightBlock::kWordDepth;
  std::vector<Val<f32>> all;
  for (const Word& word : unpack_word(slabs_.front()[first / WeightBlock::kDepth], part, row)) {
    if (block_.is_for_e4m3) {
      for (int byte = 0; byte < 4; ++byte)
        all.push_back(tile::widened(activations_, word >> 8 * byte & 0xff, Type::f32).as<f32>());
    } else {
      const auto pair = unpack_widened(tile::register_type(activations_), word);
      all.insert(all.end(), pair.begin(), pair.end());
    }
  }
  const std::vector<Val<f32>> of_group = scales(first);
  for (Val<f32>& value : all) {
    value = value * unit_of(block_, activations_);
    if (!of_group.empty()) value = value * of_group[row];
  }
  return all;
}

float StageWeights::unit_of(const WeightBlock& block, DType activations) {
  if (block.is_nvfp4()) return WeightBlock::kNvfp4Gain;
  if (!block.is_for_e4m3)
    return block.format.type == WeightType::int4 && activations == DType::bf16 ? kBf16Int4Unit : 1;
  if (block.is_folded()) return 1.0F / (1 << kE4m3Headroom);
  return block.format.has_zero_points ? 0x1p9F : 1;
}

float StageWeights::unit_of(const DecodeBlueprint& plan, DType activations) {
  return plan.rounds_at_once ? kRoundedAtOnceUnit : unit_of(plan.block, activations);
}

}  // namespace ptxgen::decode_detail
