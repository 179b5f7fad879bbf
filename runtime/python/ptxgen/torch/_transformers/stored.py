"""Which of a folder's tensors make up which of a model's parameters."""

import re
from collections import defaultdict
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors import safe_open
from transformers.core_model_loading import (
    WeightConverter,
    WeightRenaming,
    dot_natural_key,
    rename_source_key,
)

_PLAIN_TYPES = ("BF16", "F16", "F32", "F64")
_STACKED = re.compile(r"(.*)\[(\d+|all)\]")


@dataclass(frozen=True)
class Destination:
    """Where transformers would put a tensor."""

    parameters: tuple[str, ...]
    steps: tuple[str, ...] = ()  # What it does to the tensor on the way, such as `Concatenate`.
    part: int = 0  # The tensor's place among those that are concatenated,
    parts: int = 1  # and their number.


def stack_of(layer: str) -> tuple[str, str] | None:
    """A Checkpoint names expert 3 of a stacked tensor `name[3]`. A saved Stack is `name[all]`."""
    match = _STACKED.fullmatch(layer)
    return None if match is None else (match[1], match[2])


class StoredModel:
    def __init__(self, files: Iterable[str | Path], model: Any, conversions: list[Any]) -> None:
        self.files: dict[str, Any] = {}  # For each tensor.
        for path in files:
            file = safe_open(path, "pt")
            self.files |= dict.fromkeys(file.keys(), file)
        self._renamings: list[WeightRenaming] = []
        self._converters: list[WeightConverter] = []
        self._prefix = model.base_model_prefix
        self._state = model.state_dict()
        self.add_conversions(conversions)

    def add_conversions(self, conversions: list[Any]) -> None:
        # Conversions remember whether they were used.
        conversions = deepcopy(conversions)
        self._renamings += [each for each in conversions if isinstance(each, WeightRenaming)]
        self._converters += [each for each in conversions if isinstance(each, WeightConverter)]

    def dtype_of(self, key: str) -> str:
        return str(self.files[key].get_slice(key).get_dtype())

    def destination_of(self, key: str) -> Destination | None:
        """None if the model has no use for it."""
        for conversions in ((self._renamings, self._converters), ([], [])):
            name, pattern = rename_source_key(key, *conversions, self._prefix, self._state)
            if name not in self._state:
                continue
            if pattern is None:
                return Destination((name,))
            converter = next(each for each in self._converters if pattern in each.source_patterns)
            sources, targets = converter.source_patterns, converter.target_patterns
            return Destination(
                tuple(name.replace(targets[0], target) for target in targets),
                tuple(type(step).__name__ for step in converter.operations),
                sources.index(pattern),
                len(sources),
            )
        return None

    def destination_of_layer(self, layer: str) -> Destination | None:
        stack = stack_of(layer)
        return self.destination_of(f"{layer}.weight" if stack is None else stack[0])

    def tensors_of(self, layers: Iterable[str]) -> dict[str, list[str]]:
        """For each layer. The experts of a stack have the same ones."""
        by_module = defaultdict(list)
        for key in self.files:
            by_module[key.rpartition(".")[0]].append(key)

        def of_layer(layer: str) -> list[str]:
            if (stack := stack_of(layer)) is None:
                return by_module[layer]
            beside = by_module[stack[0].rpartition(".")[0]]
            return by_module[stack[0]] + [key for key in beside if key.startswith(stack[0])]

        return {layer: of_layer(layer) for layer in layers}

    def filled_by(self, keys: Iterable[str]) -> set[str]:
        places = map(self.destination_of, sorted(keys, key=dot_natural_key))
        return {name for place in places if place for name in place.parameters}

    def quantized(self, keys: Iterable[str]) -> dict[str, str]:
        """The parameters that these tensors hold as codes, each with one such tensor."""
        found: dict[str, str] = {}
        for key in keys:
            if self.dtype_of(key) in _PLAIN_TYPES:
                continue
            for dense in (key, key.removesuffix("_blocks"), key.rpartition(".")[0] + ".weight"):
                if place := self.destination_of(dense):
                    found |= {
                        n: key for n in place.parameters if self._state[n].is_floating_point()
                    }
                    break
        return found
