"""The operators `torch.ops.ptxgen.matmul` and `torch.ops.ptxgen.decode`."""

from typing import Any, cast

import torch
from torch import Tensor

import ptxgen

_ROW_ALIGNMENT = 16


def _with_lines(matrices: Tensor) -> Tensor:
    """A compiler may choose any strides, and these are the ones that need no copy."""
    is_usable = matrices.dim() >= 2 and any(
        matrices.stride(along) == 1 and matrices.stride(across) >= matrices.size(along)
        for along, across in ((-1, -2), (-2, -1))
    )
    return matrices if is_usable else matrices.contiguous()


def _matmul(a: Tensor, b: Tensor) -> Tensor:
    return ptxgen.matmul(_with_lines(a), _with_lines(b))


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
    needs_a, needs_b = ctx.needs_input_grad
    return (
        matmul(gradient, b.mT).sum_to_size(a.shape).view(given_a.shape) if needs_a else None,
        matmul(a.mT, gradient).sum_to_size(b.shape).view(given_b.shape) if needs_b else None,
    )


def _decode(x: Tensor, data: Tensor, layout: list[int], batch_invariant: bool) -> Tensor:
    if not x.is_contiguous() or x.data_ptr() % _ROW_ALIGNMENT != 0:
        x = x.clone(memory_format=torch.contiguous_format)
    return ptxgen.decode(x, ptxgen.Weights(tuple(layout), data), batch_invariant=batch_invariant)


def _fake_decode(x: Tensor, data: Tensor, layout: list[int], batch_invariant: bool) -> Tensor:
    return x.new_empty((*x.shape[:-1], ptxgen.Weights(tuple(map(int, layout)), data).n))


def _refuse_gradient(ctx: Any, gradient: Tensor) -> None:
    raise NotImplementedError("ptxgen's 4-bit layers are for inference, and have no gradient")


torch.library.define("ptxgen::matmul", "(Tensor a, Tensor b) -> Tensor")
torch.library.impl("ptxgen::matmul", ("cpu", "cuda"), _matmul)
torch.library.register_fake("ptxgen::matmul", _fake_matmul)
torch.library.register_autograd("ptxgen::matmul", _matmul_gradients, setup_context=_keep_operands)

torch.library.define(
    "ptxgen::decode", "(Tensor x, Tensor data, int[] layout, bool batch_invariant) -> Tensor"
)
torch.library.impl("ptxgen::decode", ("cpu", "cuda"), _decode)
torch.library.register_fake("ptxgen::decode", _fake_decode)
torch.library.register_autograd("ptxgen::decode", _refuse_gradient)


def matmul(a: Tensor, b: Tensor) -> Tensor:
    """`ptxgen.matmul` for any strides, with gradients."""
    return cast(Tensor, torch.ops.ptxgen.matmul.default(a, b))


def decode(x: Tensor, weights: ptxgen.Weights, *, batch_invariant: bool = False) -> Tensor:
    """`ptxgen.decode` for any strides. The weights' data must be a tensor on x's device."""
    y = torch.ops.ptxgen.decode.default(x, weights.data, weights.layout, batch_invariant)
    return cast(Tensor, y)
