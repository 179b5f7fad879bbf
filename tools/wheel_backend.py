"""scikit-build-core's backend, which also asks for NVIDIA's headers where no toolkit has them."""

import os
from pathlib import Path
from typing import Any

from scikit_build_core import build
from scikit_build_core.build import *  # noqa: F403

TOOLS = Path(__file__).parent


def _cuda_wheels() -> list[str]:
    roots = [os.environ.get(name) for name in ("CUDA_HOME", "CUDA_PATH")]
    for root in (*roots, TOOLS.parent / ".deps/nvidia/cu13", "/usr/local/cuda", "/usr"):
        if root and (Path(root) / "include/cublasLt.h").exists():
            return []
    return (TOOLS / "requirements/cuda.txt").read_text().split()


def get_requires_for_build_wheel(config_settings: Any = None) -> list[str]:
    return [*build.get_requires_for_build_wheel(config_settings), *_cuda_wheels()]
