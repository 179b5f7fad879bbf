#pragma once

#include <algorithm>

/// How the cores without wgmma arrange their threads, which decides the tiles that they can have.
namespace ptxgen::tile {

/// For fma, of a consumer's 128. Each has at least four columns.
inline int threads_across(int columns) { return std::min(columns / 4, 16); }

/// For mma.sync, whether the warps can stand two by two. Else they stand in a column.
inline bool warps_stand_square(int columns) { return columns % 32 == 0; }

}  // namespace ptxgen::tile
