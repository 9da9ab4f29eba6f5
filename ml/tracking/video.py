"""Reading a video file frame by frame, upright, without letting it name another file."""

import io
import os
import re
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self

import cv2
import numpy as np
from PIL import Image

from ml.core import limits
from ml.core.errors import InputError, naming
from ml.core.items import Item
from ml.formats.images import THUMBNAIL_PX, shrunk

USUAL_FPS = 25.0

# FFmpeg picks a demuxer by content, and some follow the paths and addresses in a playlist.
_DEMUXERS = {
    "mov": rb".{4}(ftyp|moov|mdat|wide|free|skip)",
    "avi": rb"RIFF.{4}AVI ",
    "matroska": rb"\x1a\x45\xdf\xa3",
    "mpegts": rb"(G.{187}){3}|(.{4}G.{187}){3}",
}
_OPTIONS = "OPENCV_FFMPEG_CAPTURE_OPTIONS"  # OpenCV takes FFmpeg's options in no other way
_opening = threading.Lock()
_DAMAGED = "It is damaged, or its codec is not read. Save it again as MP4 with H.264."
_BAD_FRAMES = 25  # in a row, at which a video is taken to have ended


class Video:
    """A context manager. Its faults do not name the file: see `errors.naming`.

    Without `fps`, times are the file's own, which holds for a phone's varying rate too.
    """

    def __init__(self, path: Path, fps: float | None = None) -> None:
        self._capture = _open(path)
        self._capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        stated = self._capture.get(cv2.CAP_PROP_FPS)
        self.stated_fps = stated if 0.01 <= stated < 1000 else None
        self.stated_frames = max(int(self._capture.get(cv2.CAP_PROP_FRAME_COUNT)), 0)
        self.fps = fps or self.stated_fps or USUAL_FPS
        self._own_times = not fps and self.stated_fps is not None
        sides = (cv2.CAP_PROP_FRAME_WIDTH, cv2.CAP_PROP_FRAME_HEIGHT)
        if np.prod([self._capture.get(side) for side in sides]) > limits.VIDEO_PIXELS:
            raise InputError(
                f"Its frames have over {limits.VIDEO_PIXELS // 10**6} megapixels. Scale it down."
            )
        found, self.first = self._capture.read()
        if not found:
            raise InputError(_DAMAGED)
        self.height, self.width = self.first.shape[:2]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._capture.release()

    def __iter__(self) -> Iterator[tuple[float, np.ndarray]]:
        """Each frame's time from the first, and its picture in BGR. It can be read once."""
        start_ms, time_s = self._capture.get(cv2.CAP_PROP_POS_MSEC), 0.0
        yield time_s, self.first
        while (image := self._next()) is not None:
            stamp_s = (self._capture.get(cv2.CAP_PROP_POS_MSEC) - start_ms) / 1000
            time_s = stamp_s if self._own_times and stamp_s > time_s else time_s + 1 / self.fps
            if image.shape != self.first.shape:
                image = cv2.resize(image, (self.width, self.height))
            yield time_s, image

    def _next(self) -> np.ndarray | None:
        tries = (self._capture.read() for _ in range(_BAD_FRAMES))
        return next((image for found, image in tries if found), None)


def _open(path: Path) -> cv2.VideoCapture:
    try:
        with path.open("rb") as file:
            start = file.read(1024)
    except OSError as error:
        raise InputError(f"{error.strerror}.") from error
    demuxer = next((n for n, magic in _DEMUXERS.items() if re.match(magic, start, re.S)), None)
    if demuxer is None:
        raise InputError(
            "It is not an MP4, MOV, AVI, MKV, WebM or MPEG-TS video, and playlists are not "
            "followed. Save the video itself as MP4."
        )
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # quiet
    with _opening:
        before = os.environ.get(_OPTIONS)
        os.environ[_OPTIONS] = f"format_whitelist;{demuxer}|protocol_whitelist;file"
        try:
            capture = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
        finally:
            del os.environ[_OPTIONS]
            if before is not None:
                os.environ[_OPTIONS] = before
    if not capture.isOpened():
        raise InputError(_DAMAGED)
    return capture


def jpeg(image: np.ndarray, longest: int) -> bytes:
    picture, file = shrunk(Image.fromarray(image[..., ::-1]), longest), io.BytesIO()
    picture.save(file, "JPEG", quality=85)
    return file.getvalue()


def inspect_video(item: Item) -> tuple[dict[str, Any], bytes]:
    """From the header and the first frame. Decoding it all would hold up the other uploads."""
    with naming(item.name), Video(item.path) as video:
        fps, frames = video.stated_fps, video.stated_frames
        summary = f"{video.width:d} × {video.height:d}, " + (
            f"{fps:.4g} fps" + (f", {frames / fps:,.1f} s" if frames else "")
            if fps
            else "no frame rate"
        )
        facts = {"width": video.width, "height": video.height, "fps": fps, "frames": frames}
        return facts | {"summary": summary}, jpeg(video.first, THUMBNAIL_PX)
