"""Where transformers finds ptxgen, and ptxgen a model's files."""

from os import PathLike
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers.conversion_mapping import get_model_conversion_mapping
from transformers.integrations.moe import ALL_EXPERTS_FUNCTIONS
from transformers.quantizers import auto
from transformers.utils import cached_file

import ptxgen
from ptxgen.torch._transformers.experts import run_experts
from ptxgen.torch._transformers.linear_experts import converters_for
from ptxgen.torch._transformers.quantizer import Config, Quantizer
from ptxgen.torch._transformers.stored import StoredModel

_METHODS = ("auto-round", "awq", "compressed-tensors", "gptq", "modelopt", "mxfp4", "quark")
_WHERE = ("cache_dir", "force_download", "local_files_only", "revision", "subfolder", "token")

auto.register_quantization_config("ptxgen")(Config)
auto.register_quantizer("ptxgen")(Quantizer)
ALL_EXPERTS_FUNCTIONS.register("ptxgen", run_experts)


def take_over_methods() -> None:
    auto.AUTO_QUANTIZATION_CONFIG_MAPPING.update(dict.fromkeys(_METHODS, Config))


def load(path: str | PathLike[str], device: torch.device | str, options: dict[str, Any]) -> Any:
    where = {name: options[name] for name in _WHERE if name in options}
    config = transformers.AutoConfig.from_pretrained(path, **where)
    settings = getattr(config, "quantization_config", None) or {}
    if settings.get("quant_method") != "ptxgen":
        config.quantization_config = Config().to_dict()
    name = (config.architectures or ["no class"])[0]
    if not hasattr(transformers, name):
        raise ptxgen.InvalidArgument(
            f"the config names {name}, which transformers lacks; call"
            " ptxgen.torch.use_in_transformers() and load it with a class of your choice"
        )
    options = {"device_map": str(device), **options}
    return getattr(transformers, name).from_pretrained(path, config=config, **options)


def left_as_codes(model: Any) -> dict[str, str]:
    """The parameters for which the model's own folder has only codes, each with one such tensor."""
    try:
        config = cached_file(model.name_or_path, "config.json", local_files_only=True)
    except (OSError, ValueError):
        return {}
    files = Path(config).parent.glob("[!.]*.safetensors")
    stored = StoredModel(files, model, get_model_conversion_mapping(model))
    stored.add_conversions(converters_for(model, stored))
    return stored.quantized(stored.files)
