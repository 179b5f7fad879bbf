"""What all operators in `torch.ops.ptxgen` share."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, is_autocast_enabled, is_grad_enabled, nn
from torch._C import _are_functorch_transforms_active, _is_tracing, _len_torch_dispatch_stack
from torch.compiler import is_compiling

_PLAIN_TYPES = (Tensor, nn.Parameter)
_AUTOCAST_KEYS = {"cpu": "AutocastCPU", "cuda": "AutocastCUDA"}


def define(name: str, schema: str, run: Callable[..., Tensor], fake: Callable[..., Tensor]) -> Any:
    torch.library.define(f"ptxgen::{name}", schema)
    torch.library.impl(f"ptxgen::{name}", ("cpu", "cuda"), run)
    torch.library.register_fake(f"ptxgen::{name}", fake)
    return getattr(torch.ops.ptxgen, name).default


def autocast(device: str, *tensors: Tensor) -> list[Tensor]:
    """It leaves float64 and FP8 alone."""
    dtype = torch.get_autocast_dtype(device)
    return [x.to(dtype) if x.element_size() in (2, 4) else x for x in tensors]


def follow_autocast(operator: Any, operands: int) -> None:
    """Casts its first arguments. `torch.library.register_autocast` would fix the type for good."""

    def register(device: str, key: str) -> None:
        keys = torch.DispatchKeySet(getattr(torch.DispatchKey, key))

        def run(*arguments: Any) -> Any:
            cast = autocast(device, *arguments[:operands])
            with torch._C._ExcludeDispatchKeyGuard(keys):
                return operator(*cast, *arguments[operands:])

        torch.library.impl(operator.name(), key, run)

    for device, key in _AUTOCAST_KEYS.items():
        register(device, key)


def is_eager(tensors: tuple[Tensor | None, ...], allows_gradients: bool = True) -> bool:
    """Whether only autocast and autograd could come between an operator and its kernel."""
    if (
        is_compiling()
        or _is_tracing()
        or _len_torch_dispatch_stack()
        or _are_functorch_transforms_active()
    ):
        return False
    for x in tensors:  # A generator would take a microsecond longer.
        if x is None:
            continue
        if type(x) not in _PLAIN_TYPES or not x.is_cuda:
            return False
        if not allows_gradients and x.requires_grad:
            return False
    return True


def needs_gradient(*tensors: Tensor | None) -> bool:
    return is_grad_enabled() and any(x is not None and x.requires_grad for x in tensors)


def is_unwatched(*tensors: Tensor | None) -> bool:
    """Whether an operator on them would only run its kernel, so that a call can skip PyTorch."""
    return is_eager(tensors, not is_grad_enabled()) and not is_autocast_enabled()
