// tcgen05.mma and tcgen05.cp, which one thread starts for its block or for a pair.

#include <algorithm>
#include <cstring>

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

#include "instructions/descriptor.hpp"
#include "instructions/numbers.hpp"
#include "tensor_memory.hpp"

namespace ptxgen::sim {
namespace {

using ptx::Type;

constexpr int kDepthBits = 256;
constexpr int kDepthColumns = kDepthBits / 32;

[[noreturn]] void refuse(const Step& step, std::string_view what) {
  fail(ErrorCode::unsupported, "{}:{}: the simulator cannot run {}", step.program.kernel->name,
       step.instruction.line, what);
}

Descriptor descriptor_at(const Step& step, int lane, std::size_t source, const Block& block,
                         bool is_transposed) {
  const Bits bits = step.source(source)[lane];
  if ((bits >> 46) % 8 != 1)
    step.report(FindingKind::misuse, lane,
                "has the matrix descriptor {:#x}, whose bits 46 to 48 must be 1", bits);
  if ((bits >> 61 & 1) != 0) refuse(step, "a swizzle in pieces of 32 bytes");
  if ((bits >> 52 & 1) != 0) refuse(step, "a descriptor with an absolute leading offset");
  return {block, bits, is_transposed};
}

/// What an opcode says of a product, and where its operands stand among the sources.
struct Kind {
  static constexpr std::size_t kSums = 0, kA = 1, kB = 2, kDescriptor = 3, kMore = 4;

  explicit Kind(const Opcode& opcode)
      : is_pair{opcode.has("cta_group::2")},
        is_integer{opcode.has("kind::i8")},
        is_packed{opcode.has_any({"kind::mxf4", "kind::mxf4nvf4"})},
        a_is_staged{opcode.operands()[kA].kind != ptx::isa::OperandKind::tensor_memory},
        masks{opcode.operands()[kMore].kind == ptx::isa::OperandKind::vector
                  ? opcode.operands()[kMore].count
                  : 0},
        scales{!opcode.has("block_scale")                     ? 0
               : opcode.has_any({"block16", "scale_vec::4X"}) ? 4
               : is_packed                                    ? 2
                                                              : 1},
        accumulates{kMore + (scales != 0 ? 2 : masks)},
        types{split(is_packed                  ? "- e2m1"
                    : is_integer               ? "u8 s8"
                    : opcode.has("kind::f16")  ? "f16 bf16"
                    : opcode.has("kind::tf32") ? "- - tf32"
                                               : "e4m3 e5m2 - e2m3 e3m2 e2m1",
                    " ")} {}

  bool is_pair;
  bool is_integer;
  bool is_packed;
  bool a_is_staged;
  int masks;   ///< Words with a bit for each lane that is left alone.
  int scales;  ///< For each line of A and B.
  std::size_t accumulates;
  std::vector<std::string_view> types;  ///< By their numbers in an instruction descriptor.
};

/// One tcgen05.mma.
class Multiply {
 public:
  Multiply(const Step& step, int lane, const Kind& kind)
      : step_{step}, lane_{lane}, kind_{kind}, bits_{step.word(Kind::kDescriptor, lane)} {
    const int n = columns_;
    const int step_of_n = 8 * count_ * (kind.is_integer && (n > 32 || kind.is_pair) ? 2 : 1);
    const bool may_be_half = kind.scales == 0 || kind.is_pair;
    if (field(24, 5) * 16 != rows_ * count_ || (rows_ != kTensorLanes && !may_be_half) || n == 0 ||
        n > 256 || n % step_of_n != 0)
      complain(formatted("M = {} and N = {}", field(24, 5) * 16, n));
    const bool may_be_f16 = a_type_ == "f16" || a_format_.bits == 8;
    if (kind.is_integer != (sum_type_ == Type::s32) || (sum_type_ == Type::f16 && !may_be_f16))
      complain("that type of D");
    if (a_format_.bits == 16 && a_type_ != type_at(10)) complain("both f16 and bf16");
    if (field(2, 1) != 0) complain("a sparse A");
    if (kind.scales != 0 && field(31, 1) != 0) refuse(step, "a product with K = 96");
    if ((kind.is_packed && field(15, 2) != 0) || (!kind.a_is_staged && field(15, 1) != 0))
      complain("that operand transposed");
    if (a_format_.bits == 32 && field(15, 2) != 0) refuse(step, "a transposed tf32 operand");
  }

