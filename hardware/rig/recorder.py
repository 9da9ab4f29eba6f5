"""Writes a session to the spool as it happens. It lasts for as long as motion is on."""

import logging
import time
import uuid
from collections import deque
from typing import BinaryIO, Literal, Self

from hardware.follow.settings import FollowSettings
from hardware.follow.statistics import Sample
from hardware.follow.status import Status
from hardware.rig import protocol
from hardware.rig.protocol import Config, Event, FrameInfo, Sender, SessionInfo
from hardware.rig.spool import Spool, write_record
from ml.core import limits

log = logging.getLogger(__name__)

BLIND_SAMPLE_S = 0.5  # between samples while there are no frames
_SPARE_BYTES = 3 * limits.RIG_MESSAGE_BYTES


class Row(protocol.Message):
    """A sample, with the frame's JPEG as its body if that is in the video or is a snapshot."""

    type: Literal["row"] = "row"
    sample: Sample
    box: protocol.Corners | None = None  # the subject's, as shares of the frame
    in_video: bool = False
    is_snapshot: bool = False


class Recorder:
    """`note` may come from any thread, and the rest from the seeing thread."""

    def __init__(self, spool: Spool, simulated: bool) -> None:
        self._spool, self._simulated = spool, simulated
        self._events: deque[Event] = deque(maxlen=1000)
        self._file: BinaryIO | None = None
        self._terms: tuple[object, ...] | None = None
        self._start_s = self._sample_s = self._delay_s = 0.0
        self._video = self._snapshots = self._was_locked = self._has_acted = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._end()

    @property
    def takes_pictures(self) -> bool:
        return self._file is not None and (self._video or self._snapshots)

    def note(self, event: Event) -> None:
        self._events.append(event)

    def update(
        self, holder: Sender | None, config: Config | None, settings: FollowSettings, detector: str
    ) -> None:
        """`holder` is None while motion is off. Other settings, or a limit, begin a new session."""
        terms = (holder.user, settings) if holder and config else None
        if config:
            self._video, self._snapshots = config.store_video, config.store_snapshots
        if terms != self._terms or self._is_full():
            self._end()
            self._terms = terms
            if holder and terms:
                self._begin(holder, settings, detector)
        if self._file is None:
            self._events.clear()

    def add(self, status: Status, frame: FrameInfo | None, taken_s: float, jpeg: bytes) -> None:
        self._write_events()
        if self._file is None or taken_s <= self._sample_s:
            return
        self._sample_s = taken_s
        self._has_acted |= status.mode != "resting"
        is_snapshot = self._snapshots and status.locked and not self._was_locked
        self._was_locked = status.locked
        jpeg = jpeg if self._video or is_snapshot else b""
        try:
            row = Row(
                sample=Sample.of(taken_s - self._start_s, status),
                box=_subject_box(frame) if frame and jpeg else None,
                in_video=self._video and bool(jpeg),
                is_snapshot=is_snapshot and bool(jpeg),
            )
        except ValueError:  # a mount that reports NaN, which the follower stops for
            return
        self._write(row, jpeg)

    def add_blind(self, status: Status) -> None:
        if (time_s := time.monotonic() - self._delay_s) - self._sample_s >= BLIND_SAMPLE_S:
            self.add(status, None, time_s, b"")

    def _is_full(self) -> bool:
        return self._file is not None and (
            self._sample_s - self._start_s > limits.RIG_SESSION_SECONDS
            or self._file.tell() > limits.RIG_SESSION_BYTES - _SPARE_BYTES
        )

    def _begin(self, holder: Sender, settings: FollowSettings, detector: str) -> None:
        self._delay_s = settings.video_delay_s
        self._start_s = self._sample_s = time.monotonic() - self._delay_s
        self._has_acted = False
        session = SessionInfo(
            id=uuid.uuid4(),
            started_unix_s=time.time() - self._delay_s,
            operator=holder.user,
            simulated=self._simulated,
            detector=detector[:200],
            settings=settings,
        )
        try:
            self._file = self._spool.begin(session)
        except OSError as error:
            log.warning("This session is not recorded: %s", error)

    def _end(self) -> None:
        if self._file is not None:
            self._write_events()
            self._close()

    def _close(self) -> None:
        if self._file is not None:
            self._file.close()
            self._file = None
            self._spool.end(keep=self._has_acted)

    def _write_events(self) -> None:
        while self._file is not None and self._events:
            event = self._events.popleft()
            since_s = max(event.happened_s - self._start_s, 0)
            self._write(event.model_copy(update={"time_s": since_s, "happened_s": since_s}))

    def _write(self, header: protocol.Message, body: bytes = b"") -> None:
        try:
            if (
                self._file is not None
                and self._file.tell() < limits.RIG_SESSION_BYTES - _SPARE_BYTES // 2
            ):
                write_record(self._file, header, body)
        except OSError as error:  # such as a full disk, which is no reason to stop following
            log.warning("The rest of this session is not recorded: %s", error)
            self._close()


def _subject_box(frame: FrameInfo) -> protocol.Corners | None:
    for track in frame.tracks:
        if track.track == frame.followed:
            left, top, right, bottom = track.box
            width, height = frame.width, frame.height
            return left / width, top / height, right / width, bottom / height
    return None
