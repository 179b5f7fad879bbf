"""ptxgen's products as PyTorch operators and modules, for `torch.compile` and CUDA graphs too."""

from ptxgen.torch._linear import QuantLinear, swap_layers
from ptxgen.torch._operators import decode, matmul

__all__ = ["QuantLinear", "decode", "matmul", "swap_layers"]
