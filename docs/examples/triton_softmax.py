"""A Triton kernel and its test. Run it on a GPU, or with: ptxgen sim -- python triton_softmax.py"""

import torch
import triton
import triton.language as tl


@triton.jit
def softmax(x: tl.tensor, y: tl.tensor, columns: int, block: tl.constexpr) -> None:
    at = tl.program_id(0) * columns + tl.arange(0, block)
    inside = tl.arange(0, block) < columns
    row = tl.load(x + at, inside, -float("inf"))
    powers = tl.exp(row - tl.max(row))
    tl.store(y + at, powers / tl.sum(powers), inside)


# PyTorch's own GPU kernels come without PTX, so all but the allocations and copies is on the CPU.
x = torch.randn(8, 1000)
y = torch.empty(x.shape, device="cuda")
softmax[(8,)](x.cuda(), y, 1000, 1024)
torch.testing.assert_close(y.cpu(), x.softmax(1))
