"""The operators `torch.ops.ptxgen.decode` and `torch.ops.ptxgen.dequantize`."""

from collections.abc import Sequence
from typing import Any, cast

import torch
from torch import Tensor

import ptxgen
from ptxgen import _core
from ptxgen.torch._operators import define, follow_autocast, is_unwatched
from ptxgen.torch._products import activation_named, matmul

_ROW_ALIGNMENT = 16
_DTYPES = {torch.bfloat16: "bf16", torch.float16: "f16", torch.float32: "f32"}


def with_aligned_rows(x: Tensor) -> Tensor:
    is_usable = x.is_contiguous() and x.data_ptr() % _ROW_ALIGNMENT == 0
    return x if is_usable else x.clone(memory_format=torch.contiguous_format)


def _run_decode(
    x: Tensor,
    data: Tensor,
    layout: Sequence[int],
    batch_invariant: bool,
    activation: str | None = None,
    residual: Tensor | None = None,
    round_weights: bool = False,
) -> Tensor:
    x = with_aligned_rows(x)
    if residual is not None:
        residual = residual.contiguous()
    return _core.decode(x, layout, data, None, batch_invariant, activation, residual, round_weights)


def _sizes_of(layout: Sequence[int]) -> tuple[int, int]:
    return _core.sizes_of([int(each) for each in layout])


def _fake_decode(
    x: Tensor,
    data: Tensor,
    layout: list[int],
    batch_invariant: bool,
    activation: str | None = None,
    *rest: Any,
) -> Tensor:
    outputs = _sizes_of(layout)[0]
    return x.new_empty((*x.shape[:-1], outputs // 2 if activation == "swiglu" else outputs))


def _keep_weights(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, data, ctx.layout, _, ctx.activation, residual, _ = inputs
    ctx.has_residual = residual is not None
    ctx.save_for_backward(data, None if ctx.activation is None else x)


def _decode_gradient(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    data, x = ctx.saved_tensors
    inner = gradient
    if ctx.activation is not None:
        product = _DECODE(x, data, ctx.layout, False)
        (inner,) = torch.func.vjp(activation_named(ctx.activation), product)[1](gradient)
    of_x = matmul(inner, _DEQUANTIZE(data, ctx.layout, gradient.dtype))
    return of_x, None, None, None, None, gradient if ctx.has_residual else None, None


def _fake_dequantize(data: Tensor, layout: list[int], dtype: torch.dtype) -> Tensor:
    return data.new_empty(_sizes_of(layout), dtype=dtype)


def _run_dequantize(data: Tensor, layout: list[int], dtype: torch.dtype) -> Tensor:
    if dtype not in _DTYPES:
        raise ptxgen.InvalidArgument(f"dtype is {dtype}, but must be bfloat16, float16 or float32")
    return _core.dequantize(layout, data, _DTYPES[dtype])


_DECODE = define(
    "decode",
    "(Tensor x, Tensor data, int[] layout, bool batch_invariant, str? activation=None,"
    " Tensor? residual=None, bool round_weights=False) -> Tensor",
    _run_decode,
    _fake_decode,
)
torch.library.register_autograd(_DECODE, _decode_gradient, setup_context=_keep_weights)
follow_autocast(_DECODE, operands=1)

_DEQUANTIZE = define(
    "dequantize",
    "(Tensor data, int[] layout, ScalarType dtype) -> Tensor",
    _run_dequantize,
    _fake_dequantize,
)


def decode_packed(
    x: Tensor,
    data: Tensor,
    layout: Sequence[int],
    batch_invariant: bool,
    activation: str | None = None,
    residual: Tensor | None = None,
    round_weights: bool = False,
) -> Tensor:
    run = _run_decode if is_unwatched(x, residual) else _DECODE
    return run(x, data, layout, batch_invariant, activation, residual, round_weights)


def decode(
    x: Tensor,
    weights: ptxgen.Weights,
    *,
    batch_invariant: bool = False,
    activation: str | None = None,
    residual: Tensor | None = None,
    round_weights: bool = False,
) -> Tensor:
    """`ptxgen.decode` for any strides, with autocast and gradients for `x` and `residual`.

    The weights' data must be a tensor on x's device.
    """
    return decode_packed(
        x, weights.data, weights.layout, batch_invariant, activation, residual, round_weights
    )


def dequantize(weights: ptxgen.Weights, dtype: torch.dtype = torch.bfloat16) -> Tensor:
    """The N x K weights, rounded to bfloat16, float16 or float32, on their data's device."""
    return cast(Tensor, _DEQUANTIZE(weights.data, weights.layout, dtype))
