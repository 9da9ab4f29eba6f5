"""Training the default: measure every photo once, then choose, score and calibrate on folds."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ml.core.context import Context
from ml.core.modelfile import Model, write_model
from ml.core.result import Result
from ml.crops.answers import APPLIED_BY
from ml.crops.default import report, series
from ml.crops.default.cues import CUES, measure_all
from ml.crops.default.stored import Known, Settings, Trained, metric_of
from ml.crops.operations import TrainParams
from ml.crops.preparation import Prepared
from ml.crops.regions.form import Regions
from ml.crops.regions.photos import Photos
from ml.crops.sequence.chain import fit_stage_days
from ml.crops.sequence.decoding import decode
from ml.crops.sequence.order import read_order
from ml.formats.text import listed
from ml.learning import novelty, pooling
from ml.learning.pooling import Features, Member, Pool
from ml.learning.report import scored_result
from ml.learning.search import HeldOut
from ml.learning.splits import inner_folds
from ml.learning.threads import in_threads

INNER_FOLDS = 5
USUAL_SHARE = 0.99  # of training photos, that set what is familiar
_BACKBONES = {"both": ["dinov2", "resnet18"], "none": []}
_MOST_FITS_AT_ONCE = 2  # each copies the features


class Backbones(NamedTuple):
    pins: dict[str, str]  # of those that can be had
    unavailable: list[str]
    warning: str  # what ran in their place, if any is unavailable
    reasons: list[str]


@dataclass(frozen=True)
class Seasons:
    """The user's order of stages, and what decoding needs of the n photos."""

    order: list[int]
    times: np.ndarray
    names: np.ndarray  # (n,) of series

    def stage_days(self, truth: np.ndarray, rows: np.ndarray) -> np.ndarray:
        return fit_stage_days(truth[rows], self.times[rows], self.names[rows], self.order)


def train(prepared: Prepared, photos: Photos, params: TrainParams, context: Context) -> Result:
    data, relations, split = prepared
    order = read_order(params.order, data.classes)
    sites = series.sites_of(photos, data.items)
    if telling_sites := series.sites_tell_class(sites, data.truth):
        sites = np.full(len(sites), "")
    by_group = series.groups_divide_sites(sites, data.groups, data.times)
    names = series.series_names(sites, data.groups if by_group else None)
    no_series = telling_sites and not by_group
    seasons = Seasons(order, np.full_like(data.times, "NaT") if no_series else data.times, names)

    context.progress(0, "Looking for the pretrained networks")
    backbones = _backbones(params.backbones, context)
    cues = [name for name, cue in CUES.items() if cue.measure or name in backbones.pins]
    features = measure_all(cues, data.items, photos, params.decoding, context.part(0, 0.85))
    context.log(
        f"{len(data.items)} photos in {len(data.classes)} classes; features: {listed(cues)}; "
        f"folds: {len(split.folds)} ({split.kind})."
    )

    def fit(rows: np.ndarray) -> tuple[Pool, dict[str, Member], float]:
        folds = inner_folds(relations, split.kind, rows, INNER_FOLDS, params.seed)
        return pooling.fit(features, data.truth, rows, len(data.classes), folds)

    everything = np.arange(len(data.items))
    parts = [*(fold.train for fold in split.folds), everything]
    fits = in_threads(fit, parts, min(context.threads, _MOST_FITS_AT_ONCE))
    pooled, labels, choices = [], [], []
    for number, (rows, test) in enumerate(split.folds, 1):
        share = 0.85 + 0.15 * (number - 1) / len(parts)
        context.progress(share, f"Trying settings in fold {number} of {len(split.folds)}")
        pool, members, temperature = next(fits)
        pooled.append(pool.log_probabilities({name: x[test] for name, x in features.items()}))
        # A fold's photos are decoded among themselves, with no label or training photo between.
        days = seasons.stage_days(data.truth, rows)
        decoded = decode(pooled[-1] / temperature, seasons.times[test], names[test], order, days)
        labels.append(decoded.labels)
        choices.append(members)
        right = 100 * np.mean(decoded.labels == data.truth[test])
        context.curve("Accuracy by fold", "held out", number, right, ("Fold", "% right"))
    context.progress(1 - 0.15 / len(parts), "Training the final model on every photo")
    ((pool, members, _),) = fits

    tested = np.concatenate([fold.test for fold in split.folds])
    fold_of = np.repeat(np.arange(len(labels)), list(map(len, labels)))
    alone, truth = np.concatenate(pooled), data.truth[tested]
    # A class that was held out whole says nothing of the saved model, which knows it.
    seen = np.concatenate([np.isin(data.truth[b], data.truth[a]) for a, b in split.folds])
    telling = seen if seen.mean() > 0.5 else np.ones_like(seen)
    known, reach = _familiar(features, cues[0], split.clusters)
    about = Settings(
        decoding=params.decoding,
        classes=data.classes,
        shares=pool.shares,
        temperature=pooling.calibrate(alone[telling], truth[telling]),
        backbones=backbones.pins,
        unavailable=backbones.unavailable,
        known_by=cues[0],
        reach=reach,
        order=order,
        stage_days=seasons.stage_days(data.truth, everything).tolist(),
        series_column=params.group if by_group else "",
        split=split.kind,
    )
    trained = Trained(about, pool, known, _regions(photos))
    description = report.description(trained, len(data.items))
    write_model(Model(APPLIED_BY, description, about.model_dump(), trained.arrays), context)
    context.progress(1, "Done")

    result = scored_result(data, split, HeldOut(tested, fold_of, np.concatenate(labels)), "photos")
    notes = [*backbones.reasons, *result.notes, *photos.notes, f"Saved model: {description}"]
    tables = [report.features_table(members, choices), *result.tables]
    figures = [*result.figures, report.shares_figure(members)]
    summary = backbones.warning + result.summary
    result = replace(result, summary=summary, notes=notes, tables=tables, figures=figures)
    if not order:
        return result
    if no_series:
        return replace(result, notes=[*result.notes, report.NO_SERIES])
    return report.with_order(result, np.mean(alone.argmax(axis=1) == truth), data, order)


