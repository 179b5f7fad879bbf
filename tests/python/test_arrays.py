"""The package without PyTorch: NumPy on the simulator, and CuPy and JAX where there is a GPU."""

import ast
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy
import pytest
from numpy.testing import assert_array_equal

import ptxgen
import samples
from samples import integers


@pytest.mark.parametrize(("a_shape", "b_shape"), samples.SHAPES)
def test_shapes_follow_numpy(a_shape: tuple[int, ...], b_shape: tuple[int, ...]) -> None:
    a, b = integers(a_shape, 1), integers(b_shape, 2)
    assert_array_equal(ptxgen.matmul(a, b), a @ b, strict=True)


def random_view(random: Any, shape: tuple[int, ...], dtype: str) -> Any:
    order = random.permutation(len(shape))
    steps = random.choice([1, 1, 1, 1, 2, -1], len(shape))
    stored = tuple(shape[axis] * abs(steps[axis]) + random.integers(3) for axis in order)
    whole = integers(stored, random.integers(99), dtype).transpose(numpy.argsort(order))
    view = whole[tuple(slice(None, None, step) for step in steps)][tuple(map(slice, shape))]
    return numpy.broadcast_to(view[:1], shape) if random.random() < 0.15 else view


@pytest.mark.parametrize("seed", range(40))
def test_any_strides_give_the_same_product(seed: int) -> None:
    random = numpy.random.default_rng(seed)
    m, n, k = random.choice([1, 3, 8], 3)
    dtype = random.choice(["float16", "float32", "float64"])
    a = random_view(random, (*(2, 3)[random.integers(3) :], m, k), dtype)
    b = random_view(random, (*(2, 3)[random.integers(3) :], k, n), dtype)
    assert_array_equal(ptxgen.matmul(a, b), a @ b, strict=True)


@pytest.mark.parametrize(("a_shape", "b_shape"), samples.SHAPES)
def test_an_epilogue_fits_any_shapes_types_and_strides(a_shape: Any, b_shape: Any) -> None:
    a, b = integers(a_shape, 1, "float16"), integers(b_shape, 2, "float16")
    product = numpy.asarray(a @ b)
    bias = integers(b_shape[-1:] if len(b_shape) > 1 else (1,), 3)
    padded = integers((*product.shape, 2), 4, "float64")
    for residual in (padded[..., 0], padded[..., 0].astype("float16")):
        expected = numpy.maximum(product + bias, 0).reshape(product.shape) + residual
        fused = ptxgen.matmul(a, b, bias=bias, activation="relu", residual=residual)
        assert_array_equal(fused, expected.astype("float16"), strict=True)
        assert_array_equal(ptxgen.matmul(a, b, residual=residual), product + residual)


def test_a_wrong_epilogue_is_refused() -> None:
    a = integers((2, 3))
    for words, epilogue in [
        (r"bias is \(3\), but must be \(2\)", {"bias": a[0]}),
        (r"residual is \(2, 3\), but must be \(2, 2\)", {"residual": a}),
        ("activation is .*tanh.*gelu", {"activation": "tanh"}),
    ]:
        with pytest.raises(ValueError, match=words):
            ptxgen.matmul(a, a.T, **epilogue)


def test_out_is_written_and_its_padding_is_not() -> None:
    a, b = integers((5, 8), dtype="float16"), integers((8, 3), dtype="float16")
    whole = numpy.full((5, 6), 99, "float32")
    out = whole[:, 1:4]
    assert ptxgen.matmul(a, b, out=out, out_dtype="f32") is out
    assert_array_equal(out, a @ b)
    assert (whole[:, [0, 4, 5]] == 99).all()


def test_tf32_is_opt_in() -> None:
    a, b = numpy.full((1, 1), 1 + 2**-20, "float32"), numpy.ones((1, 1), "float32")
    assert ptxgen.matmul(a, b) == a
    assert ptxgen.matmul(a, b, tf32=True) == 1


