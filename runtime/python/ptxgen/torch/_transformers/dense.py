"""Finds the quantized layers that have no kernel, and what dequantizes each."""

from collections.abc import Callable
from functools import partial
from typing import Any

import ptxgen
from ptxgen.torch._transformers.stored import StoredModel

Reader = Callable[[str], tuple[Any, Any]]  # From a layer's name to its weights and its bias.


def _dequantize(checkpoint: ptxgen.Checkpoint, name: str) -> tuple[Any, Any]:
    layer = checkpoint.read(name)
    return layer.dequantize(), layer.bias


def readers_of(
    checkpoint: ptxgen.Checkpoint, stored: StoredModel, layers: list[str]
) -> dict[str, Reader]:
    """For those 4-bit `layers`, and for the 8-bit ones that the model has."""
    readers: dict[str, Reader] = dict.fromkeys(layers, partial(_dequantize, checkpoint))
    for key in checkpoint.left_out:
        layer, _, kind = key.rpartition(".")
        has_bytes = kind == "weight" and stored.dtype_of(key).startswith(("F8", "I8"))
        has_codes = has_bytes or kind in ("qweight", "weight_packed")
        if has_codes and stored.destination_of_layer(layer):
            readers[layer] = checkpoint.dequantize_8_bits
    return readers
