"""A session's way from the recorder, through the spool, to a result."""

import csv
import time
import uuid

import cv2
import numpy as np
import pytest

from hardware.follow.settings import FollowSettings
from hardware.follow.status import Status, Subject
from hardware.rig import frames, protocol
from hardware.rig.operation import SESSION, SessionParams
from hardware.rig.recorder import Recorder
from hardware.rig.spool import Spool
from ml.core import limits
from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.runner import execute
from ml.tracking.view import Pose

ADA = protocol.Sender(client="ada", user=uuid.uuid4(), name="ada")
JPEG = frames.encode(np.full((48, 64, 3), 90, np.uint8))
SETTINGS = FollowSettings(subject_height_m=2)


def record(spool, seconds=4, mode="following", jpeg=JPEG, **stored):
    """At 10 fps, of a subject 2 m tall and 10 m away, who is locked after a second."""
    stored = {"store_video": False, "store_snapshots": False} | stored
    config = protocol.Config(rig=uuid.uuid4(), name="", settings=SETTINGS, presets=[], **stored)
    with Recorder(spool, simulated=True) as recorder:
        recorder.update(ADA, config, SETTINGS, "Motion")
        start_s = time.monotonic()
        for tenth in range(10 * seconds):
            now_s, locked = start_s + tenth / 10, tenth >= 10
            if tenth == 10:
                lock = {"kind": "lock", "text": "=Locked", "track": 1}
                recorder.note(protocol.Event(time_s=now_s, happened_s=now_s, **lock))
            subject = Subject(Pose(), Pose(), 2 * np.degrees(np.arctan(0.1)), locked)
            status = Status(mode, Pose(), Pose(), True, "Motion", 1, subject, locked)
            recorder.update(ADA, config, SETTINGS, "Motion")
            recorder.add(status, None, now_s, jpeg)


def result_of(path, out):
    out.mkdir()
    params = SessionParams(detector="Motion", **dict(SETTINGS))
    return execute(SESSION, [Item("session", "0" * 64, lambda: path)], params, Context(out, 1))


def test_a_session_gives_its_statistics_and_keeps_no_pictures_unasked(tmp_path):
    record(spool := Spool(tmp_path))
    path, session = spool.oldest()
    assert session.simulated and session.operator == ADA.user and JPEG not in path.read_bytes()
    result = result_of(path, tmp_path / "out")
    expected = {"distance_m": 10, "locks": 1, "time_per_lock_s": 1, "on_target_share": 29 / 39}
    assert {name: result["metrics"][name] for name in expected} == pytest.approx(expected, 0.01)
    assert {name.rpartition(".")[2] for name in result["files"]} == {"csv", "json"}
    assert len(list(csv.DictReader((tmp_path / "out/telemetry.csv").open()))) == 40


def test_video_keeps_time_and_each_lock_has_a_snapshot(tmp_path):
    record(spool := Spool(tmp_path), store_video=True, store_snapshots=True)
    files = result_of(spool.oldest()[0], tmp_path / "out")["files"]
    assert sum(name.startswith("snapshots/") for name in files) == 1
    video = cv2.VideoCapture(str(tmp_path / "out/video.mp4"))
    seconds = video.get(cv2.CAP_PROP_FRAME_COUNT) / video.get(cv2.CAP_PROP_FPS)
    assert seconds == pytest.approx(4, abs=0.1)


@pytest.mark.parametrize(("mode", "kept"), [("resting", False), ("homing", True)])
def test_a_session_is_kept_only_if_something_moved(tmp_path, mode, kept):
    record(spool := Spool(tmp_path), mode=mode)
    assert (spool.oldest() is not None) == kept


def test_a_file_cut_short_is_read_and_damage_is_named(tmp_path):
    record(spool := Spool(tmp_path), jpeg=JPEG[:100], store_video=True)
    path = spool.oldest()[0]
    path.write_bytes(path.read_bytes()[:-50])
    assert "39 pictures were damaged" in str(result_of(path, tmp_path / "cut")["notes"])
    path.write_bytes(path.read_bytes().replace(b",0.0,", b",NaN,"))
    with pytest.raises(InputError, match="is damaged"):
        result_of(path, tmp_path / "damaged")


def test_long_sessions_are_split_and_the_oldest_give_way(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "RIG_SESSION_BYTES", 5 * limits.MB)
    monkeypatch.setattr(limits, "RIG_UNSENT_BYTES", 12 * limits.MB)
    record(Spool(tmp_path), jpeg=bytes(limits.MB // 2), store_video=True)
    sizes = [path.stat().st_size for path in tmp_path.glob("*.session")]
    assert len(sizes) > 1 and max(sizes) <= 5 * limits.MB and sum(sizes) <= 12 * limits.MB
