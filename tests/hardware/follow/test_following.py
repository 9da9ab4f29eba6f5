from itertools import groupby

import numpy as np
import pytest

from hardware.follow.eye import tracked_classes
from hardware.follow.settings import FollowSettings
from hardware.operations import TrialParams
from hardware.simulated.runner import Runner, angles_of
from hardware.simulated.scene import Pillar
from hardware.simulated.trial import run_trial
from ml.core.context import Context
from ml.core.errors import InputError
from ml.tracking.detection import Detections

WALKER = Runner(speed_kmh=5, distance_m=5, phase=0.22)


class Standing:
    """A person and a dog at fixed angles, in boxes that shake by a pixel or two."""

    name, classes = "Standing", ("person", "dog")

    def __init__(self):
        self.random, self.lens = np.random.default_rng(0), None

    def detect(self, image, pose):
        centres = self.lens.pixels(np.array([[4.0, 0], [-12, -5]]), pose)
        boxes = np.tile(centres, 2) + np.array([-30, -80, 30, 80])
        return Detections(boxes + self.random.normal(0, 1.5, (2, 4)), np.ones(2), np.arange(2))


def standing(bench, **settings):
    detector = Standing()
    rig = bench(detector=detector, **settings)
    detector.lens = rig.camera.lens
    rig.follower.follow_anyone()
    return rig


@pytest.mark.parametrize("go_home", [True, False])
def test_on_a_loss_it_coasts_and_waits_and_goes_home(bench, go_home):
    rig = bench(WALKER, coast_s=0.5, wait_s=0.4, go_home=go_home)
    rig.follower.follow(rig.run(0.4)[-1].tracks[0].id)
    rig.run(1.2)
    rig.scene.things.clear()
    vanished_deg = rig.pose.pan_deg
    seen = [(rig.mode, rig.pose.pan_deg) for _ in rig.sights(2)]
    modes = [mode for mode, _ in groupby(mode for mode, _ in seen)]
    assert modes == ["following", "coasting", "waiting", *["returning"] * go_home, "resting"]
    assert max(pan for _, pan in seen) > vanished_deg + 4
    assert (abs(rig.pose.pan_deg) < 0.4) == go_home
    assert [event.kind for event in rig.events("lock", "loss")] == ["lock", "loss"]


def test_it_keeps_its_subject_past_another_and_behind_a_pillar(bench):
    other = Runner(6, 7, phase=0.66, shirt=(40, 190, 235))
    rig = bench(WALKER, other, Pillar(right_m=1.6, distance_m=4, width_m=0.5))
    rig.follower.follow(max(rig.run(0.4)[-1].tracks, key=lambda track: track.size_deg).id)
    rig.run(3.4)
    assert rig.mode == "following" and rig.error_deg(WALKER) < 3 and not rig.events("loss")


@pytest.mark.parametrize("believed_s", [0.06, 0.14])
def test_a_wrong_video_delay_does_not_make_it_swing(bench, believed_s):
    rig = bench(WALKER, video_delay_s=believed_s)
    rig.follower.follow_anyone()
    rig.run(1.2)
    assert max(rig.error_deg(WALKER) for _ in rig.sights(1.5)) < 3


def test_it_follows_before_a_blank_wall_by_the_pose_alone(bench):
    rig = bench(WALKER, textured=False)
    rig.follower.follow_anyone()
    rig.run(1)
    assert max(rig.error_deg(WALKER) for _ in rig.sights(1.5)) < 3


def test_the_class_filter_chooses_the_subject(bench):
    rig = standing(bench, classes=("Dog",))
    assert [track.kind for track in rig.run(1)[-1].tracks] == [1]
    assert rig.pose == pytest.approx((-12, -5), abs=1)


def test_the_dead_zone_leaves_the_camera_still(bench):
    rig = standing(bench, dead_zone_deg=5)
    rig.run(1)
    assert rig.mode == "following" and not np.any(rig.sent)


def test_smoothing_calms_the_camera(bench):
    shakes = []
    for smoothing in (0, 1):
        rig = standing(bench, dead_zone_deg=0, smoothing=smoothing)
        rig.run(2.5)
        shakes.append(np.std(rig.sent[-50:]))
    assert shakes[1] < shakes[0] / 2


def test_the_papers_controller_moves_in_bursts(bench):
    rig = bench(WALKER, controller="paper")
    rig.follower.follow_anyone()
    rig.run(2.6)
    moving = [any(speeds) for speeds in rig.sent]
    assert sum(is_moving for is_moving, _ in groupby(moving)) >= 2 and np.mean(moving) < 0.5


def test_a_box_drawn_on_an_old_frame_is_followed(bench):
    rig = bench(WALKER)
    sight = rig.run(1.6)[5]
    corners = WALKER.centre(sight.taken_s) + np.array([[-0.3, 0.9, 0], [0.3, -0.9, 0]])
    box = sight.lens.pixels(angles_of(corners), sight.pose).ravel().tolist()
    with pytest.raises(InputError, match="too old"):
        rig.follower.follow_box(-5, box)
    rig.follower.follow_box(sight.number, box)
    rig.run(1.5)
    assert "Drawn" in rig.follower.status().detector and rig.error_deg(WALKER) < 3
    rig.follower.release()
    assert "Motion" in rig.follower.status().detector


def test_a_mistyped_class_warns_and_blinds_nobody(bench):
    rig = standing(bench, classes=("people",))
    assert rig.run(0.3)[-1].tracks
    assert "no class 'people'" in rig.follower.status().warning


def test_the_default_classes_suit_any_model():
    assert tracked_classes(FollowSettings().classes, ["dog", "person"]) == ([1], "")
    assert tracked_classes(FollowSettings().classes, ["class 0", "class 1"]) == (None, "")


def test_a_trial_gives_both_ends_of_its_first_lock(tmp_path):
    metrics = run_trial(TrialParams(duration_s=1), Context(tmp_path, 1)).metrics
    assert metrics["lock_held_s"].value == pytest.approx(metrics["lock_time_s"].value + 0.2)
