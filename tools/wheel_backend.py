"""scikit-build-core's backend, which also asks for NVIDIA's headers where no toolkit has them."""

import os
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from scikit_build_core import build
from scikit_build_core.build import *  # noqa: F403

TOOLS = Path(__file__).parent

# A header, and the list of the wheels that supply it.
REQUIREMENTS = {"cublasLt.h": "cuda.txt", "nvml.h": "nvml.txt"}


def _first_with(header: str, roots: Iterable[str | Path | None]) -> str | None:
    found = (root for root in roots if root and (Path(root) / "include" / header).exists())
    return next(map(str, found), None)


def _installed(header: str) -> str | None:
    chosen = map(os.environ.get, ("CUDA_HOME", "CUDA_PATH"))
    unpacked = (TOOLS.parent / ".deps" / each / "cu13" for each in ("nvidia", "nvml"))
    return _first_with(header, (*chosen, *unpacked, "/usr/local/cuda", "/usr"))


def _root_of(header: str) -> str | None:
    # pip puts the wheels in a folder of their own, which CMake is not told about.
    wheels = (Path(each) / "nvidia/cu13" for each in sys.path)
    return _installed(header) or _first_with(header, wheels)


def get_requires_for_build_wheel(config_settings: Any = None) -> list[str]:
    wheels: list[str] = build.get_requires_for_build_wheel(config_settings)
    for header, listing in REQUIREMENTS.items():
        if not _installed(header):
            wheels += (TOOLS / "requirements" / listing).read_text().split()
    return wheels


def build_wheel(*args: Any, **kwargs: Any) -> Any:
    roots = {"CUDA_HOME": _root_of("cublasLt.h"), "NVML_HOME": _root_of("nvml.h")}
    os.environ.update({variable: root for variable, root in roots.items() if root})
    return build.build_wheel(*args, **kwargs)
