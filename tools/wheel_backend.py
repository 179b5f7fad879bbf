"""scikit-build-core's backend, which also asks for NVIDIA's headers where no toolkit has them."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from scikit_build_core import build
from scikit_build_core.build import *  # noqa: F403

TOOLS = Path(__file__).parent


def _first_with_headers(roots: Iterable[str | Path | None]) -> str | None:
    found = (root for root in roots if root and (Path(root) / "include/cublasLt.h").exists())
    return next(map(str, found), None)


def _toolkit() -> str | None:
    chosen = map(os.environ.get, ("CUDA_HOME", "CUDA_PATH"))
    return _first_with_headers(
        (*chosen, TOOLS.parent / ".deps/nvidia/cu13", "/usr/local/cuda", "/usr")
    )


def get_requires_for_build_wheel(config_settings: Any = None) -> list[str]:
    wheels = [] if _toolkit() else (TOOLS / "requirements/cuda.txt").read_text().split()
    return [*build.get_requires_for_build_wheel(config_settings), *wheels]


def build_wheel(*args: Any, **kwargs: Any) -> Any:
    # pip puts those wheels in a folder of their own, which CMake is not told about.
    root = _toolkit() or _first_with_headers(Path(each) / "nvidia/cu13" for each in sys.path)
    if root:
        os.environ["CUDA_HOME"] = root
    return build.build_wheel(*args, **kwargs)
