import csv
import io
import shutil
import struct

import cv2
import numpy as np
import pytest
from PIL import Image

import mercek
from ml.core import limits
from ml.core.errors import InputError
from ml.core.items import Item
from ml.tracking import example, mot, video
from ml.tracking.hindsight import Recording
from ml.tracking.tracks import Track
from ml.tracking.video import Video, inspect_video
from ml.tracking.view import Pose


@pytest.fixture(scope="module")
def walkers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("walkers")
    example.generate(folder)
    return folder / "synthetic-walkers.mp4"


def write_video(path, codec="mp4v", frames=12):
    """Black, with a white top-left corner."""
    image = np.zeros((64, 96, 3), np.uint8)
    image[:16, :16] = 255
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*codec), 25, (96, 64))
    for _ in range(frames):
        writer.write(image)
    writer.release()
    return path


def test_nanodet_on_pets_meets_its_scores(shared_data, tmp_path):
    pets, model = (
        shared_data / "tracker/pets09-s2l1",
        shared_data / "tracker/models/nanodet_m_320.onnx",
    )
    result = mercek.run(
        "tracker.analyze",
        pets / "video.avi",
        model=model,
        fps=7,
        truth=pets / "gt.txt",
        out=tmp_path,
    )
    written = np.loadtxt(tmp_path / "tracks.txt", delimiter=",")
    score = mot.score(mot.read_rows(Item.from_path(pets / "gt.txt")), written)
    assert written.shape[1] == 10 and score.mota >= 0.76 and score.idf1 >= 0.65
    assert result["metrics"]["mota"] == pytest.approx(score.mota, abs=1e-3)
    assert "NanoDet" in result["summary"]


def test_several_videos_each_get_their_tracks_and_an_empty_one_none(walkers, tmp_path):
    (tmp_path / "in").mkdir()
    shutil.copy(walkers, tmp_path / "in" / "çayır %d.MP4")
    write_video(tmp_path / "in" / "empty.avi", "MJPG", frames=1)
    result = mercek.run("tracker.analyze", tmp_path / "in", detector="motion", out=tmp_path / "out")
    with (tmp_path / "out/videos.csv").open(encoding="utf-8") as file:
        empty, full = csv.DictReader(file)
    assert (tmp_path / "out" / empty["tracks_file"]).read_text() == ""
    truth = mot.read_rows(Item.from_path(walkers.with_suffix(".mot")))
    score = mot.score(truth, mot.read_rows(Item.from_path(tmp_path / "out" / full["tracks_file"])))
    assert score.idf1 > 0.9 and full["seconds"] == "8.0" and result["metrics"]["tracks"] == 3


def test_a_shaken_camera_gives_the_same_tracks(walkers, tmp_path):
    truth = mot.read_rows(Item.from_path(walkers.with_suffix(".mot")))
    shifts = np.rint(12 * np.sin(np.outer(np.arange(120), (0.7, 0.5)))).astype(int)
    path = tmp_path / "shaken.avi"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 15, (450, 240))
    with Video(walkers) as opened:
        for (_, image), (x, y) in zip(opened, 15 + shifts, strict=True):
            writer.write(image[y : y + 240, x : x + 450])
    writer.release()
    truth[:, 2:4] -= 15 + shifts[truth[:, 0].astype(int) - 1]
    mot.write_rows(tmp_path / "gt.txt", truth)
    result = mercek.run("tracker.analyze", path, detector="motion", truth=tmp_path / "gt.txt")
    assert result["metrics"]["idf1"] > 0.9 and result["metrics"]["tracks"] == 3


def test_a_video_past_the_limit_or_cut_short_is_named(tmp_path, monkeypatch):
    path = write_video(tmp_path / "a.avi", "MJPG", frames=60)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert "of the 60 that" in mercek.run("tracker.analyze", path, detector="motion")["notes"][-1]
    monkeypatch.setattr(limits, "VIDEO_FRAMES", 5)
    with pytest.raises(InputError, match=r"a\.avi: It has over 5 frames"):
        mercek.run("tracker.analyze", path, detector="motion")


@pytest.mark.parametrize(
    ("name", "codec"),
    [("a.mov", "mp4v"), ("a.mkv", "mp4v"), ("a.avi", "MJPG"), ("a.webm", "VP80"), ("a.ts", "mpg2")],
)
def test_each_container_is_read_with_its_own_times_or_the_given_rate(tmp_path, name, codec):
    path = write_video(tmp_path / name, codec).rename(tmp_path / "named by its hash")
    for fps in (None, 7):
        with Video(path, fps) as opened:
            assert [time_s for time_s, _ in opened] == pytest.approx(np.arange(12) / (fps or 25))


