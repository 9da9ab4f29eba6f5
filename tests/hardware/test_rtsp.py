"""OpenCV's own RTSP client against a small camera on loopback."""

import base64
import contextlib
import itertools
import socketserver
import struct
import threading
import time

import cv2
import numpy as np
import pytest

from hardware.cameras import CameraConfig, open_camera, reader
from tests.servers import eventually

SDP = "v=0\r\no=- 0 0 IN IP4 127.0.0.1\r\ns=camera\r\nt=0 0\r\nm=video 0 RTP/AVP 33\r\n"
CHUNK = 7 * 188  # whole MPEG-TS packets


class Session(socketserver.StreamRequestHandler):
    def handle(self):
        with contextlib.suppress(OSError):
            while request := self.rfile.readline().decode():
                lines = itertools.takewhile(bytes.strip, self.rfile)
                self.answer(request.split()[0], dict(x.decode().split(": ", 1) for x in lines))

    def answer(self, method, headers):
        known = base64.b64encode(b"admin:hunter2").decode() in headers.get("Authorization", "")
        body = SDP if known and method == "DESCRIBE" else ""
        self.wfile.write(
            f"RTSP/1.0 {'200 OK' if known else '401 Unauthorized'}\r\nCSeq: {headers['CSeq']}"
            'WWW-Authenticate: Basic realm="camera"\r\nSession: 1\r\n'
            "Transport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n"
            f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        if known and method == "PLAY":
            self.play()

    def play(self):
        video = self.server.video
        for number, start in enumerate(range(0, len(video), CHUNK)):
            if self.server.hung:
                return
            packet = struct.pack("!BBHII", 0x80, 33, number, 900 * number, 1)
            packet += video[start : start + CHUNK]
            self.wfile.write(struct.pack("!cBH", b"$", 0, len(packet)) + packet)
            time.sleep(0.002)


@pytest.fixture
def server(tmp_path):
    path, rng = tmp_path / "noise.ts", np.random.default_rng(0)
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"mpg2"), 25, (64, 48))
    for _ in range(1000):
        writer.write(rng.integers(256, size=(48, 64, 3), dtype=np.uint8))
    writer.release()
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Session) as server:
        server.video, server.hung, server.daemon_threads = path.read_bytes(), False, True
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        yield server
        server.shutdown()


def camera_at(server, password):
    address = f"rtsp://admin:{password}@127.0.0.1:{server.server_address[1]}/live"
    return open_camera(CameraConfig(source=address))


def test_a_stream_that_hangs_is_reopened(server, monkeypatch, capfd, caplog):
    monkeypatch.setattr(reader, "FROZEN_S", 0.3)
    with camera_at(server, "hunter2") as camera:
        first = camera.read(0, 60)
        assert first.image.shape == (48, 64, 3)
        server.hung = True
        eventually(lambda: "Check its cable" in caplog.text)
        server.hung = False
        assert camera.read(0, 60).number > first.number
    assert "hunter2" not in f"{capfd.readouterr()} {caplog.text}"


def test_a_wrong_password_is_a_fault_that_does_not_show_it(server, capfd, caplog):
    with camera_at(server, "hunter3") as camera:
        eventually(lambda: "the password" in camera.fault)
    assert "hunter3" not in f"{capfd.readouterr()} {caplog.text} {camera.fault}"
