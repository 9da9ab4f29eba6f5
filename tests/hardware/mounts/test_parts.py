import pytest
from pydantic import ValidationError

from hardware.mounts import MountConfig
from hardware.mounts.history import PoseHistory
from hardware.mounts.uno import _BoardClock
from hardware.mounts.uno_protocol import encode
from ml.tracking.view import Pose


def test_a_pose_is_interpolated_and_carried_only_briefly_past_the_newest():
    history = PoseHistory()
    assert history.at(1) == (0, 0)
    history.add(1.0, Pose(10, 0))
    history.add(1.1, Pose(20, -4), Pose(100, -40))
    assert history.at(0) == (10, 0)
    assert history.at(1.025) == pytest.approx((12.5, -1))
    assert history.at(1.12) == pytest.approx((22, -4.8))
    assert history.at(60) == pytest.approx((25, -6))
    history.shift(Pose(20, -4))
    assert history.at(1.0) == (-10, 4)


def test_old_and_superseded_reports_are_dropped():
    history = PoseHistory()
    for time_s in range(100):
        history.add(time_s, Pose(time_s, 0))
    history.add(98, Pose(7, 0))
    assert history.at(0) == (94, 0) and history.at(99) == (7, 0)


def test_a_late_report_keeps_its_true_time_across_the_clocks_wrap():
    clock = _BoardClock()
    delays_s = [0, 0.03, 0.01, 0, 0.08, 0.06]
    times_s = [
        clock.host_s((65_490 + 20 * index) % 2**16, 500 + 0.02 * index + delay_s)
        for index, delay_s in enumerate(delays_s)
    ]
    assert times_s == pytest.approx([500 + 0.02 * index for index in range(6)], abs=1e-6)


def test_the_checksum_is_the_documented_one():
    assert encode("123456789") == b"#123456789*31C3\n"  # CRC-16/XMODEM's check value


def test_a_speed_that_the_uno_cannot_step_is_refused():
    with pytest.raises(ValidationError, match=r"112\.5°/s"):
        MountConfig(port="COM3", microsteps=32, tilt_gearing=5)
