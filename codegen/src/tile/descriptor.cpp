#include "tile/descriptor.hpp"

#include <bit>

namespace ptxgen::tile::descriptor {

using namespace ptx;

namespace {

// A descriptor counts bytes in sixteens. Its low word holds the start address and the leading
// offset, and its high word the stride offset and the swizzle.
constexpr int kDescriptorUnit = 16;
constexpr unsigned kAddressMask = 0x3fff;
constexpr int kLeadingOffsetShift = 16;
constexpr int kSwizzleShift = 30;

unsigned high_word(const OperandTile& tile) {
  const Box panel = tile.panel();
  // 1, 2 and 3 stand for swizzles of 128, 64 and 32 bytes.
  const auto swizzle = static_cast<unsigned>(
      std::bit_width(static_cast<unsigned>(kWidestSwizzle / panel.swizzle_bytes())));
  return kCoreRows * panel.row_bytes() / kDescriptorUnit | swizzle << kSwizzleShift;
}

}  // namespace

Val<u32> low_word(const OperandTile& tile, const Shared<u8>& start) {
  // The leading offset is the distance between panels. A K-major wgmma stays inside one panel.
  const int leading = tile.major == Major::mn ? tile.panel().bytes() / kDescriptorUnit : 1;
  return (address_of(start) / kDescriptorUnit & kAddressMask) | leading << kLeadingOffsetShift;
}

Shared<u8> own_rows(const Team& team, const StagedTile& a) {
  const int bytes = a.tile.offset_of(a.tile.extent / team.shape.consumers, 0);
  return a.buffers.at(team.memory, 0)[team.consumer() * bytes];
}

Val<u32> in_stage(const StagedTile& staged, const Val<u32>& first_word, const Val<u32>& stage) {
  return mad(stage, staged.buffers.stride / kDescriptorUnit, first_word);
}

MatrixDescriptor describe(const OperandTile& tile, const Val<u32>& stage_word, int mn, int k) {
  return {pack(stage_word + tile.offset_of(mn, k) / kDescriptorUnit, high_word(tile)),
          tile.major == Major::mn};
}

}  // namespace ptxgen::tile::descriptor