def test_a_phone_video_comes_upright(tmp_path):
    path = write_video(tmp_path / "phone.mp4")
    data = bytearray(path.read_bytes())
    matrix = data.rindex(b"tkhd") + 44
    data[matrix : matrix + 20] = struct.pack(">5i", 0, 65536, 0, -65536, 0)  # a quarter turn
    path.write_bytes(data)
    facts, thumbnail = inspect_video(Item.from_path(path))
    assert facts["summary"] == "64 × 96, 25 fps, 0.5 s"
    assert Image.open(io.BytesIO(thumbnail)).getpixel((58, 5))[0] > 200


@pytest.mark.parametrize(
    "script",
    [
        "ffconcat version 1.0\nfile other.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.ts\n#EXT-X-ENDLIST\n",
    ],
)
def test_a_playlist_is_not_followed_even_if_it_passes_for_a_video(tmp_path, script, monkeypatch):
    write_video(tmp_path / "other.ts", "mpg2")
    (tmp_path / "list.mp4").write_text(script)
    with pytest.raises(InputError, match=r"list\.mp4: .* playlists are not followed"):
        inspect_video(Item.from_path(tmp_path / "list.mp4"))
    monkeypatch.setitem(video._DEMUXERS, "mov", b"")
    with pytest.raises(InputError, match="damaged"):
        Video(tmp_path / "list.mp4")


def rows(number, frames, left):
    return np.array([[frame, number, left, 0, 10, 20, 1] for frame in frames], float)


def test_scores_count_planted_faults():
    truth = np.vstack([rows(1, range(1, 11), 0), rows(2, range(1, 11), 50)])
    tracks = np.vstack(
        [
            rows(7, range(1, 7), 1),
            rows(8, range(7, 11), 1),
            rows(9, range(1, 9), 50),
            rows(5, [1], 99),
        ]
    )
    score = mot.score(truth, tracks)
    assert score == mot.Score(true=20, missed=2, false=1, switches=1, same_id=14)
    assert (score.mota, score.idf1) == (0.8, 28 / 39)
    assert mot.score(truth, tracks[:0]).mota == 0


@pytest.mark.parametrize(
    "data",
    [
        b"1,2,3.5,4,5,6,1,-1,-1,-1\n2,2,3,4,5,6,0,-1,-1,-1\n",
        "\ufeffframe;id;x;y;w;h\r\n1;2;3,5;4;5;6\r\n\r\n".encode(),
        "1\t2\t3.5\t4\t5\t6\n".encode("utf-16"),
    ],
)
def test_truth_is_read_however_it_was_saved(tmp_path, data):
    (tmp_path / "gt.txt").write_bytes(data)
    assert mot.read_rows(Item.from_path(tmp_path / "gt.txt")).tolist() == [[1, 2, 3.5, 4, 5, 6, 1]]


@pytest.mark.parametrize("text", ["", "1,2,3\n", "1,2,nan,4,5,6\n", "1,2,3,4,5,6\n" * 2])
def test_bad_truth_is_refused(tmp_path, text):
    (tmp_path / "gt.txt").write_text(text)
    with pytest.raises(InputError, match=r"^gt\.txt"):
        mot.read_rows(Item.from_path(tmp_path / "gt.txt"))


def test_hindsight_bridges_a_gap_and_drops_a_blip_and_a_post():
    def track(number, left, score):
        return Track(number, 0, score, (left, 0, left + 10, 30), Pose(), Pose(), 1, 0, 0, 0, True)

    recording = Recording()
    for frame in range(1, 31):
        blip, walker = (
            [track(1, 200, 0.9)] * (frame < 3),
            [track(4, 3 * frame, 0.6)] * (frame not in range(10, 16)),
        )
        recording.add([*blip, *walker, track(5, 300, 0.55), track(6, 400, 0.9)], frame / 10)
    found, _, fixtures = recording.finished()
    walker, stander = mot.grouped(found, 1).values()
    np.testing.assert_allclose(walker[:, 2], 3 * np.arange(1, 31), atol=1e-6)
    assert fixtures == 1 and stander[0, 2] == pytest.approx(400)
    assert len(recording.finished(drop_fixtures=False)[1]) == 3
