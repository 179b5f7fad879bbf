"""Fits the constants of a cost model to timings from `ptxgen bench sweep`.

python tools/costs/fit.py [TIMINGS.csv[.gz] ...] [--decode | --prompts] [--only PREFIX]
                          [--build build] [--report | --write]

The model is the GEMM's, with --decode that of decode up to 64 tokens, and with --prompts the rest.
It starts from the constants in their header and leaves every fifth shape out, to judge the fit on.
--write then fits to all shapes and rewrites that file. --report only judges today's constants.
--only leaves the constants alone whose names start otherwise.
"""

import argparse
import csv
import ctypes
import gzip
import re
import sys
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
CONSTANT = re.compile(r"(?:(?<=double )|(?<=  \.))(\w+) =\s+([-+.\de]+)(?=[;,])")

# What each kind of error weighs in the fit, beside a config's against the others of its shape.
LEVEL_WEIGHT = 1.8  # A shape's error as a whole.
LOSS_WEIGHT = 0.5  # The time that its pick loses.
DRIFT_WEIGHT = 0.05  # A constant's distance from where it started.
PICK_SOFTNESS = 0.01  # Configs whose estimates differ by this share are picked about equally.

Array = Any


@dataclass
class Model:
    header: str
    prefix: str  # Of its functions in the library.
    timings: str  # The folder of those that are stored.
    shape: str  # The columns that tell one shape from another, beside the sizes and the card.
    sizes: range = range(sys.maxsize)  # Timings with another M are left out.


GEMM = Model(
    "gemm/costs.hpp", "", ".", "dtype output transa transb layout batch fast_accumulation scales"
)
DECODE = Model("decode/costs.hpp", "decode_", "decode", "weights act variant", range(65))
PROMPTS = replace(DECODE, header="decode/prompt_costs.hpp", sizes=range(65, sys.maxsize))


class Timings:
    """Launches with their measured times, grouped by shape."""

    def __init__(self, model: Model, files: list[Path], build: Path) -> None:
        library = ctypes.CDLL(str(build.resolve() / "tools/libptxgen_costs.so"))
        self.cost_count, add_launch, self.estimate = (
            library[model.prefix + name] for name in ("cost_count", "add_launch", "estimate")
        )
        columns = [*model.shape.split(), "m", "n", "k", "gb_per_s"]
        shapes: dict[tuple[str, ...], list[dict[str, str]]] = defaultdict(list)
        for file in files:
            with (gzip.open if file.suffix == ".gz" else open)(file, "rt") as text:
                for row in csv.DictReader(text):
                    row.setdefault("scales", "tensor")
                    if int(row["m"]) in model.sizes:
                        shapes[tuple(row[name] for name in columns)].append(row)
        if not shapes:
            sys.exit(f"none of the timings is for {model.header}")
        self.rows = [row for rows in shapes.values() for row in rows]
        # Clusters can leave SMs over, so a card has the most that any of its launches used.
        sms: dict[str, int] = defaultdict(int)
        for row in self.rows:
            sms[row["gb_per_s"]] = max(sms[row["gb_per_s"]], int(row["sms"]))
        add_launch.restype = ctypes.c_bool
        for row in self.rows:
            if not add_launch(" ".join(row.values()).encode(), sms[row["gb_per_s"]]):
                sys.exit(f"cannot estimate {row}")
        counts = [len(rows) for rows in shapes.values()]
        self.starts = np.cumsum([0, *counts[:-1]])
        self.shape = np.repeat(np.arange(len(counts)), counts)
        self.logs = np.log([float(row["us"]) for row in self.rows])
        self.losses = self.above_least(self.logs)

    def above_least(self, values: Array) -> Array:
        return values - np.minimum.reduceat(values, self.starts)[self.shape]

    def mean(self, values: Array, weights: Array) -> Array:
        """One for each shape."""
        return np.bincount(self.shape, values * weights) / np.bincount(self.shape, weights)

    def estimate_logs(self, constants: Array) -> Array:
        times = np.empty(len(self.rows))
        self.estimate(constants.ctypes, times.ctypes)
        return np.log(times)


