"""The detectors that need no weights."""

from itertools import islice

import cv2
import numpy as np
import pytest

from ml.core.errors import InputError
from ml.tracking.drawn import DrawnDetector
from ml.tracking.mot import overlaps
from ml.tracking.motion import MotionDetector
from ml.tracking.video import Video
from ml.tracking.view import Lens, Pose

LENS = Lens(320, 240, 20)
CELLS = np.random.default_rng(0).integers(70, 190, (40, 100, 3), np.uint8)
WALL = cv2.resize(CELLS, None, fx=6, fy=6, interpolation=cv2.INTER_CUBIC)


def picture(subject_x=None, window_x=0):
    image = WALL.copy()
    if subject_x is not None:
        image[90:120, subject_x : subject_x + 24] = (20, 20, 240)
        image[120:150, subject_x : subject_x + 24] = (60, 10, 10)
    return image[:, window_x : window_x + 320].copy()


def boxes_at_last(pictures):
    detector = MotionDetector(LENS)
    return [detector.detect(image, Pose()).boxes for image in pictures][-1]


def test_the_cameras_own_movement_is_ignored_though_no_pose_tells_of_it():
    assert not len(boxes_at_last(picture(None, 7 * n) for n in range(20)))
    found = boxes_at_last(picture(100 + 9 * n, 7 * n) for n in range(20))
    assert found == pytest.approx(np.array([[138, 90, 162, 150]]), abs=2)


def test_a_subject_who_stops_is_still_seen():
    found = boxes_at_last(picture(40 + 6 * min(n, 20)) for n in range(80))
    assert found == pytest.approx(np.array([[160, 90, 184, 150]]), abs=2)


def test_a_subject_who_was_there_from_the_start_leaves_no_ghost():
    found = boxes_at_last(picture(40 + 4 * max(n - 20, 0)) for n in range(41))
    assert found == pytest.approx(np.array([[120, 90, 144, 150]]), abs=2)


@pytest.mark.parametrize("after", [(picture() * 1.25).astype(np.uint8), picture(None, 250)[::-1]])
def test_a_change_of_exposure_or_a_cut_is_no_subject(after):
    assert not len(boxes_at_last([picture()] * 5 + [after.copy()] * 2))


@pytest.mark.parametrize("shape", [(1, 1), (3, 900), (900, 3), (1081, 1921)])
def test_any_size_of_frame_will_do(shape):
    frames = np.random.default_rng(0).integers(0, 60, (3, *shape, 3), np.uint8)
    assert boxes_at_last([picture(), *frames]).shape[1] == 4


def test_real_walkers_are_found(shared_data):
    folder = shared_data / "tracker" / "pets09-s2l1"
    truth, found = np.loadtxt(folder / "gt.txt", delimiter=","), []
    with Video(folder / "video.avi") as video:
        detector = MotionDetector(Lens(video.width, video.height, 55))
        for number, (_, image) in enumerate(islice(video, 150), 1):
            boxes, true = detector.detect(image, Pose()).boxes, truth[truth[:, 0] == number, 2:6]
            true[:, 2:] += true[:, :2]
            found += list(overlaps(true, boxes).max(axis=1, initial=0) > 0.3)
    assert np.mean(found) > 0.7


def test_a_real_person_who_stands_for_seconds_keeps_a_whole_box(shared_data):
    with Video(shared_data / "tracker" / "indoor" / "one-by-one.mp4") as video:
        boxes = boxes_at_last(image for _, image in islice(video, 150))
    assert (boxes[:, 3] - boxes[:, 1]).max() > 0.8 * video.height


def test_a_drawn_box_holds_its_subject_and_finds_it_again():
    detector = DrawnDetector(LENS, picture(60), Pose(), [84, 150, 60, 90])
    for n in range(1, 31):
        hidden = 15 < n < 22
        boxes = detector.detect(picture(None if hidden else 60 + 5 * n), Pose()).boxes
        assert len(boxes) == (not hidden)
    assert boxes[0] == pytest.approx([210, 90, 234, 150], abs=5)


@pytest.mark.parametrize(
    ("box", "reason"),
    [
        ([5, 5, 6, 90], "too small"),
        ([400, 0, 500, 90], "too small"),
        ([1, 2, 3], "four numbers"),
        ([50, 50, 90, 90], "nothing to follow"),
    ],
)
def test_a_useless_box_is_refused(box, reason):
    with pytest.raises(InputError, match=reason):
        DrawnDetector(LENS, np.full((240, 320, 3), 90, np.uint8), Pose(), box)
