"""ptxgen's products as PyTorch operators and modules, for `torch.compile` and CUDA graphs too."""

from ptxgen.torch._decode import decode, dequantize
from ptxgen.torch._experts import experts, grouped_matmul
from ptxgen.torch._linear import QuantLinear
from ptxgen.torch._models import from_pretrained, swap_layers, use_in_transformers
from ptxgen.torch._products import linear, matmul

__all__ = [
    "QuantLinear",
    "decode",
    "dequantize",
    "experts",
    "from_pretrained",
    "grouped_matmul",
    "linear",
    "matmul",
    "swap_layers",
    "use_in_transformers",
]
