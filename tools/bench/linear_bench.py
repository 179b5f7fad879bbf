"""Times `ptxgen.torch.linear` beside PyTorch: with bias and GELU, and in an MLP's training step.

python tools/bench/linear_bench.py

Both run eagerly, so the host's time counts where it is the longer.
"""

import statistics
import time
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor
from torch.nn import functional

import ptxgen.torch

# Tokens, inputs and outputs. An MLP's second layer leads back to the inputs.
SHAPES = [(4096, 4096, 4096), (2048, 2048, 8192), (16384, 1024, 4096), (3000, 5120, 13824)]
SMALL = [(8192, 768, 3072), (512, 768, 3072)]
ROUNDS, CALLS = 41, 10


def compare(name: str, ours: Callable[[], object], theirs: Callable[[], object]) -> None:
    """They take turns, with a rest after each, so that both see the same clocks."""
    times: list[list[float]] = [[], []]
    for _ in range(ROUNDS):
        for work, own in zip((ours, theirs), times, strict=True):
            work()
            start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
            start.record()
            for _ in range(CALLS):
                work()
            end.record()
            end.synchronize()
            own.append(start.elapsed_time(end) / CALLS * 1000)
            time.sleep(own[-1] * CALLS / 1e6)
    our_us, their_us = map(statistics.median, times)
    print(f"{name}: {our_us:.1f} us, PyTorch {their_us:.1f} us, ratio {their_us / our_us:.3f}")


def layer(inputs: int, outputs: int) -> list[Tensor]:
    weight = torch.randn(outputs, inputs, device="cuda") / inputs**0.5
    return [weight, torch.randn(outputs, device="cuda")]


def time_gelu(tokens: int, inputs: int, outputs: int) -> None:
    x = torch.randn(tokens, inputs, device="cuda").bfloat16()
    weight, bias = (each.bfloat16() for each in layer(inputs, outputs))
    compare(
        f"bias and GELU, {tokens} x {inputs} to {outputs}",
        partial(ptxgen.torch.linear, x, weight, bias, activation="gelu"),
        partial(torch._addmm_activation, bias, x, weight.T, use_gelu=True),
    )


def time_training(tokens: int, inputs: int, outputs: int) -> None:
    x = torch.randn(tokens, inputs, device="cuda")
    tensors = [x, *layer(inputs, outputs), *layer(outputs, inputs)]
    for each in tensors:
        each.requires_grad_()

    def step(linear: Callable[..., Tensor]) -> None:
        with torch.autocast("cuda", torch.bfloat16):
            inner = functional.gelu(linear(*tensors[:3]), approximate="tanh")
            loss = linear(inner, *tensors[3:]).square().mean()
        torch.autograd.grad(loss, tensors)

    compare(
        f"training, {tokens} x {inputs} to {outputs}",
        partial(step, ptxgen.torch.linear),
        partial(step, functional.linear),
    )


def main() -> None:
    if not torch.cuda.is_available():
        raise SystemExit("this needs a GPU")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    for measure in (time_gelu, time_training):
        for shape in SHAPES + SMALL:
            measure(*shape)


if __name__ == "__main__":
    main()
