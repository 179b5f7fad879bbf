"""Tiny models as llm-compressor itself writes them, against the models that it was given."""

from pathlib import Path
from typing import Any

import pytest

llmcompressor = pytest.importorskip("llmcompressor")

import torch  # noqa: E402
from llmcompressor.modifiers.quantization import QuantizationModifier  # noqa: E402

import tiny_models  # noqa: E402
from model_checks import assert_matches, weights_in_4_bits  # noqa: E402
from ptxgen.torch import from_pretrained  # noqa: E402

MIXTURE = tiny_models.TEXT | {"moe_intermediate_size": 32, "num_experts_per_tok": 2}
LINEAR_ATTENTION = {"layer_types": ["linear_attention", "full_attention"], "num_hidden_layers": 2}
FAMILIES = tiny_models.FAMILIES | {
    "GraniteMoeForCausalLM": tiny_models.TEXT | {"num_local_experts": 3},
    "Glm4MoeForCausalLM": MIXTURE | {"n_routed_experts": 4, "first_k_dense_replace": 0},
    "Qwen3_5MoeForCausalLM": MIXTURE
    | LINEAR_ATTENTION
    | {"num_experts": 3, "shared_expert_intermediate_size": 32, "head_dim": 32}
    | {"linear_num_key_heads": 1, "linear_num_value_heads": 2},
}
WEIGHTS = {"num_bits": 4, "symmetric": False, "strategy": "group", "group_size": tiny_models.GROUP}
# With these, the codes are stored one to a byte.
E4M3_TOKENS = {"num_bits": 8, "type": "float", "strategy": "token", "dynamic": True}


def fill_exactly(parameter: Any) -> None:
    """Each group has -8 and 7, along either axis, so that 4 bits lose nothing."""
    rows, columns = parameter.shape[-2:]
    diagonal = (torch.arange(rows).unsqueeze(1) + torch.arange(columns)) % 16
    codes = torch.randint(-8, 8, parameter.shape).masked_fill(diagonal == 0, -8)
    parameter.data.copy_(codes.masked_fill(diagonal == 1, 7) / 64)


def check(family: str, folder: Path, **scheme: Any) -> None:
    given = tiny_models.build(family, FAMILIES[family])
    for name, parameter in given.named_parameters():
        if "bias" in name:
            parameter.data.normal_(std=0.125)
        elif parameter.dim() >= 2:
            fill_exactly(parameter)
    given.bfloat16().save_pretrained(folder / "given")

    model = type(given).from_pretrained(folder / "given")
    recipe = QuantizationModifier(
        config_groups={"all": {"targets": ["Linear"], "weights": WEIGHTS, **scheme}},
        ignore=["lm_head", "re:.*router", "re:.*vis"],
    )
    llmcompressor.oneshot(model=model, recipe=recipe)
    model.save_pretrained(folder / "quantized", save_compressed=True)

    ours = from_pretrained(folder / "quantized", "cpu")
    quantized = (each for each in model.modules() if hasattr(each, "weight_scale"))
    assert weights_in_4_bits(ours) == sum(x.in_features * x.out_features for x in quantized) > 0
    assert_matches(ours, given.float().eval())


@pytest.mark.parametrize("family", FAMILIES)
def test_a_model_is_unchanged(family: str, tmp_path: Path) -> None:
    check(family, tmp_path)


def test_weights_for_fp8_tokens_stay_4_bit(tmp_path: Path) -> None:
    check("Qwen3MoeForCausalLM", tmp_path, input_activations=E4M3_TOKENS)
