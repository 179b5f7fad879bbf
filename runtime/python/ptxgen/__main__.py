"""The `ptxgen` and `ptxgen-burn` commands, which are one program inside the package."""

import os
import signal
import sys
from pathlib import Path


def main(name: str = "ptxgen") -> None:
    # Python ignores these, and the program would inherit that.
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(Path(__file__).with_name("bin") / "ptxgen", [name, *sys.argv[1:]])


def burn() -> None:
    main("ptxgen-burn")


if __name__ == "__main__":
    main()