class OnlyDlpack:
    """A tensor of an unknown library, with DLPack's first interface."""

    def __init__(self, array: Any) -> None:
        self.array = array

    def __dlpack__(self, stream: int | None = None) -> Any:
        return self.array.__dlpack__(stream=stream)

    def __dlpack_device__(self) -> Any:
        return self.array.__dlpack_device__()


def test_any_dlpack_tensor_is_taken_and_released() -> None:
    a = integers((4, 4))
    references = sys.getrefcount(a)
    assert_array_equal(ptxgen.matmul(OnlyDlpack(a), a), a @ a)
    assert sys.getrefcount(a) == references


class OnlyCopies(OnlyDlpack):
    """A tensor that its library can share only by copying it."""

    def __dlpack__(self, stream: int | None = None, max_version: Any = None) -> Any:
        return self.array.__dlpack__(stream=stream, max_version=max_version, copy=True)


def test_a_copied_or_read_only_tensor_is_read_but_not_written() -> None:
    a, x = integers((4, 4)), integers((1, 128), dtype="float16")
    a.flags.writeable = False
    assert_array_equal(ptxgen.matmul(a, OnlyCopies(a)), a @ a)
    with pytest.raises(ValueError, match="out can be shared only as a copy"):
        ptxgen.matmul(a, a, out=OnlyCopies(a.copy()))
    y = numpy.zeros((1, 16), "float16")
    with pytest.raises(ValueError, match="out can be shared only as a copy"):
        ptxgen.decode(x, samples.layer().pack(), out=OnlyCopies(y))
    y.flags.writeable = False
    with pytest.raises(ValueError, match="out is read-only"):
        ptxgen.decode(x, samples.layer().pack(), out=y)


def test_threads_share_the_simulator() -> None:
    inputs = [integers((9, 9), seed) for seed in range(32)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(ptxgen.matmul, inputs, inputs))
    assert_array_equal(results, [a @ a for a in inputs])


def test_bad_input_is_refused_with_its_cause() -> None:
    a = integers((2, 3))
    read_only = numpy.zeros((2, 2), "float32")
    read_only.flags.writeable = False
    for words, b, out in [
        ("columns must match", a, None),
        ("only FP8 types can differ", a.T.astype("float64"), None),
        (r"out is \(2, 3\) of float32, but the result is \(2, 2\)", a.T, a.copy()),
        ("out is read-only", a.T, read_only),
        ("b is a scalar", numpy.array(1, "float32"), None),
    ]:
        with pytest.raises(ValueError, match=words):
            ptxgen.matmul(a, b, out=out)
    with pytest.raises(ValueError, match="do not broadcast"):
        ptxgen.matmul(integers((2, 1, 1)), integers((3, 1, 1)))
    with pytest.raises(TypeError, match="a is a list"):
        ptxgen.matmul([[1.0]], a)
    with pytest.raises(ptxgen.Error, match="a has the type int16") as error:
        ptxgen.matmul(a.astype("int16"), a.T)
    assert error.value.code == "unsupported"


@pytest.mark.parametrize("folder", sorted(samples.LAYERS.iterdir()), ids=lambda path: path.name)
def test_checkpoints_decode_to_their_producers_values(folder: Path) -> None:
    checkpoint = ptxgen.Checkpoint(folder)
    values = numpy.load(folder / "values.npy")
    weights = checkpoint.pack(checkpoint.layers[-1], "f16")
    identity = numpy.eye(weights.k, dtype="float16")
    assert_array_equal(ptxgen.decode(identity, weights).T, values)


@pytest.mark.parametrize("shape", [(128,), (0, 128), (2, 3, 128), (70, 128)])
def test_decode_takes_any_leading_axes(shape: tuple[int, ...]) -> None:
    random = numpy.random.default_rng(3)
    groups = random.permutation(128) // 32
    layer = samples.layer(zero_points=random.integers(0, 16, (16, 4)), group_of=groups)
    x = integers(shape, dtype="float16")
    assert_array_equal(ptxgen.decode(x, layer.pack()), samples.product(x, layer))


