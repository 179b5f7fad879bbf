"""Compiles all the kernels that a loaded model will need."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch

from ptxgen import _core
from ptxgen.torch._linear import PackedModule
from ptxgen.torch._transformers.mlp import Half, Pair
from ptxgen.torch._transformers.packing import in_threads
from ptxgen.torch._transformers.stacks import Stack

_MOST_TOKENS = 64 * 4096


def _prepare_layer(layer: PackedModule, dtype: torch.dtype, tokens: int) -> None:
    activation = "swiglu" if isinstance(layer, Pair) else None
    like = layer.packed.new_empty(1, dtype=dtype)
    _core.prepare_decode(like, layer.weights.layout, tokens, activation)


def _prepare_experts(experts: Any, dtype: torch.dtype, tokens: int) -> None:
    layers = (experts.gate_up_proj.all, experts.down_proj.all)
    x = layers[0].packed.new_empty(1, layers[0].in_features, dtype=dtype)
    ids = x.new_empty(1, getattr(experts.config, "num_experts_per_tok", 1), dtype=torch.int64)
    gate_up, down = ((each.packed, each.weights.layout) for each in layers)
    # Some routers give float32.
    for shares in (x.new_empty(ids.shape), x.new_empty(ids.shape, dtype=torch.float32)):
        rest = (None, None, None, None, None, experts.gate_up_proj.activation, 0)
        _core.experts(x, ids, shares, gate_up, down, *rest, tokens)


def compile_kernels(model: Any, dtype: torch.dtype) -> None:
    def kind_of(layer: PackedModule) -> tuple[Any, ...]:
        return layer.packed.device, type(layer), layer.weights.layout

    stacked = {each.all for each in model.modules() if isinstance(each, Stack)}
    layers = {
        kind_of(each): each
        for each in model.modules()
        if isinstance(each, PackedModule) and not isinstance(each, Half) and each not in stacked
    }
    mixtures = {
        kind_of(each.gate_up_proj.all) + kind_of(each.down_proj.all): each
        for each in model.modules()
        if isinstance(getattr(each, "down_proj", None), Stack)
    }
    jobs: list[tuple[torch.device, Callable[[], None]]] = [
        (kind[0], partial(prepare, module, dtype, tokens))
        for prepare, modules, sizes in (
            (_prepare_experts, mixtures, _core.tokens_of_ranges),
            (_prepare_layer, layers, _core.prepared_tokens),
        )
        for tokens in sizes(_MOST_TOKENS)
        for kind, module in modules.items()
        if kind[0].type == "cuda"
    ]

    def run(job: tuple[torch.device, Callable[[], None]]) -> None:
        with torch.cuda.device(job[0]):
            job[1]()

    in_threads("Compiling", run, jobs)
