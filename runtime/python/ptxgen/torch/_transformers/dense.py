"""Finds the quantized layers that have no kernel, and what dequantizes each."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import ptxgen
from ptxgen.torch._transformers.stored import StoredModel, stack_of

Reader = Callable[[str], tuple[Any, Any]]  # From a layer's name to its weights and its bias.


def _dequantize(checkpoint: Any, name: str) -> tuple[Any, Any]:
    layer = checkpoint.read(name)
    return layer.dequantize(), layer.bias


def readers_of(
    checkpoint: ptxgen.Checkpoint, folder: Path, stored: StoredModel, layers: list[str]
) -> dict[str, Reader]:
    """For those 4-bit `layers`, and for the 8-bit ones that the model has."""
    readers: dict[str, Reader] = dict.fromkeys(layers, partial(_dequantize, checkpoint))
    has_scaled = False
    for key in checkpoint.left_out:
        layer, _, kind = key.rpartition(".")
        if stored.destination_of_layer(layer) is None:
            continue
        if kind in ("qweight", "weight_packed"):
            readers[layer] = checkpoint.dequantize_8_bits
        has_scaled |= kind == "weight" and stored.dtype_of(key).startswith(("F8", "I8"))
    if has_scaled:
        scaled = ptxgen.ScaledCheckpoint(folder)
        plain = (layer for layer in scaled.layers if stack_of(layer) is None)
        own = filter(stored.destination_of_layer, plain)
        readers |= dict.fromkeys(own, partial(_dequantize, scaled))
    return readers