  void run() const {
    const Matrix b = read_b();
    for (int block = 0; block < count_; ++block) {
      for (int strip = 0; strip < kTensorLanes; strip += kStripLanes) {
        // 64 rows of one block take half of each quarter of the lanes. Those of a pair take all the
        // lanes, and half as many columns.
        const bool is_half = rows_ != kTensorLanes;
        if (is_half && !kind_.is_pair && strip % kWarpSize != 0) continue;
        const int width = is_half && kind_.is_pair ? columns_ / 2 : columns_;
        const Strip part{block, strip, is_half && !kind_.is_pair ? strip / 2 : strip % rows_,
                         width == columns_ ? 0 : strip / rows_ * width, width};
        multiply(part, b);
      }
    }
  }

 private:
  /// 16 lanes of D.
  struct Strip {
    int block;
    int lane;
    int row;
    int column;
    int columns;
  };

  [[nodiscard]] int field(int position, int bits) const {
    return static_cast<int>(low_bits(bits_ >> position, bits));
  }

  [[noreturn]] void complain(std::string_view what) const {
    step_.report(FindingKind::misuse, lane_,
                 "has the instruction descriptor {:#010x}, but cannot have {}", bits_, what);
  }

  [[nodiscard]] std::string_view type_at(int position) const {
    const auto number = static_cast<std::size_t>(field(position, 3));
    if (number >= kind_.types.size() || kind_.types[number] == "-") complain("that type");
    if (!kind_.is_packed && ptx::isa::bits_of_type(kind_.types[number]) < 8)
      refuse(step_, "a product of floats of 4 or 6 bits that are padded to bytes");
    return kind_.types[number];
  }

  [[nodiscard]] Type type_of_sums() const {
    if (kind_.scales != 0) return Type::f32;
    if (field(4, 2) == 3) complain("that type of D");
    return std::array{Type::f16, Type::f32, Type::s32}[field(4, 2)];
  }

  [[nodiscard]] TensorPlace place(std::size_t source) const {
    return TensorPlace::at(step_.address(source, lane_));
  }

  /// Each block of a pair has half of its columns.
  [[nodiscard]] Matrix read_b() const {
    const int own = columns_ / count_;
    Matrix all(depth_ * columns_);
    for (int block = 0; block < count_; ++block) {
      const Matrix part = descriptor_at(step_, lane_, Kind::kB, *blocks_[block], field(16, 1) != 0)
                              .read(step_, lane_, access_.reader(), b_format_, 0, own, depth_);
      for (int k = 0; k < depth_; ++k)
        std::copy_n(&part[k * own], own, &all[k * columns_ + block * own]);
    }
    if (field(13, 1) != field(14, 1)) std::ranges::transform(all, all.begin(), std::negate{});
    return all;
  }

  [[nodiscard]] Matrix read_a(const Strip& strip) const {
    Block& block = *blocks_[strip.block];
    if (kind_.a_is_staged) {
      return descriptor_at(step_, lane_, Kind::kA, block, field(15, 1) != 0)
          .read(step_, lane_, access_.reader(), a_format_, strip.row, kStripLanes, depth_);
    }
    const TensorPlace first = place(Kind::kA).plus(strip.lane, 0);
    access_.use(block, first, kDepthColumns, true, false);
    Matrix values(depth_ * kStripLanes);
    for (int row = 0; row < kStripLanes; ++row) {
      const std::uint32_t* cells = TensorMemory::of(block).cells_from(first.plus(row, 0));
      for (int k = 0, bit = 0; k < depth_; ++k, bit += a_format_.bits)
        values[k * kStripLanes + row] = a_format_.value(cells[bit / 32] >> bit % 32);
    }
    return values;
  }

  /// Each quarter of the lanes has its own copy of the scales: those of 32 lines in each column.
  void scale(const Strip& strip, bool is_a, Matrix& values, int lines, int first_line,
             int count) const {
    Block& block = *blocks_[strip.block];
    const int first_byte = field(is_a ? 29 : 4, 2);
    if (first_byte % kind_.scales != 0) complain("that first byte of its scales");
    const TensorPlace first =
        place(Kind::kMore + (is_a ? 0 : 1)).plus(strip.lane / kWarpSize * kWarpSize, 0);
    for (int i = 0; i < count; ++i) {
      const int line = is_a ? strip.row + i : i;
      const TensorPlace at = first.plus(line % kWarpSize, line / kWarpSize);
      if (line % kStripLanes == 0) access_.use(block, at, 1, true, false);
      const std::uint32_t cell = *TensorMemory::of(block).cells_from(at);
      for (int k = 0; k < depth_; ++k) {
        values[k * lines + first_line + i] *=
            value_of_scale(cell >> 8 * (first_byte + k * kind_.scales / depth_), field(23, 1) != 0);
      }
    }
  }

  [[nodiscard]] bool is_left_alone(int block, int lane) const {
    return kind_.masks != 0 &&
           has_lane(step_.word(Kind::kMore + (block * kTensorLanes + lane) / kWarpSize, lane_),
                    lane % kWarpSize);
  }

