"""ptxgen as one of the quantizers of transformers, which loads all that is not 4-bit."""

import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from safetensors.torch import save_file
from torch import nn
from transformers.core_model_loading import WeightRenaming
from transformers.pytorch_utils import Conv1D
from transformers.quantizers import HfQuantizer
from transformers.utils.quantization_config import QuantizationConfigMixin

import ptxgen
from ptxgen._errors import error_of, some_of
from ptxgen.torch._linear import PackedModule, QuantLinear
from ptxgen.torch._transformers.compiling import compile_kernels
from ptxgen.torch._transformers.dense import Reader, readers_of
from ptxgen.torch._transformers.experts import is_experts
from ptxgen.torch._transformers.linear_experts import converters_for
from ptxgen.torch._transformers.mlp import HALVES, Pair, put_pair
from ptxgen.torch._transformers.packing import in_threads, pack_pairs, pack_slots
from ptxgen.torch._transformers.plan import Slot, bias_of, check_filled, plan_layers
from ptxgen.torch._transformers.saved import SavedLayers
from ptxgen.torch._transformers.stacks import Stack
from ptxgen.torch._transformers.stored import StoredModel

_VERSION = 3
_LEFT_OUT = "read by ptxgen"


class Config(QuantizationConfigMixin):
    """It takes any producer's settings and drops them, as Checkpoint reads those from the files.

    Only a folder from `save_pretrained` has a version.
    """

    def __init__(self, ptxgen_version: int | None = None, **settings: Any) -> None:
        if ptxgen_version is not None and ptxgen_version > _VERSION:
            raise error_of(
                "unsupported",
                f"the folder has the format {ptxgen_version}, but ptxgen reads up to {_VERSION}",
            )
        self.quant_method = "ptxgen"
        self.ptxgen_version = ptxgen_version


class _LeaveOut(WeightRenaming):
    """Keeps tensors from transformers, by a name that no model has."""

    def __init__(self, keys: set[str]) -> None:
        super().__init__(_LEFT_OUT, _LEFT_OUT)
        self.keys = keys

    def rename_source_key(self, key: str) -> tuple[str, None]:
        return _LEFT_OUT if key in self.keys else key, None


def _open(folder: Path) -> ptxgen.Checkpoint:
    with warnings.catch_warnings():
        # Those that the model needs are dequantized, or named in an error.
        warnings.filterwarnings("ignore", ".*quantized tensors are in no 4-bit layer")
        checkpoint = ptxgen.Checkpoint(folder)
    if not checkpoint.layers:
        raise error_of("unsupported", f"{folder} has no 4-bit layer, but only FP8 or int8 ones")
    return checkpoint


