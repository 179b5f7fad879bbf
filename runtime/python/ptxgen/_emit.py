"""PTX to read."""

from collections.abc import Callable
from typing import Any, Literal

from ptxgen import _core
from ptxgen._errors import InvalidArgument

_EMITTERS: dict[str, Callable[..., str]] = {
    "gemm": _core.emit_gemm,
    "decode": _core.emit_decode,
    "burn": _core.emit_burn,
}


def emit(
    kernel: Literal["gemm", "decode", "burn"] = "gemm", *, arch: str = "sm_90a", **problem: Any
) -> str:
    """The PTX of a kernel. The keywords are the flags of `ptxgen emit`.

    gemm:   m, n, k, dtype, transa, transb, layout, dtype_b, out_dtype, scales, fast_accum, batch,
            epilogue, config
    decode: m, n, k, weights, group, zero_points, act, out_dtype, config
    burn:   profile
    """
    if kernel not in _EMITTERS:
        raise InvalidArgument(f"kernel is {kernel!r}, but must be gemm, decode or burn")
    return _EMITTERS[kernel](arch, **problem)
