"""Times ptxgen beside PyTorch: a decode step of a Llama-8B-shaped model, and a matmul's host cost.

python tools/bench/torch_bench.py [--prompts [--layer N K]... [--tokens M...]]

With --prompts it times single layers with 65 to 4096 tokens instead.
"""

import argparse
import statistics
import time
from collections.abc import Callable, Sequence
from functools import partial

import torch
from torch import Tensor

import ptxgen
from ptxgen.torch import QuantLinear

GROUP = 128
BLOCKS = 32
HIDDEN, KEYS, WIDE, WORDS = 4096, 1024, 14336, 128256
# N, K and how many of them: q and o, k and v, gate and up, down, and the head.
SHAPES = [
    (HIDDEN, HIDDEN, 2 * BLOCKS),
    (KEYS, HIDDEN, 2 * BLOCKS),
    (WIDE, HIDDEN, 2 * BLOCKS),
    (HIDDEN, WIDE, BLOCKS),
    (WORDS, HIDDEN, 1),
]
TOKENS = (1, 16, 64)
PROMPT_SHAPES = [(4096, 14336), (14336, 4096), (4096, 4096), (18944, 3584), (1024, 4096)]
PROMPTS = (65, 100, 130, 200, 270, 390, 520, 700, 1100, 1600, 2500, 4096)

Product = Callable[[Tensor], Tensor]
Model = list[tuple[Product, int]]  # Each layer with its number of inputs.


