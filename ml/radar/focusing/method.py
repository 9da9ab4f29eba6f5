"""Learning the user's classes: on a reader that simulation has taught, or from nothing."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from statistics import median_low

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import nll_loss

from ml.core.context import Context
from ml.core.threads import thread_limit
from ml.learning import Watch, watch_part
from ml.learning.loop import optimise, seeded
from ml.learning.threads import in_threads
from ml.radar.files.line import Line
from ml.radar.focusing.hyperbolas import MOST_PERIODS, Focus, Hyperbolas, find_hyperbolas
from ml.radar.focusing.lessons import Lessons, lesson_loss, lessons_from, taught
from ml.radar.focusing.net import KindNames, Net, Reader
from ml.radar.focusing.recogniser import Focusing, Settings
from ml.radar.focusing.scenes import SCENES, course_for, known_scene
from ml.radar.processing.pulse import direct_wave_ns, period_ns
from ml.radar.recognition.method import Examples, Learner
from ml.radar.recognition.validation import validation_part
from ml.radar.scan import LIGHT_M_PER_NS

_USUAL_STEP_WAVES = 0.05
_SAMPLED_SCANS = 15
_BATCH, _NAMING_SCANS = 32, 2000
_TUNING_STEPS, _TUNING_RATE = 120, 3e-4
_DIRECT_STEPS = 150, 4000  # the fewest and the most


@thread_limit(1)  # the threads go to scans
def prepare(examples: Examples, simulated: int | None, context: Context) -> Learner:
    """`simulated` is how many scans to simulate, if the scene is known. None: the usual number."""
    scene = known_scene(examples.scans) if simulated != 0 else None
    course = course_for(scene, examples.scans) if scene else None
    focus = course.focus if course else _measured_focus(examples.scans)
    each = in_threads(
        lambda scan: find_hyperbolas(scan.data, scan.dt_ns, focus), examples.scans, context.threads
    )
    scans = _Scans(examples, focus, Hyperbolas.of_scans(list(each)))
    if not (scene and course):
        return _Direct(scans)
    count = simulated or SCENES[scene].scans
    return _Tuned(scans, scene, count, lessons_from(course, range(count), context))


def _measured_focus(scans: Sequence[Line]) -> Focus:
    some, first = scans[:: max(len(scans) // _SAMPLED_SCANS, 1)], scans[0]
    period = median_low(map(period_ns, some))
    zero_ns = median_low((direct_wave_ns(scan) or scan.start_ns) - scan.start_ns for scan in some)
    step_waves = first.step_m / period / LIGHT_M_PER_NS if first.step_m else _USUAL_STEP_WAVES
    return Focus(
        period_ns=period,
        zero_ns=zero_ns,
        periods=int(np.clip((len(first.data) * first.dt_ns - zero_ns) / period, 1, MOST_PERIODS)),
        step_waves=float(np.clip(step_waves, 1e-3, 10)),
        traces=median_low(scan.data.shape[1] for scan in scans),
    )


@dataclass(frozen=True)
class _Scans:
    """The user's scans as hyperbolas."""

    examples: Examples
    focus: Focus
    found: Hyperbolas

    def batch(self, net: Net, rows: np.ndarray) -> tuple[Tensor, Tensor, Tensor]:
        parts = self.found.flat[rows], self.found.facts[rows], self.examples.truth[rows]
        flat, facts, truth = (torch.from_numpy(part).to(net.reader.centre.device) for part in parts)
        return flat, facts, truth

    def training_loss(self, net: Net, rows: np.ndarray, rng: np.random.Generator) -> Tensor:
        flat, facts, truth = self.batch(net, rng.choice(rows, _BATCH))
        flat[::2] = flat[::2].flip(-2)
        return nll_loss(net(flat, facts), truth)

    def loss(self, net: Net, rows: np.ndarray) -> float:
        flat, facts, truth = self.batch(net, rows[:_NAMING_SCANS])
        return float(nll_loss(net(flat, facts), truth))

    def new_net(self, sought: str | None, seed: int) -> Net:
        with seeded(seed):
            return Net(len(self.examples.classes), sought)

    def recogniser(self, net: Net, sought: str | None, learned_from: str) -> Focusing:
        about = {"focus": self.focus, "classes": len(self.examples.classes), "sought": sought}
        description = f"A net that reads flattened hyperbolas, {learned_from}."
        return Focusing(Settings.model_validate(about | {"description": description}), net)


@dataclass(frozen=True)
class _Direct:
    scans: _Scans

    @thread_limit(1)
    def fit(self, rows: np.ndarray, seed: int, watch: Watch) -> Focusing:
        scans, net = self.scans, self.scans.new_net(None, seed)
        net.reader.standardise(scans.batch(net, rows[:_NAMING_SCANS])[1].flatten(0, 1))
        optimise(
            net,
            lambda rng: scans.training_loss(net, rows, rng),
            int(np.clip(2 * len(rows), *_DIRECT_STEPS)),
            seed,
            weight_decay=0.1,
            watch=watch,
        )
        return scans.recogniser(net, None, f"trained on {len(rows):,} scans with no simulation")


@dataclass(frozen=True)
class _Tuned:
    scans: _Scans
    scene: str
    simulated: int
    lessons: Lessons
    readers: dict[int, Reader] = field(default_factory=dict)  # by seed: they know no user's label

    @thread_limit(1)
    def fit(self, rows: np.ndarray, seed: int, watch: Watch) -> Focusing:
        scans, sought, start = self.scans, SCENES[self.scene].settings.target, 0.0
        if seed not in self.readers:
            start = 0.85
            self.readers[seed] = taught(
                self.lessons,
                seed,
                watch_part(watch, 0, start, lambda series: f"simulated scans, {series}"),
            )
        net = scans.new_net(sought, seed)
        net.reader = deepcopy(self.readers[seed])
        _name_kinds(net, *scans.batch(net, rows[:_NAMING_SCANS]))

        # Simulated batches go on beside the user's, which have no depths to keep that skill alive.
        tuning, checking = validation_part(scans.examples, rows, seed)
        optimise(
            net,
            lambda rng: (
                scans.training_loss(net, tuning, rng) + lesson_loss(net.reader, self.lessons, rng)
            ),
            _TUNING_STEPS,
            seed,
            rate=_TUNING_RATE,
            validation_loss=lambda: scans.loss(net, checking if len(checking) else tuning),
            checks=4,
            watch=watch_part(watch, start, 1),
        )
        return scans.recogniser(
            net,
            sought,
            f"trained on {self.simulated:,} simulated scans of the {self.scene} scene and "
            f"fine-tuned on {len(rows):,} of the user's",
        )


def _name_kinds(net: Net, flat: Tensor, facts: Tensor, truth: Tensor) -> None:
    """Fit the few numbers that turn the reader's kinds and soils into the user's classes."""
    names = net.names
    assert isinstance(names, KindNames)
    with torch.no_grad():
        reading = net.reader.both_ways(flat, facts)
    search = torch.optim.LBFGS(names.parameters(), max_iter=60, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        search.zero_grad()
        total = nll_loss(net.pooled(reading, facts)[0], truth, reduction="sum") + names.penalty()
        total.backward()
        return total

    search.step(loss)
