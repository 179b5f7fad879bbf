#include <ptxgen/tile/shared_tile.hpp>

#include <ptxgen/ptx/blackwell.hpp>

namespace ptxgen::tile {
namespace {

using namespace ptx;

// A descriptor counts bytes in sixteens. Its low word holds the start address and the leading
// offset, and its high word the stride offset and the swizzle.
constexpr int kDescriptorUnit = 16;
constexpr unsigned kAddressMask = 0x3fff;
constexpr int kLeadingOffsetShift = 16;

Val<u32> low_word(const Team& team, const StagedTile& staged, bool own_lines) {
  const OperandTile& tile = staged.tile;
  Shared<u8> start = staged.buffers.at(team.memory, 0);
  if (own_lines)
    start = start[team.consumer_in_tile() *
                  tile.offset_of(tile.extent / team.shape.consumers_per_tile(), 0)];
  // The leading offset is the distance between panels. A K-major wgmma stays inside one panel.
  const int leading = tile.major == Major::mn ? tile.panel().bytes() / kDescriptorUnit : 1;
  return (address_of(start) / kDescriptorUnit & kAddressMask) | leading << kLeadingOffsetShift;
}

std::uint64_t high_word(const Box& panel, Arch target) {
  return MatrixLayout{0, kCoreRows * panel.row_bytes(), panel.swizzle_bytes()}.bits(target) >> 32;
}

}  // namespace

Val<u32> byte_offset(const OperandTile& tile, const Val<u32>& mn, const Val<u32>& k) {
  const Box panel = tile.panel();
  const Val<u32>& row = tile.major == Major::k ? mn : k;
  const Val<u32>& column = tile.major == Major::k ? k : mn;
  const Val<u32> in_panel = mad(row, panel.columns, column % panel.columns) * size_of(tile.dtype);
  return mad(column / panel.columns, panel.bytes(), panel.swizzle(in_panel));
}

Descriptors::Descriptors(const Team& team, const StagedTile& staged, std::string_view name,
                         bool own_lines)
    : staged_{staged},
      name_{name},
      high_word_{high_word(staged.tile.panel(), team.k.arch())},
      low_word_{low_word(team, staged, own_lines).named(name_ + "_first_descriptor")} {}

Descriptors Descriptors::in_stage(const Val<u32>& stage) const {
  Descriptors moved = *this;
  moved.low_word_ = mad(stage, staged_.buffers.stride / kDescriptorUnit, low_word_)
                        .named(name_ + "_stage_descriptor");
  return moved;
}

MatrixDescriptor Descriptors::at(int mn, int k) const {
  const OperandTile& tile = staged_.tile;
  return {pack(low_word_ + tile.offset_of(mn, k) / kDescriptorUnit, high_word_)
              .named(name_ + "_descriptor"),
          tile.major == Major::mn};
}

}  // namespace ptxgen::tile
