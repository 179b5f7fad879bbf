#include <ptxgen/tile/layout.hpp>

#include <algorithm>
#include <bit>

#include <ptxgen/detail/ptx/isa.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>

namespace ptxgen::tile {

using namespace ptx;

Type register_type(DType dtype) {
  if (const auto type = isa::find_type(to_string(dtype))) return *type;
  fail(ErrorCode::unsupported, "no register type holds one {}", to_string(dtype));
}

int multiply_depth(DType dtype) { return 2 * kCoreRowBytes / size_of(dtype); }

int Box::swizzle_bytes() const {
  const int bytes = row_bytes();
  return bytes > kCoreRowBytes && std::has_single_bit(static_cast<unsigned>(bytes)) ? bytes : 0;
}

namespace {

template <class Offset>
Offset swizzled(const Offset& plain, int swizzle_bytes) {
  if (swizzle_bytes == 0) return plain;
  // The number of the 128-byte line flips the number of the 16-byte piece within the row.
  constexpr int kLineToPiece = std::countr_zero(unsigned{kWidestSwizzle / kCoreRowBytes});
  return plain ^ ((plain >> kLineToPiece) & (swizzle_bytes - kCoreRowBytes));
}

}  // namespace

Val<u32> Box::swizzle(const Val<u32>& plain_offset) const {
  return swizzled(plain_offset, swizzle_bytes());
}

int Box::swizzle(int plain_offset) const { return swizzled(plain_offset, swizzle_bytes()); }

void OperandTile::check() const {
  if (dtype == DType::s32)
    fail(ErrorCode::unsupported, "a tile's type is s32, which no core takes");
  if (size_of(dtype) == 1 && major != Major::k)
    fail(ErrorCode::unsupported, "a tile's type is {}, which must lie along K", to_string(dtype));
  require(extent >= kCoreRows && extent <= kWidestTile && extent % kCoreRows == 0,
          "a tile's extent is {}, but must be {} to {} in steps of {}", extent, kCoreRows,
          kWidestTile, kCoreRows);
  const int least = std::max(multiply_depth(dtype), kCoreRows);
  require(
      depth >= least && depth <= kLargestTile && std::has_single_bit(static_cast<unsigned>(depth)),
      "a tile's depth is {}, but must be a power of two from {} to {}", depth, least, kLargestTile);
  require(sharers >= 1 && sharers <= kLargestCluster && can_be_sliced(),
          "a tile of {} lines cannot be cut into {} multiples of {}", panel().rows, slices(),
          kCoreRows);
}

Box OperandTile::panel() const {
  const int widest = kWidestSwizzle / size_of(dtype);
  if (major == Major::k) return {dtype, extent, std::min(depth, widest)};
  return {dtype, depth, widest};
}

int OperandTile::panels() const {
  return ceil_div(major == Major::k ? depth : extent, panel().columns);
}

Box OperandTile::slice() const {
  Box box = panel();
  box.rows /= slices();
  return box;
}

int OperandTile::offset_of(int mn, int k) const {
  const Box box = panel();
  const int row = major == Major::k ? mn : k;
  const int column = major == Major::k ? k : mn;
  return column / box.columns * box.bytes() + row * box.row_bytes() +
         column % box.columns * size_of(dtype);
}

}  // namespace ptxgen::tile
