"""Shards a 4-bit layer by columns and by rows, on a GPU each or else on the simulator.

torchrun --nproc-per-node 2 shard.py
"""

import os

import numpy
import torch
import torch.distributed as dist

import ptxgen
from ptxgen.torch import QuantLinear


def by_columns(layer: ptxgen.Layer, x: torch.Tensor) -> torch.Tensor:
    """Each process computes some of the outputs."""
    count = layer.n // dist.get_world_size()
    shard = QuantLinear(layer.slice_outputs(dist.get_rank() * count, count), device=x.device)
    own = shard(x)
    parts = [torch.empty_like(own) for _ in range(dist.get_world_size())]
    dist.all_gather(parts, own)
    return torch.cat(parts, dim=-1)


def by_rows(layer: ptxgen.Layer, x: torch.Tensor) -> torch.Tensor:
    """Each process takes some of the inputs, and the first adds the bias."""
    count = layer.k // dist.get_world_size()
    first = dist.get_rank() * count
    shard = QuantLinear(layer.slice_inputs(first, count), device=x.device)
    total: torch.Tensor = shard(x[..., first : first + count]).float()
    dist.all_reduce(total)
    return total


def main() -> None:
    has_gpus = torch.cuda.device_count() >= int(os.environ["LOCAL_WORLD_SIZE"])
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"])) if has_gpus else "cpu"
    dist.init_process_group("nccl" if has_gpus else "gloo")

    # A real one comes from ptxgen.Checkpoint(path).read(name). Small integers keep the sums exact.
    random = numpy.random.default_rng(1)
    n, k = 64 * dist.get_world_size(), 128 * dist.get_world_size()
    scales = random.integers(1, 3, (n, k // 64))
    layer = ptxgen.Layer(random.integers(0, 16, (n, k)), scales, bias=random.integers(-9, 9, n))
    tokens = random.integers(-1, 2, (4, k))
    expected = torch.tensor(tokens @ layer.dequantize().T + layer.bias, device=device)

    x = torch.tensor(tokens, dtype=torch.float16, device=device)
    for shard in (by_columns, by_rows):
        torch.testing.assert_close(shard(layer, x).double(), expected, rtol=0, atol=0)
        if dist.get_rank() == 0:
            print(f"{shard.__name__}: exact")
    dist.destroy_process_group()


if __name__ == "__main__":
    main()
