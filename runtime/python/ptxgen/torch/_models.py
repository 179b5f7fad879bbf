"""Whole models with 4-bit layers."""

import sys
import warnings
from collections.abc import Iterable
from os import PathLike
from typing import Any

import torch
from torch import nn

import ptxgen
from ptxgen._errors import some_of
from ptxgen.torch._linear import QuantLinear, check_sizes, sizes_of


def from_pretrained(
    path: str | PathLike[str], device: torch.device | str = "cuda", **options: Any
) -> Any:
    """A model of transformers, of the class that its config names, with its 4-bit layers in ptxgen.

    `path` is a folder or a name on the Hugging Face Hub. `device="cpu"` runs on the simulator.
    `options`, such as `dtype` or `device_map`, go to that class's own `from_pretrained`.
    """
    from ptxgen.torch._transformers import loading

    return loading.load(path, device, options)


def use_in_transformers() -> None:
    """From now on, transformers' own `from_pretrained` loads 4-bit checkpoints through ptxgen."""
    from ptxgen.torch._transformers import loading

    loading.take_over_methods()


def _like(module: nn.Module) -> dict[str, Any]:
    is_swapped = isinstance(module, QuantLinear)
    tensors = (module.weight,) if is_swapped else (*module.parameters(), *module.buffers())
    return {
        "device": next((each.device for each in tensors if not each.is_meta), "cpu"),
        "dtype": next((each.dtype for each in tensors if each.is_floating_point()), torch.bfloat16),
    }


def _check_rest(model: nn.Module, swapped: list[str], others: set[str]) -> None:
    """transformers gives random values to what it finds no plain tensor for."""
    transformers = sys.modules.get("transformers")
    if transformers is None or not isinstance(model, transformers.PreTrainedModel):
        return
    from ptxgen.torch._transformers.loading import left_as_codes

    left = left_as_codes(model).keys() - {f"{name}.weight" for name in swapped}
    if lost := left - {f"{name}.weight" for name in others}:
        raise ptxgen.InvalidArgument(
            f"{some_of(lost)} would have no values, as they are quantized but cannot be swapped;"
            " load the model with ptxgen.torch.from_pretrained"
        )
    if left:
        warnings.warn(f"{some_of(left)} are quantized but not swapped yet", stacklevel=3)


def swap_layers(
    model: nn.Module,
    checkpoint: ptxgen.Checkpoint | str | PathLike[str],
    *,
    layers: Iterable[str] | None = None,
    activations: str = "bf16",
    batch_invariant: bool = False,
) -> list[str]:
    """Replaces each module that has the name of one of the checkpoint's 4-bit layers.

    The new one is on the old one's device, or on the CPU if that was `meta`. `layers` picks some.
    It returns their names, and after an error the model is as it was.
    """
    if not isinstance(checkpoint, ptxgen.Checkpoint):
        checkpoint = ptxgen.Checkpoint(checkpoint)
    names = list(checkpoint.layers if layers is None else layers)
    modules = dict(model.named_modules(remove_duplicate=False))
    if missing := [name for name in names if name not in modules]:
        raise ptxgen.InvalidArgument(
            f"the model has no module for {len(missing)} of the layers, such as {missing[0]}"
        )
    others = {name.rpartition(".")[0] for name in checkpoint.left_out} & modules.keys()
    if others and layers is None:
        raise ptxgen.InvalidArgument(f"these are quantized, but not to 4 bits: {some_of(others)}")
    _check_rest(model, names, {name for name in checkpoint.layers if sizes_of(modules.get(name))})
    swapped = {}
    for name in names:
        module = modules[name]
        if (sizes := sizes_of(module)) is None:
            raise ptxgen.InvalidArgument(
                f"{name} is a {type(module).__name__}, and no linear layer"
            )
        weights = checkpoint.pack(name, activations)
        check_sizes(name, weights, sizes)
        swapped[name] = QuantLinear(weights, batch_invariant=batch_invariant, **_like(module))
    for name, layer in swapped.items():
        model.set_submodule(name, layer)
    return names
