"""crops.train on photos: prepare the folds, and hand them to a method."""

from collections.abc import Sequence
from dataclasses import replace

from threadpoolctl import threadpool_limits

from ml.core.context import Context
from ml.core.items import Item
from ml.core.result import Result
from ml.crops.default import training as default
from ml.crops.operations import DEFAULT_ONLY, PAPER_ONLY, TrainParams
from ml.crops.paper import training as paper
from ml.crops.preparation import prepare
from ml.crops.regions.photos import find_photos
from ml.formats.text import listed


def train(inputs: Sequence[Item], params: TrainParams, context: Context) -> Result:
    photos = find_photos(inputs, params.regions, params.date_order)
    is_paper = params.method == "paper"
    reading = 0.3 if is_paper else 0.1
    # The threads go to folds. A threaded BLAS would also round differently for each count.
    with threadpool_limits(1):
        prepared, thumbnails = prepare(photos.items, params, context.part(0, reading))
        if is_paper:
            result = paper.train(prepared, thumbnails, params, context.part(reading, 1))
        else:
            result = default.train(prepared, photos, params, context.part(reading, 1))

    notes = []
    foreign = DEFAULT_ONLY if is_paper else PAPER_ONLY
    usual = TrainParams.model_fields
    if ignored := [name for name in foreign if getattr(params, name) != usual[name].default]:
        other = "default" if is_paper else "paper"
        notes.append(f"Not used, since only method={other} has them: {listed(ignored, 10)}.")
    if is_paper and any(photos.by_name.values()):
        notes.append("The paper's method measures whole photos, so the regions were not used.")
    return replace(result, notes=[*notes, *result.notes])
