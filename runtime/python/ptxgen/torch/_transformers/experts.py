"""The experts of a mixture, where each projection is a list of 4-bit layers."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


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
def run_experts(experts: Any, tokens: Tensor, ids: Tensor, shares: Tensor) -> Tensor:
    """Runs one expert after another, so the host waits for the router's `ids`."""
    choices = ids.shape[-1]
    slots = ids.flatten().argsort(stable=True).split(ids.flatten().bincount().tolist())
    results = tokens.new_zeros(ids.numel(), tokens.shape[-1])
    # Higher ids are those of another GPU's experts.
    for expert, own in enumerate(slots[: len(experts.down_proj)]):
        if len(own) == 0:
            continue
        x = tokens[own // choices]
        if experts.has_gate:
            inner = experts._apply_gate(_project(experts, "gate_up_proj", expert, x))
        else:
            inner = experts.act_fn(_project(experts, "up_proj", expert, x))
        results[own] = _project(experts, "down_proj", expert, inner).to(results.dtype)
    return (results.unflatten(0, ids.shape) * shares.unsqueeze(-1)).sum(-2).to(tokens.dtype)
