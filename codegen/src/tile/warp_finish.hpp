#pragma once

#include <ptxgen/tile/finish.hpp>

namespace ptxgen::tile {

/// Like write_sums, but all of a warp's threads must call it. For an Accumulator and a column-major
/// matrix of 16 bits, they trade sums first, so that each store fills whole sectors.
void write_sums_as_warp(const Sums& sums, const GlobalTensor& matrix);

}  // namespace ptxgen::tile
