#include "tile/narrowing.hpp"

namespace ptxgen::tile {
namespace {

using namespace ptx;

Sums first_columns(const Sums& sums, int columns) {
  Sums part{sums.k, {}, sums.first};
  part.shape = {sums.accumulator_shape().slabs, columns};
  for (std::size_t i = 0; i < sums.values.size(); ++i) {
    if (sums.offsets[i].column >= columns) continue;
    part.values.push_back(sums.values[i]);
    part.offsets.push_back(sums.offsets[i]);
  }
  return part;
}

}  // namespace

void with_narrowed(const Sums& sums, const Val<u32>& columns, int step,
                   const std::function<void(const Sums&)>& multiply) {
  // The shuffle shows ptxas that the lanes agree.
  const Val<u32> wanted = shuffle(columns, 0).named("width");
  const std::function<void(int, int)> among = [&](int fewest, int most) {
    if (fewest == most) return multiply(first_columns(sums, most * step));
    const int middle = (fewest + most) / 2;
    sums.k.if_else(
        wanted > middle * step, [&] { among(middle + 1, most); }, [&] { among(fewest, middle); });
  };
  among(1, sums.accumulator_shape().columns / step);
}

NarrowedTile::NarrowedTile(const TileSource& source, const Groups::Plan& plan,
                           const Val<u32>& first, const Val<u32>& end)
    : source_{source},
      box_{plan.box_tokens},
      first_{first},
      lines_{max((end - first + (box_ - 1)) / box_ * box_, box_).named("lines")},
      left_out_{((source.staged.tile.extent - lines_) *
                 (source.staged.tile.bytes() / source.staged.tile.extent))
                    .named("bytes_left_out")} {}

}  // namespace ptxgen::tile
