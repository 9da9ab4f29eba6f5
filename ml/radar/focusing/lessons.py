"""Teaching the reader from simulated scans, in which every object is known."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, smooth_l1_loss

from ml.core.context import Context
from ml.core.threads import thread_limit
from ml.learning import Watch
from ml.learning.loop import optimise, seeded
from ml.learning.threads import in_threads
from ml.radar.focusing.hyperbolas import Focus, Hyperbolas, find_hyperbolas
from ml.radar.focusing.kernels import PERIOD
from ml.radar.focusing.net import KINDS, MEASURES, SOILS, Reader, mirrored
from ml.radar.generation.scans import Buried, Labels, draw_scene, labelled_scan
from ml.radar.generation.settings import Settings, Survey
from ml.radar.scan import LIGHT_M_PER_NS

LIBRARY_SEED = 2**32  # beyond those of radar.generate, so that no user's scan is in the library
NEAR_WAVES = 0.15  # how far along the line an apex may lie from its object

_BATCH = 128
_EMPTY_KEPT = 3  # of each view's hyperbolas that are no object, beside the strongest few


class View(NamedTuple):
    """A simulated scan as an instrument might record it."""

    data: np.ndarray
    dt_ns: float
    first_trace: int = 0


# Gives a fresh view of a noise-free scan, (samples, traces), whose samples are so many ns apart.
Recorder = Callable[[np.ndarray, float, np.random.Generator], View]


@dataclass(frozen=True)
class Course:
    """What to simulate, and how it is looked at."""

    settings: Callable[[int], Settings]  # of scan number i
    record: Recorder
    focus: Focus
    views: int  # of each scan


class Seen(NamedTuple):
    """One view's hyperbolas, and for each the index in `buried` of its object, or -1."""

    hyperbolas: Hyperbolas
    owner: np.ndarray
    buried: list[Buried]
    first_m: float  # where the view's first trace lies
    beneath: list[Buried]  # those under the view
    labels: Labels


class Lessons(NamedTuple):
    """One row for each hyperbola. A measure that does not apply is NaN."""

    flat: Tensor
    facts: Tensor
    kind: Tensor
    soil: Tensor
    measures: Tensor


def views_of(course: Course, index: int, context: Context) -> list[Seen]:
    settings = course.settings(index)
    survey, (grid, labels, buried) = settings.survey, draw_scene(settings, LIBRARY_SEED, index)
    clean = context.remembered(
        "radar-library-1",
        hashlib.sha256(repr((settings, index)).encode()).hexdigest(),
        lambda: labelled_scan(settings, LIBRARY_SEED, index).clean,
    )
    rng, seen = np.random.default_rng([LIBRARY_SEED, index]), []
    for _ in range(course.views):
        view = course.record(clean, grid.dt_s * 1e9 * survey.keep_every, rng)
        found = find_hyperbolas(view.data, view.dt_ns, course.focus)
        first_m = survey.start_m + survey.step_m * view.first_trace
        owner = _owners(found, buried, first_m, survey, labels.soil_permittivity, course.focus)
        last_m = first_m + survey.step_m * (view.data.shape[1] - 1)
        beneath = [one for one in buried if first_m <= one.x_m <= last_m]
        seen.append(Seen(found, owner, buried, first_m, beneath, labels))
    return seen


def _owners(
    found: Hyperbolas,
    buried: Sequence[Buried],
    first_m: float,
    survey: Survey,
    permittivity: float,
    focus: Focus,
) -> np.ndarray:
    """An object owns the strongest hyperbola near where its echo is due."""
    owner = np.full(len(found.apex), -1)
    x_m, periods = (
        first_m + survey.step_m * found.apex[:, 0],
        (found.time_ns - focus.zero_ns) / focus.period_ns,
    )
    for number, one in enumerate(buried):
        path_m = np.hypot(one.depth_m - one.radius_m / 2, survey.separation_m / 2)
        due = 2 * (survey.height_m + path_m * permittivity**0.5) / LIGHT_M_PER_NS / focus.period_ns
        along = np.abs(x_m - one.x_m) < NEAR_WAVES * focus.wave_m + one.radius_m / 2
        near = along & (np.abs(periods - due) < 0.8 + 0.15 * due)
        if near.any():
            strongest = np.where(near, found.facts[:, 0], -np.inf).argmax()
            owner[(found.apex == found.apex[strongest]).all(axis=1)] = number
    return owner


