"""What the follower may do with the motors, whatever it is asked and whatever fails."""

import math

import numpy as np
import pytest

from hardware.follow.control import limited
from hardware.follow.loop import SLOW_JOG_DPS, STALE_S
from hardware.follow.settings import FollowSettings
from hardware.simulated import mount as simulated
from hardware.simulated.mount import STEP_DEG
from hardware.simulated.rig import STEER_HZ
from hardware.simulated.runner import Runner
from ml.core.errors import InputError
from ml.tracking.detection import Detections
from ml.tracking.view import Pose

FEW_FRAMES = {"fps": 4}


def test_a_follower_starts_at_rest_and_sends_nothing(bench):
    rig = bench(Runner())
    assert rig.run(0.5)[-1].tracks
    assert rig.mode == "resting" and not rig.sent


@pytest.mark.parametrize("way", [1, -1])
def test_a_full_jog_brakes_for_the_soft_limits(bench, way):
    rig = bench(rig=FEW_FRAMES, jog_speed_dps=180, pan_min_deg=-60, pan_max_deg=60)
    rig.follower.jog(way, way)
    rig.run(2)
    poses = way * np.array([rig.camera.true_pose(t) for t in np.arange(0, 2, 0.005)])
    limits = (60, 45 if way > 0 else 30)
    assert poses.max(axis=0) == pytest.approx(limits, abs=STEP_DEG)
    assert np.abs(rig.sent).max() > 140


def test_a_mount_that_is_weaker_than_the_settings_still_keeps_the_soft_limits(bench, monkeypatch):
    monkeypatch.setattr(simulated, "ACCELERATION_DPS2", 100)
    monkeypatch.setattr(simulated, "SPEED_DPS", 60)
    rig = bench(rig={"fps": 2}, pan_max_deg=80)
    rig.follower.go_to(Pose(170, 45))
    rig.run(3)
    poses = np.array([rig.camera.true_pose(t) for t in np.arange(1.1, 3, 0.005)])
    assert poses.max(axis=0) == pytest.approx((80, 45), abs=2 * STEP_DEG)
    assert np.abs(rig.sent).max() == 60


@pytest.mark.parametrize("tilt", [0, 0.1])
def test_a_jog_that_is_let_go_ends_on_the_mounts_own_ramp(bench, tilt):
    rig = bench(rig={"fps": 2}, max_acceleration_dps2=20)
    rig.follower.jog(1, tilt)
    rig.run(2.2)
    released_deg = rig.pose.pan_deg
    rig.follower.jog(0, tilt)
    rig.run(1)
    assert 0.5 < rig.pose.pan_deg - released_deg < 2  # 40°/s takes 1.1° at 720°/s²


def test_commands_keep_to_the_speed_and_acceleration_limits(bench):
    rig = bench(rig=FEW_FRAMES, max_speed_dps=50, max_acceleration_dps2=200)
    rig.run(0.1)
    rig.follower.go_to(Pose(40, 500))
    rig.run(2)
    assert np.abs(rig.sent).max() == pytest.approx(50)
    assert np.abs(np.diff(rig.sent, axis=0, prepend=0)).max() <= 200 / STEER_HZ + 1e-6
    assert rig.pose == pytest.approx((40, 45), abs=0.4) and rig.mode == "resting"


def test_beyond_a_limit_only_the_way_back_is_open():
    settings, beyond = FollowSettings(pan_max_deg=10), Pose(30, 0)
    assert limited(Pose(5, 0), Pose(), 0.02, beyond, settings) == (0, 0)
    assert limited(Pose(-5, 0), Pose(), 0.02, beyond, settings) == (-5, 0)


def test_after_a_board_reset_it_rests_and_only_jogs_slowly_until_zeroed(bench):
    rig = bench(Runner())
    rig.follower.follow_anyone()
    rig.run(1)
    rig.mount.reset()
    stood = rig.pose
    rig.run(0.5)
    assert rig.mode == "resting" and rig.pose == stood
    assert "set zero" in rig.events("stopped")[0].message
    follower = rig.follower
    for command in (follower.follow_anyone, follower.calibrate, lambda: follower.go_to(Pose())):
        with pytest.raises(InputError, match="set zero"):
            command()
    rig.sent.clear()
    follower.jog(1, 0)
    rig.run(0.3)
    assert np.abs(rig.sent).max() == SLOW_JOG_DPS
    follower.jog(0, 0)
    rig.run(0.1)
    rig.mount.set_zero()
    follower.follow_anyone()
    rig.run(1.2)
    assert rig.error_deg(rig.scene.things[0]) < 3


def test_an_unplugged_camera_stops_following_for_good(bench):
    rig = bench(Runner(), coast_s=0.2)
    rig.follower.follow_anyone()
    rig.run(1)
    rig.camera.unplug()
    rig.run(0.7)
    assert rig.mount.state().speed_dps == (0, 0)
    rig.run(STALE_S)
    assert "no video" in rig.events("stopped")[0].message
    with pytest.raises(InputError, match="no video"):
        rig.follower.follow_anyone()
    stood = rig.pose
    rig.camera.plug()
    assert rig.run(0.4) and rig.mode == "resting" and rig.pose == stood


@pytest.mark.parametrize("fault", ["unplug", "press_emergency_stop"])
def test_a_fault_of_the_mount_drops_the_order(bench, fault):
    rig = bench(rig=FEW_FRAMES)
    rig.follower.go_to(Pose(150, 0))
    rig.run(0.3)
    getattr(rig.mount, fault)()
    rig.run(0.1)
    assert rig.events("stopped")[0].message == rig.mount.state().fault
    rig.mount.plug()
    rig.mount.clear_fault()
    stood = rig.pose
    rig.run(0.5)
    assert rig.pose == stood


class Spoiling:
    """One good box, which turns into numbers that are not."""

    name, classes, calls = "Spoiling", ("thing",), 0

    def detect(self, image, pose):
        self.calls += 1
        box = [400, 200, 440, 280] if self.calls < 5 else [math.nan, 200, math.inf, 280]
        return Detections(np.array([box], float), np.ones(1), np.zeros(1, int))


def test_a_nan_never_reaches_the_mount(bench):
    rig = bench(detector=Spoiling(), coast_s=0.3)
    rig.follower.follow_anyone()
    rig.run(1)
    assert np.any(rig.sent) and np.isfinite(rig.sent).all() and rig.mode == "waiting"
    for command in (
        lambda: rig.follower.jog(math.nan, 0),
        lambda: rig.follower.jog(0, 2),
        lambda: rig.follower.go_to(Pose(math.inf, 0)),
        lambda: rig.follower.follow_box(20, [math.nan, 0, 50, 50]),
        lambda: rig.follower.follow(999),
    ):
        with pytest.raises(InputError):
            command()
    nonsense = Pose(math.nan, math.inf)
    assert limited(nonsense, Pose(), 0.02, nonsense, FollowSettings()) == (0, 0)
