"""The GRBL driver against a fake: on a pseudo-terminal, and in simulated time for what is timed."""

import contextlib
from types import SimpleNamespace

import numpy as np
import pytest

from hardware.follow.loop import Follower
from hardware.follow.settings import FollowSettings
from hardware.mounts import MountConfig, open_mount, stepper
from ml.tracking.motion import MotionDetector
from ml.tracking.view import Lens
from tests.hardware.mounts.boards import Cable, drive_until
from tests.hardware.mounts.fake_grbl import FakeGrbl
from tests.servers import eventually

STEP_DEG = 0.225
TICK_S = 0.002


@pytest.fixture
def cable(tmp_path):
    return Cable(tmp_path / "tty")


@pytest.fixture
def connect(cable):
    with contextlib.ExitStack() as stack:

        def connect(settings=()):
            grbl = stack.enter_context(FakeGrbl(settings).plugged(cable))
            mount = stack.enter_context(open_mount(MountConfig(board="grbl", port=cable.port)))
            eventually(lambda: mount.state().connected)
            mount.set_zero()
            return grbl, mount

        yield connect


class Bench:
    """The driver and the fake, with each byte taking a tick to cross."""

    def __init__(self, monkeypatch, settings=()):
        self.now_s, self.grbl = 0.0, FakeGrbl(settings)
        monkeypatch.setattr(stepper, "time", SimpleNamespace(monotonic=lambda: self.now_s))
        self.mount = open_mount(MountConfig(board="grbl", port="bench"))
        self.run(0.2)
        self.mount.set_zero()

    def run(self, seconds, dps=None, sent=lambda data: data, heard=lambda data: data):
        for _ in range(round(seconds / TICK_S)):
            self.now_s += TICK_S
            if dps:
                self.mount.drive(*dps)
            message = sent(self.mount.speak(self.now_s))
            for line in heard(self.grbl.take_output()).splitlines():
                self.mount.hear(line, self.now_s)
            self.grbl.receive(message)
            self.grbl.advance(TICK_S)


@pytest.mark.parametrize("dps", [(0.5, 0), (10, -3), (-80, 20), (100, 100), (180, 0)])
def test_a_speed_is_held_from_a_short_queue(monkeypatch, dps):
    bench = Bench(monkeypatch)
    bench.run(0.6, dps)
    before = bench.grbl.steps
    bench.run(2, dps)
    expected = np.minimum(dps, 0.165 * 720)
    assert (bench.grbl.steps - before) * STEP_DEG / 2 == pytest.approx(expected, rel=0.02, abs=0.15)
    assert bench.mount.state().speed_dps == pytest.approx(expected, rel=0.05, abs=2.5)
    assert bench.grbl.most_queued <= 8 and bench.mount.state().zeroed


@pytest.mark.parametrize("ramp", [100.0, 720.0, 3000.0])
@pytest.mark.parametrize("driven_s", [0.02, 0.1, 0.5, 0.512])
def test_the_queue_runs_out_in_a_quarter_second_when_the_host_dies(monkeypatch, ramp, driven_s):
    bench = Bench(monkeypatch, {120: ramp, 121: ramp})
    bench.run(driven_s, (180, -60))
    assert bench.grbl.mode == "Jog"
    bench.run(0.26, sent=lambda _: b"")
    assert bench.grbl.mode == "Idle"


def test_a_subject_that_turns_about_is_followed_without_losing_the_zero(monkeypatch):
    bench, rng = Bench(monkeypatch), np.random.default_rng(0)
    for _ in range(60):
        bench.run(rng.uniform(0.02, 0.15), tuple(rng.choice([0, 1, 1, 1]) * rng.normal(0, 60, 2)))
    bench.run(0.5)
    assert bench.mount.state().zeroed and bench.grbl.mode == "Idle"
    assert bench.mount.state().pose == pytest.approx(bench.grbl.steps * STEP_DEG)


def test_a_halt_cancels_even_a_jog_that_was_on_its_way(monkeypatch):
    bench, held = Bench(monkeypatch), []
    bench.run(TICK_S, (90, 0), sent=lambda data: held.append(data) or b"")
    bench.mount.halt()
    assert bench.mount.speak(bench.now_s).startswith(b"\x85")
    bench.grbl.receive(held[0].replace(b"X0.", b"X90."))
    bench.run(0.15)
    assert b"X90." in bench.grbl.lines[-1]
    assert bench.grbl.mode == "Idle" and bench.grbl.steps[0] * STEP_DEG < 2


def test_a_garbled_jog_is_cancelled_and_a_lost_answer_is_survived(monkeypatch):
    bench = Bench(monkeypatch)
    bench.run(0.05, (20, 0), sent=lambda data: data.replace(b"Y0.", b"Y90"))
    bench.run(0.3, (20, 0))
    assert 0 < bench.grbl.steps[1] * STEP_DEG < 3 and not bench.mount.state().zeroed
    bench.run(0.1, (20, 0), heard=lambda data: data.replace(b"ok", b"\xff\x00<"))
    bench.run(1, (20, 0))
    assert bench.mount.state().speed_dps == pytest.approx((20, 0), abs=3)


