"""Compares a loaded model with its float32 twin."""

from typing import Any

import torch

from ptxgen.torch import QuantLinear

TOKENS = torch.tensor([[5, 17, 40, 3, 71]])


def logits_of(model: Any) -> Any:
    tokens = TOKENS.to(model.device)
    more = {"decoder_input_ids": tokens} if model.config.is_encoder_decoder else {}
    with torch.no_grad():
        return model(input_ids=tokens, **more).logits.cpu()


def assert_matches(model: Any, reference: Any) -> None:
    """No further from the float32 model than twice what rounding to its own type costs that."""
    exact, ours = logits_of(reference), logits_of(model)
    rounded = logits_of(reference.to(model.dtype))
    assert (ours - exact).norm() <= 2 * (rounded - exact).norm()


def weights_in_4_bits(model: Any) -> int:
    layers = (each for each in model.modules() if isinstance(each, QuantLinear))
    return sum(layer.in_features * layer.out_features for layer in layers)
