#pragma once

/// Between a product and its reduction kernel, sums lie as wgmma holds them: in fragments of 16
/// rows by 8 columns, with a vector of four for each lane.
namespace ptxgen::tile {

inline constexpr int kFragmentRows = 16;
inline constexpr int kFragmentColumns = 8;
inline constexpr int kFragmentBytes = kFragmentRows * kFragmentColumns * sizeof(float);
inline constexpr int kVectorBytes = 4 * sizeof(float);
inline constexpr int kL2LineBytes = 128;

}  // namespace ptxgen::tile
