#pragma once

#include <ptxgen/tile/sums.hpp>

/// Numbers that belong to whole rows, as a softmax or a norm needs them. They are Sums of one
/// column, so `per_row[sum]` is the number for a sum's row. The four lanes that share a row each
/// have a copy. All three need sums from a core of make_core().
namespace ptxgen::tile {

/// New registers, one for each of the thread's rows of `sums`.
[[nodiscard]] Sums per_row(const Sums& sums, std::string_view name, ptx::In<ptx::Dynamic> initial);

/// Over all the columns of the sums. The whole warp must take part. The maximum ignores a NaN.
[[nodiscard]] Sums row_max(const Sums& sums);
[[nodiscard]] Sums row_sum(const Sums& sums);

}  // namespace ptxgen::tile
