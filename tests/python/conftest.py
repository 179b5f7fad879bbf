from typing import Any

import pytest


@pytest.fixture(params=["cpu", "cuda"])
def device(request: Any) -> str:
    """PyTorch's. On the CPU, ptxgen runs on the simulator."""
    if request.param == "cuda" and not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("there is no GPU")
    return request.param