def test_fused_nvfp4_layers_of_any_size_keep_their_global_scales() -> None:
    random = numpy.random.default_rng(4)
    codes, scales = random.integers(0, 16, (2, 48)), random.integers(1, 4, (2, 3))
    parts = [
        ptxgen.Layer(codes, scales, type="nvfp4", global_scale=[1, 2]),
        ptxgen.Layer(codes[:1], scales[:1], type="nvfp4", global_scale=0.25),
    ]
    layer = ptxgen.Layer.fuse(parts)
    assert_array_equal(layer.dequantize()[2], layer.dequantize()[0] / 4)
    x = integers((5, 48), dtype="float16")
    assert_array_equal(ptxgen.decode(x, layer.pack()), samples.product(x, layer))


def test_slices_fuse_to_the_whole() -> None:
    layer = samples.layer()
    fused = ptxgen.Layer.fuse([layer.slice_outputs(0, 8), layer.slice_outputs(8, 8)])
    assert_array_equal(fused.dequantize(), layer.dequantize())
    assert_array_equal(fused.bias, layer.bias)


def test_a_packed_pair_gives_its_halves_back() -> None:
    layer = samples.layer()
    halves = [layer.slice_outputs(0, 8), layer.slice_outputs(8, 8)]
    weights = ptxgen.Layer.interleave(*halves).pack()
    for found, given in zip(weights.unpack().deinterleave(), halves, strict=True):
        assert_array_equal(found.dequantize(), given.dequantize())
        assert_array_equal(found.bias, given.bias)
    with pytest.raises(ValueError, match="the weights have 16 bytes"):
        weights.to(lambda data: data[:16]).unpack()
    with pytest.raises(ValueError, match="come in pairs"):
        layer.slice_outputs(0, 3).deinterleave()


def test_scales_that_both_types_hold_are_stored_as_the_activations_have_it() -> None:
    layer, x = samples.layer(), samples.integers((3, 128), dtype="float16")
    packings = [layer.pack("bf16"), layer.pack("f16")]
    assert packings[0].layout != packings[1].layout
    for weights in packings:
        y = ptxgen.decode(x, weights, batch_invariant=True, round_weights=True)
        assert (y == samples.product(x, layer)).all()


def test_e4m3_weights_round_the_tokens_first() -> None:
    layer = samples.layer()
    x = numpy.zeros((2, 131), "float16")[:, 3:]
    x[:, :2] = [[448, 17], [7, 0.25]]
    rounded = x.copy()
    rounded[0, 1] = 16
    expected = samples.product(rounded, layer).astype("float16")
    assert_array_equal(ptxgen.decode(x, layer.pack("e4m3")), expected)


def test_bad_layers_and_weights_are_refused() -> None:
    x, weights = integers((1, 128), dtype="float16"), samples.layer().pack()
    for words, layout, data in [
        ("have the format 2", (2, *weights.layout[1:]), weights.data),
        ("is damaged", weights.layout[:-1], weights.data),
        ("bytes, but need", weights.layout, weights.data[:-16]),
    ]:
        with pytest.raises(ptxgen.Error, match=words):
            ptxgen.decode(x, ptxgen.Weights(layout, data))
    with pytest.raises(ptxgen.Error, match="x is float32"):
        ptxgen.decode(x.astype("float32"), weights)
    with pytest.raises(ValueError, match="the layer has 128 inputs"):
        ptxgen.decode(x[:, :64], weights)
    with pytest.raises(ValueError, match="codes has the value 256"):
        ptxgen.Layer(numpy.full((8, 32), 256), numpy.ones((8, 1)))
    with pytest.raises(ptxgen.Error, match="nowhere"):
        ptxgen.Checkpoint("nowhere")


def test_weights_of_format_1_still_decode() -> None:
    stored = numpy.load(samples.LAYERS.parent / "python_weights_v1.npz")
    weights = ptxgen.Weights(tuple(stored["layout"].tolist()), stored["data"])
    values = numpy.load(samples.LAYERS / "gptq_act_order" / "values.npy")
    assert_array_equal(ptxgen.decode(numpy.eye(weights.k, dtype="float16"), weights).T, values)


