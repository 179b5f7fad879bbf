"""The two products."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from ptxgen import _core

Tensor = TypeVar("Tensor")


def matmul(
    a: Tensor,
    b: Any,
    *,
    out: Tensor | None = None,
    out_dtype: str | None = None,
    a_scale: Any = None,
    b_scale: Any = None,
    tf32: bool = False,
    bias: Any = None,
    activation: str | None = None,
    residual: Any = None,
    scales: str | None = None,
) -> Tensor:
    """`a @ b`, with NumPy's rules for vectors and batches, on the current stream of a's library.

    `out_dtype` is `bf16`, `f16`, `f32` or `f64`: by default a's type, and `bf16` for FP8. For FP8,
    each scale is a number, or a float32 tensor with one value, or with one for each row of `a` and
    each column of `b`. `tf32` lets float32 use the tensor cores, which keep 11 bits.

    int8 gives exact int32, or takes such scales and gives `bf16` by default. With `scales="block"`,
    the scales of two FP8 matrices are M x K/128 and K/128 x N/128, rounded up.

    The same kernel goes on to `activation(a @ b + bias) + residual`, and rounds once. `bias` has a
    value for each column and `residual` the result's shape. `activation` is `relu`, `silu`,
    `gelu`, which is the form with tanh, or `swiglu`. That makes silu(gate) * up of each even column
    and the next, so the result has half as many.
    """
    return _core.matmul(
        a, b, out, out_dtype, a_scale, b_scale, tf32, bias, activation, residual, scales
    )


@dataclass(frozen=True, eq=False)
class Weights:
    """A packed 4-bit layer, from `Layer.pack` or `Checkpoint.pack`.

    `data` is a tensor of bytes and `layout` describes it. Every later release reads the two.
    """

    layout: tuple[int, ...]
    data: Any

    @property
    def n(self) -> int:
        return _core.sizes_of(self.layout)[0]

    @property
    def k(self) -> int:
        return _core.sizes_of(self.layout)[1]

    def to(self, convert: Callable[[Any], Any]) -> "Weights":
        """The same weights in another library or on a GPU, as in `weights.to(cupy.asarray)`."""
        return Weights(self.layout, convert(self.data))

    def unpack(self) -> _core.Layer:
        """A layer with the same weights. The data must be on the host."""
        return _core.unpack(self.layout, self.data)


def decode(
    x: Tensor,
    weights: Weights,
    *,
    out: Tensor | None = None,
    batch_invariant: bool = False,
    activation: str | None = None,
    residual: Any = None,
    round_weights: bool = False,
) -> Tensor:
    """`x @ W.T + bias`, for tokens of bfloat16 or float16 along the last axis of `x`.

    The result has x's type. Weights that were packed for e4m3 have the tokens rounded to that
    first. With `batch_invariant`, a token gets the same bits however many there are. `activation`
    and `residual` are as in `matmul`. `round_weights` lets more than 64 tokens be multiplied by
    int4 weights that are rounded to x's type, which is faster.
    """
    return _core.decode(
        x, weights.layout, weights.data, out, batch_invariant, activation, residual, round_weights
    )
