"""Choosing a detector, and the classes to track."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from ml.core.errors import InputError
from ml.core.operation import suggestion
from ml.tracking.detection import Detector
from ml.tracking.motion import MotionDetector
from ml.tracking.view import Lens

Choice = Literal["auto", "ssd", "motion", "onnx"]


def open_detector(
    choice: Choice, model: Path | None, lens: Lens, threads: int = 1, cache: Path | None = None
) -> tuple[Detector, list[str]]:
    """The detector, and notes for people if it is not the one that they might expect.

    "auto" is `model` if there is one, else SSDLite if its weights can be had, else motion.
    A fault of `model` does not name it, since its path may be a hash: see `errors.naming`.
    """
    if model and choice in ("auto", "onnx"):
        from ml.tracking.networks import open_network

        return open_network(model, threads), []
    if choice == "onnx":
        raise InputError("The detector 'onnx' needs an ONNX file as the model.", "model")
    notes = [f"The model was not used, since the detector is {choice!r}."] if model else []
    if choice != "motion":
        from ml.tracking.ssd import open_ssd

        try:
            ssd, remarks = open_ssd(threads, cache)
        except InputError as error:
            if choice == "ssd":
                raise
            notes.append(f"The motion detector runs in place of SSDLite. {error}")
        else:
            return ssd, notes + remarks
    return MotionDetector(lens), notes


def class_indices(names: Sequence[str], known: Sequence[str]) -> list[int] | None:
    """For `Tracker`. No names mean people where the detector knows them, and "all" means all."""
    names = [" ".join(name.lower().split()) for name in names if name.strip()]
    if "all" in names or not (names or "person" in known):
        return None
    for name in names:
        if name not in known:
            raise InputError(f"There is no class {name!r}. {suggestion(name, known)}", "classes")
    return [known.index(name) for name in names or ["person"]]
