"""Prints a suite of random products, to fit the cost model to or to judge it on.

python tools/costs/draw.py [--count 300] [--seed 1] [--kind ragged] > shapes.csv

A ragged product has each size log-uniform from 128 to 8192 and a multiple of 8, bf16 or f16, and
any transposes. Without --kind, the kinds are mixed. `--kind decode` draws 4-bit layers instead,
with the sizes that language models have, and `--kind scaled` draws such layers in block-scaled FP8.
`--kind prompts` is `decode` with 65 to 4096 tokens, and `small-prompts` keeps to small layers.
"""

import argparse
import csv
import math
import random
import sys
from dataclasses import dataclass

Range = tuple[int, int, int]  # The least, the most, and what it is a multiple of.
HALVES = ("bf16", "f16")


@dataclass
class Kind:
    weight: int
    sides: tuple[Range, Range]
    depth: Range
    dtypes: tuple[str, ...] = HALVES
    batch: Range = (1, 1, 1)
    most_products: float = 3e11


RAGGED = (128, 8192, 8)
ROUND = (512, 8192, 128)
KINDS = {
    "ragged": Kind(42, (RAGGED, RAGGED), RAGGED),
    "round": Kind(14, (ROUND, ROUND), (1024, 16384, 128)),
    "small": Kind(4, ((128, 1024, 128), (128, 1024, 128)), (128, 1024, 128)),
    "deep": Kind(6, ((128, 1536, 128), (128, 1536, 128)), (8192, 65536, 512)),
    "skinny": Kind(7, ((1, 256, 1), (2048, 20480, 256)), (2048, 16384, 256)),
    "odd": Kind(2, ((500, 4500, 1), (500, 4500, 1)), (500, 4500, 1)),
    "fp8": Kind(4, ((64, 8192, 64), ROUND), (1024, 8192, 128), ("e4m3",)),
    "wide": Kind(6, (ROUND, ROUND), (512, 4096, 128), ("tf32", "f32", "f64"), most_products=1e10),
    "batched": Kind(
        5, ((16, 1024, 16), (32, 1024, 32)), (32, 512, 32), (*HALVES, "f32"), (32, 4096, 8), 8e9
    ),
    "thin": Kind(5, ((4096, 65536, 256), (64, 4096, 64)), (64, 768, 64)),
    "vector": Kind(5, ((1, 16, 1), (2048, 8192, 256)), (2048, 8192, 256), ("f32", "f64")),
}


# A model's hidden size, the inner size of its MLP, and the outputs of its fused q, k and v.
MODELS = [
    (896, 4864, 1152), (1536, 8960, 2048), (2048, 5632, 2560), (2048, 8192, 3072),
    (2048, 11008, 2560), (2304, 9216, 4096), (2560, 9728, 6144), (2880, 2880, 5120),
    (3072, 8192, 9216), (3584, 18944, 4608), (3840, 15360, 8192), (4096, 11008, 12288),
    (4096, 12288, 6144), (4096, 14336, 6144), (5120, 13824, 7168), (5120, 17920, 7680),
    (5120, 27648, 7168), (5376, 21504, 8192), (6144, 16384, 8192), (7168, 18432, 2112),
    (8192, 28672, 10240), (8192, 29568, 10240),
]  # fmt: skip
FORMATS = {
    ("int4", "bf16", "plain"): 4,
    ("int4", "bf16", "bare"): 1,
    ("int4", "f16", "plain"): 1,
    ("int4", "e4m3", "plain"): 3,
    ("int4", "e4m3", "quantized"): 3,
    ("mxfp4", "e4m3", "plain"): 2,
    ("mxfp4", "bf16", "plain"): 2,
    ("nvfp4", "bf16", "plain"): 2,
}
PROMPT_FORMATS = {
    ("int4", "bf16", "bare"): 8,
    ("int4", "bf16", "rounded_bf16"): 8,
    ("int4", "bf16", "rounded"): 3,
    ("int4", "f16", "rounded"): 2,
    ("int4", "e4m3", "plain"): 1,
    ("int4", "e4m3", "quantized"): 1,
    ("mxfp4", "e4m3", "plain"): 1,
    ("mxfp4", "bf16", "plain"): 1,
    ("nvfp4", "bf16", "bare"): 2,
}
MOST_PROMPT_PRODUCTS = 1e11
MOST_SMALL_WEIGHTS = 1.6e7
LAYER_KINDS = ("decode", "prompts", "small-prompts")


