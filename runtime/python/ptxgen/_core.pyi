from collections.abc import Sequence
from os import PathLike
from typing import Any, TypeVar

import numpy
from numpy.typing import NDArray

from ptxgen._products import Weights

_Tensor = TypeVar("_Tensor")

version: str

class Layer:
    """A 4-bit linear layer of `n` outputs and `k` inputs, on the host."""

    def __new__(
        cls,
        codes: Any,
        scales: Any,
        *,
        zero_points: Any = None,
        group_of: Any = None,
        bias: Any = None,
        type: str = "int4",
        group: int | None = None,
        global_scale: Any = None,
    ) -> Layer:
        """`codes` is n x k, from 0 to 15. `scales` and `zero_points` are n x groups.

        Groups divide the inputs evenly, unless `group` gives their size or `group_of` each input's.
        Without zero points, an int4 code q means q - 8. `type` is `int4`, `mxfp4` or `nvfp4`.
        NVFP4's scales are e4m3 numbers, and `global_scale`, one or n numbers, multiplies them.
        """

    @property
    def n(self) -> int: ...
    @property
    def k(self) -> int: ...
    @property
    def bias(self) -> NDArray[numpy.float32] | None: ...
    def dequantize(self) -> NDArray[numpy.float32]: ...
    def slice_outputs(self, first: int, count: int) -> Layer: ...
    def slice_inputs(self, first: int, count: int) -> Layer:
        """Only the slice that starts at 0 keeps the bias, so the slices' results add up."""

    @staticmethod
    def fuse(layers: Sequence[Layer]) -> Layer: ...
    @staticmethod
    def interleave(gate: Layer, up: Layer) -> Layer:
        """One layer with the outputs of both in turn, as `swiglu` takes them."""

    def deinterleave(self) -> list[Layer]:
        """Its even outputs, and its odd ones."""

    def pack(self, activations: str = "bf16") -> Weights:
        """For `e4m3`, or for `bf16` and `f16` alike."""

class Checkpoint:
    """The quantized layers of a model's folder or safetensors file, or of a packed file."""

    def __new__(cls, path: str | PathLike[str]) -> Checkpoint: ...
    @property
    def layers(self) -> list[str]:
        """Those of 4 bits, for `read` and `pack`."""

    @property
    def scaled_layers(self) -> list[str]:
        """Those of FP8 or int8, for `read_scaled`."""

    @property
    def left_out(self) -> list[str]:
        """The quantized tensors that are in none of `layers`, such as an 8-bit layer's codes."""

    def dequantize_8_bits(
        self, layer: str
    ) -> tuple[NDArray[numpy.float32], NDArray[numpy.float32] | None]:
        """The n x k weights and the bias of a layer of 8 bits, which is left out."""

    def read(self, layer: str) -> Layer: ...
    def read_scaled(self, layer: str) -> ScaledLayer: ...
    def pack(self, layer: str, activations: str = "bf16") -> Weights: ...

class ScaledLayer:
    """An FP8 or int8 linear layer of `n` outputs and `k` inputs, on the host."""

    @property
    def n(self) -> int: ...
    @property
    def k(self) -> int: ...
    @property
    def dtype(self) -> str:
        """`e4m3`, `e5m2` or `s8`."""

    @property
    def scales(self) -> str:
        """`tensor`, `row` or `block`."""

    @property
    def weights(self) -> NDArray[numpy.int8]:
        """The n x k bytes. NumPy has no FP8, so view them as that in your library."""

    @property
    def weight_scales(self) -> NDArray[numpy.float32]: ...
    @property
    def bias(self) -> NDArray[numpy.float32] | None: ...
    def dequantize(self) -> NDArray[numpy.float32]: ...

class ScaledCheckpoint:
    """The FP8 and int8 layers of a model's folder or safetensors file."""

    def __new__(cls, path: str | PathLike[str]) -> ScaledCheckpoint: ...
    @property
    def layers(self) -> list[str]: ...
    def read(self, layer: str) -> ScaledLayer: ...

def matmul(
    a: _Tensor,
    b: Any,
    out: _Tensor | None,
    output: str | None,
    a_scale: Any,
    b_scale: Any,
    tf32: bool,
    bias: Any,
    activation: str | None,
    residual: Any,
    scales: str | None,
    transposes_b: bool = False,
) -> _Tensor: ...
def decode(
    x: _Tensor,
    layout: Sequence[int],
    data: Any,
    out: _Tensor | None,
    batch_invariant: bool,
    activation: str | None,
    residual: Any,
    round_weights: bool,
) -> _Tensor: ...
def prepare_decode(
    like: Any,
    layout: Sequence[int],
    tokens: int,
    activation: str | None = None,
    round_weights: bool = False,
) -> None: ...
def prepared_tokens(most: int, /) -> list[int]: ...
def tokens_of_ranges(most: int, /) -> list[int]: ...
def grouped_matmul(
    x: _Tensor,
    w: tuple[Any, Sequence[int]],
    offsets: Any,
    out: _Tensor | None,
    output: str | None,
    x_scale: Any,
    w_scale: Any,
    bias: Any,
    activation: str,
    indices: Any = None,
) -> _Tensor: ...
def experts(
    x: _Tensor,
    ids: Any,
    router_weights: Any,
    gate_up: tuple[Any, Sequence[int]],
    down: tuple[Any, Sequence[int]],
    out: _Tensor | None,
    gate_up_scale: Any,
    down_scale: Any,
    gate_up_bias: Any,
    down_bias: Any,
    activation: str,
    first_expert: int,
    prepared_tokens: int | None = None,
) -> _Tensor: ...
def dequantize(layout: Sequence[int], data: _Tensor, dtype: str, /) -> _Tensor: ...
def unpack(layout: Sequence[int], data: Any, /) -> Layer: ...
def sizes_of(layout: Sequence[int], /) -> tuple[int, int]: ...
def sorts_inputs(layout: Sequence[int], /) -> bool: ...
def emit_gemm(arch: str, **problem: Any) -> str: ...
def emit_decode(arch: str, **problem: Any) -> str: ...
def emit_burn(arch: str, **problem: Any) -> str: ...
