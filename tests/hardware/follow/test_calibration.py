import pytest

from hardware.follow.axes import Axes
from hardware.follow.calibration import LONGEST_DELAY_S, NOD_S
from hardware.follow.settings import FollowSettings
from hardware.simulated.runner import Runner
from ml.tracking.view import Pose


def calibrated(rig):
    rig.follower.calibrate()
    rig.run(2 * NOD_S + LONGEST_DELAY_S + 0.1)
    (event,) = rig.events("calibrated", "calibration_failed")
    return event


@pytest.mark.parametrize(
    ("view_deg", "delay_s", "axes", "start"),
    [
        (70, 0.24, Axes(-1, 1), Pose()),
        (30, 0.04, Axes(1, -0.5, swapped=True), Pose()),
        (48, 0.7, Axes(-1, -1), Pose(100, 28)),
    ],
)
def test_calibration_finds_what_was_planted(bench, view_deg, delay_s, axes, start):
    planted = {"view_deg": view_deg, "delay_s": delay_s, "axes": axes, "start": start, "fps": 12.5}
    rig = bench(Runner(distance_m=8), rig=planted)
    assert calibrated(rig).kind == "calibrated"
    found = rig.follower.settings
    assert found.view_deg == pytest.approx(view_deg, rel=0.03)
    assert found.video_delay_s == pytest.approx(delay_s, abs=0.015)
    assert Axes.of(found) == pytest.approx(axes, rel=0.03)
    assert found.axes_confirmed and FollowSettings(**found.model_dump()) == found


def test_a_miswired_rig_follows_once_it_is_calibrated(bench):
    walker = Runner(speed_kmh=4, distance_m=6, track_m=4)
    rig = bench(walker, rig={"axes": Axes(-1, -1, True), "delay_s": 0.2, "fps": 12.5})
    assert "axes swapped, pan reversed, tilt reversed" in calibrated(rig).message
    rig.follower.follow_anyone()
    rig.run(2.5)
    assert rig.error_deg(walker) < 3


@pytest.mark.parametrize(
    ("trouble", "reason"),
    [
        ({"textured": False}, "too little detail"),
        ({"rig": {"axes": Axes(1, 0)}}, "did not move with the second motor"),
        ({"tilt_min_deg": 0, "tilt_max_deg": 0}, "no room"),
        ({"rig": {"fps": 2}}, "Too few frames"),
    ],
)
def test_a_calibration_that_fails_says_why_and_changes_nothing(bench, trouble, reason):
    rig = bench(**trouble | {"rig": {"fps": 6} | trouble.get("rig", {})})
    before = rig.follower.settings
    event = calibrated(rig)
    assert event.kind == "calibration_failed" and reason in event.message
    assert rig.follower.settings == before and rig.mode == "resting"