class Layers:
    """One random layer for each library. Every call returns a copy with memory of its own."""

    def __init__(self, n: int, k: int) -> None:
        codes = torch.randint(16, (n, k), dtype=torch.uint8, device="cuda")
        scales = (torch.rand(n, k // GROUP, device="cuda") / 256 + 1 / 256).bfloat16()
        self.dense = (codes.bfloat16() - 8) * scales.repeat_interleave(GROUP, dim=1)
        self.nibbles = torch._convert_weight_to_int4pack(codes[:, ::2] << 4 | codes[:, 1::2], 8)
        self.terms = torch.stack([scales.T, torch.zeros_like(scales.T)], dim=-1).contiguous()
        layer = ptxgen.Layer(codes.cpu(), scales.float().cpu())
        self.weights = layer.pack().to(lambda data: torch.as_tensor(data).cuda())

    def ptxgen(self) -> Product:
        return QuantLinear(self.weights.to(Tensor.clone))

    def rounded(self) -> Product:
        return QuantLinear(self.weights.to(Tensor.clone), round_weights=True)

    def swiglu(self) -> Product:
        return QuantLinear(self.weights.to(Tensor.clone), activation="swiglu")

    def then_swiglu(self) -> Product:
        layer = self.ptxgen()

        def in_three_launches(x: Tensor) -> Tensor:
            gate, up = layer(x).chunk(2, dim=-1)
            return torch.nn.functional.silu(gate) * up

        return in_three_launches

    def bf16(self) -> Product:
        return partial(torch.nn.functional.linear, weight=self.dense.clone())

    def int4(self) -> Product:
        nibbles, terms = self.nibbles.clone(), self.terms.clone()
        return lambda x: torch._weight_int4pack_mm(x, nibbles, GROUP, terms)


def build_models() -> dict[str, Model]:
    shapes = [(Layers(n, k), k, count) for n, k, count in SHAPES]
    for layers, k, _ in shapes:
        x = torch.randn(16, k, device="cuda").bfloat16()
        expected = layers.bf16()(x).float()
        for product in (layers.ptxgen(), layers.int4()):
            if (product(x) - expected).norm() > 0.01 * expected.norm():
                raise SystemExit("the libraries' results differ")
    in_order = [
        (layers, k)
        for block in range(1, BLOCKS + 1)
        for layers, k, count in shapes
        for _ in range(count * block // BLOCKS - count * (block - 1) // BLOCKS)
    ]
    return {
        make.__name__: [(make(layers), k) for layers, k in in_order]
        for make in (Layers.ptxgen, Layers.bf16, Layers.int4)
    }


def capture(model: Model, inputs: dict[int, Tensor]) -> torch.cuda.CUDAGraph:
    def step() -> None:
        for product, k in model:
            product(inputs[k])

    step()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    return graph


def replay_ms(graph: torch.cuda.CUDAGraph) -> float:
    """It then rests for twice as long, since a GPU that has been busy lowers its clock."""
    start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    start.record()
    graph.replay()
    end.record()
    end.synchronize()
    elapsed: float = start.elapsed_time(end)
    time.sleep(2 * elapsed / 1000)
    return elapsed


def steps_ms(models: Sequence[Model], tokens: int) -> list[float]:
    """The models take turns, so that all see the same clocks."""
    sizes = {k for model in models for _, k in model}
    inputs = {k: torch.randn(tokens, k, device="cuda").bfloat16() for k in sizes}
    graphs = [capture(model, inputs) for model in models]
    rounds = [[replay_ms(graph) for graph in graphs] for _ in range(11)]
    return [statistics.median(times) for times in zip(*rounds, strict=True)]


def layers_us(
    n: int, k: int, kinds: Sequence[Callable[[Layers], Product]], prompts: Sequence[int]
) -> dict[int, list[float]]:
    """For each number of tokens, the time of each kind, with enough copies to find L2 cold."""
    layers = Layers(n, k)
    copies = max(4, 2**28 // (n * k))
    models = [[(make(layers), k) for _ in range(copies)] for make in kinds]
    return {tokens: [1000 * ms / copies for ms in steps_ms(models, tokens)] for tokens in prompts}


def time_prompts(shapes: Sequence[tuple[int, int]], prompts: Sequence[int]) -> None:
    print("n,k,tokens,bf16_us,exact,rounded")
    for n, k in shapes:
        times = layers_us(n, k, (Layers.bf16, Layers.ptxgen, Layers.rounded), prompts)
        for tokens, (theirs, exact, rounded) in times.items():
            print(f"{n},{k},{tokens},{theirs:.1f},{exact / theirs:.3f},{rounded / theirs:.3f}")


def time_swiglu() -> None:
    kinds = (Layers.ptxgen, Layers.swiglu, Layers.then_swiglu)
    for tokens, (plain, fused, apart) in layers_us(2 * WIDE, HIDDEN, kinds, (16, 2048)).items():
        print(
            f"gate and up, {tokens} tokens: {plain:.1f} us, with SwiGLU {fused:.1f} us,"
            f" followed by PyTorch's {apart:.1f} us"
        )


def time_steps() -> None:
    models = build_models()
    for tokens in TOKENS:
        times = zip(models, steps_ms(list(models.values()), tokens), strict=True)
        print(f"step, {tokens} tokens:", ", ".join(f"{name} {ms:.2f} ms" for name, ms in times))


def host_us(matmul: Callable[[Tensor, Tensor], Tensor], size: int) -> float:
    """The rounds are short enough for the queue of launches never to fill."""
    calls = 200
    a, b = torch.randn(2, size, size, device="cuda").bfloat16()
    times = []
    for _ in range(51):
        torch.cuda.synchronize()
        start = time.perf_counter()
        for _ in range(calls):
            matmul(a, b)
        times.append((time.perf_counter() - start) / calls * 1e6)
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prompts", action="store_true")
    parser.add_argument("--layer", nargs=2, type=int, action="append", metavar=("N", "K"))
    parser.add_argument("--tokens", nargs="+", type=int, default=PROMPTS, metavar="M")
    options = parser.parse_args()
    if not torch.cuda.is_available():
        raise SystemExit("this needs a GPU")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    if options.prompts:
        time_prompts(options.layer or PROMPT_SHAPES, options.tokens)
        return
    for size in (64, 512):
        ours, theirs = host_us(ptxgen.matmul, size), host_us(torch.matmul, size)
        print(f"host, {size} cubed: ptxgen.matmul {ours:.1f} us, torch.matmul {theirs:.1f} us")
    time_steps()
    time_swiglu()


if __name__ == "__main__":
    main()