def draw_sizes(source: random.Random) -> tuple[int, int]:
    hidden, inner, qkv = source.choice(MODELS)
    gpus = source.choice((1, 1, 1, 2, 4))
    return source.choice(
        [
            (qkv // gpus, hidden),
            (hidden, hidden // gpus),
            (inner // gpus, hidden),
            (2 * inner // gpus, hidden),
            (hidden, inner // gpus),
            (hidden, inner // gpus),
        ]
    )


def draw_scaled(source: random.Random) -> list[str | int]:
    n, k = draw_sizes(source)
    is_large = source.random() < 0.6
    m = round(512 * 16 ** source.random() if is_large else 16 * 32 ** source.random())
    return ["large" if is_large else "skinny", "e4m3", "block", m, n, k // 32 * 32]


def draw_layer(source: random.Random, kind: str) -> list[str | int]:
    is_prompt = kind != "decode"
    n, k = draw_sizes(source)
    while kind == "small-prompts" and n * k > MOST_SMALL_WEIGHTS:
        n, k = draw_sizes(source)
    formats = PROMPT_FORMATS if is_prompt else FORMATS
    [(weights, act, variant)] = source.choices(list(formats), list(formats.values()))
    m = source.choice((1, 4, 16, 16, 24, 32, 40, 48, 56, 64))
    if is_prompt:
        most = min(4096, MOST_PROMPT_PRODUCTS / (n * k))
        m = round(65 * (most / 65) ** source.random() ** 0.7)
    return [weights, act, variant, m, n, k // 32 * 32]


def draw(name: str, source: random.Random) -> list[str | int]:
    def size(limits: Range) -> int:
        least, most, unit = limits
        return round(math.exp(source.uniform(math.log(least), math.log(most))) / unit) * unit

    kind = KINDS[name]
    while True:
        m, n, k, batch = map(size, (*kind.sides, kind.depth, kind.batch))
        if m * n * k * batch <= kind.most_products and m * n * batch <= 2**27:
            break
    if name == "vector" and source.random() < 0.5:
        m, n = n, m
    # Outside the ragged kind, most products are a linear layer's.
    is_layer = name == "fp8" or (name not in ("ragged", "vector") and source.random() < 0.6)
    transposes = "nt" if is_layer else source.choices("nt", k=2)
    return [name, source.choice(kind.dtypes), *transposes, m, n, k, batch]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--kind", choices=[*KINDS, *LAYER_KINDS, "scaled"])
    options = parser.parse_args()
    source = random.Random(options.seed)
    table = csv.writer(sys.stdout, lineterminator="\n")
    if options.kind in LAYER_KINDS:
        table.writerow(["weights", "act", "variant", "m", "n", "k"])
        table.writerows(draw_layer(source, options.kind) for _ in range(options.count))
        return
    if options.kind == "scaled":
        table.writerow(["class", "dtype", "scales", "m", "n", "k"])
        table.writerows(draw_scaled(source) for _ in range(options.count))
        return
    names = [options.kind] if options.kind else list(KINDS)
    weights = [KINDS[name].weight for name in names]
    table.writerow(["class", "dtype", "transa", "transb", "m", "n", "k", "batch"])
    table.writerows(draw(name, source) for name in source.choices(names, weights, k=options.count))


if __name__ == "__main__":
    main()