@thread_limit(1)  # the threads go to scans
def lessons_from(course: Course, scans: range, context: Context) -> Lessons:
    """Simulate the library's `scans`, reporting progress from 0 to 1."""

    def learn(index: int) -> list[tuple[np.ndarray, ...]]:
        rng = np.random.default_rng(index)
        return [_rows(seen, course.focus, rng) for seen in views_of(course, index, context)]

    rows = []
    for done, views in enumerate(in_threads(learn, scans, context.threads), 1):
        rows += views
        context.progress(done / len(scans), f"Simulated {done:,} of {len(scans):,} scans")
    return Lessons(*(torch.from_numpy(np.concatenate(part)) for part in zip(*rows, strict=True)))


def _rows(seen: Seen, focus: Focus, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    found, empty = seen.hyperbolas, np.flatnonzero(seen.owner < 0)
    strong = len(empty) // 4
    others = rng.permutation(empty[strong:])[:_EMPTY_KEPT]
    rows = np.concatenate([np.flatnonzero(seen.owner >= 0), empty[:strong], others])
    kinds, measures = np.zeros(len(rows), int), np.full((len(rows), len(MEASURES)), np.nan)
    for n, row in enumerate(rows[seen.owner[rows] >= 0]):
        one, (trace, sample, _) = seen.buried[seen.owner[row]], found.apex[row]
        kinds[n] = KINDS.index(one.kind)
        measures[n] = (
            (one.x_m - seen.first_m) / focus.wave_m - trace * focus.step_waves,
            one.depth_m / focus.wave_m / max(sample / PERIOD, 1),
            one.radius_m / focus.wave_m,
            one.permittivity or np.nan,
            np.log(seen.labels.soil_permittivity),
        )
    soils = np.full(len(rows), SOILS.index(seen.labels.soil))
    scaled = (measures * list(MEASURES.values())).astype(np.float32)
    return found.flat[rows], found.facts[rows], kinds, soils, scaled


def lesson_loss(reader: Reader, lessons: Lessons, rng: np.random.Generator) -> Tensor:
    """Of one batch, half of it mirrored. Two thirds are objects, and the rest any rows."""
    objects = np.flatnonzero(lessons.kind.numpy())
    among = objects if len(objects) else len(lessons.kind)
    rows = np.r_[rng.choice(among, 2 * _BATCH // 3), rng.choice(len(lessons.kind), _BATCH // 3)]
    flat, facts, kind, soil, measures = (part[rows].to(reader.centre.device) for part in lessons)
    flat[::2], measures[::2] = flat[::2].flip(-2), mirrored(measures[::2])
    reading = reader(flat, facts)
    truth = torch.where(measures.isnan(), reading.measures.detach(), measures)
    return (
        cross_entropy(reading.kinds, kind)
        + 0.3 * cross_entropy(reading.soils, soil)
        + 2 * smooth_l1_loss(reading.measures, truth, beta=0.1)
    )


@thread_limit(1)  # a net this small gains nothing from more, and stalls on a busy machine
def taught(lessons: Lessons, seed: int, watch: Watch) -> Reader:
    """About 60 looks at each object's view."""
    with seeded(seed):
        reader = Reader()
    reader.standardise(lessons.facts)
    steps = int(np.clip(0.7 * lessons.kind.count_nonzero().item(), 300, 20_000))
    optimise(
        reader,
        lambda rng: lesson_loss(reader, lessons, rng),
        steps,
        seed,
        rate=3e-3,
        weight_decay=0.05,
        watch=watch,
    )
    return reader
