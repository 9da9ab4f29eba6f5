"""From a recorded session to its statistics, tables and pictures. A rig's file is not trusted."""

import io
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from PIL import Image
from pydantic import ValidationError

from hardware.follow.statistics import Sample, summarise
from hardware.follow.status import Event
from hardware.rig import protocol, wire
from hardware.rig.operation import SessionParams
from hardware.rig.recorder import Row
from hardware.rig.spool import read_records
from ml.core import limits
from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.result import Metric, Result, Table

VIDEO_NAME = "video.mp4"
VIDEO_FPS = 25
FOLLOWED_BGR, LOCKED_BGR = (0, 160, 230), (115, 158, 0)

_RECORD = wire.one_of(protocol.SessionInfo | Row | protocol.Event)


def report(item: Item, params: SessionParams, context: Context) -> Result:
    samples: list[Sample] = []
    events: list[Any] = []
    notes: list[str] = []
    pictures = _Pictures(context.out)
    try:
        for record, jpeg in _records(item, context):
            if isinstance(record, protocol.SessionInfo):
                started = datetime.fromtimestamp(record.started_unix_s, UTC)
                notes = [f"It began at {started:%Y-%m-%d %H:%M:%S} UTC, by the rig's clock."]
            elif isinstance(record, protocol.Event):
                events.append(Event(record.happened_s, record.kind, record.text, record.track))  # type: ignore[arg-type]
            elif _is_sound(record.sample):
                samples.append(record.sample)
                pictures.add(record, jpeg)
    finally:
        pictures.close()
    if not samples:
        raise InputError("The rig's record of this session holds no telemetry.")
    if pictures.left_out:
        notes.append(f"{pictures.left_out} pictures were damaged or too many, and are left out.")
    result = summarise(samples, events, params.subject_height_m)
    tables = [
        Table("events", "Events", Event._fields, [_rounded(event) for event in events]),
        Table("telemetry", "Telemetry", Sample._fields, [_rounded(sample) for sample in samples]),
    ]
    return replace(
        result,
        metrics=result.metrics | {"duration_s": Metric(samples[-1].time_s, "Duration", "s")},
        notes=[*notes, f"Detector: {params.detector}.", *result.notes],
        tables=[*result.tables, *tables],
    )


def _is_sound(sample: Sample) -> bool:
    in_range = all(abs(value) < 2**53 for value in sample if isinstance(value, int | float))
    return in_range and 0 <= sample.time_s <= 2 * limits.RIG_SESSION_SECONDS


def _records(item: Item, context: Context) -> Iterator[tuple[Any, bytes]]:
    size = item.path.stat().st_size
    with item.path.open("rb") as file:
        for header, body in read_records(file):
            context.progress(file.tell() / size, "Reading the session")
            try:
                yield _RECORD.validate_json(header), body
            except ValidationError as error:
                fault = wire.first_fault(error)
                raise InputError(
                    f"The rig's record of this session is damaged: {fault}."
                ) from error


def _rounded(row: tuple[Any, ...]) -> list[Any]:
    return [round(cell, 3) if isinstance(cell, float) else cell for cell in row]


class _Pictures:
    """The video and the snapshots, with the subject's box drawn in: thicker during a lock."""

    def __init__(self, folder: Path) -> None:
        self.left_out = 0
        self._folder = folder
        self._video: cv2.VideoWriter | None = None
        self._last: np.ndarray = np.empty(0, np.uint8)
        self._start_s, self._frames, self._snapshots = 0.0, 0, 0

    def add(self, row: Row, jpeg: bytes) -> None:
        if not (row.in_video or row.is_snapshot):
            return
        if (image := _decoded(jpeg)) is None:
            self.left_out += 1
            return
        if row.box:
            corners = (np.clip(row.box, -1, 2).reshape(2, 2) * image.shape[1::-1]).astype(int)
            colour, width = (LOCKED_BGR, 4) if row.sample.locked else (FOLLOWED_BGR, 1)
            cv2.rectangle(image, corners[0].tolist(), corners[1].tolist(), colour, width)
        if row.is_snapshot:
            self._add_snapshot(image, row.sample.time_s)
        if row.in_video:
            self._add_frame(image, row.sample.time_s)

    def close(self) -> None:
        if self._video:
            self._video.release()

    def _add_snapshot(self, image: np.ndarray, time_s: float) -> None:
        self._snapshots += 1
        if self._snapshots > limits.RIG_SNAPSHOTS:
            self.left_out += 1
            return
        path = self._folder / "snapshots" / f"lock-{time_s:07.2f}s.jpg"
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(cv2.imencode(".jpg", image)[1].tobytes())

    def _add_frame(self, image: np.ndarray, time_s: float) -> None:
        """A frame stands until the next, so that the video keeps the session's time."""
        if self._video is None:
            path, codec = str(self._folder / VIDEO_NAME), cv2.VideoWriter.fourcc(*"mp4v")
            self._video = cv2.VideoWriter(path, codec, VIDEO_FPS, image.shape[1::-1])
            self._start_s, self._last = time_s, image
        image = cv2.resize(image, self._last.shape[1::-1])
        due = round((time_s - self._start_s) * VIDEO_FPS)
        for number in range(self._frames, due + 1):
            self._video.write(image if number == due else self._last)
        self._frames, self._last = max(self._frames, due + 1), image


def _decoded(jpeg: bytes) -> np.ndarray | None:
    try:
        with Image.open(io.BytesIO(jpeg), formats=["JPEG"]) as picture:
            if max(picture.size) > limits.RIG_FRAME_SIDE:
                return None
            return cv2.cvtColor(np.asarray(picture.convert("RGB")), cv2.COLOR_RGB2BGR)
    except (OSError, Image.DecompressionBombError):
        return None
