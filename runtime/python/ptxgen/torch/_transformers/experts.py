"""Runs the experts of a mixture. A projection is a Stack, a list of 4-bit layers, or a tensor."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from ptxgen.torch._experts import packed_experts
from ptxgen.torch._operators import autocast
from ptxgen.torch._transformers.stacks import ACTIVATIONS, Stack

Projection = Callable[[Tensor], Tensor]


def is_experts(module: nn.Module) -> bool:
    """Whether it takes an implementation from `ALL_EXPERTS_FUNCTIONS`."""
    return hasattr(module, "_apply_gate") and hasattr(module, "is_transposed")


def _project(experts: Any, name: str, expert: int, x: Tensor) -> Tensor:
    weights, biases = getattr(experts, name), getattr(experts, f"{name}_bias", None)
    if isinstance(weights, nn.ModuleList):
        y = weights[expert](x)
    else:
        y = functional.linear(x, weights[expert].mT if experts.is_transposed else weights[expert])
    return y if biases is None else y + biases[expert]


@torch.compiler.disable
def _one_by_one(
    ups: Sequence[Projection],
    activation: Projection,
    downs: Sequence[Projection],
    tokens: Tensor,
    ids: Tensor,
    shares: Tensor,
) -> Tensor:
    """The host waits for the router's `ids`."""
    choices = ids.shape[-1]
    slots = ids.flatten().argsort(stable=True).split(ids.flatten().bincount().tolist())
    results = tokens.new_zeros(ids.numel(), tokens.shape[-1])
    # Higher ids are those of another GPU's experts.
    for up, down, own in zip(ups, downs, slots, strict=False):
        if len(own) != 0:
            results[own] = down(activation(up(tokens[own // choices]))).to(results.dtype)
    return (results.unflatten(0, ids.shape) * shares.unsqueeze(-1)).sum(-2).to(tokens.dtype)


def _together(gate_up: Stack, down: Stack, tokens: Tensor, ids: Tensor, shares: Tensor) -> Tensor:
    # After a property such as `weights`, dynamo would check all the model's guards in every step.
    weights = [(each.all.packed, each.all._layout) for each in (gate_up, down)]
    return packed_experts(tokens, ids, shares, weights[0], weights[1], gate_up.activation)


class _WithGradients(torch.autograd.Function):
    """The backward pass dequantizes one layer of experts at a time, and runs them again."""

    @staticmethod
    def forward(ctx: Any, gate_up: Stack, down: Stack, *inputs: Tensor) -> Tensor:
        ctx.stacks = gate_up, down
        ctx.save_for_backward(*inputs)
        return _together(gate_up, down, *inputs)

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        (gate_up, down), (tokens, ids, shares) = ctx.stacks, ctx.saved_tensors
        gate = ACTIVATIONS[gate_up.activation]
        with torch.enable_grad():
            tokens, shares = (each.detach().requires_grad_() for each in (tokens, shares))
            parts = gate_up.dequantize(tokens.dtype), gate, down.dequantize(tokens.dtype)
            result = _one_by_one(*parts, tokens, ids, shares)
        of_tokens, of_shares = torch.autograd.grad(
            result, (tokens, shares), gradient, materialize_grads=True
        )
        return None, None, of_tokens, None, of_shares


def run_experts(experts: Any, tokens: Tensor, ids: Tensor, shares: Tensor) -> Tensor:
    if isinstance(experts.down_proj, Stack):
        if torch.is_autocast_enabled(tokens.device.type):
            (tokens,), shares = autocast(tokens.device.type, tokens), shares.float()
        is_trained = torch.is_grad_enabled() and (tokens.requires_grad or shares.requires_grad)
        run: Any = _WithGradients.apply if is_trained else _together
        return run(experts.gate_up_proj, experts.down_proj, tokens, ids, shares)
    first, activation = (
        ("gate_up_proj", experts._apply_gate) if experts.has_gate else ("up_proj", experts.act_fn)
    )
    ups, downs = (
        [partial(_project, experts, name, expert) for expert in range(len(experts.down_proj))]
        for name in (first, "down_proj")
    )
    return _one_by_one(ups, activation, downs, tokens, ids, shares)
