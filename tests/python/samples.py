"""Data of small integers, whose sums are exact, so that results can be compared for equality."""

from pathlib import Path
from typing import Any

import numpy

import ptxgen

LAYERS = Path(__file__).parent.parent / "data" / "layers"

SHAPES = [
    ((5, 7), (7, 3)),
    ((7,), (7,)),
    ((7,), (2, 7, 3)),
    ((2, 5, 7), (7,)),
    ((2, 3, 5, 8), (8, 4)),
    ((2, 5, 8), (2, 8, 4)),
    ((2, 1, 5, 8), (3, 8, 4)),
    ((5, 1), (1, 3)),
    ((3, 4, 1), (1, 1)),
    ((5, 0), (0, 3)),
    ((0, 4), (4, 3)),
]


def integers(shape: tuple[int, ...], seed: int = 0, dtype: str = "float32") -> Any:
    return numpy.random.default_rng([seed, *shape]).integers(-2, 3, shape).astype(dtype)


def layer(n: int = 16, k: int = 128, seed: int = 0, **more: Any) -> ptxgen.Layer:
    random = numpy.random.default_rng(seed)
    scales = random.integers(1, 3, (n, k // 32))
    return ptxgen.Layer(random.integers(0, 16, (n, k)), scales, bias=integers((n,)), **more)


def product(x: Any, of: ptxgen.Layer) -> Any:
    return x.astype("float64") @ of.dequantize().T + (0 if of.bias is None else of.bias)
