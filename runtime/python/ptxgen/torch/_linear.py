"""A module for a 4-bit layer, and putting a checkpoint's into a model."""

from collections.abc import Iterable
from os import PathLike
from typing import Any

import torch
from torch import Tensor, nn

import ptxgen
from ptxgen.torch._operators import decode


class QuantLinear(nn.Module):
    """`nn.Linear` with 4-bit weights, for inference in bfloat16 or float16.

    Its two buffers hold the packed weights, with the bias, and their versioned layout.
    """

    packed: Tensor
    layout: Tensor

    def __init__(
        self,
        weights: ptxgen.Layer | ptxgen.Weights,
        *,
        device: torch.device | str | None = None,
        batch_invariant: bool = False,
    ) -> None:
        super().__init__()
        if isinstance(weights, ptxgen.Layer):
            weights = weights.pack()
        self.in_features = weights.k
        self.out_features = weights.n
        self.batch_invariant = batch_invariant
        self._layout = weights.layout
        self.register_buffer("packed", torch.as_tensor(weights.data, device=device))
        self.register_buffer("layout", torch.tensor(weights.layout, device=self.packed.device))

    def forward(self, x: Tensor) -> Tensor:
        weights = ptxgen.Weights(self._layout, self.packed)
        return decode(x, weights, batch_invariant=self.batch_invariant)

    def extra_repr(self) -> str:
        return f"in_features={self.in_features}, out_features={self.out_features}"

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *rest: Any) -> None:
        """The stored layer may have other groups or types of scale, and so another size."""
        layout, packed = state.get(prefix + "layout"), state.get(prefix + "packed")
        if (layout is None) != (packed is None):
            raise ptxgen.InvalidArgument(f"{prefix}layout and {prefix}packed must come together")
        if layout is not None:
            stored = ptxgen.Weights(tuple(layout.tolist()), packed)
            _check_sizes(prefix.rstrip(".") or "the layer", stored, self)
            self._layout = stored.layout
            if stored.data.shape != self.packed.shape:
                self.packed = self.packed.new_empty(stored.data.shape)
        super()._load_from_state_dict(state, prefix, *rest)


def _check_sizes(name: str, weights: ptxgen.Weights, module: nn.Module) -> None:
    # The Conv1D of transformers is a linear layer with other names for its sizes.
    for outputs, inputs in (("out_features", "in_features"), ("nf", "nx")):
        if hasattr(module, outputs):
            n, k = getattr(module, outputs), getattr(module, inputs)
            if (n, k) == (weights.n, weights.k):
                return
            raise ptxgen.InvalidArgument(
                f"{name} is {n} x {k} in the model, but its weights are {weights.n} x {weights.k}"
            )
    raise ptxgen.InvalidArgument(f"{name} is a {type(module).__name__}, and no linear layer")


def _device_of(module: nn.Module) -> torch.device:
    tensors = (*module.parameters(), *module.buffers())
    return next((each.device for each in tensors if not each.is_meta), torch.device("cpu"))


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
    others = sorted({name.rpartition(".")[0] for name in checkpoint.left_out} & modules.keys())
    if others and layers is None:
        raise ptxgen.InvalidArgument(f"{others[0]} is quantized, but is no 4-bit layer")
    swapped = {}
    for name in names:
        weights = checkpoint.pack(name, activations)
        _check_sizes(name, weights, modules[name])
        swapped[name] = QuantLinear(
            weights, device=_device_of(modules[name]), batch_invariant=batch_invariant
        )
    for name, module in swapped.items():
        parent, _, child = name.rpartition(".")
        setattr(modules[parent], child, module)
    return names
