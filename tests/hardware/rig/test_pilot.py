"""Commands against the real follow loop and the simulated devices, in simulated time."""

import uuid

import pytest

from hardware.follow.axes import changed
from hardware.follow.settings import FollowSettings
from hardware.rig import frames, protocol
from hardware.rig.guard import SILENT_S
from hardware.rig.pilot import JOG_S, Pilot
from hardware.simulated.mount import SimulatedMount
from ml.core.errors import InputError
from ml.tracking.motion import MotionDetector
from ml.tracking.view import Lens

ADA, BOB = (protocol.Sender(client=n, user=uuid.uuid4(), name=n) for n in ("ada", "bob"))


def config(**settings):
    return protocol.Config(
        rig=uuid.uuid4(),
        name="Rig",
        settings=FollowSettings(**settings),
        presets=[protocol.Preset(name="Gate", pan_deg=18, tilt_deg=9)],
        store_video=False,
        store_snapshots=False,
    )


class Bench:
    def __init__(self):
        self.now_s, self.told = 100.0, []
        self.mount = SimulatedMount(lambda: self.now_s)
        self.pilot = Pilot(self.mount, MotionDetector(Lens(64, 48, 55)), self.told.append)
        self.pilot.configure(config())
        self.guard = self.pilot.guard

    def order(self, kind, sender=ADA, age_s=0, **fields):
        command = {"type": kind, "seen_s": self.now_s - age_s} | fields
        return protocol.Order(sender=sender, command=command)

    def ask(self, kind, *args, **fields):
        order = self.order(kind, *args, **fields)
        if kind == "stop":
            self.pilot.stop(order, self.now_s)
        return self.pilot.obey(order, self.now_s).error

    def wait(self, seconds, linked=True):
        for _ in range(round(seconds * 50)):
            self.now_s += 0.02
            if linked:
                self.guard.heard_s = self.now_s
            self.pilot.tick(self.now_s)

    @property
    def pan_dps(self):
        return self.mount.state().speed_dps.pan_deg


@pytest.fixture
def bench():
    bench = Bench()
    assert bench.ask("take") is bench.ask("motion", on=True) is None
    return bench


def test_a_rig_starts_with_motion_off_and_nobody_in_control():
    bench = Bench()
    assert bench.ask("motion", on=True) == bench.ask("jog", pan=1) == "control"
    assert bench.ask("take") is None
    assert bench.ask("jog", pan=1) == bench.ask("preset", name="Gate") == "refused"
    bench.wait(1)
    assert bench.mount.state().pose == (0, 0)


@pytest.mark.parametrize("age_s", [1.5, -5])
def test_a_late_command_is_discarded_but_a_late_stop_is_not(bench, age_s):
    assert bench.ask("jog", ADA, age_s, pan=1) == "late"
    bench.wait(0.2)
    assert bench.mount.state().pose == (0, 0)
    assert bench.ask("jog", pan=1, seen_s=None) == "invalid"
    assert bench.ask("jog", pan=1) is bench.ask("jog", ADA, age_s) is None
    assert bench.pilot.follower.status().mode == "resting"
    assert bench.ask("stop", BOB, age_s) is None
    assert (bench.guard.stopped_by, bench.guard.motion) == ("bob", False)


def test_a_jog_lasts_only_while_it_is_refreshed(bench):
    for _ in range(10):
        bench.ask("jog", pan=1)
        bench.wait(0.1)
    assert bench.pan_dps == 40
    bench.wait(JOG_S + 0.1)
    assert bench.pan_dps == 0


def test_a_jogs_expiry_does_not_end_the_move_that_followed_it(bench):
    bench.ask("jog", pan=-1)
    bench.ask("preset", name="Gate")
    bench.wait(2)
    assert bench.mount.state().pose == pytest.approx((18, 9), abs=0.5)


def test_stop_holds_until_a_reset_that_has_seen_it_and_wakes_no_old_order(bench):
    bench.ask("go_to", pan_deg=150, tilt_deg=0)
    bench.wait(0.2)
    bench.ask("stop", BOB)
    bench.wait(0.4)
    stopped_at = bench.mount.state().pose
    assert bench.ask("motion", on=True) == bench.ask("jog", pan=1) == "refused"
    assert bench.ask("reset", ADA, 0.5) == "late"
    assert bench.ask("reset", BOB) is None
    assert not bench.guard.motion
    assert bench.ask("motion", on=True) is None
    bench.wait(1)
    assert 0 < stopped_at.pan_deg < 100 and bench.mount.state().pose == stopped_at


