"""What the library's errors become."""

from collections.abc import Iterable


class Error(RuntimeError):
    """Its `code` is `unsupported`, `unavailable` or another of those in docs/gemm.md."""

    code: str = "invalid_argument"


class InvalidArgument(Error, ValueError):
    """The input is wrong on any device."""


def error_of(code: str, message: str) -> Error:
    error = InvalidArgument(message) if code == "invalid_argument" else Error(message)
    error.code = code
    return error


def some_of(names: Iterable[str]) -> str:
    """For a message."""
    first, most = sorted(names), 5
    rest = f" and {len(first) - most} more" if len(first) > most else ""
    return ", ".join(first[:most]) + rest
