"""The products of a mixture of experts."""

from collections.abc import Sequence
from typing import Any

from ptxgen import _core
from ptxgen._products import Tensor, Weights


def with_layout(weights: Any) -> tuple[Any, Sequence[int]]:
    return (weights.data, weights.layout) if isinstance(weights, Weights) else (weights, ())


def grouped_matmul(
    x: Tensor,
    w: Any,
    offsets: Any,
    *,
    out: Tensor | None = None,
    out_dtype: str | None = None,
    x_scale: Any = None,
    w_scale: Any = None,
    bias: Any = None,
    activation: str | None = None,
    indices: Any = None,
) -> Tensor:
    """`x[offsets[g - 1]:offsets[g]] @ w[g]` for every group g, in one launch.

    `x` is M x K, and `offsets` has the int32 row at which each group ends. Later rows of the result
    are not written. `w` is groups x K x N, or the `Weights` of all groups' layers, fused.

    For FP8 and int8, `w_scale` is float32 with a value for each group, or is groups x N, or is
    groups x K/128 x N/128. `x_scale` then has one value, M values, or M x K/128. `bias` is
    groups x N. `activation` is one of `matmul`'s, or `clamped_swiglu`.

    With `indices`, which are int32, `x[indices]` takes the place of `x` without being copied, also
    for `x_scale`. An index that is negative or too large gives a row of zeros.
    """
    return _core.grouped_matmul(
        x,
        with_layout(w),
        offsets,
        out,
        out_dtype,
        x_scale,
        w_scale,
        bias,
        activation or "none",
        indices,
    )


def experts(
    x: Tensor,
    ids: Any,
    router_weights: Any,
    gate_up: Any,
    down: Any,
    *,
    out: Tensor | None = None,
    gate_up_scale: Any = None,
    down_scale: Any = None,
    gate_up_bias: Any = None,
    down_bias: Any = None,
    activation: str = "swiglu",
    first_expert: int = 0,
) -> Tensor:
    """For each token, the weighted sum of `activation(x @ gate_up[id]) @ down[id]`.

    `ids` and `router_weights` have x's shape, but with a token's choices along the last axis.
    Weights, scales and biases are as in `grouped_matmul`, and the gate and up outputs alternate.
    With 8-bit weights, or weights packed for e4m3, the rows are rounded before each product.

    The weights are those of the experts from `first_expert` on. Any other id adds nothing.
    """
    return _core.experts(
        x,
        ids,
        router_weights,
        with_layout(gate_up),
        with_layout(down),
        out,
        gate_up_scale,
        down_scale,
        gate_up_bias,
        down_bias,
        activation,
        first_expert,
    )
