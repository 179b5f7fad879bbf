"""PyTorch's tensors, operators and modules, on the simulator and on a GPU."""

import copy
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy
import pytest

import samples

torch = pytest.importorskip("torch")

import ptxgen  # noqa: E402
import ptxgen.torch  # noqa: E402
from ptxgen.torch import QuantLinear, swap_layers  # noqa: E402

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


def integers(
    shape: tuple[int, ...], device: str, dtype: Any = torch.bfloat16, seed: int = 0
) -> Any:
    return torch.from_numpy(samples.integers(shape, seed)).to(device, dtype)


def assert_equal(actual: Any, expected: Any) -> None:
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


def product(x: Any, layer: ptxgen.Layer) -> Any:
    return torch.from_numpy(samples.product(x.double().cpu().numpy(), layer)).to(x)


@pytest.mark.parametrize(("a_shape", "b_shape"), samples.SHAPES)
def test_products_and_gradients_match(device: str, a_shape: Any, b_shape: Any) -> None:
    a = integers(a_shape, device, seed=1).requires_grad_()
    b = integers(b_shape, device, seed=2).requires_grad_()
    ours, theirs = ptxgen.torch.matmul(a, b), a @ b
    assert_equal(ours, theirs)
    assert_equal(ptxgen.matmul(a, b), theirs)
    assert_equal(*(torch.autograd.grad(each.sum(), (a, b)) for each in (ours, theirs)))


@pytest.mark.parametrize("activation", [None, "relu", "gelu", "silu"])
@pytest.mark.parametrize("tokens", [(), (2, 3), (0,)])
def test_a_linear_layer_and_its_gradients_match(device: str, activation: Any, tokens: Any) -> None:
    shapes = ((*tokens, 8), (5, 8), (5,), (*tokens, 5))
    given = x, weight, bias, residual = [
        integers(shape, device, torch.float32).requires_grad_() for shape in shapes
    ]
    functions = {"gelu": torch.nn.GELU("tanh"), "relu": torch.relu, "silu": torch.nn.SiLU()}
    theirs = functions.get(activation, torch.clone)(x @ weight.T + bias) + residual
    expected = torch.autograd.grad(theirs.square().sum(), given)
    for ours in (
        ptxgen.torch.linear(x, weight, bias, activation=activation, residual=residual),
        torch.ops.ptxgen.linear(x, weight, bias, activation, residual),
    ):
        torch.testing.assert_close(ours, theirs)
        torch.testing.assert_close(torch.autograd.grad(ours.square().sum(), given), expected)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_the_operators_follow_autocast(device: str, dtype: Any) -> None:
    x, weight, bias = (
        integers(shape, device, torch.float32).requires_grad_()
        for shape in ((3, 128), (16, 128), (16,))
    )
    layer = samples.layer()
    with torch.autocast(device, dtype):
        assert_equal(ptxgen.torch.matmul(x, weight.T), x @ weight.T)
        assert_equal(QuantLinear(layer, device=device)(x), product(x.detach().to(dtype), layer))
        assert ptxgen.torch.matmul(x.double(), weight.double().T).dtype == torch.float64
        both = [each(x, weight, bias) for each in (ptxgen.torch.linear, torch.nn.functional.linear)]
    assert_equal(*both)
    assert_equal(*(torch.autograd.grad(each.sum(), (x, weight, bias)) for each in both))


def test_a_layer_under_autocast_has_second_derivatives(device: str) -> None:
    x, weight, bias = given = [
        integers(shape, device, torch.float32).sign().requires_grad_()
        for shape in ((3, 2), (4, 2), (4,))
    ]

    def derivatives(linear: Any) -> Any:
        with torch.autocast(device, torch.float16):
            loss = linear(x, weight, bias).square().sum()
        first = torch.autograd.grad(loss, given, create_graph=True)
        return torch.autograd.grad(sum(each.sum() for each in first), given)

    assert_equal(derivatives(ptxgen.torch.linear), derivatives(torch.nn.functional.linear))


