"""Shows what a change did to the kernels, by comparing the PTX of two builds of the command.

python tools/compare_ptx.py OLD/ptxgen NEW/ptxgen [--count 400] [--seed 1] [--keep FOLDER]

Two kernels are the same if they have the same effects in the same order, on the same values.
Names, comments, unused values and the place where a value is computed do not count. The others are
grouped by the first phase that differs, and listed with the opcodes that came and went.
"""

import argparse
import random
import re
import subprocess
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

NAME = re.compile(r"[%$][\w$.]+")
WRITES_NOTHING = re.compile(
    r"st|red|bar|bra|cp|prefetch|discard|mbarrier\.(init|arrive)|setmaxnreg"
)
HAS_EFFECT = re.compile(r"ld(?!\.param)|atom|mbarrier|shfl|elect|wgmma|mma|vote")


@dataclass
class Kernel:
    effects: list[int] = field(default_factory=list)
    phases: list[str] = field(default_factory=list)
    opcodes: Counter[str] = field(default_factory=Counter)


@dataclass
class Group:
    members: list[str] = field(default_factory=list)
    changes: set[str] = field(default_factory=set)


def statements(ptx: str) -> Iterator[tuple[str, str, list[str], str]]:
    """Each as its guard, its opcode, the registers that it writes, and the other operands."""
    for line in ptx[ptx.index("\n{") + 2 :].replace(",\n", ",").splitlines():
        parts = re.fullmatch(r"\s*(@\S+ )?(//|[a-z]\S*|\$\S+:)(.*?);?", line)
        if not parts:
            continue
        guard, opcode, operands = parts.groups("")
        if opcode.endswith(":"):
            opcode, operands = "label", opcode[:-1]
        first = re.match(r"\s*(\{.*?\}|[^,]*)", operands)
        if not first or opcode in ("label", "//") or WRITES_NOTHING.match(opcode):
            yield guard, opcode, [], operands
        else:
            yield guard, opcode, NAME.findall(first[1]), operands[first.end() :]


def reduce(ptx: str) -> Kernel:
    """Numbers each value by how it is computed, and keeps those that an effect depends on."""
    body = list(statements(ptx))
    writes = Counter(name for _, _, written, _ in body for name in written)
    values: dict[str, int] = {}
    labels: dict[str, int] = {}
    sources: dict[int, tuple[str, list[int]]] = {}
    kernel = Kernel()

    def value_of(name: str) -> int:
        if name.startswith("$"):
            return labels.setdefault(name, len(labels))
        return values.get(name, 0 if name in writes else hash(name))

    def keep(needed: list[int]) -> None:
        while needed:
            opcode, more = sources.pop(needed.pop(), ("", []))
            kernel.opcodes.update([opcode] if opcode else [])
            needed += more

    seen: set[int] = set()
    phase = "the start"
    for guard, opcode, written, operands in body:
        if opcode == "//":
            phase = operands.strip().split(":")[0]
            continue
        read = [value_of(name) for name in NAME.findall(guard + operands)]
        value = hash((opcode, *read, *NAME.sub("", guard + operands).split()))
        is_effect = bool(guard or not written or HAS_EFFECT.match(opcode))
        if opcode.startswith("mov") and NAME.fullmatch(operands.strip(", ")) and not guard:
            value = read[0]
        elif is_effect or value not in seen:
            seen.add(value)
            sources[value] = (opcode, read)
        if is_effect or writes[written[0]] > 1:
            kernel.effects.append(value)
            kernel.phases.append(phase)
            keep([value])
            value = hash((value, len(kernel.effects)))
        for i, name in enumerate(written):
            values[name] = hash((value, i)) if i else value
    return kernel


def compare(old: str, new: str) -> tuple[str, set[str]]:
    if not new:
        return "refused", set()
    before, after = reduce(old), reduce(new)
    if before.effects == after.effects:
        return "same", set()
    pairs = zip(before.effects, after.effects, after.phases, strict=False)
    phase = next((phase for was, now, phase in pairs if was != now), "the end")
    changes = {f"-{opcode}" for opcode in before.opcodes - after.opcodes}
    return f"differs from '{phase}'", changes | {
        f"+{opcode}" for opcode in after.opcodes - before.opcodes
    }


def draw(rng: random.Random) -> str:
    """The arguments of `ptxgen emit` for a random kernel, which may not exist."""

    def one(*choices: object) -> object:
        return rng.choice(choices)

    def sometimes(text: str) -> str:
        return text if rng.random() < 0.25 else ""

    arch = f"--arch {one(*['sm_90a'] * 6, 'sm_80', 'sm_89', 'sm_120a')}"
    kind = one(*["gemm"] * 12, *["decode"] * 6, "reduction", "burn")
    if kind == "burn":
        profile = one("fp32_tf32", "fp16_tensor", "fp8_e4m3", "fp8_e5m2", "fp4_e2m1", "fp64")
        return f"burn --profile {profile} {arch}"
    if kind == "decode":
        weights = one("int4", "int4 --group 32", "int4 --group 64 --zero-points", "mxfp4")
        config = one("", "", "--config schedule=stream_k", "--config splits=4,cluster=4")
        return (
            f"decode -m {rng.randint(1, 96)} -n {8 * rng.randint(64, 2048)} -k 4096 {arch}"
            f" --weights {weights} --act {one('bf16', 'f16', 'e4m3')} {config}"
        )
    sizes = " ".join(f"-{size} {int(2 ** rng.uniform(3, 13))}" for size in "mnk")
    dtype = one("bf16", "bf16", "f16", "e4m3", "e5m2 --scales row", "tf32", "f32", "f64")
    config = one(
        *["schedule=" + name for name in ("data_parallel", "stream_k", "hybrid")],
        *["cluster=2x1", "swapped=yes", "loads=elements", "splits=4,reduction=cluster"],
    )
    if kind == "reduction" or rng.random() < 0.1:
        config = "splits=8,reduction=kernel"
    return (
        f"{kind} {sizes} {arch} --dtype {dtype} --transa {one('n', 't')} --transb {one('n', 't')}"
        f" --layout {one('row', 'col')} --config {config} {sometimes('--batch 3')}"
        f" {sometimes('--epilogue bias,gelu,residual')}"
        f" {sometimes('--out-dtype ' + str(one('f32', 'e4m3')))}"
    )


def emit(command: str, arguments: str) -> str:
    return subprocess.run(
        [command, "emit", *arguments.split()], capture_output=True, text=True
    ).stdout


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old")
    parser.add_argument("new")
    parser.add_argument("--count", type=int, default=400)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--keep", type=Path, help="write both texts of every kernel here")
    options = parser.parse_args()
    rng = random.Random(options.seed)
    groups: dict[str, Group] = defaultdict(Group)
    for number in range(options.count):
        while not (old := emit(options.old, arguments := draw(rng))):
            pass
        new = emit(options.new, arguments)
        if options.keep:
            (options.keep / f"{number}.old.ptx").write_text(old)
            (options.keep / f"{number}.new.ptx").write_text(new)
        verdict, changes = compare(old, new)
        group = groups[f"{arguments.split()[0]}: {verdict}"]
        group.members.append(f"{number}: {' '.join(arguments.split())}")
        group.changes |= changes
    for verdict, group in sorted(groups.items()):
        print(f"{len(group.members):4} {verdict}", *sorted(group.changes))
        print("       such as", group.members[0])


if __name__ == "__main__":
    main()
