"""Writes a 4-bit checkpoint with random weights, in the shapes of a real model.

python tools/bench/random_model.py llama-8b FOLDER [--layers N]

It has symmetric int4 in groups of 128, as llm-compressor writes it.
"""

import argparse
import json
import re
from pathlib import Path
from typing import Any

import numpy
import torch
import transformers
from safetensors.torch import save_file

GROUP = 128
SHARD_BYTES = 2 << 30
MODELS: dict[str, dict[str, Any]] = {
    "llama-8b": {
        "model_type": "llama",
        "vocab_size": 128256,
        "hidden_size": 4096,
        "intermediate_size": 14336,
        "num_hidden_layers": 32,
        "num_attention_heads": 32,
        "num_key_value_heads": 8,
        "max_position_embeddings": 8192,
    },
    "qwen3-30b-a3b": {
        "model_type": "qwen3_moe",
        "vocab_size": 151936,
        "hidden_size": 2048,
        "moe_intermediate_size": 768,
        "num_experts": 128,
        "num_experts_per_tok": 8,
        "num_hidden_layers": 48,
        "num_attention_heads": 32,
        "num_key_value_heads": 4,
        "head_dim": 128,
    },
}
SCHEME = {"num_bits": 4, "type": "int", "symmetric": True, "strategy": "group", "group_size": GROUP}
QUANTIZATION = {
    "quant_method": "compressed-tensors",
    "format": "pack-quantized",
    "config_groups": {"all": {"targets": ["Linear"], "weights": SCHEME}},
}


def config_of(name: str, layers: int | None = None) -> Any:
    settings = MODELS[name] | ({} if layers is None else {"num_hidden_layers": layers})
    return transformers.AutoConfig.for_model(**settings, dtype=torch.bfloat16)


def shapes_of(model: Any) -> dict[str, tuple[int, ...]]:
    """As files have them, with a matrix for each projection of each expert."""
    shapes = {}
    for name, parameter in model.named_parameters():
        if parameter.dim() < 3:
            shapes[name] = tuple(parameter.shape)
            continue
        path, _, fused = name.rpartition(".")
        parts = fused.removesuffix("_proj").split("_")
        count, n, k = parameter.shape
        for expert in range(count):
            shapes |= {f"{path}.{expert}.{p}_proj.weight": (n // len(parts), k) for p in parts}
    return shapes


def tensors_for(name: str, shape: tuple[int, ...]) -> dict[str, torch.Tensor]:
    if not re.search(r"_proj\.weight$", name):
        values = torch.randn(shape) / 50 if len(shape) == 2 else torch.ones(shape)
        return {name: values.bfloat16()}
    n, k = shape
    random = numpy.random.default_rng()
    codes = random.integers(2**64, size=(n, k // 16), dtype=numpy.uint64).view(numpy.int32)
    # Codes have a mean below 0. With scales of one sign, all tokens would go to the same experts.
    scales = random.choice([-1, 1], (n, k // GROUP)) * random.uniform(1, 2, (n, k // GROUP)) / 400
    return {
        f"{name}_packed": torch.from_numpy(codes),
        f"{name}_scale": torch.from_numpy(scales).bfloat16(),
        f"{name}_shape": torch.tensor(shape),
    }


def write(config: Any, folder: Path) -> None:
    with torch.device("meta"):
        model = transformers.AutoModelForCausalLM.from_config(config)
    folder.mkdir(parents=True)
    files: dict[str, str] = {}
    shard: dict[str, torch.Tensor] = {}
    size, shapes = 0, shapes_of(model)
    for index, (name, shape) in enumerate(shapes.items(), 1):
        tensors = tensors_for(name, shape)
        shard |= tensors
        size += sum(each.nbytes for each in tensors.values())
        if size >= SHARD_BYTES or index == len(shapes):
            file = f"model-{index:05}.safetensors"
            save_file(shard, folder / file, {"format": "pt"})
            files |= dict.fromkeys(shard, file)
            size, shard = 0, {}
    index_file = folder / "model.safetensors.index.json"
    index_file.write_text(json.dumps({"metadata": {}, "weight_map": files}))
    settings = {"architectures": [type(model).__name__], "quantization_config": QUANTIZATION}
    (folder / "config.json").write_text(json.dumps(config.to_dict() | settings))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", choices=MODELS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--layers", type=int)
    options = parser.parse_args()
    write(config_of(options.model, options.layers), options.folder)


if __name__ == "__main__":
    main()
