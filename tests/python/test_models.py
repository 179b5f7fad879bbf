"""Whole models of transformers, on the simulator and on a GPU."""

import copy
import json
import pickle
import sys
import weakref
from pathlib import Path
from typing import Any

import pytest

sys.modules["compressed_tensors"] = None  # Users need no producer's package.
torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")

from torch._dynamo.testing import CompileCounter  # noqa: E402
from torch.utils._python_dispatch import TorchDispatchMode  # noqa: E402

import ptxgen  # noqa: E402
import tiny_models  # noqa: E402
from model_checks import TOKENS, assert_matches, logits_of, weights_in_4_bits  # noqa: E402
from ptxgen.torch import (  # noqa: E402
    QuantLinear,
    from_pretrained,
    swap_layers,
    use_in_transformers,
)

LLAMA, MIXTRAL, GPT_OSS = "LlamaForCausalLM", "MixtralForCausalLM", "GptOssForCausalLM"
DATA = Path(__file__).parents[1] / "data"


@pytest.mark.parametrize("family", tiny_models.FAMILIES)
def test_a_model_matches_and_is_saved_whole(family: str, device: str, tmp_path: Path) -> None:
    reference = tiny_models.write(family, tmp_path / "given")
    model = from_pretrained(tmp_path / "given", device)
    assert type(model).__name__ == family
    checkpoint = ptxgen.Checkpoint(tmp_path / "given")
    layers = map(checkpoint.read, checkpoint.layers)
    assert weights_in_4_bits(model) == sum(layer.n * layer.k for layer in layers) > 0
    assert_matches(model, reference)

    model.save_pretrained(tmp_path / "saved", max_shard_size="20KB")
    again = from_pretrained(tmp_path / "saved", device)
    assert weights_in_4_bits(again) == weights_in_4_bits(model)
    assert torch.equal(logits_of(again), logits_of(model))


@pytest.mark.parametrize("family", [MIXTRAL, "Qwen3MoeForCausalLM", GPT_OSS])
def test_all_experts_run_in_one_call(family: str, device: str, tmp_path: Path) -> None:
    tiny_models.write(family, tmp_path)
    experts = from_pretrained(tmp_path, device).model.layers[0].mlp.experts
    tokens = torch.randn(4, 64, device=device).bfloat16()
    ids = torch.tensor([[0, 1], [2, 0], [1, 2], [2, 1]], device=device)
    inputs = (tokens, ids, torch.rand(4, 2, device=device).bfloat16())
    compiled = torch.compile(experts, fullgraph=True, backend="aot_eager")
    assert torch.equal(compiled(*inputs), experts(*inputs))


def test_experts_with_another_activation_run_one_by_one(
    monkeypatch: pytest.MonkeyPatch, tmp_path: Path
) -> None:
    monkeypatch.setitem(
        tiny_models.FAMILIES, MIXTRAL, tiny_models.FAMILIES[MIXTRAL] | {"hidden_act": "gelu"}
    )
    reference = tiny_models.write(MIXTRAL, tmp_path)
    model = from_pretrained(tmp_path, "cpu")
    assert isinstance(model.model.layers[0].mlp.experts.down_proj[2], QuantLinear)
    assert_matches(model, reference)


@pytest.mark.parametrize("family", [MIXTRAL, GPT_OSS])
@pytest.mark.parametrize("hidden_size", [64, 96])
def test_experts_may_be_stored_as_linear_layers(
    family: str, hidden_size: int, monkeypatch: pytest.MonkeyPatch, tmp_path: Path
) -> None:
    """With 96 outputs, they run one by one."""
    monkeypatch.setitem(tiny_models.FAMILIES[family], "hidden_size", hidden_size)
    monkeypatch.setitem(tiny_models.FAMILIES[family], "head_dim", 32)
    reference = tiny_models.write(family, tmp_path)
    stacked = from_pretrained(tmp_path, "cpu")
    tiny_models.store_experts_as_linear_layers(tmp_path)
    model = from_pretrained(tmp_path, "cpu")
    assert weights_in_4_bits(model) == weights_in_4_bits(stacked)
    assert torch.equal(logits_of(model), logits_of(stacked))
    assert_matches(model, reference)


