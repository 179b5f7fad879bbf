"""Grouped products, layers of experts and scaled 8-bit products. PyTorch's run on a GPU, if any."""

import json
from pathlib import Path
from typing import Any

import numpy
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import ptxgen
import samples
from samples import integers

OFFSETS = numpy.array([2, 2, 7], "int32")
GROUP_OF_ROW = [0, 0, 2, 2, 2, 2, 2]
IDS = numpy.array([[0, 2], [2, -1], [3, 1], [5, 5]])
SHARES = numpy.array([[0.5, 0.25]] * 4, "float32")


def layer_of_experts(x: Any, gate_up: Any, down: Any) -> Any:
    y = numpy.zeros(x.shape)
    for (token, choice), expert in numpy.ndenumerate(IDS):
        if 0 <= expert < len(down):
            gate, up = (x[token].astype("float64") @ gate_up[expert]).reshape(-1, 2).T
            y[token] += SHARES[token, choice] * (gate / (1 + numpy.exp(-gate)) * up) @ down[expert]
    return y


@pytest.mark.parametrize("has_k_last", [False, True])
def test_groups_have_their_own_weights_and_bias(has_k_last: bool) -> None:
    x, w = integers((9, 16), 1, "float16"), integers((3, 16, 24), 2, "float16")
    if has_k_last:
        w = w.swapaxes(1, 2).copy().swapaxes(1, 2)
    bias, out = integers((3, 24), 3, "float16"), numpy.full((9, 24), 77, "float16")
    ptxgen.grouped_matmul(x, w, OFFSETS, bias=bias, out=out)
    assert_array_equal(out[:7], [x[i] @ w[g] + bias[g] for i, g in enumerate(GROUP_OF_ROW)])
    assert (out[7:] == 77).all()
    with pytest.raises(ValueError, match=r"offsets is \(3\) of int64"):
        ptxgen.grouped_matmul(x, w, OFFSETS.astype("int64"))


def test_rows_are_gathered_by_index() -> None:
    x, w = integers((4, 16), 1, "float16"), integers((3, 16, 24), 2, "float16")
    indices = numpy.array([3, 0, 0, -1, 2, 4, 1], "int32")
    rows = numpy.vstack([x, numpy.zeros_like(x)])[indices]
    y = ptxgen.grouped_matmul(x, w, OFFSETS, indices=indices)
    assert_array_equal(y, [rows[i] @ w[g] for i, g in enumerate(GROUP_OF_ROW)])
    with pytest.raises(ValueError, match=r"indices is \(7\) of int64"):
        ptxgen.grouped_matmul(x, w, OFFSETS, indices=indices.astype("int64"))


def test_fused_layers_are_the_groups_of_packed_weights() -> None:
    layers = [samples.layer(64, seed=seed) for seed in range(3)]
    x = integers((7, 128), 1, "float16")
    y = ptxgen.grouped_matmul(x, ptxgen.Layer.fuse(layers).pack(), OFFSETS)
    assert_array_equal(y, [samples.product(x[i], layers[g]) for i, g in enumerate(GROUP_OF_ROW)])


def test_int8_gives_exact_sums_or_scaled_ones() -> None:
    a, b = integers((5, 48), 1, "int8") * 60, integers((48, 8), 2, "int8") * 60
    exact = a.astype("int32") @ b
    assert_array_equal(ptxgen.matmul(a, b), exact, strict=True)
    rows, columns = integers((5, 1), 3), integers((1, 8), 4)
    scaled = ptxgen.matmul(a, b, a_scale=rows, b_scale=columns, out_dtype="f32")
    assert_array_equal(scaled, exact * rows * columns)