def _backbones(choice: str, context: Context) -> Backbones:
    """Those asked for. If none has weights, any other that has."""
    asked = _BACKBONES.get(choice, [choice])
    if not asked:
        return Backbones({}, [], "", [])
    from ml.learning import backbones  # torch is slow to import

    pins, reasons = {}, {}

    def fetch(names: Sequence[str]) -> None:
        for name in names:
            try:
                backbones.weights_file(name)
            except backbones.NoWeights as error:
                context.log(str(error))
                reasons[name] = str(error)
            else:
                pins[name] = backbones.BACKBONES[name].sha256

    fetch(asked)
    fetch([] if pins else [name for name in _BACKBONES["both"] if name not in asked])
    missing = [name for name in asked if name in reasons]
    lacked, ran = ([CUES[name].title for name in names] for names in (missing, pins))
    warning = (
        f"It ran without {listed(lacked)}, on {f'{listed(ran)}, ' * bool(ran)}colour and texture "
        "alone. "
    )
    return Backbones(pins, missing, warning * bool(missing), [reasons[name] for name in missing])


def _familiar(features: Features, cue: str, units: np.ndarray) -> tuple[Known, float]:
    """A sample of the photos in these features, and how far from it a photo is still familiar."""
    views, metric = features[cue], metric_of(cue)
    scale = np.ones(views.shape[2])
    if metric == "place":
        scale = np.maximum(views.std(axis=(0, 1), dtype=float), 1e-3)
    x = views[:, 0] / scale
    reach = novelty.reach(x, units, metric, USUAL_SHARE)
    # The altered copies are familiar too.
    reach += float(np.linalg.norm(views / scale - x[:, None], axis=2).max(axis=1).mean())
    return Known(x[novelty.kept_rows(len(x))], scale), reach


def _regions(photos: Photos) -> Regions:
    named = [
        region.model_copy(update={"site": site})
        for site, regions in photos.by_site.items()
        for region in regions
    ]
    return Regions.model_construct(regions=named)