def test_such_experts_are_dequantized_if_one_is_plain(tmp_path: Path) -> None:
    reference = tiny_models.write(GPT_OSS, tmp_path)
    tiny_models.store_experts_as_linear_layers(tmp_path)
    name, exact = "model.layers.0.mlp.experts.1.up_proj", reference.model.layers[0].mlp.experts

    def replace(tensors: Any) -> None:
        del tensors[f"{name}.weight_packed"], tensors[f"{name}.weight_scale"]
        tensors[f"{name}.weight"] = exact.gate_up_proj.data[1, :, 1::2].T.contiguous()

    tiny_models.edit(tmp_path, replace)
    with pytest.warns(UserWarning, match="are dequantized: .*experts.0.gate_proj"):
        model = from_pretrained(tmp_path, "cpu")
    experts = model.model.layers[0].mlp.experts
    assert torch.equal(experts.gate_up_proj.float(), exact.gate_up_proj)
    assert torch.equal(experts.gate_up_proj_bias.float(), exact.gate_up_proj_bias)
    assert_matches(model, reference)


@pytest.mark.filterwarnings("ignore:these have no 4-bit kernel")
@pytest.mark.parametrize(
    ("lost", "words"),
    [
        ("1.up_proj.bias", "no values for .*gate_up_proj_bias"),
        ("1.up_proj.", "conversion of the weights"),
        ("experts.2.", r"gate_up_proj is \(3, "),
    ],
)
def test_such_experts_must_be_whole(lost: str, words: str, tmp_path: Path) -> None:
    tiny_models.write(GPT_OSS, tmp_path)
    tiny_models.store_experts_as_linear_layers(tmp_path)
    tiny_models.edit(tmp_path, lambda all: [all.pop(key) for key in list(all) if lost in key])
    with pytest.raises((ValueError, RuntimeError), match=words):
        from_pretrained(tmp_path, "cpu")


def mlp_of(folder: Path, device: str = "cpu") -> tuple[Any, Any]:
    """A tiny Llama's, and an input for it."""
    if not folder.exists():
        tiny_models.write(LLAMA, folder)
    mlp = from_pretrained(folder, device).model.layers[0].mlp
    return mlp, torch.randn(3, 64, generator=torch.manual_seed(2)).bfloat16().to(device)


class Products(TorchDispatchMode):
    """Keeps the arguments of each 4-bit product."""

    def __init__(self) -> None:
        super().__init__()
        self.arguments: list[Any] = []

    def __torch_dispatch__(self, function: Any, types: Any, args: Any, kwargs: Any = None) -> Any:
        if function is torch.ops.ptxgen.decode.default:
            self.arguments.append(args)
        return function(*args, **(kwargs or {}))


def products_of(module: Any, x: Any) -> list[str | None]:
    """The activation of each 4-bit product."""
    with Products() as products:
        module(x)
    return [each[4] if len(each) > 4 else None for each in products.arguments]


def test_an_mlp_is_two_products(device: str, tmp_path: Path) -> None:
    mlp, x = mlp_of(tmp_path / "model", device)
    assert products_of(mlp, x) == ["swiglu", None]
    assert torch.equal(torch.compile(mlp, fullgraph=True, backend="aot_eager")(x), mlp(x))
    twin = copy.deepcopy(mlp)
    twin.gate_and_up.packed.zero_()
    assert mlp(x).any() and not twin(x).any() and not twin.up_proj(x).any()

    other = copy.deepcopy(mlp)
    other.act_fn = torch.nn.ReLU()
    assert torch.equal(other(x), mlp.down_proj(mlp.gate_proj(x).relu() * mlp.up_proj(x)))

    seen = []
    mlp.up_proj.register_forward_hook(lambda layer, inputs, result: seen.append(result))
    assert products_of(mlp, x) == [None, None]
    assert torch.equal(seen[0], mlp.up_proj(x))


