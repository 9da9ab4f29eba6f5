"""Input just past each limit, under a cap on memory and time: how soon is it refused?

python -m benchmarks.refusals [GROUP ...] [--quick] [--busy]

Each input goes to a forked child, twice. The first time includes the imports that the reader makes
when it is called, and the second must take under a second. The exit status is 1 if one does not,
or is not refused for its limit. `--quick` leaves out large inputs and judges no time.
"""

import argparse
import sys
import tempfile
import time
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from benchmarks.hostile.capped import attempts
from ml.core import limits
from ml.core.items import Item

CAP_MB, CAP_SECONDS, GOAL_SECONDS = 512, 30, 1.0
# Each is a function in that module of benchmarks.hostile, which yields cases.
GROUPS = {
    **dict.fromkeys(["pictures", "tables", "zips"], "excess"),
    **dict.fromkeys(["radar", "scenes", "tracker", "maps", "crops", "settings"], "excess_studies"),
    **dict.fromkeys(["requests", "archives"], "excess_requests"),
}


def _item(path: Path) -> Item:
    """With its side files, and without a hash, as the server has taken that during the upload."""
    beside = set(path.parent.iterdir()) - {path}
    sides = {side.suffix.lower(): Item(side.name, "", partial(Path, side)) for side in beside}
    return Item(path.name, path.name, partial(Path, path), sides=sides)


def is_refused(case: Any, quick: bool, busy: bool) -> bool:
    with tempfile.TemporaryDirectory() as folder:
        case.write(path := Path(folder, case.name))
        works = [partial(case.read, _item(path))] * (1 if quick else 2)
        outcomes, size = list(attempts(works, CAP_MB, CAP_SECONDS)), path.stat().st_size
    first, last = outcomes[0], outcomes[-1]
    wrong = [one for one in outcomes if one.kind != "refused" or case.says not in one.text]
    fault = f"{wrong[0].kind.upper()} {wrong[0].text}" if wrong else ""
    seconds = last.processor_seconds if busy else last.seconds
    fault = fault or "SLOW" * (not quick and seconds >= GOAL_SECONDS)
    figures = f"{first.seconds:8.3f}{last.seconds:8.3f}{last.processor_seconds:8.3f}"
    memory = max(first.megabytes, last.megabytes)
    print(
        f"{case.limit[:24]:25}{case.name:26}{size:14,}{figures}{memory:6.0f}  {fault}", flush=True
    )
    return not fault


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--busy", action="store_true", help="judge processor time, not the clock")
    options, started = parser.parse_args(), time.perf_counter()
    groups = [
        getattr(import_module(f"benchmarks.hostile.{GROUPS[group]}"), group)
        for group in options.groups or GROUPS
    ]
    print(f"The readers and their libraries load in {time.perf_counter() - started:.1f} s.")
    print(f"{'limit':25}{'input':26}{'bytes':>14} first s again s   cpu s    MB")
    passed, tried = [], {"MB", "GB"}
    for case in (case for cases in groups for case in cases()):
        if not (options.quick and case.is_large):
            passed.append(is_refused(case, options.quick, options.busy))
            tried.update(case.limit.split())
    print(f"{sum(passed)} of {len(passed)} inputs were refused as they should be.")
    if not (options.groups or options.quick):
        print("Not tried:", *(n for n in vars(limits) if n.isupper() and n not in tried))
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
