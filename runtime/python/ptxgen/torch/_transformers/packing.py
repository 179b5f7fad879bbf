"""Packs the layers of a plan, on all cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

from transformers.utils.logging import tqdm

import ptxgen
from ptxgen._errors import error_of
from ptxgen.torch._linear import check_sizes
from ptxgen.torch._transformers.experts import is_experts
from ptxgen.torch._transformers.mlp import HALVES, is_swiglu
from ptxgen.torch._transformers.plan import Slot, bias_of
from ptxgen.torch._transformers.stacks import PROJECTIONS, Gating, gating_of, pack_stack

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


@dataclass
class Packed:
    weights: list[ptxgen.Weights]  # For each slot,
    gating: Gating | None = None  # or with this, for a Stack of them all.


def in_threads(
    title: str, work: Callable[[_Item], _Result], items: Sequence[_Item]
) -> list[_Result]:
    if not items:
        return []
    pool = ThreadPoolExecutor(len(os.sched_getaffinity(0)))
    try:
        return list(tqdm(pool.map(work, items), desc=title, total=len(items)))
    finally:
        pool.shutdown(cancel_futures=True)


def _read(checkpoint: Any, slot: Slot) -> list[ptxgen.Layer]:
    layers = list(map(checkpoint.read, slot.layers))
    for name, layer in zip(slot.layers, layers, strict=True):
        check_sizes(name, layer, (slot.sizes[0] // len(layers), slot.sizes[1]))
    return [ptxgen.Layer.interleave(*layers)] if slot.alternates else layers


def _pack(checkpoint: Any, slot: Slot) -> ptxgen.Weights:
    if len(slot.layers) != 1:
        return ptxgen.Layer.fuse(_read(checkpoint, slot)).pack()
    weights: ptxgen.Weights = checkpoint.pack(slot.layers[0])
    check_sizes(slot.layers[0], weights, slot.sizes)
    return weights


def _stack(checkpoint: Any, slots: dict[str, list[Slot]], gating: Gating) -> dict[str, Packed]:
    """Both projections of a mixture, or neither."""
    stacks = {}
    for parameter, own in slots.items():
        if own[0].is_stack:
            weights: ptxgen.Weights | None = _pack(checkpoint, own[0])
        elif isinstance(checkpoint, ptxgen.Checkpoint):
            interleaves = parameter.endswith(PROJECTIONS[0]) and not gating.alternates
            weights = pack_stack([_read(checkpoint, slot) for slot in own], interleaves)
        else:
            weights = None
        if weights is None:
            return {}
        stacks[parameter] = Packed([weights], gating)
    return stacks


def _pair(checkpoint: Any, gate: Slot, up: Slot) -> ptxgen.Weights | None:
    if not isinstance(checkpoint, ptxgen.Checkpoint):
        weights: ptxgen.Weights | None = checkpoint.pair_of(gate.layers[0], up.layers[0])
        if weights is not None:
            check_sizes(gate.layers[0], weights, (2 * gate.sizes[0], gate.sizes[1]))
        return weights
    layers = _read(checkpoint, gate) + _read(checkpoint, up)
    try:
        return ptxgen.Layer.interleave(*layers).pack()
    except ptxgen.InvalidArgument:
        return None  # They group their inputs in different ways.


def pack_pairs(
    model: Any, checkpoint: Any, slots: dict[str, list[Slot]]
) -> dict[str, ptxgen.Weights]:
    """By the path of each MLP whose gate and up can be one layer."""
    mlps = {}
    for path, module in model.named_modules():
        own = [slots.get(f"{path}.{name}.weight") for name in HALVES]
        if all(own) and is_swiglu(module):
            mlps[path] = [each[0] for each in own if each]
    pairs = in_threads("Packing MLPs", lambda own: _pair(checkpoint, *own), list(mlps.values()))
    return {path: pair for path, pair in zip(mlps, pairs, strict=True) if pair is not None}


def pack_slots(
    model: Any, checkpoint: Any, slots: dict[str, list[Slot]], kept: set[str]
) -> dict[str, Packed]:
    """By parameter. `kept` has those that transformers loads."""
    mixtures = []
    for path, module in model.named_modules():
        names = [f"{path}.{name}" for name in PROJECTIONS]
        is_whole = all(name in slots and bias_of(name) not in kept for name in names)
        if is_whole and is_experts(module) and (gating := gating_of(module)):
            mixtures.append(({name: slots[name] for name in names}, gating))
    packed: dict[str, Packed] = {}
    for each in in_threads("Packing experts", lambda job: _stack(checkpoint, *job), mixtures):
        packed |= each

    rest = [(name, slot) for name, own in slots.items() if name not in packed for slot in own]
    for name, slot in rest:
        if slot.is_stack:
            raise error_of("unsupported", f"{name} was saved for experts that compute otherwise")
    weights = in_threads("Packing 4-bit layers", lambda job: _pack(checkpoint, job[1]), rest)
    for (name, _), own in zip(rest, weights, strict=True):
        packed.setdefault(name, Packed([])).weights.append(own)
    return packed