class Quantizer(HfQuantizer):
    is_trainable = True

    def __init__(self, config: Config, pre_quantized: bool = True) -> None:
        if not pre_quantized:
            raise ptxgen.InvalidArgument(
                "ptxgen runs quantized checkpoints, but does not make them"
            )
        # With True, transformers would not cast a tensor that it has renamed.
        super().__init__(config, pre_quantized=False)
        self._model: Any = None
        self._dtype = torch.bfloat16
        self._files: list[str] = []
        self._scratch: TemporaryDirectory[str] | None = None
        self._weights: dict[PackedModule, ptxgen.Weights] = {}
        self._shapes: dict[str, torch.Size] = {}
        self._has_slow_experts = False

    def is_serializable(self) -> bool:
        return True

    @property
    def is_compileable(self) -> bool:
        return not self._has_slow_experts

    def update_dtype(self, dtype: torch.dtype) -> torch.dtype:
        if dtype in (torch.bfloat16, torch.float16):
            self._dtype = dtype
        else:
            warnings.warn(f"4-bit layers take 16 bits, so {dtype} becomes bfloat16", stacklevel=1)
        return self._dtype

    def _process_model_before_weight_loading(self, model: Any, **loading: Any) -> None:
        self._model, self._files = model, loading["checkpoint_files"]
        if not self._files or not all(str(file).endswith(".safetensors") for file in self._files):
            raise error_of("unsupported", "ptxgen reads only checkpoints in safetensors files")

    def update_weight_conversions(self, conversions: list[Any]) -> list[Any]:
        """This is the first hook that knows how the files' names become the model's."""
        model, self._model = self._model, None
        if model is None:
            return conversions
        is_saved = self.quantization_config.ptxgen_version is not None
        conversions = [] if is_saved else conversions
        stored = StoredModel(self._files, model, conversions)
        more = [] if is_saved else converters_for(model, stored)
        stored.add_conversions(more)
        folder = Path(self._files[0]).parent
        checkpoint: Any = SavedLayers(stored) if is_saved else _open(folder)
        tensors = checkpoint.tensors if is_saved else stored.tensors_of(checkpoint.layers)

        plan = plan_layers(
            model, stored, checkpoint.layers, list(model._get_dtype_plan(self._dtype))
        )
        readers = {} if is_saved else readers_of(checkpoint, stored, plan.dense)
        tensors |= stored.tensors_of(readers)
        ours = {key for keys in tensors.values() for key in keys}
        dense = self._dequantize_layers(readers, stored, model)
        theirs = stored.files.keys() - ours
        kept = stored.filled_by(theirs)
        filled = kept | stored.filled_by(dense)
        for parameter, slots in plan.slots.items():
            filled.add(parameter)
            own = (tensors[layer] for slot in slots for layer in slot.layers)
            if is_saved or all(any(key.endswith("bias") for key in keys) for keys in own):
                filled.add(bias_of(parameter))
        check_filled(model, filled, stored.quantized(theirs))

        self._put_layers(model, checkpoint, plan.slots, kept)
        self._shapes = {name: each.shape for name, each in model.named_parameters()}
        for name, pattern in (("unexpected", _LEFT_OUT), ("missing", r"\.(packed|layout)$")):
            name = f"_keys_to_ignore_on_load_{name}"
            setattr(model, name, {*(getattr(model, name) or ()), pattern})
        return [_LeaveOut(ours - dense), *conversions, *more]

    def _dequantize_layers(
        self, readers: dict[str, Reader], stored: StoredModel, model: Any
    ) -> set[str]:
        """Adds a file to those that transformers will load, and returns its tensors' names."""
        if not readers:
            return set()
        warnings.warn(
            f"these have no 4-bit kernel, so are dequantized: {some_of(readers)}", stacklevel=1
        )
        tensors = {}
        layers = in_threads("Dequantizing", lambda name: readers[name](name), list(readers))
        for name, (values, bias) in zip(readers, layers, strict=True):
            weight = torch.from_numpy(values)
            place = stored.destination_of_layer(name)
            assert place is not None
            if isinstance(model.get_submodule(place.parameters[0].rpartition(".")[0]), Conv1D):
                weight = weight.T.contiguous()
            tensors[f"{name}.weight"] = weight
            if bias is not None:
                tensors[f"{name}.bias"] = torch.from_numpy(bias)
        self._scratch = TemporaryDirectory()
        self._files.append(f"{self._scratch.name}/dense.safetensors")
        save_file(tensors, self._files[-1])
        return set(tensors)

    def _put_layers(
        self, model: Any, checkpoint: Any, slots: dict[str, list[Slot]], kept: set[str]
    ) -> None:
        """They stay on the meta device until transformers has chosen theirs."""

        def layer_of(weights: ptxgen.Weights) -> QuantLinear:
            layer = QuantLinear(weights, device="meta", dtype=self._dtype)
            self._weights[layer] = weights
            return layer

        for path, weights in pack_pairs(model, checkpoint, slots).items():
            pair = Pair(weights, self._dtype)
            self._weights[pair] = weights
            put_pair(model.get_submodule(path), pair)
            for name in HALVES:
                del slots[f"{path}.{name}.weight"]

        for parameter, packed in pack_slots(model, checkpoint, slots, kept).items():
            path, _, name = parameter.rpartition(".")
            module, layers = model.get_submodule(path), list(map(layer_of, packed.weights))
            if is_experts(module):
                count = len(getattr(module, name))
                delattr(module, name)
                if packed.gating is None:
                    module.add_module(name, nn.ModuleList(layers))
                    self._has_slow_experts = True
                else:
                    module.add_module(name, Stack(layers[0], count, packed.gating.activation))
                if bias_of(parameter) not in kept and hasattr(module, f"{name}_bias"):
                    setattr(module, f"{name}_bias", None)
                module.config._experts_implementation = "ptxgen"
                getattr(module, name)._is_hf_initialized = True
            else:
                model.set_submodule(path, module := layers[0])
            module._is_hf_initialized = True

    def _process_model_after_weight_loading(self, model: Any, **loading: Any) -> Any:
        places = set(map(str, getattr(model, "hf_device_map", {}).values()))
        if "disk" in places or ("cpu" in places and len(places) > 1):
            raise error_of("unsupported", "4-bit layers cannot be offloaded to the CPU or to disk")
        # With a quantizer, transformers takes a tensor of any shape.
        for name, shape in self._shapes.items():
            if (stored := model.get_parameter(name).shape) != shape:
                raise ptxgen.InvalidArgument(
                    f"{name} is {tuple(shape)} in the model, but {tuple(stored)} in the checkpoint"
                )
        while self._weights:
            layer, weights = self._weights.popitem()
            layer.packed.copy_(torch.as_tensor(weights.data))
            layer.layout.copy_(torch.tensor(weights.layout))
        if self._scratch is not None:
            self._scratch.cleanup()
        self._scratch = None
        # save_pretrained then writes the model's own names.
        model._weight_conversions = []
        self.quantization_config.ptxgen_version = _VERSION
        compile_kernels(model, self._dtype)
        return model