def test_a_fused_mlp_is_an_ordinary_module(tmp_path: Path) -> None:
    mlp, x = mlp_of(tmp_path / "model")
    assert isinstance(mlp, transformers.models.llama.modeling_llama.LlamaMLP)
    assert torch.equal(mlp(x=x), mlp(x))
    twin = pickle.loads(pickle.dumps(mlp))
    assert products_of(twin, x) == ["swiglu", None] and torch.equal(twin(x), mlp(x))

    counter = CompileCounter()
    for each in (mlp, twin):
        each.compile(fullgraph=True, backend=counter)
    assert torch.equal(mlp(x), twin(x)) and counter.frame_count == 1

    weights = weakref.ref(mlp_of(tmp_path / "model")[0].gate_and_up.packed)
    assert weights() is None


def test_gate_and_up_share_their_settings(tmp_path: Path) -> None:
    mlp, x = mlp_of(tmp_path / "model")
    mlp.up_proj.batch_invariant = True
    assert mlp.gate_proj.batch_invariant
    with Products() as products:
        mlp(x)
    assert [each[3] for each in products.arguments] == [True, False]


@pytest.mark.parametrize("name", ["gate_proj", "up_proj"])
def test_half_of_a_fused_pair_is_a_layer(name: str, device: str, tmp_path: Path) -> None:
    mlp, x = mlp_of(tmp_path / "model", device)
    weights = ptxgen.Checkpoint(tmp_path / "model").pack(f"model.layers.0.mlp.{name}")
    half, alone = getattr(mlp, name), QuantLinear(weights, device=device)
    torch.testing.assert_close(half(x, x), alone(x, x), rtol=2**-6, atol=2**-6)
    for part in ("weight", "bias", "packed", "layout"):
        assert torch.equal(getattr(half, part), getattr(alone, part))


def test_a_state_with_gate_and_up_apart_loads(tmp_path: Path) -> None:
    apart, x = mlp_of(DATA / "llama_v2")
    fused, _ = mlp_of(tmp_path / "model")
    fused.gate_and_up.packed.zero_()
    fused.load_state_dict(apart.state_dict())
    assert torch.equal(fused.up_proj.weight, apart.up_proj.weight)
    assert (fused(x) - apart(x)).norm() <= 2**-6 * apart(x).norm()


def test_an_mlp_with_another_activation_stays_apart(tmp_path: Path) -> None:
    reference = tiny_models.write(LLAMA, tmp_path / "given")
    from_pretrained(tmp_path / "given", "cpu").save_pretrained(tmp_path / "saved")
    reference.model.layers[0].mlp.act_fn = torch.nn.ReLU()
    for folder in (tmp_path / "given", tmp_path / "saved"):
        config = json.loads((folder / "config.json").read_text())
        (folder / "config.json").write_text(json.dumps(config | {"hidden_act": "relu"}))
        assert_matches(from_pretrained(folder, "cpu"), copy.deepcopy(reference))


@pytest.mark.parametrize("name", ["mixtral_v1", "llama_v2", "llama_v3"])
def test_a_folder_of_each_format_opens(name: str) -> None:
    folder = DATA / name
    stored = torch.tensor(json.loads((folder / "logits.json").read_text()))
    logits = logits_of(from_pretrained(folder, "cpu"))[0, -1]
    assert (logits - stored).norm() <= 2**-6 * stored.norm()


@pytest.mark.parametrize("dtype", [torch.float8_e4m3fn, torch.int8])
def test_a_layer_of_8_bits_is_dequantized(dtype: Any, tmp_path: Path) -> None:
    reference = tiny_models.write(LLAMA, tmp_path, "embed|o_proj")
    name = "model.layers.0.self_attn.o_proj"
    weight = reference.get_submodule(name).weight.data
    scales = 2 ** (weight.abs().amax(1, keepdim=True) / 127).log2().ceil()
    codes = (weight / scales).to(dtype)
    weight.copy_(codes.float() * scales)
    stored = {f"{name}.weight": codes, f"{name}.weight_scale": scales}
    tiny_models.edit(tmp_path, lambda all: all.update(stored))
    with pytest.warns(UserWarning, match=f"are dequantized: {name}"):
        model = from_pretrained(tmp_path, "cpu")
    assert torch.equal(model.get_submodule(name).weight.float(), weight)
    assert_matches(model, reference)


