"""What the library's errors become."""


class Error(RuntimeError):
    """Its `code` is `unsupported`, `unavailable` or another of those in docs/gemm.md."""

    code: str = "invalid_argument"


class InvalidArgument(Error, ValueError):
    """The input is wrong on any device."""


def error_of(code: str, message: str) -> Error:
    error = InvalidArgument(message) if code == "invalid_argument" else Error(message)
    error.code = code
    return error
