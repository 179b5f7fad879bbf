#pragma once

#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/math.hpp>

#include "call.hpp"

namespace ptxgen::python {

inline void check_floats(const Tensor& tensor, const Axes& shape) {
  require(tensor.dtype() == DType::f32 && tensor.shape == shape,
          "{} is {} of {}, but must be {} of float32", tensor.name, tensor.shape, tensor.type,
          shape);
}

/// The block scales of a matrix, or of each of a stack. They have its axes, so `of` is A if K is
/// the last of those and B if not. With `is_gated`, the gates and the ups each have their own
/// blocks.
inline GemmScale block_scales(Call& call, nb::handle given, std::string_view name,
                              const Tensor& matrix, GemmOperand of, bool is_gated = false) {
  require(!given.is_none(), "{} is missing, but block scales need it", name);
  const Tensor tensor = call.matrices(given, name);
  Axes shape = matrix.shape;
  const std::int64_t matrices = is_gated ? 2 : 1;
  shape[-1] = matrices * ceil_div(shape[-1], matrices * kScaleBlock);
  if (of == GemmOperand::b) shape[-2] = ceil_div(shape[-2], kScaleBlock);
  check_floats(tensor, shape);
  const int along = of == GemmOperand::a ? -1 : -2;
  const int across = of == GemmOperand::a ? -2 : -1;
  // An axis of one has the stride 0.
  const bool is_row_major = shape[along] == 1 || tensor.strides[along] == 1;
  GemmScale scale{tensor.memory(), shape.size() > 2 ? tensor.strides[0] : 0};
  scale.layout = is_row_major ? Layout::row_major : Layout::column_major;
  if (const std::int64_t ld = tensor.strides[is_row_major ? across : along]; ld != 0) scale.ld = ld;
  return scale;
}

}  // namespace ptxgen::python
