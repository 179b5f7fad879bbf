#include <ptxgen/detail/tile/transposed_writer.hpp>

#include <ptxgen/support/format.hpp>
#include <ptxgen/support/math.hpp>

namespace ptxgen::tile {
namespace {

using namespace ptx;

constexpr int kBuffers = 2;
constexpr int kFewestColumns = 16;
constexpr int kMostColumns = 64;
constexpr int kElementBytes = 2;
constexpr int kVector = kCoreRowBytes / kElementBytes;
constexpr int kLanesPerRow = 4;

int columns_within(int room, const TeamShape& team, const AccumulatorShape& sums) {
  const int fit = room / (team.consumers * kBuffers * kWidestSwizzle);
  return std::clamp(fit / kFewestColumns * kFewestColumns, kFewestColumns,
                    std::min(kMostColumns, round_up(sums.columns, kFewestColumns)));
}

}  // namespace

TransposedWriter::Plan::Plan(SharedPlan& memory, int limit, const TeamShape& team,
                             const AccumulatorShape& sums)
    : columns{columns_within(limit - round_up(memory.bytes(), kWidestSwizzle), team, sums)},
      buffers{memory.reserve("output, transposed", team.consumers * kBuffers,
                             columns * kWidestSwizzle, kWidestSwizzle)} {}

Sums TransposedWriter::pair_rows(const Sums& sums) const {
  const Val<pred> is_even = (team_.lane / kLanesPerRow % 2 == 0).named("is_even_row");
  const Val<u32> neighbour = team_.lane ^ kLanesPerRow;
  Sums paired = sums;
  paired.shape.reset();
  paired.first.row = select(is_even, sums.first.row, sums.first.row + (kCoreRows - 1));
  for (std::size_t upper = 0; upper < sums.values.size(); upper += upper % 2 == 0 ? 1 : 3) {
    const std::size_t lower = upper + 2;
    const Value high{sums.values[upper].handle()};
    const Value low{sums.values[lower].handle()};
    const Value other = shuffle(select(is_even, low, high), neighbour);
    paired.values[upper].set(select(is_even, high, other));
    paired.values[lower].set(select(is_even, other, low));
    paired.offsets[lower].row -= kCoreRows - 1;
  }
  return paired;
}

/// A row of the box is a column of the sums. Each two sums are a lane's part of a core matrix.
void TransposedWriter::stage(const Shared<u8>& buffer, const Box& box,
                             std::span<const Var<Dynamic>> sums) const {
  const Val<u32>& lane = team_.lane;
  const int side_by_side = box.columns / kWarpsPerWarpgroup / kCoreRows;
  const Val<u32> matrix = lane / kCoreRows;
  const Val<u32> row = mad(matrix / side_by_side % 2, kCoreRows, lane % kCoreRows);
  const Val<u32> piece = mad(team_.warp % kWarpsPerWarpgroup, side_by_side, matrix % side_by_side);
  const Shared<u8> own = buffer[box.swizzle(mad(row, box.row_bytes(), piece * kCoreRowBytes))];
  // After pair_rows(), the even rows of lanes have the upper half, and the odd ones the lower.
  const Val<u32> source = lane % 16 / kLanesPerRow * 8 + lane / 16 * kLanesPerRow + lane % 4;
  for (int first = 0; first < box.rows; first += kFewestColumns) {
    std::vector<Argument> arguments{own[first * box.row_bytes()]};
    const int matrices = std::min(box.rows - first, kFewestColumns) / kCoreRows * side_by_side;
    for (int i = 0; i < matrices; ++i, sums = sums.subspan(2)) {
      const Val<u32> word =
          pack_rounded(register_type(box.dtype), sums[0].as<f32>(), sums[1].as<f32>());
      arguments.emplace_back(side_by_side == 1 ? shuffle(word, source) : word);
    }
    team_.k.instruction(formatted("stmatrix.sync.aligned.m8n8.x{}.trans.shared.b16", matrices),
                        arguments);
  }
}

void TransposedWriter::copy_out(const Shared<u8>& buffer, const Box& box,
                                const GlobalTensor& matrix, const Coordinates& corner) const {
  Kernel& k = team_.k;
  const Val<u64>& pitch = matrix.pitch.value();
  const Val<u32> thread = team_.thread % kWarpgroupSize;
  const Val<u32> lines = min(matrix.columns - corner.column, box.rows).named("lines");
  const auto address = [&](const Val<u32>& line, const Val<u32>& row) {
    return matrix.start[convert<u64>(corner.column + line) * pitch].as<u16>()[row];
  };
  const auto in_vectors = [&] {
    const int across = box.columns / kVector;
    const Val<u32> line = thread / across;
    const Val<u32> row = mad(thread % across, kVector, corner.row);
    const Val<u32> end = select(row < matrix.rows, lines, 0);
    const Shared<u8> from = buffer[box.swizzle(thread * kCoreRowBytes)];
    const Global<u16> to = address(line, row);
    const int pass = kWarpgroupSize / across;
    const auto read = [&](int first) { return load_words(from[first * box.row_bytes()], 4); };
    std::vector<std::vector<Val<u32>>> early;
    for (int first = 0; first + pass <= box.rows; first += pass) early.push_back(read(first));
    for (int first = 0; first < box.rows; first += pass) {
      const Global<u16> own = to.plus_bytes(pitch * first);
      k.if_(line + first < end, [&] {
        const auto words = first + pass <= box.rows ? early[first / pass] : read(first);
        k.instruction("st.global.v4.u32", {own, words[0], words[1], words[2], words[3]});
      });
    }
  };
  const auto one_by_one = [&] {
    k.for_("element", thread, lines * box.columns, kWarpgroupSize, [&](const Val<u32>& index) {
      const Val<u32> row = corner.row + index % box.columns;
      const Val<u16> value = load(buffer[box.swizzle(index * kElementBytes)].as<u16>());
      k.if_(row < matrix.rows, [&] { store(address(index / box.columns, row), value); });
    });
  };
  const Val<u64> all_bits =
      address_of(matrix.start) | pitch | convert<u64>(matrix.rows * kElementBytes);
  k.if_else((all_bits % kCoreRowBytes == 0).named("is_aligned"), in_vectors, one_by_one);
}

void TransposedWriter::write(const Sums& sums, const AccumulatorShape& shape,
                             const GlobalTensor& matrix, const Coordinates& origin) const {
  Kernel& k = team_.k;
  const int slab_rows = kSlabRows * static_cast<int>(sums.values.size()) / shape.registers();
  const Val<u32> first_row = mad(team_.consumer_in_tile(), shape.slabs * slab_rows, origin.row);
  const auto sync = [&] { sync_warpgroup(k, team_.consumer() + 1); };
  // With two buffers, a thread that fills one has seen all others finish with it.
  for (int slab = 0; slab < shape.slabs; ++slab) {
    sync();
    for (int column = 0; column < shape.columns; column += plan_.columns) {
      const Box box{matrix.dtype, std::min(plan_.columns, shape.columns - column), slab_rows};
      const Coordinates corner{first_row + slab * slab_rows, origin.column + column};
      k.if_(corner.column < matrix.columns, [&] {
        const Shared<u8> buffer = plan_.buffers.at(
            team_.memory, team_.consumer() * kBuffers + column / plan_.columns % kBuffers);
        stage(buffer, box,
              std::span{sums.values}.subspan((slab * shape.columns + column) * slab_rows /
                                             kWarpgroupSize));
        sync();
        copy_out(buffer, box, matrix, corner);
      });
    }
  }
}

}  // namespace ptxgen::tile