  void multiply(const Strip& strip, const Matrix& all_of_b) const {
    Matrix a = read_a(strip);
    Matrix scaled;
    if (kind_.scales != 0) {
      scale(strip, true, a, kStripLanes, 0, kStripLanes);
      scale(strip, false, scaled = all_of_b, columns_, strip.column, strip.columns);
    }
    const Matrix& b = kind_.scales != 0 ? scaled : all_of_b;
    const bool adds = step_.predicate(kind_.accumulates, lane_);
    const bool shrinks = step_.instruction.sources.size() > kind_.accumulates + 1;
    const double factor = shrinks ? 1.0 / (1U << step_.word(kind_.accumulates + 1, lane_)) : 1;
    Block& block = *blocks_[strip.block];
    const TensorPlace first = place(Kind::kSums).plus(strip.lane, 0);
    access_.use(block, first, strip.columns, adds, true);

    std::vector<double> sums(strip.columns);
    for (int row = 0; row < kStripLanes; ++row) {
      if (is_left_alone(strip.block, first.lane + row)) continue;
      std::ranges::fill(sums, 0);
      for (int k = 0; k < depth_; ++k)
        add_multiple(sums, a[k * kStripLanes + row], &b[k * columns_ + strip.column]);
      std::uint32_t* cells = TensorMemory::of(block).cells_from(first.plus(row, 0));
      for (int i = 0; i < strip.columns; ++i) {
        const double sum = sums[i] + (adds ? factor * value_of_sum(sum_type_, cells[i]) : 0);
        cells[i] = static_cast<std::uint32_t>(bits_of_sum(sum_type_, sum, field(3, 1) != 0));
      }
    }
  }

  /// In eights, which the compiler turns into vectors.
  static void add_multiple(std::span<double> sums, double factor, const float* terms) {
    for (std::size_t first = 0; first < sums.size(); first += 8) {
      for (std::size_t i = 0; i < 8; ++i) sums[first + i] += factor * terms[first + i];
    }
  }

  const Step& step_;
  int lane_;
  const Kind& kind_;
  std::uint32_t bits_;
  std::vector<Block*> blocks_ = blocks_of_group(step_, lane_, kind_.is_pair);
  int count_ = static_cast<int>(blocks_.size());
  int rows_ = field(24, 5) * 16 / count_ == kTensorLanes ? kTensorLanes : kTensorLanes / 2;
  int columns_ = field(17, 6) * 8;
  std::string_view a_type_ = type_at(7);
  OperandFormat a_format_{a_type_};
  OperandFormat b_format_{type_at(10)};
  Type sum_type_ = type_of_sums();
  int depth_ = kDepthBits / a_format_.bits;
  TensorAccess access_{step_, lane_};
};

/// Each block copies from its own shared memory. Fewer than 128 rows go to several quarters.
Semantics copy_rows(const Opcode& opcode) {
  const int pieces = opcode.has("128x256b") ? 2 : 1;
  const std::array<int, 4> sources = opcode.has("warpx4")          ? std::array{0, 0, 0, 0}
                                     : opcode.has("warpx2::02_13") ? std::array{0, 1, 0, 1}
                                     : opcode.has("warpx2::01_23") ? std::array{0, 0, 1, 1}
                                                                   : std::array{0, 1, 2, 3};
  return for_each_lane([=, is_pair = opcode.has("cta_group::2")](const Step& step, int thread) {
    constexpr int kPieceColumns = kCoreRowBytes / 4;
    const TensorAccess access{step, thread};
    const TensorPlace first = TensorPlace::at(step.address(0, thread));
    for (Block* block : blocks_of_group(step, thread, is_pair)) {
      const Descriptor from = descriptor_at(step, thread, 1, *block, false);
      for (int lane = 0; lane < kTensorLanes; ++lane) {
        if (lane % kStripLanes == 0)
          access.use(*block, first.plus(lane, 0), pieces * kPieceColumns, false, true);
        const int row = sources[lane / kWarpSize] * kWarpSize + lane % kWarpSize;
        for (int piece = 0; piece < pieces; ++piece) {
          std::memcpy(
              TensorMemory::of(*block).cells_from(first.plus(lane, piece * kPieceColumns)),
              from.read_row(step, thread, access.reader(), row, piece * kCoreRowBytes, 8).data(),
              kCoreRowBytes);
        }
      }
    }
  });
}

}  // namespace

Bound bind_tensor_product(const Opcode& opcode) {
  if (!opcode.is({"tcgen05"})) return std::nullopt;
  if (opcode.has("cp")) return copy_rows(opcode);
  if (!opcode.has("mma")) return std::nullopt;
  return for_each_lane([kind = Kind{opcode}](const Step& step, int lane) {
    Multiply{step, lane, kind}.run();
  });
}

}  // namespace ptxgen::sim
