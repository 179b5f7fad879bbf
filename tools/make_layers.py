"""Remakes tests/data/layers: tiny layers packed by their producers, with the producers' own values.

    python3 -m venv .deps/producers
    .deps/producers/bin/pip install torch auto-round==0.16.1 compressed-tensors==0.21.0 transformers
    .deps/producers/bin/pip install nvidia-modelopt==0.49.0
    .deps/producers/bin/python tools/make_layers.py

Each folder is a checkpoint of one layer. Its `values.npy` is what the producer dequantizes that to.
"""

import json
from pathlib import Path
from typing import Any

import numpy
import torch
from auto_round.export.export_to_awq.utils import WQLinear_GEMM, dequantize_gemm
from auto_round_extension.torch import qlinear_torch, qlinear_torch_zp
from compressed_tensors.compressors import BaseCompressor
from compressed_tensors.quantization import QuantizationArgs, QuantizationScheme
from modelopt.torch.export.convert_hf_config import convert_hf_quant_config_format
from modelopt.torch.quantization.qtensor import MXFP4QTensor, NVFP4QTensor
from safetensors.torch import save_file
from transformers.integrations.mxfp4 import convert_moe_packed_tensors

FOLDER = Path(__file__).resolve().parent.parent / "tests" / "data" / "layers"
OUTPUTS, INPUTS, GROUP = 32, 64, 32
Tensors = dict[str, torch.Tensor]


def save(name: str, config: dict[str, Any], tensors: Tensors, values: torch.Tensor) -> None:
    folder = FOLDER / name
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps({"quantization_config": config}) + "\n")
    named = {"layer" + key: tensor.contiguous() for key, tensor in tensors.items()}
    save_file(named, folder / "model.safetensors")
    numpy.save(folder / "values.npy", values.detach().contiguous().to(torch.float16).numpy())


def dotted(tensors: Tensors) -> Tensors:
    return {"." + key: tensor for key, tensor in tensors.items()}


