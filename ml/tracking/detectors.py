"""Choosing a detector."""

from pathlib import Path
from typing import Literal

from ml.core.errors import InputError
from ml.tracking.detection import Detector
from ml.tracking.view import Lens

Choice = Literal["auto", "ssd", "motion", "onnx"]


def open_detector(
    choice: Choice, model: Path | None, lens: Lens, threads: int = 1, cache: Path | None = None
) -> tuple[Detector, list[str]]:
    """The detector, and notes for people if it is not the one that they might expect."""
    if choice == "onnx" or (choice == "auto" and model):
        if model is None:
            raise InputError("The detector 'onnx' needs an ONNX file as `model`.", "model")
        from ml.tracking.networks import open_network

        return open_network(model, threads), []
    from ml.tracking.motion import MotionDetector

    return MotionDetector(lens), []
