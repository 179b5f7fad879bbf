"""What a checkpoint's warnings and refusals look like from Python."""

import json
import shutil
from pathlib import Path
from typing import Any

import numpy as np
import pytest

import ptxgen
import samples


def with_keys(folder: Path, **keys: Any) -> Path:
    source = samples.LAYERS / "gptq_v1"
    shutil.copy(source / "model.safetensors", folder)
    config = json.loads((source / "config.json").read_text())
    config["quantization_config"].update(keys)
    (folder / "config.json").write_text(json.dumps(config))
    return folder


def test_an_unknown_key_is_a_warning_at_the_callers_line(tmp_path: Path) -> None:
    with pytest.warns(UserWarning, match="does not know twist") as heard:
        checkpoint = ptxgen.Checkpoint(with_keys(tmp_path, twist=3))
    assert [each.filename for each in heard] == [__file__]
    assert checkpoint.read("layer").n == 32


@pytest.mark.filterwarnings("error")
def test_a_warning_can_be_made_an_error(tmp_path: Path) -> None:
    assert ptxgen.Checkpoint(with_keys(tmp_path)).layers == ["layer"]
    with pytest.raises(UserWarning, match="twist"):
        ptxgen.Checkpoint(with_keys(tmp_path, twist=3))


def beside_8_bits(folder: Path) -> ptxgen.Checkpoint:
    with_keys(folder, dynamic={r"+:\w{5}_2": {"bits": 8}})
    first = (folder / "model.safetensors").rename(folder / "a.safetensors").read_bytes()
    length = int.from_bytes(first[:8], "little")
    header = first[8 : 8 + length].replace(b"layer.", b"layer_2.")
    second = len(header).to_bytes(8, "little") + header + first[8 + length :]
    (folder / "b.safetensors").write_bytes(second)
    with pytest.warns(UserWarning, match="left out: layer_2.qweight"):
        return ptxgen.Checkpoint(folder)


def test_left_out_names_the_tensors_of_other_widths(tmp_path: Path) -> None:
    checkpoint = beside_8_bits(tmp_path)
    assert checkpoint.layers == ["layer"]
    assert "layer_2.qweight" in checkpoint.left_out


def write_safetensors(path: Path, tensors: dict[str, Any]) -> None:
    header, data = {}, b""
    for name, array in tensors.items():
        place = [len(data), len(data) + array.nbytes]
        dtype = "I32" if array.dtype == np.int32 else "F32"
        header[name] = {"dtype": dtype, "shape": array.shape, "data_offsets": place}
        data += array.tobytes()
    text = json.dumps(header).encode()
    path.write_bytes(len(text).to_bytes(8, "little") + text + data)


@pytest.mark.parametrize(("version", "lowered"), [("gptq", 1), ("gptq_v2", 0)])
def test_gptq_of_8_bits_is_dequantized(version: str, lowered: int, tmp_path: Path) -> None:
    random = np.random.default_rng(3)
    n, k, groups = 12, 64, 4
    codes = random.integers(256, size=(n, k), dtype=np.uint8)
    zeros = random.integers(1, 256, size=(groups, n), dtype=np.uint8)
    scales = random.normal(size=(groups, n)).astype(np.float32)
    group_of = random.permutation(k).astype(np.int32) // (k // groups)
    tensors = {
        "wide.qweight": codes.view(np.int32).T.copy(),
        "wide.qzeros": (zeros - np.uint8(lowered)).view(np.int32),
        "wide.scales": scales,
        "wide.g_idx": group_of,
        "wide.bias": scales[0],
    }
    own = {"bits": 8, "group_size": k // groups, "sym": False}
    with_keys(tmp_path, checkpoint_format=version, dynamic={"wide": own})
    (tmp_path / "model.safetensors").rename(tmp_path / "a.safetensors")

    def read(more: dict[str, Any]) -> Any:
        write_safetensors(tmp_path / "b.safetensors", tensors | more)
        with pytest.warns(UserWarning, match="left out"):
            return ptxgen.Checkpoint(tmp_path).dequantize_8_bits("wide")

    weights, bias = read({})
    assert np.array_equal(
        weights, (codes.astype(np.float32) - zeros[group_of].T) * scales[group_of].T
    )
    assert np.array_equal(bias, scales[0])
    with pytest.raises(ptxgen.Error, match="wide.twist"):
        read({"wide.twist": scales})
    with pytest.raises(ptxgen.Error, match="but there are 4 groups"):
        read({"wide.g_idx": group_of + 1})


def test_swapping_all_layers_is_refused_if_one_is_left_out(tmp_path: Path) -> None:
    nn = pytest.importorskip("torch").nn
    swap_layers = pytest.importorskip("ptxgen.torch").swap_layers
    model = nn.ModuleDict({name: nn.Linear(64, 32) for name in ("layer", "layer_2")})
    checkpoint = beside_8_bits(tmp_path)
    with pytest.raises(ptxgen.Error, match="layer_2"):
        swap_layers(model, checkpoint)
    assert swap_layers(model, checkpoint, layers=["layer"]) == ["layer"]


def test_a_rotated_layer_is_refused(tmp_path: Path) -> None:
    with pytest.warns(UserWarning, match="rotation"):
        checkpoint = ptxgen.Checkpoint(with_keys(tmp_path, rotation="hadamard"))
    with pytest.raises(ptxgen.Error, match="layer layer: rotation in"):
        checkpoint.pack("layer")
