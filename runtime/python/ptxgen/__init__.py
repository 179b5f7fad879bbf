"""GPU kernels written as PTX at run time: matrix products, and products with 4-bit weights.

Tensors of any library with DLPack are used where they are. Those on the CPU run on the simulator.
"""

from ptxgen._core import Checkpoint, Layer, ScaledCheckpoint, ScaledLayer
from ptxgen._core import version as __version__
from ptxgen._emit import emit
from ptxgen._errors import Error, InvalidArgument
from ptxgen._experts import experts, grouped_matmul
from ptxgen._products import Weights, decode, matmul

__all__ = [
    "Checkpoint",
    "Error",
    "InvalidArgument",
    "Layer",
    "ScaledCheckpoint",
    "ScaledLayer",
    "Weights",
    "__version__",
    "decode",
    "emit",
    "experts",
    "grouped_matmul",
    "matmul",
]
