import numpy as np
import pytest

from ml.tracking.detection import Detections
from ml.tracking.kalman import Axis
from ml.tracking.lock import Lock
from ml.tracking.tracks import MEMORY_S, Tracker
from ml.tracking.view import Lens, Pose

LENS, AHEAD = Lens(640, 480, 55), Pose()
RED, BLUE = (30, 30, 200), (200, 60, 30)


def person(x, colour=RED, score=0.9, kind=0):
    return (x - 20, 180, x + 20, 300), colour, score, kind


def see(tracker, time_s, people, pose=AHEAD):
    image = np.full((480, 640, 3), 128, np.uint8)
    for box, colour, _, _ in people:
        left, top, right, bottom = np.clip(np.nan_to_num(box), 0, 640).astype(int)
        image[top:bottom, left:right] = colour
    boxes, _, scores, kinds = ([p[i] for p in people] for i in range(4))
    found = Detections(np.reshape(boxes, (-1, 4)), np.array(scores), np.array(kinds, int))
    return tracker.update(found, image, pose, time_s)


def test_the_filter_is_the_textbook_one():
    step, noise = np.array([[1, 0.3], [0, 1]]), 5 * np.array([[0.009, 0.045], [0.045, 0.3]])
    state, spread = step @ [1, 2], step @ np.array([[3, 0.5], [0.5, 4]]) @ step.T + noise
    gain = spread[:, 0] / (spread[0, 0] + 0.7)
    state, spread = state + gain * (4 - state[0]), spread - np.outer(gain, spread[0])
    expected = (*state, *spread[0], spread[1, 1])
    assert Axis(1, 2, 3, 0.5, 4).predicted(0.3, 5).corrected(4, 0.7) == pytest.approx(expected)


def runner_m(time_s, speed=20 / 3.6, turn=3.0):
    """To and fro on 10 m, braking from the middle on, which is as fast as such turns allow."""
    top = min(speed, np.sqrt(turn * 10))
    phase = time_s % (4 * top / turn)
    sign, phase = (1, phase) if phase < 2 * top / turn else (-1, phase - 2 * top / turn)
    return sign * (top * phase - turn * phase**2 / 2)


@pytest.mark.parametrize("fps", [25, 7])
@pytest.mark.parametrize("seed", range(3))
def test_a_runner_keeps_one_track_under_a_swinging_camera_with_lost_frames(fps, seed):
    random, tracker, ids, misses = np.random.default_rng(seed), Tracker(LENS), set(), []
    for time_s in np.arange(0, 8, 1 / fps):
        if time_s > 0.5 and random.random() < 0.2:
            continue
        distance_m = np.hypot(runner_m(time_s), 4)
        pan_deg = np.degrees(np.arctan2(runner_m(time_s), 4))
        pose = Pose(pan_deg + 25 * np.sin(6 * time_s), 6 * np.sin(4 * time_s))
        half = np.degrees(np.arctan(np.array([0.3, 0.86]) / distance_m))
        sides = LENS.pixels((pan_deg, 0) + half * [[-1, 0], [0, 1], [1, 0], [0, -1]], pose)
        box = sides[range(4), (0, 1, 0, 1)] + random.normal(0, 3, 4)
        for track in see(tracker, time_s, [(box, RED, 0.9, 0)], pose):
            ids.add(track.id)
            misses.append(abs(track.angles.pan_deg - pan_deg))
    assert ids == {1} and np.percentile(misses, 95) < 2


def test_a_post_stands_still_while_the_camera_pans():
    tracker = Tracker(LENS)
    for frame in range(10):
        pose = Pose(4 * frame - 18, 0)
        tracks = see(tracker, frame / 25, [person(LENS.pixels(np.zeros(2), pose)[0])], pose)
    assert tracks[0].at(2) == pytest.approx((0, 0), abs=0.01)


def test_colours_keep_two_apart_who_meet_and_turn_back():
    tracker = Tracker(LENS)
    for frame in range(41):
        gap = 6 * abs(frame - 20)
        people = [person(320 - gap, RED), person(320 + gap, BLUE)]
        tracks = see(tracker, frame / 10, people if gap > 15 else [])
    assert {track.id: track.box[0] for track in tracks} == {1: 180, 2: 420}


def test_a_change_of_light_does_not_end_a_track():
    tracker = Tracker(LENS)
    for frame in range(30):
        tracks = see(tracker, frame / 25, [person(100 + frame, RED if frame < 15 else BLUE)])
    assert [(track.id, track.seen) for track in tracks] == [(1, True)]


def test_a_weak_box_continues_a_track_and_starts_none():
    tracker = Tracker(LENS)
    for frame in range(20):
        people = [person(100, score=0.9 if frame < 3 else 0.3), person(400, score=0.3)]
        tracks = see(tracker, frame / 10, people)
    assert [(track.box[0], track.seen) for track in tracks] == [(80, True)]


def test_bad_boxes_other_classes_and_a_clock_that_steps_back_do_no_harm():
    tracker = Tracker(LENS, [0])
    junk = [
        ((np.nan, 0, 50, 50), RED, 0.9, 0),
        ((0, 0, np.inf, 50), RED, 0.9, 0),
        ((300, 300, 300, 400), RED, 0.9, 0),
        ((400, 400, 300, 300), RED, 0.9, 0),
        person(900),
        person(400, score=np.nan),
        person(500, kind=2),
    ]
    for time_s in (0, 0.1, 0.1, 0.05, 0.2):
        tracks = see(tracker, time_s, [*junk, person(100)])
    assert [track.box for track in tracks] == [person(100)[0]]
    (hidden,) = see(tracker, 0.3, [person(100)], Pose(np.nan, 0))
    assert not hidden.seen and np.isfinite(hidden.at(1)).all()


def test_one_thing_under_two_classes_is_one_track():
    tracker = Tracker(LENS)
    for frame in range(9):
        truck = person(101, score=0.9 if frame % 3 == 2 else 0.6, kind=7)
        tracks = see(tracker, frame / 10, [person(100, score=0.8, kind=2), truck])
    assert [track.kind for track in tracks] == [2]


def followed(frames, fps=10):
    """The lock's track in each frame, after a click on the first track."""
    tracker, lock, found = Tracker(LENS), None, []
    for frame, people in enumerate(frames):
        if tracks := see(tracker, frame / fps, people):
            lock = lock or Lock(tracks[0])
        found.append(lock.update(tracks) if lock else None)
    return found


def test_the_lock_comes_out_from_behind_someone_of_the_same_colours():
    frames = [[person(100 + 8 * n)] * (abs(n - 25) > 7) + [person(300)] for n in range(50)]
    found = followed(frames)
    assert {track.id for track in found[1:]} == {1}
    assert not found[25].seen and found[-1].box == person(492)[0]


@pytest.mark.parametrize(("colour", "heir"), [(RED, True), (BLUE, False)])
def test_after_a_long_absence_only_a_like_newcomer_takes_over(colour, heir):
    absence = [[person(400)]] * round(10 * MEMORY_S + 5)
    found = followed(
        [[person(300), person(400)]] * 10 + absence + [[person(310, colour), person(400)]] * 5
    )
    assert found[-6] is None
    assert (found[-1] and found[-1].id) == (3 if heir else None)


def test_the_lock_goes_back_to_its_own_track_when_that_is_seen_again():
    stray = ((320, 240, 350, 290), RED, 0.9, 0)
    found = followed([[person(300)]] * 10 + [[stray]] * 3 + [[person(300), stray]] * 3)
    assert [track.id for track in found[9:]] == [1, 1, 2, 2, 1, 1, 1]