def test_commands_that_were_waiting_when_stop_came_move_nothing(bench):
    waiting = [bench.order("reset"), bench.order("motion", on=True), bench.order("jog", pan=1)]
    bench.pilot.stop(bench.order("stop", BOB), bench.now_s + 0.001)
    assert all(bench.pilot.obey(order, bench.now_s + 0.002).error for order in waiting)
    bench.guard.drive(50, 50)
    bench.wait(0.2)
    assert bench.mount.state().pose == (0, 0)


def test_a_take_over_must_be_meant_and_switches_motion_off(bench):
    assert bench.ask("take", BOB) == bench.ask("jog", BOB, pan=1) == "control"
    assert bench.ask("take", BOB, force=True) is None
    assert (bench.guard.holder, bench.guard.motion) == (BOB, False)
    assert bench.ask("motion", on=True) == "control"


def test_a_silent_link_ends_control_and_motion(bench):
    bench.pilot.configure(config(max_speed_dps=10))
    bench.ask("go_to", pan_deg=150, tilt_deg=0)
    bench.wait(0.5)
    assert bench.pan_dps == 10
    bench.wait(SILENT_S + 0.2, linked=False)
    assert (bench.guard.holder, bench.guard.motion, bench.pan_dps) == (None, False, 0)


def test_a_timed_lease_is_renewed_by_commands_and_then_lapses(bench):
    bench.ask("take", hold_s=1)
    for _ in range(3):
        bench.wait(0.6)
        assert bench.ask("release") is None
    bench.wait(1.1)
    assert (bench.guard.holder, bench.guard.motion) == (None, False)


def test_the_mounts_own_emergency_stop_needs_a_reset_and_motion_on(bench):
    bench.mount.press_emergency_stop()
    bench.wait(0.1)
    assert not bench.guard.motion and "emergency stop" in bench.told[-1].text
    assert bench.ask("set_zero") == "refused"
    assert bench.ask("reset") is bench.ask("motion", on=True) is bench.ask("jog", pan=1) is None


def test_a_click_picks_from_the_frame_that_it_names():
    shown, telemetry = (
        frames.Shown(),
        protocol.Telemetry(time_s=0, pose_deg=(0, 0), speed_dps=(0, 0)),
    )
    places = [{1: 100, 2: 400}, {1: 400, 2: 100}, {1: 100, 2: 120}]
    for number, lefts in enumerate(places):
        boxes = [
            protocol.Box(track=track, label="", score=1, box=(x, 0, x + 50, 100), seen=True)
            for track, x in lefts.items()
        ]
        fields = {"time_s": 0, "captured_unix_s": 0, "width": 640, "height": 480, "detector": ""}
        shown.add(
            protocol.FrameInfo(
                number=number, tracks=boxes, followed=None, telemetry=telemetry, **fields
            )
        )

    def picked(frame, x):
        return shown.picked(protocol.Pick(type="pick", frame=frame, x=x, y=50))

    assert [picked(0, 120), picked(1, 120), picked(0, 90)] == [1, 2, 1]
    assert [picked(2, 126), picked(2, 144)] == [1, 2]
    with pytest.raises(InputError, match="Nothing is tracked"):
        picked(0, 270)
    with pytest.raises(InputError, match="too old"):
        picked(9, 120)


def test_a_real_rig_follows_only_once_its_axes_are_confirmed(bench):
    assert bench.ask("follow_anyone") == "refused" and bench.ask("calibrate") is None
    bench.pilot.configure(config(axes_confirmed=True))
    assert bench.ask("follow_anyone") is None


def test_a_preset_is_the_same_place_before_the_server_has_a_calibration(bench):
    follower = bench.pilot.follower
    follower.configure(changed(follower.settings, {"flip_pan": True, "swap_axes": True}))
    bench.ask("preset", name="Gate")
    bench.wait(2)
    assert bench.mount.state().pose == pytest.approx((18, 9), abs=0.5)
