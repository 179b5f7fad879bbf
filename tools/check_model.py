"""Quantizes SmolLM2-135M with llm-compressor, runs it through ptxgen, and checks its output.

    pip install ".[transformers]" llmcompressor==0.15.0
    python tools/check_model.py FOLDER

A checkpoint that is already in FOLDER is used as it is. Without a GPU it runs on the simulator,
where a token takes about 20 s.
"""

import argparse
from functools import partial
from pathlib import Path
from typing import Any

import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, logging

import ptxgen
from ptxgen.torch import from_pretrained

PROMPT = "The capital of France is Paris, and the capital of Italy is"


def quantize(name: str, folder: Path) -> None:
    from llmcompressor import oneshot
    from llmcompressor.modifiers.quantization import QuantizationModifier

    # Its rows of 576 weights do not divide into groups of 128.
    weights = {"num_bits": 4, "type": "int", "strategy": "group", "group_size": 64}
    recipe = QuantizationModifier(
        config_groups={"all": {"targets": ["Linear"], "weights": weights}}, ignore=["lm_head"]
    )
    try:
        tokenizer = AutoTokenizer.from_pretrained(name)
        model = AutoModelForCausalLM.from_pretrained(name, dtype=torch.bfloat16)
    except OSError as error:
        raise SystemExit(f"{name} cannot be fetched: {error}") from error
    oneshot(model=model, recipe=recipe)
    tokenizer.save_pretrained(folder)
    model.save_pretrained(folder, save_compressed=True)


def load_dequantized(folder: Path, dtype: torch.dtype) -> Any:
    config, checkpoint = AutoConfig.from_pretrained(folder), ptxgen.Checkpoint(folder)
    del config.quantization_config
    model = AutoModelForCausalLM.from_pretrained(folder, config=config, dtype=dtype)
    for name in checkpoint.layers:
        model.get_submodule(name).weight.copy_(torch.from_numpy(checkpoint.read(name).dequantize()))
    return model


def watch_layers(model: Any, exact: Any, names: list[str]) -> list[float]:
    """Each layer's error on the input that it really gets, in roundings of its output's type."""
    errors: list[float] = []

    def compare(name: str, module: Any, inputs: tuple[torch.Tensor], output: torch.Tensor) -> None:
        expected = inputs[0].double() @ exact.get_submodule(name).weight.double().T
        rounding = torch.finfo(output.dtype).eps / 2
        errors.append(float((output - expected).norm() / expected.norm()) / rounding)

    for name in names:
        model.get_submodule(name).register_forward_hook(partial(compare, name))
    return errors


def check_logits(folder: Path, reference: Any, tokens: torch.Tensor, dtype: torch.dtype) -> None:
    def logits_of(model: Any) -> torch.Tensor:
        logits: torch.Tensor = model.to(tokens.device)(tokens).logits[0].float()
        return logits

    exact, model = logits_of(reference), from_pretrained(folder, tokens.device, dtype=dtype)
    layer_errors = watch_layers(model, reference, ptxgen.Checkpoint(folder).layers)
    ours, theirs = (
        float((logits_of(each) - exact).norm() / exact.norm())
        for each in (model, load_dequantized(folder, dtype))
    )
    print(
        f"{dtype} on {tokens.device}: the worst of {len(layer_errors)} layers is off by"
        f" {max(layer_errors):.2f} roundings, and the logits by {ours:.4f} (PyTorch's by"
        f" {theirs:.4f})"
    )
    if not all(error <= 1 for error in layer_errors):
        raise SystemExit("a layer does not match")
    # In bfloat16, the last bits of the activations move this model's logits by 3 to 4%, even
    # with layers that round exactly. So only float16 can tell.
    if dtype == torch.float16 and not ours <= 1.5 * theirs:
        raise SystemExit("the logits do not match")


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--tokens", type=int, default=8, help="how many to generate")
    parser.add_argument("--only-tokens", action="store_true", help="check no layer and no logits")
    arguments = parser.parse_args()
    folder = arguments.folder
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    if not any(folder.glob("*.safetensors")):
        quantize(arguments.model, folder)

    device = "cuda" if torch.cuda.is_available() else "cpu"
    tokenizer = AutoTokenizer.from_pretrained(folder)
    tokens = tokenizer(PROMPT, return_tensors="pt").input_ids.to(device)
    reference = load_dequantized(folder, torch.float32).to(device)
    if not arguments.only_tokens:
        for dtype in (torch.bfloat16, torch.float16):
            check_logits(folder, reference, tokens, dtype)

    ours, theirs = (
        tokenizer.decode(each.generate(tokens, max_new_tokens=arguments.tokens, do_sample=False)[0])
        for each in (from_pretrained(folder, device, dtype=torch.float16), reference)
    )
    print(f"greedy: {ours!r}")
    if ours != theirs:
        raise SystemExit(f"the dequantized model says {theirs!r}")


if __name__ == "__main__":
    main()
