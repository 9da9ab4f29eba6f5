"""Expanding a sweep into the settings of its runs, the same way behind every interface."""

import itertools
import math
import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from ml.core import limits
from ml.core.catalogue import find_operation, studies
from ml.core.errors import InputError
from ml.core.operation import Operation, suggestion
from ml.core.reproduction import Reproduction
from ml.core.spans import Listed, Range, read_span

DRAWS_FOR_A_SAMPLE = 50

T = TypeVar("T")


class Planned(NamedTuple):
    """One run's settings. Repeats have the same `variant`, and differ in their seeds."""

    variant: str
    values: Mapping[str, Any]


@dataclass(frozen=True)
class Plan:
    operation: Operation
    runs: Sequence[Planned]
    varied: Sequence[str] = ()
    logarithmic: Sequence[str] = ()

    def checked(self, check: Callable[[Mapping[str, Any]], T]) -> list[T]:
        """`check` each run's settings, naming the combination that a rule between them refuses."""
        passed = []
        for variant, values in self.runs:
            try:
                passed.append(check(values))
            except InputError as error:
                if error.field or not self.varied:
                    raise
                raise InputError(f"With {variant}: {error}") from error
        return passed


def expand(
    operation: Operation,
    fixed: Mapping[str, Any],
    vary: Mapping[str, Any],
    repeats: int = 1,
    samples: int = 0,
    sample_seed: int = 0,
) -> Plan:
    """Every combination of what `vary` gives each parameter, or `samples` of them at random.

    Each combination runs once before any is repeated, so that a plot takes shape early.
    """
    spans = {name: _span(operation, name, given) for name, given in vary.items()}
    if repeats < 1 or samples < 0:
        raise InputError("Repeats start at 1, and samples at 0.", "samples" if samples else None)
    if not spans and repeats == 1:
        raise InputError("Give a parameter a list or a range, or ask for repeats.", "vary")
    sampled = bool(samples and spans)
    count = samples if sampled else math.prod(len(span.points()) for span in spans.values())
    if count * repeats > limits.SWEEP_RUNS:
        raise InputError(
            f"That makes {count * repeats:,} runs, and a sweep has at most {limits.SWEEP_RUNS}. "
            "Give a range fewer points, as in 1..100:5, or draw some samples at random.",
            "vary",
        )
    if sampled:
        rows = _drawn(list(spans.values()), samples, random.Random(sample_seed))
    else:
        rows = list(itertools.product(*(span.points() for span in spans.values())))
    points = [dict(zip(spans, row, strict=True)) for row in rows]
    runs = [
        Planned(label(point), {**fixed, **point, **seed})
        for seed in _seeds(operation, fixed, list(spans), repeats)
        for point in points
    ]
    return Plan(operation, runs, list(spans), [n for n, span in spans.items() if span.logarithmic])


def find_reproduction(study: str) -> Reproduction:
    known = {name: one.reproduction for name, one in studies().items() if one.reproduction}
    if study not in known:
        mend = suggestion(study, list(known))
        raise InputError(f"No study {study!r} has a paper to reproduce. {mend}", "study")
    return known[study]


def reproducing(study: str, fixed: Mapping[str, Any]) -> Plan:
    """The runs of the study's paper and of its default, with `fixed` in each."""
    paper = find_reproduction(study)
    for name in fixed:
        if any(name in own for own in paper.runs.values()):
            raise InputError(f"The paper's experiment decides {name}. Leave it out.", name)
    runs = [Planned(variant, {**fixed, **own}) for variant, own in paper.runs.items()]
    return Plan(find_operation(paper.operation), runs)


def label(point: Mapping[str, Any]) -> str:
    settings = (f"{name}={as_text(value)}" for name, value in point.items())
    return ", ".join(settings) or "as given"


def enclosed(variant: str) -> str:
    """For a sentence that lists several."""
    return f"({variant})" if ", " in variant else variant


def as_text(value: Any) -> str:
    if isinstance(value, float):
        return repr(value).removesuffix(".0")
    return "(not set)" if value in (None, "") else str(value)


def _span(operation: Operation, name: str, given: Any) -> Listed | Range:
    known = {parameter.name: parameter for parameter in operation.parameters}
    if name not in known:
        mend = suggestion(name, list(known))
        raise InputError(f"{operation.name} has no parameter {name!r}. {mend}", "vary")
    try:
        return read_span(known[name], given)
    except InputError as error:
        raise InputError(f"{name}: {error}", f"vary.{name}") from error


def _drawn(spans: Sequence[Listed | Range], samples: int, chance: random.Random) -> list[tuple]:
    """Distinct rows, and so fewer than `samples` where there are not that many."""
    rows: dict[tuple, None] = {}
    for _ in range(samples * DRAWS_FOR_A_SAMPLE):
        rows[tuple(span.draw(chance) for span in spans)] = None
        if len(rows) == samples:
            break
    return list(rows)


def _seeds(
    operation: Operation, fixed: Mapping[str, Any], varied: Sequence[str], repeats: int
) -> list[dict[str, int]]:
    if repeats == 1:
        return [{}]
    seed = next((p for p in operation.parameters if p.name == "seed"), None)
    if seed is None:
        raise InputError(f"{operation.name} has no seed, so repeats would be alike.", "repeats")
    if "seed" in varied:
        raise InputError("Repeats vary the seed. Give it no list of its own.", "repeats")
    try:
        first = int(str(fixed.get("seed", seed.default or 0)))
    except ValueError as error:
        raise InputError("seed: give one whole number, for the first repeat.", "seed") from error
    return [{"seed": first + repeat} for repeat in range(repeats)]
