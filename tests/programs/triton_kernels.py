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


@triton.jit
def boxed_matmul(a, b, c, k, size: tl.constexpr, depth: tl.constexpr):
    total = tl.zeros((size, size), tl.float32)
    for start in tl.range(0, k, depth, warp_specialize=True):
        total = tl.dot(a.load([0, start]), b.load([0, start]).T, total)
    c.store([0, 0], total)


@triton.jit
def scaled_matmul(a, b, scales, c, kind: tl.constexpr, block: tl.constexpr, width: tl.constexpr):
    lines, along, blocks = (
        tl.arange(0, 128)[:, None],
        tl.arange(0, width),
        tl.arange(0, 256 // block),
    )
    left, right = tl.load(a + lines * width + along), tl.load(b + lines * width + along)
    own = scales + lines * (256 // block) + blocks
    other = tl.load(own + 128 * 256 // block)
    total = tl.dot_scaled(left, tl.load(own), kind, right.T, other, kind)
    tl.store(c + lines * 128 + tl.arange(0, 128), total)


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


def check_scaled(kind: str, block: int) -> None:
    powers = torch.randint(-1, 2, (256, 256 // block))
    scales = (powers + 127).byte() if block == 32 else (2.0**powers).to(torch.float8_e4m3fn)
    codes = torch.randint(0, 16, (256, 256))
    values = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6])[codes % 8] * (1 - codes // 8 * 2)
    packed = (codes[:, ::2] + 16 * codes[:, 1::2]).byte()
    both = (packed if kind == "e2m1" else values.to(torch.float8_e4m3fn)).cuda()
    scaled_matmul[(1,)](both, both[128:], scales.cuda(), c, kind, block, both.shape[1])
    values *= (2.0**powers).repeat_interleave(block, 1)
    check(c, values[:128] @ values[128:].T, 0)


if torch.cuda.get_device_capability()[0] == 10:
    for dtype in (torch.bfloat16, torch.float8_e5m2, torch.float32):
        a, b = (torch.randint(-4, 5, (128, 384)).to(dtype) for _ in range(2))
        boxes = [TensorDescriptor.from_tensor(each.cuda(), [128, 32]) for each in (a, b)]
        boxed_matmul[(1,)](*boxes, TensorDescriptor.from_tensor(c, [128, 128]), 384, 128, 32)
        check(c, a.float() @ b.float().T, 0)
    for kind, block in (("e4m3", 32), ("e2m1", 32), ("e2m1", 16)):
        check_scaled(kind, block)