def test_fp8_takes_scales(device: str) -> None:
    a = integers((5, 32), device, torch.float8_e4m3fn)
    b = integers((16, 32), device, torch.float8_e5m2).T
    exact = a.float() @ b.float()
    rows, columns = integers((5, 1), device, torch.float32), integers((16,), device, torch.float32)
    assert_equal(ptxgen.matmul(a, b, a_scale=0.5), (exact / 2).bfloat16())
    scaled = ptxgen.matmul(a, b, a_scale=rows, b_scale=columns, out_dtype="f32")
    assert_equal(scaled, exact * rows * columns)


def test_the_operators_pass_pytorchs_own_checks(device: str) -> None:
    a = integers((2, 6, 256), device)[..., ::2]
    weights = samples.layer().pack().to(lambda data: torch.as_tensor(data, device=device))
    torch.library.opcheck(torch.ops.ptxgen.matmul, (a, a[0].T.clone().requires_grad_()))
    a.requires_grad_()
    torch.library.opcheck(
        torch.ops.ptxgen.linear, (a, a[0].detach(), a[0, :, 0].detach(), "silu", None)
    )
    torch.library.opcheck(torch.ops.ptxgen.decode, (a, weights.data, weights.layout, False))


def test_a_model_compiles_whole_for_any_number_of_tokens(device: str) -> None:
    layer = samples.layer()
    linear, b = QuantLinear(layer, device=device), integers((16, 8), device)

    def model(x: Any) -> Any:
        return ptxgen.torch.matmul(linear(x).sign(), b)

    backend = "inductor" if device == "cuda" else "aot_eager"
    compiled = torch.compile(model, fullgraph=True, dynamic=True, backend=backend)
    for tokens in (3, 20):
        x = integers((tokens, 128), device)
        assert_equal(compiled(x), product(x, layer).sign() @ b)


def test_a_module_is_copied_cast_and_stored_whole(device: str) -> None:
    layer = samples.layer(group_of=torch.arange(128) % 4)
    x = integers((3, 128), device, torch.float16)
    linear = copy.deepcopy(QuantLinear(layer)).to(device, torch.float16)
    assert_equal(linear(x), product(x, layer))
    other = QuantLinear(samples.layer(seed=1), device=device)
    other.load_state_dict(linear.state_dict())
    assert_equal(other(x), product(x, layer))
    with pytest.raises(ValueError, match="is 8 x 128 in the model, but its weights are 16 x 128"):
        QuantLinear(samples.layer(n=8)).load_state_dict(linear.state_dict())


def test_a_module_passes_for_a_linear_layer_that_cannot_change(device: str) -> None:
    layer = samples.layer(group_of=torch.arange(128) % 4)
    linear = QuantLinear(layer, device=device).half()
    x = integers((2, 3, 128), device, torch.float16).requires_grad_()
    assert (linear.weight.shape, linear.weight.dtype) == ((16, 128), torch.float16)
    ours, theirs = linear(x), torch.nn.functional.linear(x, linear.weight, linear.bias)
    assert_equal(ours, theirs)
    assert_equal(*(torch.autograd.grad(each, x, ours.sign()) for each in (ours, theirs)))
    with pytest.raises(ptxgen.Error, match="cannot be changed"):
        linear.weight.data += 1


