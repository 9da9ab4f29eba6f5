"""The labelled photos and their folds, which every method shares so that scores compare."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ml.core.context import Context
from ml.core.items import Item
from ml.crops.features import read_thumbnails
from ml.crops.operations import USUAL_FOLDS, TrainParams
from ml.learning.duplicates import copies
from ml.learning.labelled import Labelled, labelled
from ml.learning.splits import Relations, Split, honest_split, random_split


class Prepared(NamedTuple):
    data: Labelled
    relations: Relations
    split: Split


def prepare(
    items: Sequence[Item], params: TrainParams, context: Context
) -> tuple[Prepared, np.ndarray]:
    """With the photos' grey thumbnails, (n, 64, 64), and progress from 0 to 1."""
    context.progress(0, "Reading labels and dates")
    data = labelled(items, params.label, params.group, params.date_order)
    thumbnails = read_thumbnails(data.items, params.decoding, context)
    twins = copies([item.sha256 for item in data.items], thumbnails)
    relations = Relations(data.truth, twins, data.groups, data.times)
    if params.split == "random":
        return Prepared(data, relations, random_split(relations, params.seed)), thumbnails
    if count := np.count_nonzero(np.bincount(twins)[twins] > 1):
        data.notes.append(
            f"{count:,} photos have a copy or near-copy. Each stayed in one fold with its copies."
        )
    split = honest_split(relations, params.folds or USUAL_FOLDS, params.seed)
    return Prepared(data, relations, split), thumbnails
