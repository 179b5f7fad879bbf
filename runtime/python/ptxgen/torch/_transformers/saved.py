"""The 4-bit layers of a folder that `save_pretrained` wrote."""

import ptxgen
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
        self.layers = list(self.tensors)

    def pack(self, layer: str) -> ptxgen.Weights:
        layout, data = (self._files[key].get_tensor(key) for key in self.tensors[layer])
        return ptxgen.Weights(tuple(layout.tolist()), data)
