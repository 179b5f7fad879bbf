"""The experts of a mixture, with one 4-bit layer for each projection of them all."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

import ptxgen
from ptxgen import _core
from ptxgen.torch._decode import dequantize
from ptxgen.torch._linear import QuantLinear
from ptxgen.torch._products import activation_named

PROJECTIONS = ("gate_up_proj", "down_proj")

_MOST_EXPERTS = 1024
_OUTPUT_STEP = 64


def _clamped_swiglu(x: Tensor) -> Tensor:
    gate = x[..., ::2].clamp(max=7)
    return (x[..., 1::2].clamp(-7, 7) + 1) * gate * torch.sigmoid(1.702 * gate)


# Of alternating gates and ups.
ACTIVATIONS = {"swiglu": activation_named("swiglu"), "clamped_swiglu": _clamped_swiglu}


@dataclass(frozen=True)
class Gating:
    activation: str
    alternates: bool  # Else the model has all its gates first.


class Stack(nn.Module):
    """One projection of all the experts. Gates and ups alternate."""

    def __init__(self, layer: QuantLinear, count: int, activation: str) -> None:
        super().__init__()
        self.all = layer
        self.count = count
        self.activation = activation

    def __setattr__(self, name: str, value: Any) -> None:
        """PEFT's `all-linear` wraps that layer too, but it is never called."""
        if name == "all" and not isinstance(value, QuantLinear):
            warnings.warn("4-bit experts take no adapter, and stay as they are", stacklevel=1)
        else:
            super().__setattr__(name, value)

    def dequantize(self, dtype: torch.dtype) -> list[Callable[[Tensor], Tensor]]:
        """Each expert's projection, for autograd."""
        weights = dequantize(self.all.weights, dtype).chunk(self.count)
        biases = self.all.bias.to(dtype).chunk(self.count)
        return [
            lambda x, own=own: functional.linear(x, *own)  # type: ignore[misc]
            for own in zip(weights, biases, strict=True)
        ]


def of_all_sizes(length: int) -> Tensor:
    """Rows of numbers that tell activations apart, clamped ones too."""
    x = torch.arange(8.0 * length, dtype=torch.float32, device="cpu").view(8, -1).sin()
    return x * torch.logspace(-2, 5, 8, dtype=torch.float32, device="cpu").unsqueeze(1)


def gating_of(experts: Any) -> Gating | None:
    """None unless `ptxgen.experts` computes what the module does, which is tried on numbers."""
    names = {name.removesuffix("_bias") for name, _ in experts.named_parameters()}
    if not experts.has_gate or names != set(PROJECTIONS):
        return None
    axis = 2 if experts.is_transposed else 1
    outputs, hidden = (getattr(experts, name).shape[axis] for name in PROJECTIONS)
    if outputs % _OUTPUT_STEP or hidden % _OUTPUT_STEP or len(experts.down_proj) > _MOST_EXPERTS:
        return None
    x = of_all_sizes(outputs)
    theirs = experts._apply_gate(x)
    for name, function in ACTIVATIONS.items():
        for alternates, pairs in ((False, torch.stack(x.chunk(2, -1), -1).flatten(1)), (True, x)):
            if torch.allclose(theirs, function(pairs), rtol=1e-5, atol=1e-7):
                return Gating(name, alternates)
    return None


def pack_stack(experts: list[list[ptxgen.Layer]], interleaves: bool) -> ptxgen.Weights | None:
    """Each expert has one layer or two. None if they group their inputs unlike, or out of order."""

    def interleaved(parts: list[ptxgen.Layer]) -> ptxgen.Layer:
        if len(parts) == 1:
            half = parts[0].n // 2
            parts = [parts[0].slice_outputs(first, half) for first in (0, half)]
        return ptxgen.Layer.interleave(*parts)

    try:
        layers = list(map(interleaved, experts) if interleaves else chain(*experts))
        weights = ptxgen.Layer.fuse(layers).pack()
    except ptxgen.InvalidArgument:
        return None
    return None if _core.sorts_inputs(weights.layout) else weights
