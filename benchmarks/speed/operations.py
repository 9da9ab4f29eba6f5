"""The table of every operation, at two sizes, through every interface."""

from contextlib import closing
from itertools import product

from benchmarks.speed.cases import CASES, Case
from benchmarks.speed.interfaces import INTERFACES
from benchmarks.speed.meter import Used, row, table
from benchmarks.speed.stage import Stage
from ml.core.catalogue import operations
from ml.core.context import usable_cores

TIMES = (1, 10)
STATES = ("cold", "warm")
# Each follows from the cells around it, and all of them together would double the time.
ONLY_IN_FULL = {
    ("python", 10, "cold"),
    ("command", 10, "cold"),
    ("rest", 10, "warm"),
    ("page", 10, "warm"),
}
ONLY_IN_FULL_IF_SLOW = {("command", 1, "cold"), ("page", 1, "cold"), ("page", 10, "cold")}
# Short timings are noisy, and the allocator keeps some of what is freed.
LEEWAY, LEEWAY_S, LEEWAY_MB = 1.3, 0.1, 40


def report(stage: Stage) -> None:
    through = stage.options.through
    if {"rest", "page"} & set(through):
        for operation in ("maps.fit", "restoration.diagnose"):  # each starts one fork server
            with closing(INTERFACES["page" if "page" in through else "rest"](stage)) as interface:
                interface.measure(stage.job(operation), cold=True)
    columns = list(product(through, STATES))
    title = "Operations: wall seconds / CPU seconds / peak MB"
    table(title, "operation", "size", *map(", ".join, columns), "growth")
    for operation in filter(stage.is_chosen, operations()):
        case, cells = CASES[operation], {}
        count = case.count * stage.options.scale
        with stage.surviving(operation):
            cells = _measured(stage, operation)
        small, large = ([cells.get((i, n, state), "") for i, state in columns] for n in TIMES)
        settings = "".join(f" `{key}={value}`" for key, value in case.params.items())
        row(f"`{operation}`", f"{count:,} {case.unit}", *small, "")
        row(settings.strip(), f"{10 * count:,}", *large, _growth(case, count, cells))


def _measured(stage: Stage, operation: str) -> dict[tuple[str, int, str], Used]:
    cells = {}
    skipped = ONLY_IN_FULL | (ONLY_IN_FULL_IF_SLOW if CASES[operation].slow else set())
    for name in stage.options.through:
        with closing(INTERFACES[name](stage)) as interface:
            for times, state in product(TIMES, STATES):
                if stage.options.full or (name, times, state) not in skipped:
                    job = stage.job(operation, times)
                    cells[name, times, state] = interface.measure(job, state == "cold")
    return cells


def _growth(case: Case, count: int, cells: dict[tuple[str, int, str], Used]) -> str:
    found = []
    if ("python", 10, "warm") in cells:  # where no start-up hides it
        small_s, large_s = (cells["python", times, "warm"].cpu_s for times in TIMES)
        is_steep = large_s > LEEWAY * 10**case.power * small_s + LEEWAY_S
        found.append((f"×{large_s / max(small_s, 0.01):.1f}", is_steep))
    if ("command", 10, "warm") in cells:  # where no earlier call has left memory behind
        small_mb, large_mb = (cells["command", times, "warm"].peak_mb for times in TIMES)
        needed_mb = 9 * count * case.holds_mb + (usable_cores() - 1) * case.tile_mb
        is_steep = large_mb - small_mb > LEEWAY * needed_mb + LEEWAY_MB
        found.append((f"{round(large_mb - small_mb):+} MB", is_steep))
    return ", ".join(f"**{text}: too steep**" if is_steep else text for text, is_steep in found)