def make_linear(
    symmetric: bool, groups: torch.Tensor
) -> tuple[torch.nn.Linear, torch.Tensor, torch.Tensor]:
    """Scales have few bits, so that the producers' 16-bit arithmetic is exact."""
    shape = (OUTPUTS, INPUTS // GROUP)
    scales = torch.randint(1, 8, shape) / 64
    zeros = torch.full(shape, 8) if symmetric else torch.randint(1, 16, shape)
    codes = torch.randint(0, 16, (OUTPUTS, INPUTS))
    linear = torch.nn.Linear(INPUTS, OUTPUTS, bias=False)
    linear.weight.data = (codes - zeros[:, groups]) * scales[:, groups]
    return linear, scales, zeros


def in_order() -> torch.Tensor:
    return torch.arange(INPUTS) // GROUP


def auto_round(packing: str, **more: Any) -> dict[str, Any]:
    settings = {"quant_method": "auto-round", "bits": 4, "group_size": GROUP}
    return {**settings, "packing_format": packing, **more}


def gptq_layout(name: str, module: Any, config: dict[str, Any], act_order: bool = False) -> None:
    groups = in_order()[torch.randperm(INPUTS)] if act_order else in_order()
    linear, scales, zeros = make_linear(config["sym"], groups)
    packed = module.QuantLinear(4, GROUP, INPUTS, OUTPUTS, False, g_idx=act_order)
    packed.device = torch.device("cpu")
    packed.pack(linear, scales, zeros, groups.int() if act_order else None, device="cpu")
    if act_order:
        packed.g_idx = groups.int()
    save(name, config, dotted(packed.state_dict()), packed(torch.eye(INPUTS).half()).T)


def awq() -> None:
    linear, scales, zeros = make_linear(False, in_order())
    packed = WQLinear_GEMM.from_linear(linear, 4, GROUP, scales=scales.T, zeros=zeros.T)
    values = dequantize_gemm(packed.qweight, packed.qzeros, packed.scales, 4, GROUP).T
    config = {"quant_method": "awq", "bits": 4, "group_size": GROUP, "version": "gemm"}
    save("awq", config, dotted(packed.state_dict()), values)


def compressed(name: str, layout: str, weights: dict[str, Any], tensors: Tensors) -> None:
    scheme = QuantizationScheme(targets=["Linear"], weights=QuantizationArgs(**weights))
    compressor = BaseCompressor.get_value_from_registry(layout)
    packed = compressor.compress(tensors, scheme)
    groups = {"group_0": {"targets": ["Linear"], "weights": weights}}
    config = {"quant_method": "compressed-tensors", "format": layout, "config_groups": groups}
    save(name, config, dotted(packed), compressor.decompress(packed, scheme)["weight"])


def compressed_int4(name: str, symmetric: bool, layout: str = "pack-quantized") -> None:
    linear, scales, zeros = make_linear(symmetric, in_order())
    tensors = {"weight": linear.weight.data.bfloat16(), "weight_scale": scales.bfloat16()}
    if not symmetric:
        tensors["weight_zero_point"] = (zeros - 8).to(torch.int8)
    weights = {"num_bits": 4, "symmetric": symmetric, "strategy": "group", "group_size": GROUP}
    compressed(name, layout, weights, tensors)


def compressed_mxfp4() -> None:
    scales = 2.0 ** torch.randint(-6, 0, (OUTPUTS, INPUTS // 32))
    weight = 3 * torch.randn(OUTPUTS, INPUTS) * scales.repeat_interleave(32, dim=1)
    weights = {"num_bits": 4, "type": "float", "strategy": "group", "group_size": 32}
    tensors = {"weight": weight.bfloat16(), "weight_scale": scales.bfloat16()}
    compressed("compressed_mxfp4", "mxfp4-pack-quantized", weights, tensors)


def gpt_oss() -> None:
    """Two experts. The values are those of the last."""
    blocks = torch.randint(0, 256, (2, OUTPUTS, INPUTS // 32, 16), dtype=torch.uint8)
    scales = torch.randint(120, 128, (2, OUTPUTS, INPUTS // 32), dtype=torch.uint8)
    values = convert_moe_packed_tensors(blocks, scales)[-1].T
    save("gpt_oss", {"quant_method": "mxfp4"}, {"_blocks": blocks, "_scales": scales}, values)


def nvfp4_weight() -> torch.Tensor:
    """Its global scale is a power of two, so that the producers' 16-bit arithmetic is exact."""
    weight = torch.randn(OUTPUTS, INPUTS).clamp(-5, 5)
    weight[0, 0] = 6 * 448 / 512
    return weight


def compressed_nvfp4() -> None:
    weight = nvfp4_weight()
    scales = (weight.abs().view(OUTPUTS, -1, 16).amax(2) / 6 * 512).to(torch.float8_e4m3fn)
    weights = {"num_bits": 4, "type": "float", "strategy": "tensor_group", "group_size": 16}
    tensors = {
        "weight": weight,
        "weight_scale": scales.float(),
        "weight_global_scale": torch.tensor([512.0]),
    }
    compressed("compressed_nvfp4", "nvfp4-pack-quantized", weights, tensors)


def modelopt_nvfp4() -> None:
    packed, scales, global_scale = NVFP4QTensor.quantize(nvfp4_weight(), 16)
    values = packed.dequantize(scale=scales, double_scale=global_scale, block_sizes={-1: 16})
    tensors = {
        "weight": packed._quantized_data,
        "weight_scale": scales,
        "weight_scale_2": global_scale,
    }
    settings = {"quant_algo": "NVFP4", "group_size": 16, "exclude_modules": ["lm_head"]}
    config = convert_hf_quant_config_format({"quantization": settings})
    save("modelopt_nvfp4", config, dotted(tensors), values)


def modelopt_mxfp4() -> None:
    packed, scales = MXFP4QTensor.quantize(torch.randn(OUTPUTS, INPUTS), 32)
    values = packed.dequantize(scale=scales, block_sizes={-1: 32})
    tensors = {"weight": packed._quantized_data, "weight_scale": scales.view(OUTPUTS, -1)}
    settings = {"quant_algo": "MXFP4", "group_size": 32, "exclude_modules": ["lm_head"]}
    config = convert_hf_quant_config_format({"quantization": settings})
    save("modelopt_mxfp4", config, dotted(tensors), values)


def main() -> None:
    torch.manual_seed(1)
    gptq = {"quant_method": "gptq", "bits": 4, "group_size": GROUP, "sym": False}
    gptq_layout("gptq_v1", qlinear_torch_zp, gptq)
    gptq_layout("gptq_v2", qlinear_torch, {**gptq, "checkpoint_format": "gptq_v2"})
    gptq_layout("gptq_act_order", qlinear_torch_zp, {**gptq, "desc_act": True}, act_order=True)
    gptq_layout("auto_round_v1", qlinear_torch_zp, auto_round("auto_round:auto_gptq", sym=True))
    gptq_layout("auto_round_v2", qlinear_torch, auto_round("auto_round", sym=False))
    awq()
    compressed_int4("compressed_symmetric", symmetric=True)
    compressed_int4("compressed_zero_points", symmetric=False)
    compressed_mxfp4()
    gpt_oss()
    compressed_nvfp4()
    modelopt_nvfp4()
    compressed_int4("compressed_bytes", symmetric=False, layout="int-quantized")
    modelopt_mxfp4()


if __name__ == "__main__":
    main()
