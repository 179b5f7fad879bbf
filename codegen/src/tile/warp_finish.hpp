#pragma once

#include <ptxgen/tile/finish.hpp>

namespace ptxgen::tile {

/// Like write_sums, but all of a warp's threads must call it. For an Accumulator and a column-major
/// matrix of 16 bits, they trade sums first, so that each store fills whole sectors. So
/// they do for a row-major one of s32, which then takes half as many requests to L2.
void write_sums_as_warp(const Sums& sums, const GlobalTensor& matrix);

}  // namespace ptxgen::tile
