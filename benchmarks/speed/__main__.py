"""Time the whole product, and print the figures as Markdown. It reads /proc, so it needs Linux.

python -m benchmarks.speed [PART ...] [--only 'radar.*' ...] [--through python rest ...]
"""

import argparse
import os
import platform
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks.speed import journeys, operations, pages, peers
from benchmarks.speed.cases import CASES
from benchmarks.speed.interfaces import INTERFACES
from benchmarks.speed.stage import Stage
from ml.core import catalogue
from ml.core.context import usable_cores

PARTS = {
    "operations": operations.report,
    "examples": journeys.report_examples,
    "start": journeys.report_start,
    "pages": pages.report,
    "peers": peers.report,
}


def main() -> None:
    parser = argparse.ArgumentParser("benchmarks.speed", description=__doc__.partition("\n")[0])
    add = parser.add_argument
    add("parts", metavar="PART", nargs="*", help=f"of {', '.join(PARTS)} (default: all)")
    add("--only", metavar="PATTERN", nargs="+", default=["*"], help="operations, or whole studies")
    add("--through", nargs="+", choices=INTERFACES, default=list(INTERFACES))
    add("--full", action="store_true", help="fill every cell of the operations' table")
    add("--scale", type=int, default=1, help="multiplies both sizes of each operation's input")
    add("--peer", metavar="NAME=PYTHON", nargs="+", default=[], help=", ".join(peers.INSTALLED))
    add("--data", type=Path, default=Path("../shared/data"), help="the real files")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"there is no part {min(unknown)!r}: choose from {', '.join(PARTS)}")
    if missing := set(catalogue.operations()) - set(CASES):
        sys.exit(f"benchmarks/speed/cases.py has no case for {', '.join(sorted(missing))}.")
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installation has its bytecode
    os.environ["HF_HUB_OFFLINE"] = "1"
    print(
        f"Measured on {usable_cores()} cores of {_processor()}, with {platform.system()} and "
        f"Python {platform.python_version()}, over loopback. All inputs are generated."
    )
    with tempfile.TemporaryDirectory() as name, closing(Stage(Path(name), options)) as stage:
        for part in options.parts or PARTS:
            began = time.perf_counter()
            with stage.surviving(part):
                PARTS[part](stage)
            print(f"({part} took {time.perf_counter() - began:.0f} s)", file=sys.stderr)
    if stage.failed:
        sys.exit(f"Failed: {', '.join(stage.failed)}.")


def _processor() -> str:
    facts = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    names = (value.strip() for key, _, value in facts if key.startswith("model name"))
    return next(names, platform.machine())


if __name__ == "__main__":
    main()
