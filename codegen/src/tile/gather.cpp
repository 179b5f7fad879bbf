#include "tile/gather.hpp"

#include <ptxgen/support/math.hpp>

namespace ptxgen::tile {

using namespace ptx;

Gather::Gather(const Team& team, const Groups& groups, const StagedTile& staged,
               const GlobalMatrix& x, const Groups::Place& place, const Val<u32>& warp)
    : team_{team},
      plan_{groups.plan()},
      staged_{staged},
      x_{x},
      first_line_{(warp * kWarpSize).named("first_line")},
      lines_{team.k.constant<u32>(staged.tile.extent)} {
  const StructParam& in = groups.parameter();
  x_.extent = in.field<u32>(offsetof(GroupsParameter, x_rows)).named("x_rows");
  const Val<u32>& first = plan_.has_tokens_in_rows ? place.origin.row : place.origin.column;
  if (plan_.width_step != 0) lines_ = max(place.token_end - first, 1).named("lines");
  const Global<u32> indices = in.field<Global<u32>>(offsetof(GroupsParameter, indices));
  for (int line = 0; line < staged.tile.extent; line += plan_.gathering_warps() * kWarpSize) {
    const Val<u32> token = first + first_line_ + team.lane + line;
    const Val<pred> exists = token < place.token_end;
    const Val<u32> index = load_if(exists, indices[token].as(Type::u32)).as<u32>();
    rows_.push_back(select(exists, index, x_.extent).named("x_row"));
  }
}

void Gather::copy(const Stage& stage, const Val<u32>& step) const {
  Kernel& k = team_.k;
  const OperandTile& tile = staged_.tile;
  const Box panel = tile.panel();
  const int bytes = size_of(tile.dtype);
  const int across = panel.row_bytes() / kCoreRowBytes;
  const int at_once = kWarpSize / across;
  constexpr int kPeriod = SharedPlan::kAlignment;
  const Val<u32> pitch = convert<u32>(x_.pitch);
  const Val<u32> column = mad(step, tile.depth, team_.lane % across * (kCoreRowBytes / bytes));
  const Global<u8> from = x_.start[convert<u64>(column) * bytes];
  std::vector<Val<u32>> rows_with;  // None has what lies past the end of K.
  rows_with.reserve(tile.panels());
  for (int i = 0; i < tile.panels(); ++i)
    rows_with.push_back(select(column + i * panel.columns < x_.depth, x_.extent, 0));
  const Shared<u8> buffer = stage.buffer(staged_.buffers);
  for (std::size_t run = 0; run < rows_.size(); ++run) {
    const Val<u32> first = first_line_ + run * plan_.gathering_warps() * kWarpSize;
    k.if_(first < lines_, [&] {
      // With all the shuffles first, their latencies overlap.
      const int lines = std::min(kWarpSize, tile.extent);
      std::vector<Val<u32>> rows;
      for (int line = 0; line < lines; line += at_once)
        rows.push_back(shuffle(rows_[run], team_.lane / across + line));
      for (int line = 0; line < lines; line += at_once) {
        const Val<u32> own = team_.lane / across + line;
        const Val<u32>& row = rows[line / at_once];
        const Global<u8> source = from[k.instruction("mul.wide.u32", {row, pitch}).front()];
        const Shared<u8> to = buffer[first * panel.row_bytes()][panel.swizzle(
            mad(team_.lane, kCoreRowBytes, line * panel.row_bytes() % kPeriod))]
                                    [line * panel.row_bytes() / kPeriod * kPeriod];
        const auto copy_row = [&] {
          for (int i = 0; i < tile.panels(); ++i) {
            k.instruction("cp.async.cg.shared.global",
                          {to[i * panel.bytes()], source[i * panel.row_bytes()], kCoreRowBytes,
                           (row >= rows_with[i]).named("is_zero")});
          }
        };
        tile.extent % kWarpSize == 0 ? copy_row() : k.if_(first + own < tile.extent, copy_row);
      }
    });
  }
}

}  // namespace ptxgen::tile
