#include <ptxgen/tile/thread_loads.hpp>

#include <numeric>

#include <ptxgen/ptx/instructions.hpp>

#include "tile/conversion.hpp"

namespace ptxgen::tile {
namespace {

using namespace ptx;

/// A tile's corner and the matrix's size, as the tile's panels count them.
struct Frame {
  Frame(const OperandTile& tile, const GlobalMatrix& matrix, const Val<u32>& origin,
        const Val<u32>& step)
      : corner{origin, step * tile.depth}, end{matrix.extent, matrix.depth} {
    if (tile.major == Major::k) return;
    std::swap(corner.row, corner.column);
    std::swap(end.row, end.column);
  }

  Coordinates corner;
  Coordinates end;
};

}  // namespace

void copy_vectors(const Team& team, const Stage& stage, const StagedTile& staged,
                  const GlobalMatrix& matrix, const Val<u32>& origin, const Val<u32>& step) {
  const OperandTile& tile = staged.tile;
  const Box panel = tile.panel();
  const Frame frame{tile, matrix, origin, step};
  const int bytes = size_of(tile.dtype);
  // It is a multiple of 8, so a thread's place in the swizzle is the same in every pass.
  const int pass_rows = kWarpgroupSize * kCoreRowBytes / panel.row_bytes();
  const Val<u32> offset = team.thread * kCoreRowBytes;
  const Val<u32> own_row = offset / panel.row_bytes();
  const Val<u32> row = frame.corner.row + own_row;
  const Val<u32> column = frame.corner.column + offset % panel.row_bytes() / bytes;
  const Shared<u8> to = stage.buffer(staged.buffers)[panel.swizzle(offset)];
  const Global<u8> from =
      matrix.start[convert<u64>(row) * matrix.pitch][convert<u64>(column) * bytes];

  for (int i = 0; i < tile.panels(); ++i) {
    const Val<u32> left = frame.end.column - min(column + i * panel.columns, frame.end.column);
    const Val<u32> in_row = min(left, kCoreRowBytes / bytes) * bytes;
    for (int first = 0; first < panel.rows; first += pass_rows) {
      const Val<u32> valid = select(row + first < frame.end.row, in_row, 0);
      const Global<u8> source = from[matrix.pitch * first][i * panel.row_bytes()];
      const auto copy = [&] {
        cp_async(to[i * panel.bytes() + first * panel.row_bytes()], source, valid);
      };
      first + pass_rows <= panel.rows ? copy() : team.k.if_(own_row < panel.rows - first, copy);
    }
  }
}

void copy_elements(const Team& team, const Stage& stage, const StagedTile& staged,
                   const GlobalMatrix& matrix, const Val<u32>& origin, const Val<u32>& step) {
  constexpr int kAtOnce = 16;
  const OperandTile& tile = staged.tile;
  const Box panel = tile.panel();
  const Frame frame{tile, matrix, origin, step};
  const int bytes = size_of(tile.dtype);
  const Type element = unsigned_type(bytes);
  const int elements = tile.bytes() / bytes;
  const int at_once = std::gcd(elements / kWarpgroupSize, kAtOnce);
  const Shared<u8> to = stage.buffer(staged.buffers);

  team.k.for_(
      "element", team.thread, elements, at_once * kWarpgroupSize, [&](const Val<u32>& first) {
        std::vector<Value> values;
        for (int i = 0; i < at_once; ++i) {
          const Val<u32> index = first + i * kWarpgroupSize;
          const Val<u32> line = index / panel.columns;
          Coordinates at{
              frame.corner.row + line % panel.rows,
              mad(line / panel.rows, panel.columns, frame.corner.column) + index % panel.columns};
          const Val<pred> is_inside = (at.row < frame.end.row) & (at.column < frame.end.column);
          if (matrix.major != tile.major) std::swap(at.row, at.column);
          values.push_back(load_if(
              is_inside, matrix.start[convert<u64>(at.row) * matrix.pitch].as(element)[at.column]));
        }
        for (int i = 0; i < at_once; ++i) {
          store(to[panel.swizzle((first + i * kWarpgroupSize) * bytes)].as(element),
                bytes == 1 ? convert(element, values[i]) : values[i]);
        }
      });
}

}  // namespace ptxgen::tile
