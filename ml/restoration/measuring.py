"""restoration.measure: nine measures of each picture against its reference."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.result import Cell, Figure, Gallery, Metric, Result, Scored, ScoredRow, Table
from ml.formats.images import read_image
from ml.formats.labels import column_values
from ml.formats.text import counted, listed
from ml.learning import GALLERY_PICTURES
from ml.restoration.identity.params import MeasureParams
from ml.restoration.measures import IDENTICAL_DB, all_measures
from ml.restoration.pairing import comparable, pairs_by_column, pairs_by_name

MEASURES = {
    "psnr": Metric(0, "PSNR", "dB", "higher"),
    "ssim": Metric(0, "SSIM", "", "higher"),
    "mse": Metric(0, "MSE", "levels²", "lower"),
    "rmse": Metric(0, "RMSE", "levels", "lower"),
    "mae": Metric(0, "MAE", "levels", "lower"),
    "snr": Metric(0, "SNR", "dB", "higher"),
    "uiqi": Metric(0, "UIQI", "", "higher"),
    "eme": Metric(0, "EME", "dB"),
    "pcc": Metric(0, "Pearson correlation", "", "higher"),
}
Values = dict[Item, dict[str, float]]


def measure(inputs: Sequence[Item], params: MeasureParams, context: Context) -> Result:
    pairs = _pairs(inputs, params)
    values = _measured(pairs, context)
    metrics = {
        name: replace(metric, value=float(np.mean([each[name] for each in values.values()])))
        for name, metric in MEASURES.items()
    }
    metrics["psnr"] = replace(metrics["psnr"], interval=_psnr_interval(pairs, values))
    notes = ["Errors are in grey levels of 255, whatever the depth. Alpha is not measured."]
    references = set(pairs.values())
    if alone := [item.name for item in inputs if item not in pairs and item not in references]:
        notes.append(f"Left out for being in no pair: {listed(alone)}.")
    if same := [item.name for item in pairs if values[item]["psnr"] == IDENTICAL_DB]:
        notes.append(
            f"Equal to the reference, which counts as {IDENTICAL_DB:g} dB: {listed(same)}."
        )
    rows: list[list[Cell]] = [
        [item.name, reference.name, *(round(values[item][name], 6) for name in MEASURES)]
        for item, reference in pairs.items()
    ]
    worst = sorted(pairs, key=lambda item: values[item]["psnr"])[:GALLERY_PICTURES]
    return Result(
        f"Over {counted(len(pairs), 'picture')}, the mean PSNR is {metrics['psnr'].value:.2f} dB "
        f"and the mean SSIM is {metrics['ssim'].value:.3f}.",
        metrics,
        notes,
        [_psnr_figure(values)] if len(pairs) > 1 else [],
        [Gallery("Worst first", [(i.name, f"{values[i]['psnr']:.2f} dB") for i in worst])],
        [Table("measures", "Measures", ("file", "reference", *MEASURES), rows)],
        _scored(pairs, values),
    )


def _pairs(inputs: Sequence[Item], params: MeasureParams) -> dict[Item, Item]:
    if params.reference:
        others = [item for item in inputs if item.sha256 != params.reference.sha256]
        return dict.fromkeys(others or inputs, params.reference)
    if params.original:
        column_values(inputs, params.original, "original")  # which refuses an unknown column
    labelled = pairs_by_column(inputs, params.original)
    named, truths = pairs_by_name([i for i in inputs if i not in labelled]), set(labelled.values())
    found = labelled | {item: true for item, true in named.items() if item not in truths}
    if not found:
        raise InputError(
            f"No reference was found for {listed([item.name for item in inputs])}. Give one as "
            "`reference`, name the files like x_noisy and x_clean, or add a labels.csv with the "
            "columns file and original.",
            "reference",
        )
    return {item: found[item] for item in inputs if item in found}


def _measured(pairs: dict[Item, Item], context: Context) -> Values:
    """Two pictures are in memory at a time, and a reference is read once."""
    copies, values = defaultdict(list), {}
    for item, reference in pairs.items():
        copies[reference].append(item)
    for reference, items in copies.items():
        true = read_image(reference).pixels
        for item in items:
            values[item] = all_measures(*comparable(true, read_image(item).pixels, reference, item))
            context.progress(len(values) / len(pairs), item.name)
    return values


def _psnr_interval(pairs: dict[Item, Item], values: Values) -> tuple[float, float] | None:
    """Copies of one reference are not independent, so the spread is that between references."""
    psnr = np.array([values[item]["psnr"] for item in pairs])
    cluster = np.unique([reference.sha256 for reference in pairs.values()], return_inverse=True)[1]
    residuals = np.bincount(cluster, psnr - psnr.mean())
    if (count := len(residuals)) < 2:
        return None
    error = np.sqrt(residuals @ residuals * count / (count - 1)) / len(psnr)
    half = stdtrit(count - 1, 0.975) * error
    return float(psnr.mean() - half), float(psnr.mean() + half)


def _scored(pairs: dict[Item, Item], values: Values) -> Scored:
    """Keyed by the references, so that pictures before and after restoring are comparable."""
    rows = [
        ScoredRow(item.name, true.sha256, true.name, 1, true.name, f"{psnr:.2f} dB", -psnr)
        for item, true in pairs.items()
        for psnr in [values[item]["psnr"]]
    ]
    keys = " ".join(sorted(row.key for row in rows))
    return Scored(hashlib.sha256(keys.encode()).hexdigest()[:16], rows)


def _psnr_figure(values: Values) -> Figure:
    box = {
        "type": "box",
        "x": [round(each["psnr"], 2) for each in values.values()],
        "y": [item.columns.get("kind", "all") for item in values],
        "text": [item.name for item in values],
        "orientation": "h",
        "boxpoints": "all",
    }
    layout = {
        "xaxis": {"title": {"text": "PSNR (dB)"}},
        "yaxis": {"type": "category", "automargin": True},
    }
    return Figure("PSNR of each picture", [box], layout)