def test_an_int8_checkpoint_gives_the_operands_of_a_product(tmp_path: Path) -> None:
    w, scales = integers((8, 32), 1, "int8"), integers((8, 1), 2)
    header = json.dumps(
        {
            "q.weight": {"dtype": "I8", "shape": [8, 32], "data_offsets": [0, 256]},
            "q.weight_scale": {"dtype": "F32", "shape": [8, 1], "data_offsets": [256, 288]},
        }
    ).encode()
    (tmp_path / "model.safetensors").write_bytes(
        len(header).to_bytes(8, "little") + header + w.tobytes() + scales.tobytes()
    )
    (tmp_path / "config.json").write_text(
        json.dumps({"quantization_config": {"quant_method": "compressed-tensors"}})
    )
    checkpoint = ptxgen.Checkpoint(tmp_path)
    assert (checkpoint.layers, checkpoint.scaled_layers) == ([], ["q"])
    layer = checkpoint.read_scaled("q")
    assert_array_equal(ptxgen.ScaledCheckpoint(tmp_path).read("q").weights, layer.weights)
    assert (layer.dtype, layer.scales, layer.bias) == ("s8", "row", None)
    assert_array_equal(layer.dequantize(), w * scales)
    x = integers((3, 32), 3, "int8")
    y = ptxgen.matmul(x, layer.weights.T, b_scale=layer.weight_scales, out_dtype="f32")
    assert_array_equal(y, x @ layer.dequantize().T)


def test_a_layer_of_experts_skips_the_ids_of_others() -> None:
    x = integers((4, 32), 1, "float16") / 4
    gate_up, down = integers((3, 32, 32), 2, "float16") / 4, integers((3, 16, 32), 3, "float16")
    y = ptxgen.experts(x, IDS, SHARES, gate_up, down)
    assert_allclose(y, layer_of_experts(x, gate_up, down), atol=0.01)
    halves = [
        ptxgen.experts(x, IDS, SHARES, gate_up[i:j], down[i:j], first_expert=i)
        for i, j in ((0, 2), (2, 3))
    ]
    assert_allclose(halves[0] + halves[1], y, atol=0.01)
    with pytest.raises(ValueError, match="do not make a layer"):
        ptxgen.experts(x, IDS, SHARES, gate_up, down[:2])


def test_the_operators_take_block_scales_and_can_be_traced() -> None:
    torch = pytest.importorskip("torch")
    import ptxgen.torch

    def tensor(array: Any, dtype: Any = None) -> Any:
        return torch.from_numpy(array).to("cuda" if torch.cuda.is_available() else "cpu", dtype)

    def spread(scales: Any, *axes: int) -> Any:
        for axis in axes:
            scales = scales.repeat(128, axis)
        return scales

    x, w = integers((7, 256), 1), integers((3, 256, 256), 2)
    x_scale, w_scale = integers((7, 2), 3), integers((3, 2, 2), 4)
    whole_x, whole_w = x * spread(x_scale, 1), (w * spread(w_scale, 1, 2)).swapaxes(1, 2)
    a, b = tensor(x, torch.float8_e4m3fn), tensor(w, torch.float8_e4m3fn).mT
    a_scale, b_scale = tensor(x_scale), tensor(w_scale).mT
    y = ptxgen.matmul(a, b[1], a_scale=a_scale, b_scale=b_scale[1], scales="block", out_dtype="f32")
    assert_array_equal(y.cpu(), whole_x @ whole_w[1])

    grouped = torch.compile(ptxgen.torch.grouped_matmul, backend="aot_eager", fullgraph=True)
    expected = numpy.array([whole_x[i] @ whole_w[g] for i, g in enumerate(GROUP_OF_ROW)])
    y = grouped(a, b, tensor(OFFSETS), x_scale=a_scale, w_scale=b_scale)
    assert y.equal(tensor(expected, torch.bfloat16))
    more = tensor(numpy.vstack([x[:2], x]), torch.float8_e4m3fn)
    indices = tensor(numpy.arange(2, 9, dtype="int32"))
    assert y.equal(
        grouped(more, b, tensor(OFFSETS), x_scale=a_scale, w_scale=b_scale, indices=indices)
    )

    tokens, gate_up, down = (
        integers((4, 32), 1) / 4,
        integers((3, 32, 32), 2) / 4,
        integers((3, 16, 32)),
    )
    layer = torch.compile(ptxgen.torch.experts, backend="aot_eager", fullgraph=True)
    y = layer(
        tensor(tokens).half(),
        tensor(IDS),
        tensor(SHARES),
        tensor(gate_up).half(),
        tensor(down).half(),
    )
    assert_allclose(y.cpu(), layer_of_experts(tokens, gate_up, down), atol=0.01)
