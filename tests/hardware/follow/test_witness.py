"""Following stops when the picture does not answer the motors, and only then."""

import pytest

from hardware.follow.axes import Axes
from hardware.simulated.runner import Runner


@pytest.mark.parametrize(
    ("axes", "reason"),
    [
        (Axes(-1, 1), "wrong way when the mount turned in pan"),
        (Axes(1, -1), "wrong way when the mount turned in tilt"),
        (Axes(0, 0), "did not move"),
    ],
)
def test_a_picture_that_contradicts_the_motors_stops_following(bench, axes, reason):
    rig = bench(Runner(), rig={"axes": axes})
    rig.follower.follow_anyone()
    rig.run(1.6)
    assert reason in rig.events("stopped")[0].message
    assert rig.mode == "resting" and rig.mount.state().speed_dps == (0, 0)
    assert abs(rig.mount.state().pose.pan_deg) < 60


@pytest.mark.parametrize(("textured", "delay_s"), [(False, 0.1), (True, 0.16)])
def test_neither_a_blank_wall_nor_a_misjudged_delay_is_a_fault(bench, textured, delay_s):
    rig = bench(Runner(speed_kmh=20), textured=textured, rig={"delay_s": delay_s})
    rig.follower.follow_anyone()
    pans_deg = [sight.pose.pan_deg for sight in rig.sights(2)]
    assert max(pans_deg) - min(pans_deg) > 30 and not rig.events("stopped")
