"""The operators `torch.ops.ptxgen.matmul` and `torch.ops.ptxgen.linear`."""

from collections.abc import Callable
from functools import partial
from typing import Any, cast

import torch
from torch import Tensor
from torch.nn import functional

import ptxgen
from ptxgen import _core
from ptxgen.torch._operators import (
    autocast,
    define,
    follow_autocast,
    is_eager,
    is_unwatched,
    needs_gradient,
)

_ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": functional.relu,
    "gelu": partial(functional.gelu, approximate="tanh"),
    "silu": functional.silu,
    "swiglu": lambda y: functional.silu(y[..., 0::2]) * y[..., 1::2],
}


def _with_lines(matrices: Tensor) -> Tensor:
    """A compiler may choose any strides, and these are the ones that need no copy."""
    if matrices.is_contiguous():
        return matrices
    strides, sizes = matrices.stride(), matrices.shape
    is_usable = len(sizes) >= 2 and (
        (strides[-1] == 1 and strides[-2] >= sizes[-1])
        or (strides[-2] == 1 and strides[-1] >= sizes[-2])
    )
    return matrices if is_usable else matrices.contiguous()


def _rows_of(x: Tensor) -> Tensor:
    return x if x.dim() == 2 else x.unsqueeze(0).flatten(0, -2)


def _run_matmul(a: Tensor, b: Tensor, out_dtype: str | None = None) -> Tensor:
    return ptxgen.matmul(_with_lines(a), _with_lines(b), out_dtype=out_dtype)


def _fake_matmul(a: Tensor, b: Tensor) -> Tensor:
    shape = torch.matmul(a.new_empty(a.shape).float(), b.new_empty(b.shape).float()).shape
    return a.new_empty(shape, dtype=torch.bfloat16 if a.element_size() == 1 else a.dtype)


def _keep_operands(ctx: Any, inputs: tuple[Tensor, Tensor], output: Tensor) -> None:
    ctx.save_for_backward(*inputs)


def _matmul_gradients(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor | None]:
    given_a, given_b = a, b = ctx.saved_tensors
    if b.dim() == 1:
        b, gradient = b.unsqueeze(-1), gradient.unsqueeze(-1)
    if a.dim() == 1:
        a, gradient = a.unsqueeze(0), gradient.unsqueeze(-2)
    if b.dim() == 2:
        a, gradient = _rows_of(a), _rows_of(gradient)
    needs_a, needs_b = ctx.needs_input_grad
    return (
        matmul(gradient, b.mT).sum_to_size(a.shape).view(given_a.shape) if needs_a else None,
        matmul(a.mT, gradient).sum_to_size(b.shape).view(given_b.shape) if needs_b else None,
    )


def _run_linear(
    x: Tensor, weight: Tensor, bias: Tensor | None, activation: str | None, residual: Tensor | None
) -> Tensor:
    x, weight = _with_lines(x), _with_lines(weight)
    bias = None if bias is None else bias.contiguous()
    residual = None if residual is None else residual.contiguous()
    return _core.matmul(
        x, weight, None, None, None, None, False, bias, activation, residual, None, True
    )


def _fake_linear(
    x: Tensor, weight: Tensor, bias: Tensor | None, activation: str | None, residual: Tensor | None
) -> Tensor:
    return _fake_matmul(x, (weight[::2] if activation == "swiglu" else weight).mT)


