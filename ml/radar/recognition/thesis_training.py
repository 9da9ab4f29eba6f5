"""Training the thesis's networks fairly: AdamW, mirroring, and the best weights on validation."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import torch
from torch import nn
from torch.nn.functional import cross_entropy

from ml.core.context import Context
from ml.core.errors import InputError
from ml.learning import Watch, watch_part
from ml.learning.backbones import NoWeights, backbone
from ml.learning.loop import device, optimise, seeded
from ml.learning.splits import Fold
from ml.radar.files.reading import read_scan
from ml.radar.recognition.method import Examples
from ml.radar.recognition.networks import BACKBONE, CrossStitch, Paper, Transfer
from ml.radar.recognition.remembered import Measure, measure_all, remembered
from ml.radar.recognition.thesis import Kind, Multitask, Settings, Thesis, network_input, pin
from ml.radar.recognition.train_params import TrainParams
from ml.radar.recognition.validation import validation_part

BATCH = 32
EPOCHS = {"paper": 100, "transfer": 60, "stitch": 10}
RATES = {"paper": 2e-3, "transfer": 3e-4, "stitch": 5e-3}
SHIFTS = {"paper": 48, "transfer": 3, "stitch": 0}  # along the line, in cells of the input
WEIGHT_DECAY = 0.05
MOST_STEPS = 20_000

Forward = Callable[[torch.Tensor], torch.Tensor]


@dataclass(frozen=True)
class ThesisLearner:
    """`inputs[i]` is what the trained layers see of scan i, as it is and mirrored."""

    kind: Kind
    examples: Examples
    empty: np.ndarray | None
    measure: Measure
    inputs: Sequence[Sequence[np.ndarray]]
    notes: Sequence[str] = ()

    def fit(self, rows: np.ndarray, seed: int, watch: Watch) -> Thesis:
        examples, classes = self.examples, len(self.examples.classes)
        part = validation_part(examples, rows, seed)
        about = Settings(
            kind=self.kind, classes=classes, backbone_sha256=pin(self.kind), scans=len(rows)
        )
        if self.kind == "paper":
            with seeded(seed):
                paper = Paper(classes)
            _train("paper", paper, paper, self.inputs, examples.truth, part, seed, watch)
            return Thesis(about, paper, self.empty, self.measure)
        if self.kind == "transfer":
            network = self._transfer(examples.truth, classes, part, seed, watch)
            return Thesis(about, network, self.empty, self.measure)

        others = int(examples.other.max()) + 1
        known = Fold(*(side[examples.other[side] >= 0] for side in part))
        if not len(known.train):
            raise InputError(
                "Too few scans have the second task's label to train on it in every fold. "
                "Label more, or choose another method.",
                "other_label",
            )
        second = watch_part(watch, 0.45, 0.9, lambda series: f"other task, {series}")
        stitch = CrossStitch(
            self._transfer(examples.truth, classes, part, seed, watch_part(watch, 0, 0.45)),
            self._transfer(examples.other, others, known, seed, second),
        )
        with torch.no_grad():
            both = {
                row: stitch.both(torch.from_numpy(np.array(self.inputs[row])).float()).numpy()
                for row in rows.tolist()
            }
        last = watch_part(watch, 0.9, 1, lambda series: f"stitch, {series}")

        def forward(convolved: torch.Tensor) -> torch.Tensor:
            return stitch.stitched(convolved, stitch.alpha)

        inputs = [list(both.get(row, ())) for row in range(len(self.inputs))]
        _train("stitch", stitch, forward, inputs, examples.truth, part, seed, last)
        about = about.model_copy(update={"other_classes": others})
        return Multitask(about, stitch, self.empty, self.measure)

    def _transfer(
        self, truth: np.ndarray, classes: int, part: Fold, seed: int, watch: Watch
    ) -> Transfer:
        with seeded(seed):
            network = Transfer(classes)
        some = part.train[:: len(part.train) // 256 + 1]
        sample = torch.from_numpy(np.array([self.inputs[row][0] for row in some])).float()
        deviation, mean = torch.std_mean(sample, dim=(0, 2, 3), keepdim=True)
        network.mean, network.gain = mean[0], 1 / (deviation[0] + 0.1 * deviation.mean() + 1e-6)
        _train("transfer", network, network, self.inputs, truth, part, seed, watch)
        return network


def _train(
    stage: str,
    network: nn.Module,
    forward: Forward,
    inputs: Sequence[Sequence[np.ndarray]],
    truth: np.ndarray,
    part: Fold,
    seed: int,
    watch: Watch,
) -> None:
    place = device()

    def loss(rows: np.ndarray, sides: np.ndarray, shifts: np.ndarray) -> torch.Tensor:
        drawn = zip(rows, sides, shifts, strict=True)
        stacked = np.array([np.roll(inputs[row][side], by, axis=-1) for row, side, by in drawn])
        layout = torch.channels_last if stacked.ndim == 4 else torch.contiguous_format
        batch = torch.from_numpy(stacked).to(place, torch.float32, memory_format=layout)
        return cross_entropy(forward(batch), torch.from_numpy(truth[rows]).to(place))

    def batch_loss(rng: np.random.Generator) -> torch.Tensor:
        rows = rng.choice(part.train, min(BATCH, len(part.train)), replace=False)
        shifts = rng.integers(-SHIFTS[stage], SHIFTS[stage] + 1, len(rows))
        return loss(rows, rng.integers(2, size=len(rows)), shifts)

    def validation_loss() -> float:
        pairs = np.array([(row, side, 0) for row in part.test for side in (0, 1)])
        batches = np.split(pairs, range(BATCH, len(pairs), BATCH))
        return sum(float(loss(*batch.T)) * len(batch) for batch in batches) / len(pairs)

    network.to(memory_format=torch.channels_last)
    optimise(
        network,
        batch_loss,
        min(EPOCHS[stage] * -(-len(part.train) // BATCH), MOST_STEPS),
        seed,
        rate=RATES[stage],
        weight_decay=0 if stage == "stitch" else WEIGHT_DECAY,
        validation_loss=validation_loss if len(part.test) else None,
        checks=5 if stage == "stitch" else 20,
        watch=watch,
    )
    # As a loaded network has it, so that both round alike.
    network.to(memory_format=torch.contiguous_format)


def prepare(kind: Kind, examples: Examples, params: TrainParams, context: Context) -> ThesisLearner:
    if kind != "paper":
        try:
            backbone(BACKBONE)
        except NoWeights as error:
            note = " ".join([f"The method paper ran in place of {kind}.", str(error)])
            context.log(note)
            return replace(prepare("paper", examples, params, context), notes=[note])
    empty = _empty_scan(examples, params)
    measures: list[Measure] = [partial(network_input, kind, empty, side) for side in (False, True)]
    if kind != "paper":
        less = "mean" if empty is None else hashlib.sha256(empty.tobytes()).hexdigest()[:16]
        measures = [
            remembered(measure, f"thesis-stages-1-{less}-{side}", context)
            for side, measure in enumerate(measures)
        ]
    upright = measure_all(measures[0], examples.scans, context.part(0, 0.5))
    if kind == "paper":
        mirrored = [picture[..., ::-1] for picture in upright]
    else:
        mirrored = measure_all(measures[1], examples.scans, context.part(0.5, 1))
    inputs = list(zip(upright, mirrored, strict=True))
    return ThesisLearner(kind, examples, empty, measures[0], inputs)


def _empty_scan(examples: Examples, params: TrainParams) -> np.ndarray | None:
    if params.empty is None:
        return None
    empty, first = read_scan(params.empty), examples.scans[0]
    if not (first.timed and empty.timed):
        raise InputError(
            f"{params.empty.name}: only radar files, not pictures, can be subtracted from one "
            "another. Leave the empty-soil scan unset.",
            "empty",
        )
    if not np.isclose(empty.dt_ns, first.dt_ns, rtol=1e-3) or len(empty.data) < len(first.data):
        raise InputError(
            f"{params.empty.name} has {len(empty.data):,} samples {empty.dt_ns:.4g} ns apart, and "
            f"the scans have {len(first.data):,} samples {first.dt_ns:.4g} ns apart. Record the "
            "empty soil with the same settings, or leave it unset.",
            "empty",
        )
    return empty.data[: len(first.data)]
