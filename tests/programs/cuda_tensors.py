"""ptxgen's own package under `ptxgen sim`, where it takes the paths that it has for a GPU."""

import os
import random
import tempfile
from functools import partial
from pathlib import Path

import torch

import ptxgen.torch
import samples
import tiny_models

assert_equal = partial(torch.testing.assert_close, rtol=0, atol=0)


def integers(*shape: int) -> torch.Tensor:
    return torch.from_numpy(samples.integers(shape)).bfloat16()


def check_layers() -> None:
    layer, x = samples.layer(), integers(3, 128)
    linear = ptxgen.torch.QuantLinear(layer, device="cuda")
    expected = torch.from_numpy(samples.product(x.double().numpy(), layer)).bfloat16()
    for mode in (torch.no_grad(), torch.inference_mode(), torch.autocast("cuda", torch.bfloat16)):
        with mode:
            assert_equal(linear(x.cuda()).cpu(), expected)
    weights = ptxgen.torch.dequantize(linear.weights, torch.float32)
    assert_equal(weights.cpu(), torch.from_numpy(layer.dequantize()))

    weight, bias, residual = integers(16, 128), integers(16), integers(3, 16)
    y = ptxgen.torch.linear(
        x.cuda(), weight.cuda(), bias.cuda(), activation="relu", residual=residual.cuda()
    )
    assert_equal(y.cpu(), ((x.float() @ weight.float().T + bias).relu() + residual).bfloat16())


def check_results() -> None:
    """They are tensors like PyTorch's own, whichever way they were allocated."""
    weight = integers(16, 128).cuda()
    for shape in ((128,), (1, 128), (2, 3, 128), (2, 0, 128)):
        for kind in (torch.clone, partial(torch.nn.Parameter, requires_grad=False)):
            x = kind(integers(*shape).cuda())
            y = ptxgen.matmul(x, weight.T, out_dtype="f32")
            assert_equal(y.cpu(), x.cpu().float() @ weight.cpu().float().T, check_stride=True)
            assert type(y) is torch.Tensor
    with torch.inference_mode():
        assert ptxgen.torch.linear(weight, weight).is_inference()


def check_loading(folder: Path) -> None:
    tiny_models.write("MixtralForCausalLM", folder)
    state = ptxgen.torch.from_pretrained(folder).state_dict()
    assert all(each.is_cuda for each in state.values())
    expected = ptxgen.torch.from_pretrained(folder, "cpu").state_dict()
    assert_equal({name: each.cpu() for name, each in state.items()}, dict(expected))


@torch.no_grad()
def check_that_loading_compiles_all(folder: Path, kernels: Path) -> None:
    def layer_of(family: str) -> torch.nn.Module:
        tiny_models.write(family, folder / family)
        return ptxgen.torch.from_pretrained(folder / family).model.layers[0]

    dense, mixture = map(layer_of, ("LlamaForCausalLM", "Qwen3MoeForCausalLM"))
    compiled = set(kernels.iterdir())
    source = random.Random(1)
    for tokens in (source.randint(2**power, 2 ** (power + 1)) for power in range(12)):
        x, shares = integers(tokens, 64).cuda(), integers(tokens, 2).cuda()
        dense.self_attn.k_proj(x)
        dense.mlp(x)
        mixture.mlp.experts(x, torch.randint(3, (tokens, 2)).cuda(), shares)
    assert set(kernels.iterdir()) == compiled

    dense.self_attn.k_proj.activation = "relu"
    dense.self_attn.k_proj(x[:1])
    assert set(kernels.iterdir()) > compiled


with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryDirectory() as dump:
    os.environ["PTXGEN_DUMP_DIR"] = dump
    check_layers()
    check_results()
    check_loading(Path(scratch) / "mixtral")
    check_that_loading_compiles_all(Path(scratch), Path(dump))