def fit(timings: Timings, start: Array, is_free: Array, shapes: Array) -> Array:
    from scipy.optimize import least_squares

    # Configs that are nearly the fastest matter most, and so do products that take long.
    weights = 0.3 + 0.7 * np.exp(-timings.losses / 0.15)
    lengths = np.clip(np.exp(timings.mean(timings.logs, weights)) / 15, 1, 9) ** 0.5
    # The more configs were timed, the surer is the best one.
    counts = np.bincount(timings.shape)
    certainty = 1.5 * counts / np.median(counts)

    def constants_after(steps: Array) -> Array:
        constants = start.copy()
        constants[is_free] *= np.exp(steps)
        return constants

    def residuals(steps: Array, loss_weight: float) -> Array:
        logs = timings.estimate_logs(constants_after(steps))
        errors = logs - timings.logs
        levels = timings.mean(errors, weights)
        chances = np.exp(-timings.above_least(logs) / PICK_SOFTNESS)
        lost = timings.mean(timings.losses, chances)
        within = (errors - levels[timings.shape]) * weights * lengths[timings.shape]
        return np.concatenate(
            [
                np.arcsinh(within[shapes[timings.shape]] * 10) / 10,
                LEVEL_WEIGHT * levels[shapes],
                loss_weight * 3 * (np.sqrt(lost + 0.003) * np.maximum(lengths, certainty))[shapes],
                DRIFT_WEIGHT * steps,
            ]
        )

    steps = np.zeros(is_free.sum())
    for loss_weight in (0, LOSS_WEIGHT):
        steps = least_squares(
            residuals, steps, bounds=(-5, 5), ftol=3e-4, max_nfev=40, args=(loss_weight,)
        ).x
    return constants_after(steps)


def report(name: str, timings: Timings, constants: Array, shapes: Array) -> None:
    logs = timings.estimate_logs(constants)
    error = np.median(np.abs(logs - timings.logs)[shapes[timings.shape]])
    lost = timings.mean(timings.losses, timings.above_least(logs) == 0)[shapes]
    print(
        f"{name}: {shapes.sum()} shapes, median error {np.expm1(error):.1%}, "
        f"the pick loses {np.expm1(lost.mean()):.1%} and at most {np.expm1(lost.max()):.0%}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("timings", nargs="*", type=Path)
    models = parser.add_mutually_exclusive_group()
    models.add_argument("--decode", action="store_true")
    models.add_argument("--prompts", action="store_true")
    parser.add_argument("--only", default="", metavar="PREFIX")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--report", action="store_true")
    action.add_argument("--write", action="store_true")
    options = parser.parse_args()

    model = DECODE if options.decode else PROMPTS if options.prompts else GEMM
    stored = sorted((ROOT / "tools/costs" / model.timings).glob("*.csv.gz"))
    timings = Timings(model, options.timings or stored, options.build)
    path = ROOT / "codegen/include/ptxgen/detail" / model.header
    header = path.read_text()
    start = np.array([float(value) for _, value in CONSTANT.findall(header)])
    if len(start) != timings.cost_count():
        sys.exit(f"{path.name} has changed, so build ptxgen_costs again")
    is_free = np.array([name.startswith(options.only) for name, _ in CONSTANT.findall(header)])
    if not is_free.any():
        sys.exit(f"no constant in {path.name} starts with {options.only}")
    every = np.ones(len(timings.starts), bool)
    report("today", timings, start, every)
    if options.report:
        return
    left_out = np.arange(len(every)) % 5 == 4
    report("left out", timings, fit(timings, start, is_free, ~left_out), left_out)
    if options.write:
        constants = fit(timings, start, is_free, every)
        report("fitted", timings, constants, every)
        values = iter(constants)
        path.write_text(CONSTANT.sub(lambda old: f"{old[1]} = {next(values):.4g}", header))


if __name__ == "__main__":
    main()
