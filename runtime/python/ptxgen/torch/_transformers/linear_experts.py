"""llm-compressor and auto-round store any model's experts as `experts.3.gate_proj` and the like."""

from typing import Any

import torch
from torch import Tensor
from transformers.core_model_loading import ConversionOps, WeightConverter

from ptxgen.torch._transformers.experts import is_experts
from ptxgen.torch._transformers.stored import StoredModel


class StackExperts(ConversionOps):
    """Makes a model's parameter of the weights, or of the biases, of all such layers."""

    def __init__(self, is_transposed: bool, alternates: bool) -> None:
        self.is_transposed = is_transposed
        self.alternates = alternates

    def convert(
        self,
        tensors: dict[str, list[Tensor]],
        source_patterns: list[str],
        target_patterns: list[str],
        **others: Any,
    ) -> dict[str, Tensor]:
        parts = [torch.stack(tensors.pop(each)) for each in source_patterns]
        whole = torch.stack(parts, 2 if self.alternates else 1).flatten(1, 2)
        return {target_patterns[0]: whole.mT.contiguous() if self.is_transposed else whole}


def converters_for(model: Any, stored: StoredModel) -> list[WeightConverter]:
    """None if transformers knows those names for this model."""
    found = {}
    for path, experts in model.named_modules():
        if not is_experts(experts) or stored.destination_of(f"{path}.0.down_proj.weight"):
            continue
        name = path.rpartition(".")[2]
        for projection in ("gate_up" if experts.has_gate else "up", "down"):
            for kind, suffix in (("weight", ""), ("bias", "_bias")):
                is_transposed = experts.is_transposed and kind == "weight"
                target = f".{name}.{projection}_proj{suffix}"
                found[target] = WeightConverter(
                    [f".{name}.*.{part}_proj.{kind}" for part in projection.split("_")],
                    target,
                    [StackExperts(is_transposed, not experts.is_concatenated)],
                )
    return list(found.values())