@pytest.mark.parametrize(
    ("kernel", "problem"),
    [
        ("gemm", {"dtype": "e4m3", "epilogue": "bias,gelu"}),
        ("decode", {"weights": "mxfp4", "act": "f16", "arch": "sm_80"}),
        ("burn", {"profile": "fp64"}),
    ],
)
def test_emit_gives_what_the_command_prints(kernel: Any, problem: dict[str, str]) -> None:
    flags = [f"--{key}={value}" for key, value in {"arch": "sm_90a", **problem}.items()]
    command = [sys.executable, "-m", "ptxgen", "emit", kernel, *flags]
    assert ptxgen.emit(kernel, **problem) == subprocess.check_output(command, text=True)


def test_the_stub_names_all_that_the_extension_has() -> None:
    stub = ast.parse(Path(ptxgen.__file__).with_name("_core.pyi").read_text())
    scopes = [each for each in stub.body if isinstance(each, ast.ClassDef)]
    for scope in (stub, *scopes):
        real = ptxgen._core if scope is stub else getattr(ptxgen._core, scope.name)
        declared = {getattr(each, "name", "version") for each in scope.body}
        assert {name for name in dir(real) if name[0] != "_"} <= declared


def test_pytorch_stays_optional() -> None:
    subprocess.check_call(
        [sys.executable, "-c", "import sys, ptxgen; exit('torch' in sys.modules)"]
    )


def test_cupy_runs_on_its_current_stream() -> None:
    cupy = pytest.importorskip("cupy")
    layer, x = samples.layer(), integers((9, 128), dtype="float16")
    with cupy.cuda.Stream(non_blocking=True):
        on_gpu = cupy.asarray(x) * 1
        assert_array_equal(ptxgen.matmul(on_gpu, on_gpu.T).get(), x @ x.T)
        y = ptxgen.decode(on_gpu, layer.pack().to(cupy.asarray))
        assert_array_equal(y.get(), samples.product(x, layer))
    unknown = ptxgen.matmul(OnlyDlpack(on_gpu), on_gpu.T)
    assert_array_equal(cupy.from_dlpack(unknown).get(), x @ x.T)
    with pytest.raises(ValueError, match="b is on the CPU, but a is on cuda:0"):
        ptxgen.matmul(on_gpu, x.T)


def test_cupy_provides_scratch_memory_but_a_graph_has_its_own() -> None:
    cupy = pytest.importorskip("cupy")
    host = integers((64, 4097), dtype="float16")
    expected = (host.astype("float32") @ host.T).astype("float16")
    pool = cupy.cuda.MemoryPool()
    with cupy.cuda.using_allocator(pool.malloc), cupy.cuda.Stream(non_blocking=True) as stream:
        a, out = cupy.asarray(host), cupy.empty((64, 64), "float16")
        before = pool.total_bytes()
        assert_array_equal(ptxgen.matmul(a, a.T, out=out).get(), expected)
        scratch = pool.total_bytes() - before
        assert scratch > host.nbytes

        stream.begin_capture()
        ptxgen.matmul(a, a.T, out=out)
        graph = stream.end_capture()
        out.fill(0)
        neighbour = cupy.ones(scratch, "uint8")
        graph.launch()
        assert_array_equal(out.get(), expected)
        assert neighbour.get().all()


def test_jax_gets_its_own_arrays_back() -> None:
    jax = pytest.importorskip("jax")
    if jax.default_backend() != "gpu":
        pytest.skip("there is no GPU")
    a = integers((16, 16))
    result = ptxgen.matmul(jax.numpy.asarray(a), jax.numpy.asarray(a))
    assert isinstance(result, jax.Array)
    with pytest.raises(ValueError, match="cannot be changed"):
        ptxgen.matmul(jax.numpy.asarray(a), jax.numpy.asarray(a), out=result)
    assert_array_equal(result, a @ a)
