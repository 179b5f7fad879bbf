"""Times mixtures of experts beside PyTorch and transformers, in graphs and with L2 cold.

python tools/bench/experts_bench.py [--suite tools/suites/grouped.csv]

It times a whole layer of Qwen3-30B-A3B's size: int4 and bf16 here, and transformers' in bf16. With
a suite, it times the bf16 products of its prefill rows beside `torch._grouped_mm` instead.
"""

import argparse
import csv
import itertools
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import torch
from torch import Tensor

import ptxgen

EXPERTS, TOP_K, HIDDEN, INNER, GROUP = 128, 8, 2048, 768, 128
TOKENS = (1, 16, 64, 2048)
ROUNDS = 5


def uniform_numbers() -> Iterator[float]:
    """Those of std::minstd_rand, as `ptxgen bench grouped` draws them."""
    state, modulus = 1, 2**31 - 1
    while True:
        state = state * 48271 % modulus
        yield state / modulus


def routing(tokens: int, top_k: int, experts: int) -> Tensor:
    choices = (int(experts * u**1.25) for u in uniform_numbers())
    ids = []
    for _ in range(tokens):
        own: dict[int, None] = {}
        while len(own) < top_k:
            own[next(choices)] = None
        ids.append(list(own))
    return torch.tensor(ids, device="cuda")


def times_us(libraries: Sequence[Sequence[Callable[[], object]]]) -> list[float]:
    """Of one call among each library's. They take turns and rest, to see the same clocks."""
    graphs = [torch.cuda.CUDAGraph() for _ in libraries]
    for graph, calls in zip(graphs, libraries, strict=True):
        calls[0]()
        with torch.cuda.graph(graph):
            for call in calls:
                call()
    times: list[list[float]] = [[] for _ in libraries]
    for _, i in itertools.product(range(1 + ROUNDS), range(len(libraries))):
        start, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))
        start.record()
        graphs[i].replay()
        end.record()
        end.synchronize()
        times[i].append(1000 * start.elapsed_time(end) / len(libraries[i]))
        time.sleep(2 * start.elapsed_time(end) / 1000)
    return [statistics.median(own[1:]) for own in times]


def check(ours: Tensor, theirs: Tensor) -> None:
    if not (ours.float() - theirs.float()).norm() <= 0.02 * theirs.float().norm():
        raise SystemExit("the libraries' results differ")


def random_stack(outputs: int, inputs: int) -> tuple[ptxgen.Weights, Tensor]:
    """Packed int4 weights of all experts, and the same numbers in bf16."""
    codes = torch.randint(1, 16, (EXPERTS * outputs, inputs), dtype=torch.uint8, device="cuda")
    scales = (1 + torch.rand(len(codes), inputs // GROUP, device="cuda")).bfloat16() / 256
    dense = (codes.bfloat16() - 8) * scales.repeat_interleave(GROUP, dim=1)
    packed = ptxgen.Layer(codes.cpu(), scales.float().cpu()).pack()
    return packed.to(lambda data: torch.as_tensor(data).cuda()), dense.unflatten(0, (EXPERTS, -1))


def time_layer() -> None:
    from transformers import Qwen3MoeConfig
    from transformers.models.qwen3_moe.modeling_qwen3_moe import Qwen3MoeExperts

    gate_up, dense_gate_up = random_stack(2 * INNER, HIDDEN)
    down, dense_down = random_stack(HIDDEN, INNER)
    config = Qwen3MoeConfig(num_experts=EXPERTS, hidden_size=HIDDEN, moe_intermediate_size=INNER)
    config._experts_implementation = "grouped_mm"
    with torch.device("meta"):
        theirs = Qwen3MoeExperts(config)
    gates_first = torch.cat([dense_gate_up[:, 0::2], dense_gate_up[:, 1::2]], dim=1)
    theirs.load_state_dict({"gate_up_proj": gates_first, "down_proj": dense_down}, assign=True)
    layers = [
        partial(ptxgen.experts, gate_up=gate_up, down=down),
        partial(ptxgen.experts, gate_up=dense_gate_up.mT, down=dense_down.mT),
        theirs,
    ]
    print("tokens,int4_us,bf16_us,transformers_us,int4_ratio,bf16_ratio")
    for tokens in TOKENS:
        x = torch.randn(tokens, HIDDEN, device="cuda").bfloat16()
        shares = torch.rand(tokens, TOP_K, device="cuda").softmax(-1).bfloat16()
        # Each call has another routing, so few tokens do not find their experts in L2.
        calls = 32 if tokens == 1 else 8
        routings = routing(calls * tokens, TOP_K, EXPERTS).split(tokens)
        for layer in layers[:2]:
            check(layer(x, routings[0], shares), theirs(x, routings[0], shares))
        int4, bf16, peer = times_us(
            [[partial(layer, x, ids, shares) for ids in routings] for layer in layers]
        )
        print(f"{tokens},{int4:.1f},{bf16:.1f},{peer:.1f},{peer / int4:.2f},{peer / bf16:.2f}")


def time_products(suite: str) -> None:
    print("model,ptxgen_us,torch_us,ratio")
    ratios = []
    with open(suite, encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row["class"] == "prefill"]
    for row in rows:
        experts, top_k, tokens, n, k = (
            int(row[key]) for key in ("experts", "top_k", "tokens", "n", "k")
        )
        x = torch.randn(tokens * top_k, k, device="cuda", dtype=torch.bfloat16)
        w = torch.randn(experts, n, k, device="cuda", dtype=torch.bfloat16).mT
        ids = routing(tokens, top_k, experts).flatten()
        offsets = ids.bincount(minlength=experts).cumsum(0).int()
        products = [
            partial(each, x, w, offsets) for each in (ptxgen.grouped_matmul, torch._grouped_mm)
        ]
        check(products[0](), products[1]())
        calls = max(3, int(7e11 / (tokens * top_k * n * k)))
        ours, theirs = times_us([[product] * calls for product in products])
        ratios.append(theirs / ours)
        print(f"{row['model']},{ours:.1f},{theirs:.1f},{ratios[-1]:.3f}")
    print(f"geometric mean,,,{statistics.geometric_mean(ratios):.3f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--suite")
    options = parser.parse_args()
    if not torch.cuda.is_available():
        raise SystemExit("this needs a GPU")
    print(f"{torch.cuda.get_device_name()}, PyTorch {torch.__version__}")
    with torch.no_grad():
        time_products(options.suite) if options.suite else time_layer()


if __name__ == "__main__":
    main()
