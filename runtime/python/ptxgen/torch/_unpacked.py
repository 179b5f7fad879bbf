"""A tensor that is worked out only when something reads its values."""

from collections.abc import Callable
from typing import Any, NoReturn

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only

from ptxgen._errors import error_of


def _refuse_change() -> NoReturn:
    raise error_of(
        "unsupported", "a QuantLinear's weight and bias are packed, and cannot be changed"
    )


class Unpacked(Tensor):
    """Most code that looks at a layer's `weight` wants only its type, its shape or its device."""

    _make: Callable[[], Tensor]
    _is_hf_initialized = True  # transformers would otherwise fill it with random numbers.
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(
        cls,
        shape: tuple[int, ...],
        dtype: torch.dtype,
        device: torch.device,
        make: Callable[[], Tensor],
    ) -> Any:
        tensor = Tensor._make_wrapper_subclass(cls, shape, dtype=dtype, device=device)
        tensor._make = make
        return tensor

    def __repr__(self) -> str:
        return repr(self._make())

    @property
    def data(self) -> Tensor:
        return self

    @data.setter
    def data(self, values: Tensor) -> None:
        _refuse_change()

    @classmethod
    def __torch_dispatch__(cls, function: Any, types: Any, args: Any, kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        for place, formal in enumerate(function._schema.arguments):
            given = args[place] if place < len(args) else kwargs.get(formal.name)
            is_written = formal.alias_info is not None and formal.alias_info.is_write
            if is_written and any(isinstance(each, cls) for each in tree_leaves(given)):
                _refuse_change()
        args, kwargs = tree_map_only(cls, lambda each: each._make(), (args, kwargs))
        return function(*args, **kwargs)
