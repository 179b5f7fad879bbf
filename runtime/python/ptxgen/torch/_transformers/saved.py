"""The 4-bit layers of a folder that `save_pretrained` wrote."""

import ptxgen
from ptxgen.torch._transformers.mlp import HALVES, PAIR, half_of
from ptxgen.torch._transformers.stored import StoredModel


class SavedLayers:
    """It stands in for a Checkpoint, and names the layers as one would."""

    def __init__(self, stored: StoredModel) -> None:
        self._files = stored.files
        self.tensors: dict[str, list[str]] = {}
        for key in self._files:
            module = key.removesuffix(".packed")
            if f"{module}.layout" in self._files:
                parent, _, index = module.rpartition(".")
                layer = f"{parent}[{index}]" if stored.destination_of(parent) else module
                self.tensors[layer] = [f"{module}.layout", key]
        self._halves: dict[str, int] = {}
        for layer in [each for each in self.tensors if each.endswith(f".{PAIR}")]:
            keys = self.tensors.pop(layer)
            for first, name in enumerate(HALVES):
                half = layer.removesuffix(PAIR) + name
                if self.tensors.setdefault(half, keys) is keys:
                    self._halves[half] = first
        self.layers = list(self.tensors)

    def pack(self, layer: str) -> ptxgen.Weights:
        weights = self._stored(layer)
        return half_of(weights, self._halves[layer]) if layer in self._halves else weights

    def pair_of(self, gate: str, up: str) -> ptxgen.Weights | None:
        """None if they were saved apart."""
        return self._stored(gate) if {gate, up} <= self._halves.keys() else None

    def _stored(self, layer: str) -> ptxgen.Weights:
        layout, data = (self._files[key].get_tensor(key) for key in self.tensors[layer])
        return ptxgen.Weights(tuple(layout.tolist()), data)
