"""The tracker study, as the interfaces see it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

from ml.core.context import Context
from ml.core.items import Item
from ml.core.operation import Example, FileKind, InputFile, Params, Study, param
from ml.core.result import Result
from ml.tracking.reproduction import PAPER


def _inspect_video(item: Item) -> tuple[dict[str, Any], bytes]:
    from ml.tracking.video import inspect_video

    return inspect_video(item)


def _inspect_network(item: Item) -> tuple[dict[str, Any], None]:
    from ml.tracking.networks import inspect_network

    return inspect_network(item)


def _inspect_boxes(item: Item) -> tuple[dict[str, Any], None]:
    from ml.tracking.mot import read_rows

    return {"summary": f"{len(read_rows(item)):,} boxes"}, None


def _generate_example(folder: Path) -> None:
    from ml.tracking.example import generate

    generate(folder)


study = Study(
    "tracker",
    "Tracker",
    "Follow moving subjects in a video, or with a pan-tilt camera.",
    reproduction=PAPER,
    example=Example(
        "A synthetic video of three walkers",
        _generate_example,
        "tracker.analyze",
        {"detector": "motion"},
    ),
    preload=("ml.tracking.analysis",),
    kinds=(
        FileKind(
            "video",
            (".mp4", ".m4v", ".mov", ".3gp", ".avi", ".mkv", ".webm", ".ts", ".mts", ".m2ts"),
            _inspect_video,
        ),
        FileKind("onnx", (".onnx",), _inspect_network),
        FileKind("boxes", (".mot",), _inspect_boxes),
    ),
)


class AnalyzeParams(Params):
    model: InputFile | None = param(
        None, reads="onnx", help="A NanoDet or FastestDet network. Empty: SSDLite, or else motion."
    )
    classes: str = param(
        "", max_length=2000, help="What to track, such as 'car, bus', or 'all'. Empty: people."
    )
    fps: float | None = param(
        None,
        ge=0.01,
        le=1000,
        title="Frame rate",
        unit="fps",
        help="The rate at which it was filmed. Empty: the file's own times.",
    )
    detector: Literal["auto", "ssd", "motion", "onnx"] = param(
        "auto",
        advanced=True,
        help="Auto is the model if given, else SSDLite if its weights can be had, else motion.",
    )
    truth: InputFile | None = param(
        None,
        reads="boxes",
        advanced=True,
        help="One video's true boxes in MOTChallenge rows, to score against. Upload it as .mot.",
    )
    drop_fixtures: bool = param(
        True,
        advanced=True,
        help="Leave out what never moves and only just passes for a subject, such as a post.",
    )


@study.operation("Track subjects in videos", reads="video")
def analyze(inputs: Sequence[Item], params: AnalyzeParams, context: Context) -> Result:
    """Find the subjects in each video, and follow each from frame to frame under a number."""
    from ml.tracking import analysis

    return analysis.analyze(inputs, params, context)