@pytest.mark.parametrize("seed", range(24))
def test_any_packed_layer_dequantizes_to_its_weights(device: str, seed: int) -> None:
    random = numpy.random.default_rng(seed)
    kind = ("int4", "int4", "mxfp4", "nvfp4")[seed % 4]
    group = {"int4": 32 << seed % 3, "mxfp4": 32, "nvfp4": 16}[kind]
    n, groups = random.integers(1, 140), random.integers(1, 7)
    scales = 2.0 ** random.integers(-6, random.choice([0, 9]), (n, groups))
    more = {"type": kind, "group": group}
    if kind == "int4":
        scales *= random.uniform(1, 2, scales.shape).astype(random.choice(["float16", "float32"]))
        if seed % 4 == 1:
            more["zero_points"] = random.integers(0, 16, scales.shape)
        if seed % 5 < 2:
            more["group_of"] = random.integers(0, groups, groups * group)
    elif kind == "nvfp4":
        more["global_scale"] = random.uniform(0.1, 1, n)
    layer = ptxgen.Layer(random.integers(0, 16, (n, groups * group)), scales, **more)
    activations = "bf16" if kind == "nvfp4" else random.choice(["bf16", "e4m3"])
    weights = layer.pack(activations).to(lambda data: torch.as_tensor(data, device=device))
    for dtype in (torch.float32, (torch.bfloat16, torch.float16)[seed // 4 % 2]):
        expected = torch.from_numpy(layer.dequantize()).to(device, dtype)
        assert_equal(ptxgen.torch.dequantize(weights, dtype), expected)


def test_an_mlp_of_two_launches_matches_with_its_gradients(device: str) -> None:
    random = numpy.random.default_rng(1)
    gate, up, down = (
        ptxgen.Layer(random.integers(0, 16, (n, k)), numpy.full((n, k // 32), 1 / 32))
        for n, k in ((32, 64), (32, 64), (64, 32))
    )
    fused = QuantLinear(ptxgen.Layer.interleave(gate, up), device=device, activation="swiglu")
    last = QuantLinear(down, device=device, round_weights=True)
    of_gate, of_up, of_down = (
        torch.from_numpy(each.dequantize()).to(device) for each in (gate, up, down)
    )
    x = integers((2, 35, 64), device).requires_grad_()
    wide = x.detach().float().requires_grad_()
    inner = torch.nn.functional.silu(wide @ of_gate.T) * (wide @ of_up.T)
    expected = inner @ of_down.T + wide
    y = last(fused(x), residual=x)
    y.sum().backward()
    expected.sum().backward()
    dense = ptxgen.torch.linear(x.detach(), fused.weight.clone(), activation="swiglu")
    for actual, wanted in ((y, expected), (x.grad, wide.grad), (dense, inner)):
        assert actual.shape == wanted.shape
        assert (actual - wanted).norm() < 0.01 * wanted.norm()
    assert_equal(torch.compile(fused, backend="aot_eager", fullgraph=True)(x), fused(x))
    with pytest.raises(ptxgen.InvalidArgument, match="residual is"):
        fused(x, residual=x)


def test_a_checkpoints_layers_are_swapped_in_or_none_is(device: str) -> None:
    folder = samples.LAYERS / "awq"
    model = torch.nn.ModuleDict({"layer": torch.nn.Linear(64, 32, bias=False, device=device)})
    assert swap_layers(model, folder) == ["layer"]
    x = integers((2, 64), device)
    assert_equal(model["layer"](x), product(x, ptxgen.Checkpoint(folder).read("layer")))
    for words, name, module in [
        ("no module for 1 of the layers, such as layer", "other", torch.nn.Linear(64, 32)),
        ("layer is 8 x 64 in the model", "layer", torch.nn.Linear(64, 8)),
        ("layer is a ReLU", "layer", torch.nn.ReLU()),
    ]:
        wrong = torch.nn.ModuleDict({name: module})
        with pytest.raises(ValueError, match=words):
            swap_layers(wrong, folder)
        assert wrong[name] is module


@needs_gpu
def test_work_goes_on_the_current_stream_without_a_copy() -> None:
    a = torch.zeros(256, 512, device="cuda", dtype=torch.bfloat16)
    ptxgen.matmul(a, a.T)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        ptxgen.matmul(a, a.T)
        torch.cuda._sleep(10**8)
        a.fill_(1)
        assert (ptxgen.matmul(a, a.T) == 512).all()
    with pytest.raises(ptxgen.Error, match="pass a contiguous copy"):
        ptxgen.matmul(a[::2, ::2], a[:256])


@needs_gpu
@pytest.mark.parametrize("activations", ["bf16", "e4m3"])
@pytest.mark.parametrize("by_compiler", [False, True])
def test_graphs_replay_on_new_inputs(activations: str, by_compiler: bool) -> None:
    layer = samples.layer(512, 2048, group_of=torch.arange(2048) % 64)
    linear, b = QuantLinear(layer.pack(activations), device="cuda"), integers((512, 9), "cuda")

    def model(x: Any) -> Any:
        return ptxgen.torch.matmul(linear(x).sign(), b)

    x = integers((5, 2048), "cuda")
    model(x)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = model(x)
    compiled = torch.compile(model, fullgraph=True, mode="reduce-overhead")
    for seed in range(4):
        x.copy_(integers((5, 2048), "cuda", seed=seed) * 224)
        graph.replay()
        assert_equal(compiled(x) if by_compiler else y, model(x))
        if activations == "bf16":
            assert_equal(y, product(x, layer).sign() @ b)


def exact(a: Any, b: Any) -> Any:
    return (a.float() @ b.float()).to(a.dtype)


def bytes_outside_pytorch() -> int:
    torch.cuda.synchronize()
    free, total = torch.cuda.mem_get_info()
    return total - free - torch.cuda.memory_reserved()


@needs_gpu
@pytest.mark.parametrize(("m", "n", "k"), [(8, 8, 33), (16, 512, 16384)])
def test_two_threads_on_one_stream_get_their_own_results(m: int, n: int, k: int) -> None:
    def count_wrong(seed: int) -> int:
        a, b = integers((m, k), "cuda", seed=seed), integers((n, k), "cuda", seed=seed + 2).T
        results = torch.stack([ptxgen.matmul(a, b) for _ in range(5000)])
        return int((results != exact(a, b)).any(dim=(1, 2)).sum())

    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(count_wrong, (0, 1))) == [0, 0]


@needs_gpu
def test_a_first_product_runs_when_pytorch_has_cached_all_memory() -> None:
    program = """
import torch, ptxgen
a, b = (torch.ones(shape, device="cuda").bfloat16() for shape in ((333, 5001), (5001, 777)))
held = []
for size in (1 << 30, 1 << 25, 1 << 21, 1 << 19):
    try:
        while True:
            held.append(torch.empty(size, dtype=torch.uint8, device="cuda"))
    except torch.OutOfMemoryError:
        pass
del held
assert (ptxgen.matmul(a, b).cpu() == 4992).all()  # 5001 in bfloat16
"""
    subprocess.check_call([sys.executable, "-c", program])


@needs_gpu
def test_growing_products_hold_no_memory_outside_pytorch() -> None:
    a = torch.ones(66000, 4097, device="cuda", dtype=torch.bfloat16)
    before = bytes_outside_pytorch()
    for m in (4000, 8000, 16000, 32000, 64000, 66000):
        assert (ptxgen.matmul(a[:m], a[:64].T) == 4096).all()  # 4097 in bfloat16
    assert bytes_outside_pytorch() - before < 16 << 20  # The kernels' code.


@needs_gpu
def test_a_graph_splits_tiles_as_an_eager_call_does() -> None:
    # Sums of random numbers get other bits where K is cut in other places.
    a, b = torch.randn(2, 512, 16384, device="cuda").bfloat16()
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        captured = ptxgen.matmul(a, b.T, out_dtype="f32")
    graph.replay()
    assert_equal(captured, ptxgen.matmul(a, b.T, out_dtype="f32"))


@needs_gpu
def test_a_capture_holds_through_another_threads_first_product() -> None:
    a = integers((40, 7001), "cuda", torch.float16)
    x, other, graph = torch.zeros(1, device="cuda"), torch.cuda.Stream(), torch.cuda.CUDAGraph()

    def multiply() -> Any:
        with torch.cuda.stream(other):
            return ptxgen.matmul(a, a.T)

    torch.cuda.synchronize()
    with ThreadPoolExecutor(1) as pool, torch.cuda.graph(graph):
        x += 1
        result = pool.submit(multiply).result()
    graph.replay()
    torch.cuda.synchronize()
    assert x.item() == 1
    assert_equal(result, exact(a, a.T))