def _keep_layer(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    x, weight, bias, ctx.activation, _ = inputs
    ctx.save_for_backward(x, weight, bias)


def _layer_gradients(
    needs: tuple[bool, ...], x: Tensor, weight: Tensor, gradient: Tensor
) -> tuple[Tensor | None, ...]:
    """Those of x, the weight and the bias."""
    rows = _rows_of(gradient)
    return (
        matmul(rows, weight).view(x.shape) if needs[0] else None,
        matmul(rows.mT, _rows_of(x)) if needs[1] else None,
        rows.sum(0) if needs[2] else None,
    )


def _linear_gradients(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    x, weight, bias = ctx.saved_tensors
    inner, needs = gradient, ctx.needs_input_grad
    if ctx.activation is not None:
        _, pull_back = torch.func.vjp(activation_named(ctx.activation), linear(x, weight, bias))
        (inner,) = pull_back(gradient)
    return *_layer_gradients(needs, x, weight, inner), None, gradient if needs[4] else None


def activation_named(name: str) -> Callable[[Tensor], Tensor]:
    if name not in _ACTIVATIONS:
        raise ptxgen.InvalidArgument(
            f"activation is {name!r}, but must be relu, gelu, silu or swiglu"
        )
    return _ACTIVATIONS[name]


_MATMUL = define("matmul", "(Tensor a, Tensor b) -> Tensor", _run_matmul, _fake_matmul)
torch.library.register_autograd(_MATMUL, _matmul_gradients, setup_context=_keep_operands)
follow_autocast(_MATMUL, operands=2)

_LINEAR = define(
    "linear",
    "(Tensor x, Tensor weight, Tensor? bias, str? activation, Tensor? residual) -> Tensor",
    _run_linear,
    _fake_linear,
)
torch.library.register_autograd(_LINEAR, _linear_gradients, setup_context=_keep_layer)
follow_autocast(_LINEAR, operands=2)


def _as_autocast_wants(x: Tensor) -> Tensor:
    return autocast("cuda", x)[0] if torch.is_autocast_enabled() else x


class _EagerLinear(torch.autograd.Function):
    """The operator takes the host several times as long, which a small layer would wait for.

    It casts the weight itself, so that float32 parameters need no kernel to widen their gradients.
    """

    @staticmethod
    def forward(
        ctx: Any, x: Tensor, weight: Tensor, bias: Tensor | None, residual: Tensor | None
    ) -> Tensor:
        operand = _as_autocast_wants(weight)
        ctx.save_for_backward(x, weight, operand)
        return _run_linear(x, operand, bias, None, residual)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (x, weight, operand), needs = ctx.saved_tensors, ctx.needs_input_grad
        of_residual = gradient if needs[3] else None
        if not is_unwatched(gradient, x, weight):
            return *_layer_gradients(needs, x, weight.to(operand.dtype), gradient), of_residual
        gradient = gradient.contiguous()
        rows, is_wide = _rows_of(gradient), weight.dtype is torch.float32
        return (
            _run_matmul(gradient, operand) if needs[0] else None,
            _run_matmul(rows.mT, _rows_of(x), "f32" if is_wide else None) if needs[1] else None,
            rows.sum(0, dtype=weight.dtype if is_wide else None) if needs[2] else None,
            of_residual,
        )


def _in_one_kernel(
    x: Tensor, weight: Tensor, bias: Tensor | None, activation: str | None, residual: Tensor | None
) -> Tensor:
    if is_eager((x, weight, bias, residual)):
        x = _as_autocast_wants(x)
        if not needs_gradient(x, weight, bias, residual):
            return _run_linear(x, _as_autocast_wants(weight), bias, activation, residual)
        if activation is None:
            return cast(Tensor, _EagerLinear.apply(x, weight, bias, residual))
    return cast(Tensor, _LINEAR(x, weight, bias, activation, residual))


def matmul(a: Tensor, b: Tensor) -> Tensor:
    """`ptxgen.matmul` for any strides, with gradients and autocast."""
    return (_run_matmul if is_unwatched(a, b) else _MATMUL)(a, b)


def linear(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    activation: str | None = None,
    residual: Tensor | None = None,
) -> Tensor:
    """`activation(x @ weight.T + bias) + residual`, with gradients and autocast.

    It is one kernel, unless a gradient will need the activation's input. `activation` is as in
    `ptxgen.matmul`.
    """
    if is_unwatched(x, weight, bias, residual):
        return _run_linear(x, weight, bias, activation, residual)
    if weight.dim() != 2:
        raise ptxgen.InvalidArgument(f"weight is {tuple(weight.shape)}, but must be a matrix")
    if activation is None or not needs_gradient(x, weight, bias):
        return _in_one_kernel(x, weight, bias, activation, residual)
    y = activation_named(activation)(linear(x, weight, bias))
    if residual is not None and residual.shape != y.shape:
        raise ptxgen.InvalidArgument(
            f"residual is {tuple(residual.shape)}, but must be {tuple(y.shape)}"
        )
    return y if residual is None else (y + residual).to(y.dtype)
