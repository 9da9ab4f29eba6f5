"""crops.train on tables of dated colours."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from threadpoolctl import threadpool_limits

from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.modelfile import Model, write_model
from ml.core.result import Result
from ml.crops.answers import APPLIED_BY
from ml.crops.colourtable import features, process
from ml.crops.colourtable.examples import labelled_days, split_days
from ml.crops.colourtable.record import Record, read_record
from ml.crops.colourtable.stored import Settings, Trained
from ml.crops.operations import TrainParams
from ml.crops.sequence.chain import day_numbers, fit_stage_days
from ml.crops.sequence.order import infer_order, read_order
from ml.crops.sequence.timeline import spells, timeline_figure
from ml.learning.labelled import Labelled
from ml.learning.report import scored_result
from ml.learning.search import HeldOut
from ml.learning.splits import Fold
from ml.learning.temperature import fit_temperature
from ml.learning.threads import in_threads

_LEADS = {"gcc": "greenness (GCC)", "rcc": "redness (RCC)", "brightness": "brightness"}
_OWN = ("", " Each day's own hue counts too.", " Each day's own hue and brightness count too.")


@dataclass(frozen=True)
class _Course:
    """What every fold learns from. `rows` are the labelled days among the record's."""

    record: Record
    lead: features.Lead
    curve: np.ndarray
    x: np.ndarray
    rows: np.ndarray
    data: Labelled
    order: list[int]  # empty, if the labels are to show it
    split: str

    def fit(self, part: np.ndarray) -> Trained:
        rows, truth = self.rows[part], self.data.truth[part]
        days, sites, x = self.record.days[rows], self.record.sites[rows], self.x[rows]
        views = sum(np.isfinite(x[:, :w]).all(axis=1).mean() >= 0.5 for w in features.WIDTHS)
        site_numbers = np.unique(sites, return_inverse=True)[1]
        examples = process.Examples(x, truth, site_numbers, day_numbers(days))
        order = self.order or _from_barest(infer_order(truth, days, sites), truth, self.curve[rows])
        about = Settings(
            lead=self.lead,
            views=views,
            classes=self.data.classes,
            order=order,
            stage_days=fit_stage_days(truth, days, sites, order).tolist() if order else [],
            gap_days=self.record.usual_gap_days(self.curve),
            split=self.split,
        )
        return Trained(about, process.fit(examples, len(about.classes), features.WIDTHS[:views]))

    def test(self, fold: Fold) -> tuple[np.ndarray, np.ndarray]:
        """The tested days' classes and scores, from labelling every day of their sites."""
        record, tested = self.record, self.rows[fold.test]
        whole = np.isin(record.sites, record.sites[tested]) & np.isfinite(self.x[:, 0])
        model = self.fit(fold.train)
        labels, scores = model.stages(self.x[whole], record.days[whole], record.sites[whole])
        places = np.searchsorted(np.flatnonzero(whole), tested)
        return labels[places], scores[places]


def train(inputs: Sequence[Item], params: TrainParams, context: Context) -> Result:
    if params.method == "paper":
        raise InputError(
            f"The paper's method measures texture in photos, and {inputs[0].name} is a table. "
            "Use the default method.",
            "method",
        )
    # The threads go to folds. A threaded BLAS would also round differently for each count.
    with threadpool_limits(1):
        return _train(inputs, params, context)


def _train(inputs: Sequence[Item], params: TrainParams, context: Context) -> Result:
    context.progress(0, "Reading the tables")
    record = read_record(inputs, params.date_order)
    lead, curve = next(iter(features.lead_curves(record.colours).items()))
    x = features.measure(curve, record.colours, record.days, record.sites)
    rows, data = labelled_days(record, np.isfinite(x[:, 0]), params)
    split = split_days(data, params)
    order = read_order(params.order, data.classes)
    course = _Course(record, lead, curve, x, rows, data, order, split.kind)

    answers: list[tuple[np.ndarray, np.ndarray]] = []
    for answer in in_threads(course.test, split.folds, context.threads):
        right = answer[0] == data.truth[split.folds[len(answers)].test]
        answers.append(answer)
        done, folds = len(answers), len(split.folds)
        context.progress(0.05 + 0.9 * done / folds, f"Scored fold {done} of {folds}")
        context.curve("Accuracy by fold", "held out", done, 100 * right.mean(), ("Fold", "% right"))
    labels, scores = map(np.concatenate, zip(*answers, strict=True))
    tested = np.concatenate([fold.test for fold in split.folds])
    fold_of = np.repeat(np.arange(len(split.folds)), [len(fold.test) for fold in split.folds])
    result = scored_result(data, split, HeldOut(tested, fold_of, labels), "dated values")

    model = course.fit(np.arange(len(rows)))
    temperature = fit_temperature(scores, data.truth[tested])
    about = model.about.model_copy(update={"temperature": temperature})
    description = (
        f"Stages from the season's curve of {_LEADS[lead]}, "
        f"learned from {len(model.arrays['points']):,} labelled days."
    )
    description += _OWN[about.views - 1]
    write_model(Model(APPLIED_BY, description, about.model_dump(), model.arrays), context)
    context.progress(1, "Done")

    alone = split.kind == "groups" and len(split.folds) == len(set(split.clusters))
    notes = [
        *record.notes,
        *result.notes,
        *[f"Each of the {len(split.folds)} groups was left out in turn."] * alone,
        description,
        "A day's stage rests on the months after it as well as those before.",
        _order_note(about, bool(order)),
    ]
    days = rows[tested]
    found = spells([data.classes[label] for label in labels], record.days[days], record.sites[days])
    timeline = timeline_figure(found, about.legend)
    figures = [
        *result.figures,
        replace(timeline, title=f"{timeline.title}, as given when held out"),
    ]
    return replace(result, notes=notes, figures=figures, galleries=[])


def _from_barest(ring: list[int], truth: np.ndarray, curve: np.ndarray) -> list[int]:
    """A ring has no beginning, so begin it at the stage whose curve is lowest."""
    if not ring:
        return ring
    known = np.ma.masked_invalid(curve)
    first = int(np.argmin([np.ma.filled(known[truth == label].mean(), np.inf) for label in ring]))
    return ring[first:] + ring[:first]


def _order_note(about: Settings, given: bool) -> str:
    if not about.order:
        return "The labels keep no clear order, so each day is labelled by itself. Set `order`."
    stages, free = about.legend[: len(about.order)], about.legend[len(about.order) :]
    note = f"Stages keep the order {', '.join(stages)}" + (
        "." if given else ", which the labels show. Set `order` for another."
    )
    if free:
        note += f" These may come at any time: {', '.join(free)}."
    return note
