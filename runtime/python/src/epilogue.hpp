#pragma once

#include <ptxgen/detail/one_call.hpp>
#include <ptxgen/support/fail.hpp>
#include <ptxgen/support/text.hpp>

#include "tensor.hpp"

/// The arguments for an epilogue, which both products take.
namespace ptxgen::python {

inline detail::LayerEpilogue::Activation activation_of(std::optional<std::string_view> name) {
  constexpr std::array<std::string_view, 5> kNames{"none", "relu", "gelu", "silu", "swiglu"};
  return static_cast<detail::LayerEpilogue::Activation>(
      name ? index_of_name("activation", *name, kNames) : 0);
}

/// Those of the result, where the product has `columns`.
inline std::int64_t columns_after(const detail::LayerEpilogue& epilogue, std::int64_t columns) {
  if (epilogue.activation != detail::LayerEpilogue::Activation::swiglu) return columns;
  require(columns % 2 == 0, "the product has {} columns, but swiglu needs pairs", columns);
  return columns / 2;
}

inline void check_shape(const Tensor& tensor, const Axes& shape) {
  if (tensor.shape == shape) return;
  fail(ErrorCode::invalid_argument, "{} is {}, but must be {}", tensor.name, tensor.shape, shape);
}

}  // namespace ptxgen::python
