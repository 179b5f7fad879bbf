"""The scripts that refit the cost models."""

import csv
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = os.environ.get("PTXGEN_BUILD_DIR", str(ROOT / "build"))


def output_of(script: str, *arguments: str) -> str:
    command = [sys.executable, ROOT / "tools/costs" / script, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


@pytest.mark.parametrize(
    ("flags", "least_shapes"), [((), 600), (("--decode",), 500), (("--prompts",), 500)]
)
def test_the_constants_explain_the_stored_timings(
    flags: tuple[str, ...], least_shapes: int
) -> None:
    report = output_of("fit.py", *flags, "--report", "--build", BUILD)
    figures = re.search(r"(\d+) shapes, median error ([\d.]+)%, the pick loses ([\d.]+)%", report)
    assert figures, report
    shapes, error, loss = map(float, figures.groups())
    assert shapes > least_shapes
    assert error < 5.5
    assert loss < 3.5


def test_a_draw_depends_on_its_seed_alone_and_keeps_to_its_kind() -> None:
    first, again, other = (
        output_of("draw.py", "--kind", "ragged", "--count", "200", "--seed", seed) for seed in "778"
    )
    assert first == again != other
    sizes = [int(row[name]) for row in csv.DictReader(first.splitlines()) for name in "mnk"]
    assert len(sizes) == 600
    assert all(128 <= size <= 8192 and size % 8 == 0 for size in sizes)
