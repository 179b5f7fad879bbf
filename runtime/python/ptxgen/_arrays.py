"""What the extension asks of array libraries in Python, off its fast path."""

import sys
from typing import Any

import numpy

from ptxgen._errors import InvalidArgument, error_of

_LEGACY_DEFAULT_STREAM = 1


def _module_of(array: Any, name: str, kind: str) -> Any:
    module = sys.modules.get(name)
    return module if module is not None and isinstance(array, getattr(module, kind)) else None


def place_of(array: Any) -> tuple[int, int]:
    kind, ordinal = array.__dlpack_device__()
    return int(kind), int(ordinal)


def is_immutable(array: Any) -> bool:
    """JAX's capsules do not say so."""
    return _module_of(array, "jax", "Array") is not None


def current_stream(array: Any, ordinal: int) -> int | None:
    if torch := _module_of(array, "torch", "Tensor"):
        return int(torch.cuda.current_stream(ordinal).cuda_stream)
    if cupy := _module_of(array, "cupy", "ndarray"):
        return int(cupy.cuda.get_current_stream(ordinal).ptr)
    return None


def capsule_of(array: Any, stream: int | None) -> Any:
    """Its library makes `stream` wait for the work that writes it."""
    if _module_of(array, "torch", "Tensor"):
        array = array.detach()
    if stream == 0:
        stream = _LEGACY_DEFAULT_STREAM
    try:
        return array.__dlpack__(stream=stream, max_version=(1, 1))
    except TypeError:
        return array.__dlpack__(stream=stream)


def empty(like: Any, shape: tuple[int, ...], dtype: str, is_on_host: bool) -> Any:
    if torch := _module_of(like, "torch", "Tensor"):
        return torch.empty(shape, dtype=getattr(torch, dtype), device=like.device)
    if cupy := _module_of(like, "cupy", "ndarray"):
        with like.device:
            return cupy.empty(shape, dtype)
    if not is_on_host:
        return None
    if dtype not in ("float16", "float32", "float64", "int32"):
        raise error_of("unsupported", f"the result is {dtype}, which NumPy lacks; pass out")
    return numpy.empty(shape, dtype)


def free_cached_memory(like: Any) -> None:
    if torch := _module_of(like, "torch", "Tensor"):
        torch.cuda.empty_cache()
    elif cupy := _module_of(like, "cupy", "ndarray"):
        with like.device:
            cupy.get_default_memory_pool().free_all_blocks()


def adopted(like: Any, array: Any) -> Any:
    namespace = getattr(like, "__array_namespace__", None)
    return array if namespace is None else namespace().from_dlpack(array)


def nibbles_of(values: Any, name: str) -> Any:
    array = numpy.asarray(values)
    if array.ndim != 2 or array.dtype.kind not in "iu" or array.size == 0:
        raise InvalidArgument(
            f"{name} is {array.shape} of {array.dtype}, but must be a matrix of integers"
        )
    for value in (array.min(), array.max()):
        if not 0 <= value <= 15:
            raise InvalidArgument(f"{name} has the value {value}, but must have 0 to 15")
    return numpy.ascontiguousarray(array, numpy.uint8)


def one_for_each(values: Any, count: int) -> Any:
    """As float32, with a single value repeated."""
    flat = numpy.asarray(values, numpy.float32).ravel()
    return flat.repeat(count) if flat.size == 1 else flat
