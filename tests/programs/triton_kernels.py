"""Checks the results of some Triton kernels. With an argument, it reads past an array instead."""

# ruff: noqa: ANN001, ANN201

import sys

import torch
import triton
import triton.language as tl
from triton.tools.tensor_descriptor import TensorDescriptor


@triton.jit
def matmul(a, b, c, n, k, size: tl.constexpr):
    rows = tl.program_id(0) * size + tl.arange(0, size)[:, None]
    columns = tl.program_id(1) * size + tl.arange(0, size)[None, :]
    total = tl.zeros((size, size), tl.float32)
    for start in range(0, k, 32):
        steps = start + tl.arange(0, 32)
        left = tl.load(a + rows * k + steps[None, :])
        total = tl.dot(left, tl.load(b + steps[:, None] * n + columns), total)
    tl.store(c + rows * n + columns, total)


@triton.jit
def attention(q, k, v, out, keys, size: tl.constexpr):
    tile = tl.arange(0, size)[:, None] * size + tl.arange(0, size)[None, :]
    own = tl.program_id(0) * size * size + tile
    query = tl.load(q + own)
    top = tl.full((size,), -float("inf"), tl.float32)
    weight = tl.zeros((size,), tl.float32)
    total = tl.zeros((size, size), tl.float32)
    for start in range(0, keys, size):
        scores = tl.dot(query, tl.trans(tl.load(k + start * size + tile))) / 8
        new_top = tl.maximum(top, tl.max(scores, 1))
        powers, shrink = tl.exp(scores - new_top[:, None]), tl.exp(top - new_top)
        values = tl.load(v + start * size + tile)
        total = tl.dot(powers.to(tl.float16), values, total * shrink[:, None])
        top, weight = new_top, weight * shrink + tl.sum(powers, 1)
    tl.store(out + own, total / weight[:, None])


@triton.jit
def layer_norm(x, y, n, size: tl.constexpr):
    at, inside = tl.program_id(0) * n + tl.arange(0, size), tl.arange(0, size) < n
    row = tl.load(x + at, inside, 0.0).to(tl.float32)  # stray
    centred = tl.where(inside, row - tl.sum(row) / n, 0.0)
    tl.store(y + at, centred * tl.rsqrt(tl.sum(centred * centred) / n + 1e-5), inside)


@triton.jit
def double(source, target):
    target.store([64, 0], 2 * source.load([0, 0]))


def random(*shape: int) -> torch.Tensor:
    return torch.randn(shape).half()


def check(result: torch.Tensor, expected: torch.Tensor, tolerance: float = 1e-4) -> None:
    torch.testing.assert_close(result.cpu(), expected, atol=tolerance, rtol=0)


torch.manual_seed(1)
x, y = random(4, 1000), torch.empty(5, 1000, device="cuda")
layer_norm[(5 if sys.argv[1:] else 4,)](x.cuda(), y, 1000, 1024)
check(y[:4], torch.nn.functional.layer_norm(x.float(), (1000,)))

a, b, c = random(128, 160), random(160, 128), torch.empty(128, 128, device="cuda")
matmul[(2, 2)](a.cuda(), b.cuda(), c, 128, 160, 64)
check(c, a.float() @ b.float())

q, k, v, out = random(128, 64), random(256, 64), random(256, 64), c.view(-1, 64)[:128]
attention[(2,)](q.cuda(), k.cuda(), v.cuda(), out, 256, 64)
# The weights are rounded to 11 bits.
check(out, (q.float() @ k.float().T / 8).softmax(1) @ v.float(), 2**-11 * v.abs().max().item())

if torch.cuda.get_device_capability() >= (9, 0):
    both = q.cuda()
    double[(1,)](*[TensorDescriptor.from_tensor(both, [64, 64])] * 2)
    check(both[64:], 2 * q[:64], 0)
