"""Writes checkpoints of tiny models with random weights, as their producers lay them out."""

import copy
import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import transformers
from safetensors.torch import load_file, save_file

Tensors = dict[str, Any]

GROUP = 32
TEXT = {
    "vocab_size": 96,
    "hidden_size": 64,
    "intermediate_size": 64,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "pad_token_id": 0,
    "bos_token_id": 1,
    "eos_token_id": 2,
}
VISION = {"hidden_size": 32, "intermediate_size": 32, "patch_size": 4}
ROPE = {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [4, 6, 6]}

FAMILIES = {
    "LlamaForCausalLM": TEXT | {"tie_word_embeddings": True, "attention_bias": True},
    "Phi3ForCausalLM": TEXT,
    "Qwen3MoeForCausalLM": TEXT
    | {"moe_intermediate_size": 32, "num_experts": 3, "num_experts_per_tok": 2},
    "MixtralForCausalLM": TEXT | {"num_local_experts": 3},
    "GptOssForCausalLM": TEXT | {"num_local_experts": 3, "num_experts_per_tok": 2, "head_dim": 32},
    "Gemma3ForConditionalGeneration": {
        "text_config": TEXT | {"head_dim": 32},
        "vision_config": VISION
        | {"num_hidden_layers": 1, "num_attention_heads": 2, "image_size": 8},
        "mm_tokens_per_image": 4,
        "image_token_index": 95,
    },
    "Qwen2_5_VLForConditionalGeneration": {
        "text_config": TEXT | {"rope_parameters": ROPE},
        "vision_config": VISION | {"depth": 1, "num_heads": 2, "out_hidden_size": 64},
    },
    "T5ForConditionalGeneration": {
        "vocab_size": 96,
        "d_model": 64,
        "d_kv": 32,
        "d_ff": 64,
        "num_layers": 1,
        "num_heads": 2,
        "decoder_start_token_id": 0,
    },
}


def _int4(name: str, weight: Any) -> tuple[Tensors, Any]:
    """As compressed-tensors' pack-quantized."""
    groups = weight.unflatten(1, (-1, GROUP))
    scales = 2 ** (groups.abs().amax(-1, keepdim=True) / 7).log2().ceil()
    codes = (groups / scales).round()
    nibbles = (codes.flatten(1) + 8).to(torch.uint8)
    return {
        f"{name}.weight_packed": (nibbles[:, ::2] | nibbles[:, 1::2] << 4).view(torch.int32),
        f"{name}.weight_scale": scales.squeeze(-1).bfloat16(),
        f"{name}.weight_shape": torch.tensor(weight.shape),
    }, (codes * scales).flatten(1)


def _mxfp4(name: str, weight: Any) -> tuple[Tensors, Any]:
    """As gpt-oss, whose plain weights have K before N."""
    count, k, n = weight.shape
    codes, exponents = torch.randint(16, (count, n, k)), torch.randint(-7, -4, (count, n, k // 32))
    sizes = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6])
    values = torch.cat([sizes, -sizes])[codes] * 2.0 ** exponents.repeat_interleave(32, -1)
    blocks = (codes[..., ::2] | codes[..., 1::2] << 4).unflatten(-1, (-1, 16))
    return {
        f"{name}_blocks": blocks.to(torch.uint8),
        f"{name}_scales": (exponents + 127).to(torch.uint8),
    }, values.mT.contiguous()


def edit(folder: Path, change: Callable[[Tensors], Any]) -> None:
    tensors = {key: each.clone() for key, each in load_file(folder / "model.safetensors").items()}
    change(tensors)
    save_file(tensors, folder / "model.safetensors", {"format": "pt"})


def store_experts_as_linear_layers(folder: Path) -> None:
    """As llm-compressor and auto-round do, for Mixtral and gpt-oss."""

    def rename(tensors: Tensors) -> None:
        for key in list(tensors):
            if match := re.fullmatch(r"(.*experts\.\d+)\.w(\d)(\..*)", key):
                part = ("gate", "down", "up")[int(match[2]) - 1]
                tensors[f"{match[1]}.{part}_proj{match[3]}"] = tensors.pop(key)
            elif match := re.fullmatch(r"(.*experts)\.(\w+)_proj_(\w+)", key):
                kind = {"blocks": "weight_packed", "scales": "weight_scale"}.get(match[3], "bias")
                parts, stack = match[2].split("_"), tensors.pop(key)
                for expert, rows in enumerate(stack.flatten(2) if stack.dim() == 4 else stack):
                    for first, part in enumerate(parts):
                        own = rows[first :: len(parts)].clone()
                        tensors[f"{match[1]}.{expert}.{part}_proj.{kind}"] = own

    edit(folder, rename)
    config = json.loads((folder / "config.json").read_text())
    if config["model_type"] == "gpt_oss":
        settings = {"quant_method": "compressed-tensors", "format": "mxfp4-pack-quantized"}
        (folder / "config.json").write_text(json.dumps(config | {"quantization_config": settings}))


def build(family: str, settings: dict[str, Any]) -> Any:
    torch.manual_seed(0)
    kind = getattr(transformers, family)
    return kind(kind.config_class(**copy.deepcopy(settings)))


def write(family: str, folder: Path, skip: str = r"embed|shared|head|\.gate\.|router") -> Any:
    """Quantizes the matrices that `skip` does not match, and returns the dequantized model."""
    model = build(family, FAMILIES[family])
    for name, parameter in model.named_parameters():
        if "norm" not in name and "T5" not in family:
            parameter.data.normal_(std=0.125)
    model.bfloat16().save_pretrained(folder)

    is_mxfp4 = family == "GptOssForCausalLM"
    plain, quantized = load_file(folder / "model.safetensors"), {}
    for key, weight in plain.items():
        is_matrix = key.endswith(".weight") and weight.dim() == 2 and weight.shape[1] % GROUP == 0
        if is_mxfp4 and weight.dim() == 3:
            tensors, plain[key] = _mxfp4(key, weight)
        elif is_matrix and not is_mxfp4 and not re.search(skip, key):
            tensors, plain[key] = _int4(key.removesuffix(".weight"), weight.float())
        else:
            tensors = {key: weight.clone()}
        quantized |= tensors
    plain = {key: each.clone() for key, each in plain.items()}
    reference = type(model).from_pretrained(
        None, config=model.config, state_dict=plain, dtype=torch.float32
    )

    save_file(quantized, folder / "model.safetensors", {"format": "pt"})
    scheme = {
        "num_bits": 4,
        "type": "int",
        "symmetric": True,
        "strategy": "group",
        "group_size": GROUP,
    }
    settings = {
        "quant_method": "compressed-tensors",
        "format": "pack-quantized",
        "config_groups": {"all": {"targets": ["Linear"], "weights": scheme}},
    }
    config = json.loads((folder / "config.json").read_text())
    config["quantization_config"] = {"quant_method": "mxfp4"} if is_mxfp4 else settings
    (folder / "config.json").write_text(json.dumps(config))
    return reference
