"""Times a 4-bit model from `ptxgen.torch.from_pretrained` beside the same model in bf16.

python tools/bench/model_bench.py FOLDER [--eager]

FOLDER is a checkpoint, such as one from random_model.py. The bf16 model has random weights, and
its layers share their experts. The kernel cache starts empty.
 `--eager` leaves out the static cache and `torch.compile`.
"""

import argparse
import os
import statistics
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
import transformers
from safetensors.torch import load_file

import ptxgen.torch

NEW_TOKENS = 128
LONG_PROMPT = 2048


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    torch.cuda.synchronize()
    start = time.perf_counter()
    result = work()
    torch.cuda.synchronize()
    return result, time.perf_counter() - start


def median_seconds(work: Callable[[], Any]) -> float:
    """The first two runs compile and record."""
    return statistics.median([timed(work)[1] for _ in range(5)][2:])


def prompt(batch: int, length: int) -> torch.Tensor:
    return torch.randint(1000, (batch, length), device="cuda")


def load(folder: Path) -> Any:
    files = list(folder.glob("*.safetensors"))
    _, reading = timed(lambda: [len(load_file(file, "cuda")) for file in files])
    torch.cuda.reset_peak_memory_stats()
    model, loading = timed(lambda: ptxgen.torch.from_pretrained(folder))
    peak = torch.cuda.max_memory_allocated() / sum(file.stat().st_size for file in files)
    print(f"loading takes {loading:.1f} s, and reading the files to the GPU {reading:.1f} s")
    print(f"its peak of GPU memory is {peak:.2f} times the files' size")
    return model


def in_bf16(folder: Path) -> Any:
    """One layer's experts are far larger than L2, and those of all would nearly fill the GPU."""
    config = transformers.AutoConfig.from_pretrained(folder)
    del config.quantization_config
    with torch.device("meta"):
        model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    mlps = [each.mlp for each in model.model.layers if hasattr(each.mlp, "experts")]
    for mlp in mlps:
        mlp.experts = mlps[0].experts
    model.to_empty(device="cuda").initialize_weights()
    return model.eval()


def count_late_kernels(model: Any, cache: Path) -> int:
    before = set(cache.rglob("*"))
    if not before:
        raise SystemExit("the kernel cache is not in use, so compiles cannot be counted")
    lengths = (1, 7, 17, 65, 130, 270, 520, 700, 1100, 1900, 3000, 4096)
    for batch, length in [(1, each) for each in lengths] + [(3, 1), (33, 1), (64, 1), (64, 200)]:
        model(prompt(batch, length), logits_to_keep=1)
    return len(set(cache.rglob("*")) - before)


def host_us(layer: Any) -> float:
    x, calls = torch.randn(1, 1, layer.in_features, device="cuda").bfloat16(), 200

    def one_round() -> float:
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(calls):
            layer(x)
        return (time.perf_counter() - start) / calls * 1e6

    return statistics.median(one_round() for _ in range(51))


def report(name: str, model: Any, is_eager: bool) -> None:
    def generate(tokens: torch.Tensor, count: int, cache: str | None) -> float:
        settings = {"max_new_tokens": count, "min_new_tokens": count, "pad_token_id": 0}
        return median_seconds(
            lambda: model.generate(tokens, do_sample=False, cache_implementation=cache, **settings)
        )

    host = host_us(model.model.layers[0].self_attn.k_proj)
    first = generate(prompt(1, LONG_PROMPT), 1, None)
    print(f"{name}: {host:.1f} us on the host for a layer, {first * 1e3:.1f} ms to the first token")
    whole = generate(prompt(1, 16), NEW_TOKENS, None if is_eager else "static")
    print(f"{name}: {NEW_TOKENS / whole:.1f} tokens a second")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--eager", action="store_true")
    options = parser.parse_args()
    if not torch.cuda.is_available():
        raise SystemExit("this needs a GPU")
    print(f"{torch.cuda.get_device_name()}, transformers {transformers.__version__}")
    with TemporaryDirectory() as cache, torch.no_grad():
        os.environ |= {"PTXGEN_CACHE_DIR": cache, "CUDA_CACHE_DISABLE": "1"}
        model = load(options.folder)
        print(f"{count_late_kernels(model, Path(cache))} kernels were compiled after that")
        report("4 bits", model, options.eager)
        torch.compiler.reset()
        report("bf16", in_bf16(options.folder), options.eager)


if __name__ == "__main__":
    main()