def test_a_layer_of_packed_8_bits_is_dequantized(tmp_path: Path) -> None:
    reference = tiny_models.write(LLAMA, tmp_path, "embed|o_proj")
    name = "model.layers.0.self_attn.o_proj"
    codes = torch.randint(256, (64, 64), dtype=torch.uint8)
    reference.get_submodule(name).weight.data.copy_((codes.float() - 128) / 512)

    def replace(tensors: Any) -> None:
        del tensors[f"{name}.weight"]
        tensors[f"{name}.weight_packed"] = codes.view(torch.int32)
        tensors[f"{name}.weight_scale"] = torch.full((64, 1), 1 / 512)

    tiny_models.edit(tmp_path, replace)
    config = json.loads((tmp_path / "config.json").read_text())
    groups = config["quantization_config"]["config_groups"]
    groups["wide"] = {"targets": [name], "weights": {"num_bits": 8, "strategy": "channel"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.warns(UserWarning, match=f"are dequantized: {name}"):
        assert_matches(from_pretrained(tmp_path, "cpu"), reference)


def test_the_benchmarks_checkpoints_load(monkeypatch: pytest.MonkeyPatch, tmp_path: Path) -> None:
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "tools/bench")
    import random_model

    config = random_model.config_of("qwen3-30b-a3b", layers=1)
    config.update({"vocab_size": 96, "hidden_size": 128, "moe_intermediate_size": 128})
    config.update({"num_experts": 8, "num_attention_heads": 4})
    random_model.write(config, tmp_path / "model")
    model = from_pretrained(tmp_path / "model", "cpu")
    assert weights_in_4_bits(model) == (8 * 3 + 4 * 4) * 128 * 128


def test_transformers_own_classes_load_and_generate(device: str, tmp_path: Path) -> None:
    reference = tiny_models.write(LLAMA, tmp_path)
    use_in_transformers()
    model = transformers.AutoModelForCausalLM.from_pretrained(
        tmp_path, device_map=device, dtype=torch.float16
    )
    assert isinstance(model.model.layers[0].mlp.up_proj, QuantLinear)
    assert model.lm_head.weight is model.model.embed_tokens.weight
    greedy = {"max_new_tokens": 3, "do_sample": False}
    assert torch.equal(
        model.generate(TOKENS.to(device), **greedy).cpu(), reference.generate(TOKENS, **greedy)
    )


@pytest.mark.parametrize(
    ("family", "skip", "words"),
    [
        (LLAMA, "nothing", "embed_tokens"),
        (MIXTRAL, "embed", "block_sparse_moe.gate"),
        (MIXTRAL, r"embed|\.gate\.|1\.w3", r"experts.0.w1, .*experts.0.w3, .*experts.1.w1"),
    ],
)
def test_what_has_no_kernel_is_dequantized(
    family: str, skip: str, words: str, tmp_path: Path
) -> None:
    reference = tiny_models.write(family, tmp_path, skip)
    with pytest.warns(UserWarning, match=f"are dequantized: .*{words}"):
        assert_matches(from_pretrained(tmp_path, "cpu"), reference)


def test_layers_that_the_model_lacks_are_ignored(tmp_path: Path) -> None:
    reference = tiny_models.write(LLAMA, tmp_path)

    def add_a_layer(tensors: Any) -> None:
        tensors |= {f"mtp.{key}": each.clone() for key, each in tensors.items() if ".mlp." in key}

    tiny_models.edit(tmp_path, add_a_layer)
    assert_matches(from_pretrained(tmp_path, "cpu"), reference)


@pytest.mark.parametrize("lost", ["model.norm.weight", "q_proj.bias", "mlp.up_proj.weight"])
def test_a_missing_tensor_is_an_error(lost: str, tmp_path: Path) -> None:
    tiny_models.write(LLAMA, tmp_path)
    tiny_models.edit(tmp_path, lambda all: [all.pop(key) for key in list(all) if lost in key])
    with pytest.raises(ValueError, match=f"has no values for .*{lost}"):
        from_pretrained(tmp_path, "cpu")


def test_a_missing_expert_is_an_error(tmp_path: Path) -> None:
    tiny_models.write(MIXTRAL, tmp_path)
    tiny_models.edit(tmp_path, lambda all: [all.pop(key) for key in list(all) if ".1.w" in key])
    with pytest.warns(UserWarning), pytest.raises(ValueError, match=r"is \(3, .* but \(2, "):
        from_pretrained(tmp_path, "cpu")


def test_a_later_format_is_refused(tmp_path: Path) -> None:
    tiny_models.write(LLAMA, tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    config["quantization_config"] = {"quant_method": "ptxgen", "ptxgen_version": 4}
    (tmp_path / "config.json").write_text(json.dumps(config))
    with pytest.raises(ptxgen.Error, match="has the format 4"):
        from_pretrained(tmp_path, "cpu")


def without_quantizer(folder: Path) -> Any:
    config = transformers.AutoConfig.from_pretrained(folder)
    del config.quantization_config
    return transformers.AutoModelForCausalLM.from_pretrained(folder, config=config)


def test_swapping_leaves_nothing_random(tmp_path: Path) -> None:
    reference = tiny_models.write(LLAMA, tmp_path / "dense")
    model, layers = (
        without_quantizer(tmp_path / "dense"),
        ptxgen.Checkpoint(tmp_path / "dense").layers,
    )
    with pytest.warns(UserWarning, match="not swapped yet"):
        swap_layers(model, tmp_path / "dense", layers=layers[:2])
    swap_layers(model, tmp_path / "dense", layers=layers[2:])
    assert_matches(model, reference)

    tiny_models.write(MIXTRAL, tmp_path / "experts")
    layers = [name for name in ptxgen.Checkpoint(tmp_path / "experts").layers if "attn" in name]
    with pytest.raises(ValueError, match="experts.gate_up_proj would have no values"):
        swap_layers(without_quantizer(tmp_path / "experts"), tmp_path / "experts", layers=layers)


def test_swapping_sees_experts_that_are_stored_as_linear_layers(tmp_path: Path) -> None:
    tiny_models.write(MIXTRAL, tmp_path)
    tiny_models.store_experts_as_linear_layers(tmp_path)
    layers = [name for name in ptxgen.Checkpoint(tmp_path).layers if "attn" in name]
    with pytest.raises(ValueError, match="experts.gate_up_proj would have no values"):
        swap_layers(without_quantizer(tmp_path), tmp_path, layers=layers)


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_pefts_usual_recipe_trains_a_mixture(dtype: Any, device: str, tmp_path: Path) -> None:
    """It turns all that is not 4-bit into float32, and wraps every linear layer."""
    peft = pytest.importorskip("peft")
    exact = logits_of(tiny_models.write(GPT_OSS, tmp_path))
    model = peft.prepare_model_for_kbit_training(from_pretrained(tmp_path, device))
    with pytest.warns(UserWarning, match="experts take no adapter"):
        model = peft.get_peft_model(model, peft.LoraConfig(target_modules="all-linear"))
    with torch.autocast(device, dtype):
        result = model(input_ids=TOKENS.to(device), labels=TOKENS.to(device))
    result.loss.backward()
    assert (result.logits.cpu() - exact).norm() <= 2**-5 * exact.norm()
    trained = [each for name, each in model.named_parameters() if "lora_B" in name]
    assert len(trained) == 4 and all(each.grad.any() for each in trained)


@pytest.mark.parametrize("family", [LLAMA, GPT_OSS])
def test_lora_gets_the_gradients_of_the_dequantized_model(
    family: str, device: str, tmp_path: Path
) -> None:
    peft = pytest.importorskip("peft")
    reference = tiny_models.write(family, tmp_path)

    def gradients_of(model: Any) -> Any:
        settings = peft.LoraConfig(target_modules=["q_proj", "up_proj"])
        tokens, model = TOKENS.to(model.device), peft.get_peft_model(model, settings)
        trained = [each for each in model.parameters() if each.requires_grad]
        torch.manual_seed(1)
        for parameter in trained:
            parameter.data.copy_(torch.randn(parameter.shape) / 8)
        model(input_ids=tokens, labels=tokens).loss.backward()
        return torch.cat([each.grad.flatten().cpu() for each in trained])

    rounded = gradients_of(copy.deepcopy(reference).bfloat16())
    exact, ours = gradients_of(reference), gradients_of(from_pretrained(tmp_path, device))
    assert (ours - exact).norm() <= 2 * (rounded - exact).norm()
