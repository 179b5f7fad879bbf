"""Times the attention example beside PyTorch's back ends, at 4 x 16 heads x 4096 x 128 in bf16.

python tools/bench/attention_bench.py build/bin/example_attention

Both time 20 launches in a row on normal random values. They take turns, and each figure is the
median of three rounds.
"""

import statistics
import subprocess
import sys
import time
from collections import defaultdict

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

BATCH, HEADS, LENGTH, SIZE = 4, 16, 4096, 128
LAUNCHES = 20
ROUNDS = 3


def example_rate(program: str, causal: bool) -> float:
    command = [program, str(BATCH * HEADS), str(LENGTH), *["causal"] * causal]
    return float(
        subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()[0]
    )


def torch_rate(backend: SDPBackend, causal: bool) -> float:
    q, k, v = torch.randn(3, BATCH, HEADS, LENGTH, SIZE, dtype=torch.bfloat16, device="cuda")

    def seconds_for(launches: int) -> float:
        start = time.perf_counter()
        for _ in range(launches):
            torch.nn.functional.scaled_dot_product_attention(q, k, v, is_causal=causal)
        torch.cuda.synchronize()
        return time.perf_counter() - start

    with sdpa_kernel(backend):
        seconds_for(1)
        operations = (2 if causal else 4) * BATCH * HEADS * LENGTH**2 * SIZE
        return operations * LAUNCHES / seconds_for(LAUNCHES) / 1e12


def main() -> None:
    for causal in (False, True):
        rates: dict[str, list[float]] = defaultdict(list)
        for _ in range(ROUNDS):
            rates["example"].append(example_rate(sys.argv[1], causal))
            for backend in (SDPBackend.FLASH_ATTENTION, SDPBackend.CUDNN_ATTENTION):
                time.sleep(0.3)
                rates[backend.name.lower()].append(torch_rate(backend, causal))
        medians = (f"{name} {statistics.median(all):.0f}" for name, all in rates.items())
        print("causal:" if causal else "no mask:", ", ".join(medians), "TFLOP/s")


if __name__ == "__main__":
    main()
