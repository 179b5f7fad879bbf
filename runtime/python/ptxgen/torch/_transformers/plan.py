"""Decides which of a checkpoint's 4-bit layers stay 4-bit in a model."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from torch import nn
from transformers.pytorch_utils import Conv1D

from ptxgen._errors import InvalidArgument, error_of, some_of
from ptxgen.torch._linear import sizes_of
from ptxgen.torch._transformers.experts import is_experts
from ptxgen.torch._transformers.linear_experts import StackExperts
from ptxgen.torch._transformers.stored import Destination, StoredModel, stack_of

_EXPERT = re.compile(r"\.(\d+)\.[^.]+$")


@dataclass
class Slot:
    """What will be one QuantLinear."""

    layers: list[str]  # More than one are fused.
    sizes: tuple[int, int]
    is_stack: bool = False  # Of all the experts, as it was saved.
    alternates: bool = False  # The outputs of its two layers.


@dataclass
class Plan:
    slots: dict[str, list[Slot]] = field(default_factory=dict)  # By parameter; one for each expert.
    dense: list[str] = field(default_factory=list)  # The layers to dequantize.


def _linear_slots(module: nn.Module, layers: dict[str, Destination]) -> list[Slot] | None:
    # A subclass, such as a router, has a forward of its own.
    if type(module) not in (nn.Linear, Conv1D) or any(each.steps for each in layers.values()):
        return None
    sizes = sizes_of(module)
    return [Slot(list(layers), sizes)] if sizes and len(layers) == 1 else None


def _expert_slots(module: Any, name: str, layers: dict[str, Destination]) -> list[Slot] | None:
    count, n, k = getattr(module, name).shape
    sizes = (k, n) if module.is_transposed else (n, k)
    if all(layer.endswith("[all]") for layer in layers):
        return [Slot(list(layers), (count * sizes[0], sizes[1]), is_stack=True)]
    found = {}
    for layer, place in layers.items():
        if (stack := stack_of(layer)) and set(place.steps) <= {"Transpose"}:
            found[int(stack[1]), 0] = layer
        elif match := _EXPERT.search(layer):
            is_merged = place.steps in (("MergeModulelist",), ("MergeModulelist", "Concatenate"))
            if place.steps == (StackExperts.__name__,) or (is_merged and not module.is_transposed):
                found[int(match[1]), place.part] = layer
    parts = range(next(iter(layers.values())).parts)
    if found.keys() != {(expert, part) for expert in range(count) for part in parts}:
        return None
    alternates = len(parts) == 2 and not module.is_concatenated
    return [
        Slot([found[expert, part] for part in parts], sizes, alternates=alternates)
        for expert in range(count)
    ]


def plan_layers(model: Any, stored: StoredModel, layers: Iterable[str], wide: list[str]) -> Plan:
    """Parameters that match a pattern in `wide` need more range than 16 bits have."""
    by_parameter: dict[str, dict[str, Destination]] = defaultdict(dict)
    for layer in layers:
        if place := stored.destination_of_layer(layer):
            by_parameter[place.parameters[0]][layer] = place
    tied = {*model.all_tied_weights_keys, *model.all_tied_weights_keys.values()}
    plan = Plan()
    for parameter, own in by_parameter.items():
        path, _, name = parameter.rpartition(".")
        module = model.get_submodule(path)
        slots = (
            _expert_slots(module, name, own) if is_experts(module) else _linear_slots(module, own)
        )
        if slots and parameter not in tied and not any(re.search(p, parameter) for p in wide):
            plan.slots[parameter] = slots
        elif any(map(stack_of, own)):
            raise error_of("unsupported", f"{parameter} is stacked in a way that ptxgen cannot run")
        else:
            plan.dense += own
    return plan


def check_filled(model: Any, filled: set[str], quantized: dict[str, str]) -> None:
    """transformers would give the rest random values, or take codes for weights."""
    if quantized:
        raise error_of(
            "unsupported",
            f"these are quantized in a way that ptxgen cannot read: {some_of(quantized.values())}",
        )
    ties = model.all_tied_weights_keys
    sources = {ties.get(name, name) for name in filled}
    parameters = (name for name, _ in model.named_parameters(remove_duplicate=False))
    if missing := [name for name in parameters if ties.get(name, name) not in sources]:
        raise InvalidArgument(f"the checkpoint has no values for {some_of(missing)}")


def bias_of(parameter: str) -> str:
    stem = parameter.removesuffix(".weight")
    return f"{stem}_bias" if stem == parameter else f"{stem}.bias"
