"""The operators `torch.ops.ptxgen.grouped_matmul` and `torch.ops.ptxgen.experts`."""

from collections.abc import Sequence
from typing import Any, cast

import torch
from torch import Tensor

import ptxgen
from ptxgen import _core
from ptxgen._experts import with_layout
from ptxgen.torch._decode import _sizes_of, with_aligned_rows
from ptxgen.torch._operators import define, is_unwatched
from ptxgen.torch._products import _with_lines

Packed = tuple[Tensor, Sequence[int]]  # Weights, and their layout if they have 4 bits.


def _packed(tensor: Tensor | None) -> Tensor | None:
    return None if tensor is None else tensor.contiguous()


def _scales(tensor: Tensor | None) -> Tensor | None:
    return _with_lines(tensor) if tensor is not None and tensor.dim() == 3 else _packed(tensor)


def _run_grouped(
    x: Tensor,
    w: Tensor,
    layout: list[int],
    offsets: Tensor,
    x_scale: Tensor | None,
    w_scale: Tensor | None,
    bias: Tensor | None,
    activation: str,
    indices: Tensor | None = None,
) -> Tensor:
    has_blocks = w_scale is not None and w_scale.dim() == 3
    x_scale = _with_lines(x_scale) if has_blocks and x_scale is not None else _packed(x_scale)
    return _core.grouped_matmul(
        with_aligned_rows(x),
        (_with_lines(w), layout),
        offsets.contiguous(),
        None,
        None,
        x_scale,
        _scales(w_scale),
        _packed(bias),
        activation,
        _packed(indices),
    )


def _fake_grouped(
    x: Tensor,
    w: Tensor,
    layout: list[int],
    offsets: Tensor,
    x_scale: Tensor | None,
    w_scale: Tensor | None,
    bias: Tensor | None,
    activation: str,
    indices: Tensor | None = None,
) -> Tensor:
    m = (x if indices is None else indices).shape[0]
    n = _sizes_of(layout)[0] // offsets.shape[0] if layout else w.shape[-1]
    is_exact = x.dtype == torch.int8 and x_scale is None and w_scale is None
    dtype = torch.int32 if is_exact else torch.bfloat16 if x.element_size() == 1 else x.dtype
    return x.new_empty((m, n // 2 if activation.lower().endswith("swiglu") else n), dtype=dtype)


def _run_experts(
    x: Tensor,
    ids: Tensor,
    router_weights: Tensor,
    gate_up: Tensor,
    gate_up_layout: list[int],
    down: Tensor,
    down_layout: list[int],
    gate_up_scale: Tensor | None,
    down_scale: Tensor | None,
    gate_up_bias: Tensor | None,
    down_bias: Tensor | None,
    activation: str,
    first_expert: int,
) -> Tensor:
    return _core.experts(
        with_aligned_rows(x),
        ids.contiguous(),
        router_weights.contiguous(),
        (_with_lines(gate_up), gate_up_layout),
        (_with_lines(down), down_layout),
        None,
        _scales(gate_up_scale),
        _scales(down_scale),
        _packed(gate_up_bias),
        _packed(down_bias),
        activation,
        first_expert,
    )


def _fake_experts(x: Tensor, *others: Any) -> Tensor:
    return x.new_empty(x.shape)


def _refuse_gradient(ctx: Any, gradient: Tensor) -> None:
    raise ptxgen.InvalidArgument("grouped_matmul and experts have no gradients")


_GROUPED = define(
    "grouped_matmul",
    "(Tensor x, Tensor w, int[] layout, Tensor offsets, Tensor? x_scale, Tensor? w_scale, "
    "Tensor? bias, str activation, Tensor? indices=None) -> Tensor",
    _run_grouped,
    _fake_grouped,
)
_EXPERTS = define(
    "experts",
    "(Tensor x, Tensor ids, Tensor router_weights, Tensor gate_up, int[] gate_up_layout, "
    "Tensor down, int[] down_layout, Tensor? gate_up_scale, Tensor? down_scale, "
    "Tensor? gate_up_bias, Tensor? down_bias, str activation, int first_expert) -> Tensor",
    _run_experts,
    _fake_experts,
)
for _operator in (_GROUPED, _EXPERTS):
    torch.library.register_autograd(_operator, _refuse_gradient)


def grouped_matmul(
    x: Tensor,
    w: Tensor | ptxgen.Weights,
    offsets: Tensor,
    *,
    x_scale: Tensor | None = None,
    w_scale: Tensor | None = None,
    bias: Tensor | None = None,
    activation: str | None = None,
    indices: Tensor | None = None,
) -> Tensor:
    """`ptxgen.grouped_matmul` as an operator. It has no gradients."""
    return cast(
        Tensor,
        _GROUPED(
            x, *with_layout(w), offsets, x_scale, w_scale, bias, activation or "none", indices
        ),
    )


def packed_experts(
    x: Tensor,
    ids: Tensor,
    router_weights: Tensor,
    gate_up: Packed,
    down: Packed,
    activation: str,
    scales_and_biases: tuple[Tensor | None, ...] = (None, None, None, None),
    first_expert: int = 0,
) -> Tensor:
    tokens = (x, ids, router_weights)
    is_plain = is_unwatched(*tokens, gate_up[0], down[0], *scales_and_biases)
    run: Any = _run_experts if is_plain else _EXPERTS
    return cast(Tensor, run(*tokens, *gate_up, *down, *scales_and_biases, activation, first_expert))


def experts(
    x: Tensor,
    ids: Tensor,
    router_weights: Tensor,
    gate_up: Tensor | ptxgen.Weights,
    down: Tensor | ptxgen.Weights,
    *,
    gate_up_scale: Tensor | None = None,
    down_scale: Tensor | None = None,
    gate_up_bias: Tensor | None = None,
    down_bias: Tensor | None = None,
    activation: str = "swiglu",
    first_expert: int = 0,
) -> Tensor:
    """`ptxgen.experts` as an operator. It has no gradients."""
    return packed_experts(
        x,
        ids,
        router_weights,
        with_layout(gate_up),
        with_layout(down),
        activation,
        (gate_up_scale, down_scale, gate_up_bias, down_bias),
        first_expert,
    )
