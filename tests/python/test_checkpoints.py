"""What a checkpoint's warnings and refusals look like from Python."""

import json
import shutil
from pathlib import Path
from typing import Any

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