@pytest.mark.parametrize(
    "settings", [{}, {100: 250.0, 101: 80.0, 120: 10.0, 121: 30.0}, {13: 1}, {10: 2}]
)
def test_angles_follow_the_steps_whatever_grbl_calls_them(connect, settings):
    grbl, mount = connect(settings)
    drive_until(mount, 45, -20, lambda state: state.pose.pan_deg > 4)
    mount.halt()
    eventually(lambda: grbl.mode == "Idle" and mount.state().speed_dps == (0, 0))
    eventually(lambda: mount.state().pose == pytest.approx(grbl.steps * STEP_DEG))
    assert grbl.steps[1] < 0 and mount.state().zeroed and not mount.home()
    assert all(line == b"$$" or line.startswith(b"$J=") for line in grbl.lines)


@pytest.mark.parametrize("banner", [b"\r\nGrbl 1.1h ['$' for help]\r\n", b"\xf0l 1.1h\r\n"])
def test_a_reset_clears_the_zero_even_if_its_banner_is_cut(connect, banner):
    grbl, mount = connect()
    drive_until(mount, 45, 0, lambda state: state.pose.pan_deg > 4)
    assert mount.state().zeroed
    with grbl.lock:
        grbl.power_up(banner)
    eventually(lambda: (state := mount.state()).connected and not state.zeroed)
    drive_until(mount, -45, 0, lambda _: grbl.steps[0] < -5)


def test_it_reconnects_after_being_unplugged(cable):
    with open_mount(MountConfig(board="grbl", port=cable.port)) as mount:
        for _ in range(2):
            eventually(lambda: "unplugged" in mount.state().fault)
            with FakeGrbl().plugged(cable) as grbl:
                drive_until(mount, 45, 0, lambda _, grbl=grbl: grbl.steps[0] > 5)
                assert not mount.state().zeroed
                mount.set_zero()


def test_homing_unlocks_it_and_a_halt_breaks_homing_off(connect):
    grbl, mount = connect({22: 1})
    assert "locked" in mount.state().fault and not mount.state().zeroed
    grbl.homing_may_end = False
    assert mount.home()
    eventually(lambda: grbl.mode == "Home")
    mount.halt()
    eventually(lambda: (state := mount.state()).connected and "was stopped" in state.fault)
    assert not mount.state().zeroed

    grbl.homing_may_end = True
    assert mount.home()
    eventually(lambda: mount.state().zeroed)
    assert mount.state().pose == pytest.approx((-90, -30)) and not mount.state().fault
    assert grbl.lines.count(b"$H") == 2


def test_a_limit_alarm_holds_until_it_is_cleared(monkeypatch):
    bench = Bench(monkeypatch)
    bench.run(0.3, (45, 0))
    bench.grbl.hit_limit()
    bench.run(2, (45, 0))
    assert "end switch" in bench.mount.state().fault and not bench.mount.state().zeroed
    assert bench.grbl.frozen and bench.mount.may_be_silent(bench.now_s)
    bench.mount.clear_fault()
    bench.run(0.3)
    assert bench.grbl.mode == "Idle" and not bench.mount.state().fault


def test_a_feed_hold_is_a_fault_until_it_is_cleared(monkeypatch):
    bench = Bench(monkeypatch)
    bench.grbl.mode = "Hold:0"
    bench.run(0.1)
    assert "Hold" in bench.mount.state().fault
    bench.mount.clear_fault()
    bench.run(0.1)
    assert not bench.mount.state().fault and bench.mount.state().zeroed


def follower_of(mount, **settings):
    return Follower(mount, MotionDetector(Lens(64, 48, 55)), FollowSettings(**settings))


@pytest.mark.parametrize("ramp", [100, 720])
def test_a_follower_brakes_for_its_limits_with_grbls_own_acceleration(monkeypatch, ramp):
    bench = Bench(monkeypatch, {120: ramp, 121: 720})
    state = bench.mount.state()
    assert state.acceleration_dps2 == pytest.approx((ramp, 720), rel=0.001)
    assert state.top_speed_dps.pan_deg == pytest.approx(0.165 * ramp, rel=0.001)
    follower = follower_of(bench.mount, pan_max_deg=30, jog_speed_dps=180)
    follower.jog(1, 0)
    for _ in range(150):
        follower.steer(bench.now_s)
        bench.run(0.02)
    assert bench.mount.state().pose.pan_deg == pytest.approx(30, abs=2 * STEP_DEG)


def test_homing_is_a_mode_of_its_own(monkeypatch):
    bench = Bench(monkeypatch, {22: 1})
    follower = follower_of(bench.mount)
    assert bench.mount.home() and follower.status().mode == "homing"
    bench.mount.halt()
    assert follower.status().mode == "resting"
