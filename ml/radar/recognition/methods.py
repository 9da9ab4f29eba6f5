"""The methods of recognising scans, by name. Their modules are imported on demand."""

from importlib import import_module
from typing import Any

import numpy as np

from ml.core.context import Context
from ml.radar.recognition.method import Examples, Learner, Recogniser
from ml.radar.recognition.train_params import TrainParams

_LEARNERS = {
    "default": "ml.radar.recognition.default",
    "paper": "ml.radar.recognition.thesis_training",
    "transfer": "ml.radar.recognition.thesis_training",
    "multitask": "ml.radar.recognition.thesis_training",
}
_LOADERS = {
    "paper": "ml.radar.recognition.thesis",
    "transfer": "ml.radar.recognition.thesis",
    "multitask": "ml.radar.recognition.thesis",
    "features": "ml.radar.recognition.features",
    "focusing": "ml.radar.focusing.recogniser",
}


def prepare(method: str, examples: Examples, params: TrainParams, context: Context) -> Learner:
    """Do the work that all folds share, reporting progress from 0 to 1."""
    return import_module(_LEARNERS[method]).prepare(method, examples, params, context)


def load(kind: str, settings: dict[str, Any], arrays: dict[str, np.ndarray]) -> Recogniser:
    """A recogniser from a model file. ValueError says where the file's contents do not fit."""
    if kind not in _LOADERS:
        raise ValueError(f"there is no method {kind!r}")
    return import_module(_LOADERS[kind]).load(settings, arrays)
