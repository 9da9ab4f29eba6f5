import threading
import time

import cv2
import numpy as np
import pytest
from pydantic import ValidationError

from hardware.cameras import CameraConfig, open_camera, reader
from tests.servers import eventually

ADDRESS = "rtsp://admin:hunter2@camera.invalid:554/live"


class FakeCapture:
    """Stands for both the class and the camera, so that a test can pull its plug."""

    def __init__(self):
        self.plugged, self.repeats, self.error = True, False, None
        self.flowing = threading.Event()
        self.flowing.set()
        self.opened, self.asked, self.released, self.sent = [], {}, 0, 0

    def __call__(self, *arguments):
        self.opened.append(arguments)
        return self

    def isOpened(self):
        return self.plugged

    def set(self, name, value):
        self.asked[name] = value

    def read(self):
        time.sleep(0.002)
        self.flowing.wait()
        if self.error:
            raise self.error
        self.sent += not self.repeats
        return (
            (True, np.full((48, 64, 3), self.sent % 256, np.uint8)) if self.plugged else (0, None)
        )

    def release(self):
        self.released += 1


@pytest.fixture
def capture(monkeypatch):
    monkeypatch.setattr(cv2, "VideoCapture", fake := FakeCapture())
    monkeypatch.setattr(reader, "RETRY_S", 0.01)
    return fake


def test_a_file_plays_in_a_loop_scaled_down_and_no_faster_than_its_rate(tmp_path):
    path = tmp_path / "yürüyüş 1.avi"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 50, (128, 96))
    for shade in range(0, 200, 40):
        writer.write(np.full((96, 128, 3), shade, np.uint8))
    writer.release()
    began_s, frames = time.monotonic(), []
    with open_camera(CameraConfig(source=str(path), width=64)) as camera:
        while len(frames) < 12:
            frames.append(camera.read(frames[-1].number if frames else 0, 60))
    assert camera.name == path.name and frames[0].image.shape == (48, 64, 3)
    assert all(round(frame.image.mean() / 40) == (frame.number - 1) % 5 for frame in frames)
    assert frames[-1].number <= (frames[-1].time_s - began_s) * 50 + 1


def test_a_file_that_is_no_video_is_a_fault(tmp_path):
    (path := tmp_path / "notes.mp4").write_text("not a video")
    with open_camera(CameraConfig(source=str(path))) as camera:
        eventually(lambda: camera.fault.startswith("notes.mp4 cannot be opened"))
        assert camera.read(0, 0.01) is None


def test_a_slow_reader_gets_the_newest_frame(capture):
    with open_camera(CameraConfig(source="2")) as camera:
        eventually(lambda: capture.sent > 20)
        assert camera.read(0, 60).number >= 20
        assert camera.read(10**9, 0.01) is None
    assert capture.opened == [(2,)] and capture.released == 1
    assert capture.asked[cv2.CAP_PROP_FRAME_WIDTH] == 640


def test_an_unplugged_camera_comes_back_with_higher_numbers(capture):
    with open_camera(CameraConfig(source="/dev/video0")) as camera:
        before = camera.read(0, 60)
        capture.plugged = False
        eventually(lambda: "plugged in" in camera.fault)
        assert camera.read(0, 0.01) is None
        capture.plugged = True
        assert camera.read(0, 60).number > before.number
        eventually(lambda: not camera.fault)
    assert capture.released == len(capture.opened)


def test_a_stream_that_hangs_is_noticed_while_it_hangs(capture, monkeypatch):
    monkeypatch.setattr(reader, "FROZEN_S", 0.05)
    with open_camera(CameraConfig(source=ADDRESS)) as camera:
        assert camera.read(0, 60)
        capture.flowing.clear()
        eventually(lambda: "stopped sending" in camera.fault)
        capture.flowing.set()
        eventually(lambda: not camera.fault)


def test_a_stream_that_repeats_one_picture_is_reopened(capture, monkeypatch, caplog):
    monkeypatch.setattr(reader, "REPEATED_S", 0.05)
    capture.repeats = True
    with open_camera(CameraConfig(source=ADDRESS)):
        eventually(lambda: len(capture.opened) > 1)
    assert "frozen" in caplog.text


@pytest.mark.parametrize(
    "address",
    [
        ADDRESS,
        "RTSP://admin:hunter2@hunter2/#?hunter2@camera.invalid/live",
        "rtsp://camera.invalid/user=admin&password=hunter2&channel=1",
        "rtsp://camera.invalid?password=x@hunter2",
    ],
)
def test_a_password_is_never_shown(capture, caplog, address):
    config, capture.error = CameraConfig(source=address), cv2.error(f"cannot read {address}")
    with open_camera(config) as camera:
        eventually(lambda: "decoded" in camera.fault)
    assert capture.opened[0][0] == address
    assert "hunter2" not in f"{config!r} {camera.name} {camera.fault} {caplog.text}"


@pytest.mark.parametrize(
    "source", ["http://a:hunter2@camera.invalid", "a:hunter2@camera.invalid/live", "", "gone.mp4"]
)
def test_a_source_that_cannot_be_opened_is_refused_without_its_password(source):
    with pytest.raises(ValidationError, match="rtsp://") as refusal:
        CameraConfig(source=source)
    assert "hunter2" not in str(refusal.value)
