"""The real firmware under simavr, driven through the real pyserial driver."""

import contextlib
import math
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
import serial

from hardware import firmware
from hardware.mounts import MountConfig, link, open_mount
from hardware.mounts.uno_protocol import decode_report, encode
from tests.hardware.mounts.boards import SimulatedUno, drive_until
from tests.servers import eventually, require

STEP_DEG = 0.225
SIMAVR = Path("/usr/include/simavr")


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    require(
        firmware.has_toolchain() and SIMAVR.is_dir() and shutil.which("gcc"),
        "needs gcc, gcc-avr, avr-libc, arduino-core-avr, libsimavr-dev and libelf-dev",
    )
    folder, source = tmp_path_factory.mktemp("uno"), Path(__file__).with_name("uno.c")
    flags = ["-O2", "-Wall", "-Wextra", "-Werror", "-isystem", SIMAVR]
    subprocess.run(["gcc", *flags, source, "-lsimavr", "-o", folder / "uno"], check=True)
    return folder / "uno", firmware.build(folder)


@pytest.fixture
def board(programs, tmp_path):
    board = SimulatedUno(*programs, tmp_path)
    board.plug()
    yield board
    board.unplug()


@pytest.fixture
def connect(board):
    with contextlib.ExitStack() as stack:

        def connect(**settings):
            mount = stack.enter_context(open_mount(MountConfig(port=board.cable.port, **settings)))
            eventually(lambda: mount.state().connected)
            mount.set_zero()
            return mount

        yield connect


def come_to_rest(board, mount):
    mount.halt()
    board.run(0.05)
    eventually(lambda: board.now_s() > board.last_pulse_s() + 0.1)
    eventually(lambda: mount.state().speed_dps == (0, 0))


def test_reports_match_the_pulses_exactly_and_ramps_keep_to_the_limit(board, connect):
    mount = connect(tilt_gearing=2)
    for pan_dps, tilt_dps in [(500, -45), (-90, 45), (1.5, -0.9)]:
        wanted = pytest.approx((min(pan_dps, 180), tilt_dps), abs=1e-3)
        drive_until(mount, pan_dps, tilt_dps, lambda state, w=wanted: state.speed_dps == w)
        board.run(0.1, lambda speeds=(pan_dps, tilt_dps): mount.drive(*speeds))
    come_to_rest(board, mount)
    pan, tilt = board.position()
    assert mount.state().pose == pytest.approx((pan * STEP_DEG, tilt * STEP_DEG / 2), abs=1e-9)
    assert mount.state().zeroed

    for axis, step_deg in [("pan", STEP_DEG), ("tilt", STEP_DEG / 2)]:
        times_s, signs = board.steps(axis)
        assert min((signs > 0).sum(), (signs < 0).sum()) > 30
        grid_s = np.arange(times_s[0], times_s[-1], 0.005)
        path_deg = np.interp(grid_s, times_s, np.cumsum(signs) * step_deg)
        speeds_dps = (path_deg[20:] - path_deg[:-20]) / 0.1
        ramps_dps2 = np.abs(speeds_dps[20:] - speeds_dps[:-20]) / 0.1
        assert np.abs(speeds_dps).max() <= 180 + step_deg / 0.1
        assert 500 < ramps_dps2.max() <= 720 + 3 * step_deg / 0.1**2  # whole steps blur it


def test_at_top_speed_the_pulses_suit_a_slow_driver_and_nothing_else_is_an_output(board, connect):
    mount = connect(pan_gearing=5, tilt_gearing=5, top_speed_dps=450, acceleration_dps2=20_000)
    for dps in (450, -450):
        drive_until(mount, dps, -dps, lambda s, d=dps: s.speed_dps == pytest.approx((d, -d)))
        board.run(0.1, lambda d=dps: mount.drive(d, -d))
    come_to_rest(board, mount)
    assert mount.state().pose == pytest.approx(np.array(board.position()) * STEP_DEG / 5)
    for axis in ("pan", "tilt"):
        edges_s = np.r_[board.events(f"{axis}_step")[:, 0], board.events(f"{axis}_dir")[:, 0]]
        assert np.diff(np.sort(edges_s)).min() > 30e-6
        assert np.median(np.diff(board.steps(axis)[0])) == pytest.approx(1e-4, rel=0.01)
    assert set(board.events("outputs")[:, 1]) <= {0, 0b01101100}


def test_the_watchdog_stops_the_motors_when_the_host_goes_quiet(board, connect):
    mount = connect()
    drive_until(mount, 90, -90, lambda state: state.speed_dps == pytest.approx((90, -90)))
    board.order("deaf")
    board.run(0.6, lambda: mount.drive(90, -90))
    quiet_s = board.last_pulse_s() - board.events("line")[-1, 0]
    assert quiet_s <= 0.25 + 90 / 720 + 0.005
    eventually(lambda: mount.state().speed_dps == (0, 0))
    assert mount.state().pose == pytest.approx(np.array(board.position()) * STEP_DEG)


@pytest.mark.parametrize("end", ["halt", "nan", "exit"])
def test_a_halt_does_not_wait_for_the_watchdog(board, end):
    with open_mount(MountConfig(port=board.cable.port)) as mount:
        drive_until(mount, 90, 0, lambda state: state.speed_dps == pytest.approx((90, 0)))
        for _ in range(1000):
            mount.drive(90, 0)
        if end != "exit":
            {"halt": mount.halt, "nan": lambda: mount.drive(math.nan, 0)}[end]()
            eventually(lambda: mount.state().speed_dps == (0, 0))
    board.run(0.3)
    times_s, letters = board.events("line").T
    driven_s = times_s[letters == ord("V")]
    assert len(driven_s) <= 2 * board.now_s() / 0.02  # two for each report, whatever was asked
    halted_s = times_s[times_s > driven_s[-1]][0]
    assert board.last_pulse_s() - halted_s <= 90 / 720 + 0.005


def test_the_emergency_stop_cuts_the_pulses_and_holds_even_through_a_reset(board, connect):
    mount = connect()
    drive_until(mount, 90, 90, lambda state: state.speed_dps == pytest.approx((90, 90)))
    opened_s = board.order("stop_open")
    drive_until(mount, 90, 90, lambda state: "emergency stop" in state.fault)
    assert not mount.state().zeroed
    assert mount.state().pose == pytest.approx(np.array(board.position()) * STEP_DEG)

    mount.clear_fault()  # while it is still pressed
    board.run(0.15, lambda: mount.drive(90, 90))
    board.order("stop_open", 0)
    board.run(0.1, lambda: mount.drive(90, 90))
    board.order("reset")
    board.run(0.2, lambda: mount.drive(90, 90))
    eventually(lambda: "emergency stop" in mount.state().fault)
    assert board.last_pulse_s() < opened_s + 0.003

    mount.clear_fault()
    eventually(lambda: not mount.state().fault)
    board.run(0.1)
    assert board.last_pulse_s() < opened_s + 0.003
    drive_until(mount, 20, 0, lambda _: board.last_pulse_s() > opened_s + 0.1)


def test_the_board_ignores_all_but_sound_lines(board):
    greeting, move = encode("C", 7, 0, 3200, 0, 1600, 3200, 0, 1600), encode("V", 400_000, 0)
    noise = np.random.default_rng(0).bytes(400)
    spoilt = [move.replace(b"4", b"5", 1), move[:-3] + b"\n", move[1:], b"#" + b"9" * 200 + b"\n"]
    with serial.Serial(board.cable.port, timeout=30) as port:
        port.write(move + greeting + encode("V", 400_000) + b"".join(spoilt) + noise)
        eventually(lambda: (report := decode_report(port.readline().strip())) and report.session)
        board.run(0.2)
        assert board.last_pulse_s() == 0
        port.write(move[:7] + move)
        eventually(board.last_pulse_s)
        board.order("stop_open")
        board.run(0.01)
        closed_s = board.order("stop_open", 0)
        board.run(0.1, lambda: port.write(move) and None)
        assert board.last_pulse_s() < closed_s  # the latch is the board's own


def test_the_host_ignores_all_but_sound_lines(board, connect):
    mount, rng = connect(), np.random.default_rng(0)
    forged = encode("P", 1, 0, 0, 9, 9, 0, 0, 1, 0, 0).replace(b"9", b"8", 1)

    def interfere():
        with contextlib.suppress(BlockingIOError):  # on a busy machine the host may lag behind
            os.write(board.cable.board_end, rng.bytes(300) + forged)
        mount.drive(45, 0)

    board.run(0.3, interfere)
    come_to_rest(board, mount)
    assert mount.state().zeroed and board.position()[0] > 0
    eventually(lambda: mount.state().pose == pytest.approx((board.position()[0] * STEP_DEG, 0)))


@pytest.mark.parametrize("mishap", ["reset", "unplug", "silence"])
def test_it_comes_back_without_its_zero(board, connect, monkeypatch, mishap):
    mount = connect()
    drive_until(mount, 45, 0, lambda state: state.pose.pan_deg > 2)
    come_to_rest(board, mount)
    before = mount.state()
    assert before.zeroed
    if mishap == "reset":
        board.order("reset")
    elif mishap == "unplug":
        board.unplug()
        eventually(lambda: "unplugged" in mount.state().fault)
        mount.drive(45, 0), mount.set_zero(), mount.halt(), mount.clear_fault()
        board.plug()
    else:
        monkeypatch.setattr(link, "SILENT_S", 0.2)
        board.run(0.1)
        board.order("mute")
        eventually(lambda: "does not answer" in mount.state().fault)
        monkeypatch.setattr(link, "SILENT_S", 30)
        board.order("mute", 0)
    eventually(lambda: (state := mount.state()).connected and not state.zeroed)
    assert mount.state().pose == pytest.approx(before.pose) and not mount.state().fault
    mount.set_zero()
    assert mount.state().zeroed and mount.pose_at(before.time_s) == pytest.approx((0, 0))
    drive_until(mount, -45, 0, lambda state: state.pose.pan_deg < -1)


def test_homing_finds_the_switches_which_then_bar_the_way(board, connect):
    board.order("pan_switch_at", -30), board.order("tilt_switch_at", 12)
    mount = connect(end_switches=True, homing_dps=40, pan_switch_deg=-90, tilt_switch_deg=45)
    assert mount.home() and not mount.state().zeroed
    drive_until(mount, 0, 0, lambda state: state.zeroed)
    come_to_rest(board, mount)
    pan, tilt = board.position()
    expected = -90 + (pan + 29) * STEP_DEG, 45 + (tilt - 11) * STEP_DEG
    assert mount.state().pose == pytest.approx(expected)

    drive_until(mount, -45, 0, lambda state: not state.zeroed)
    board.run(0.1, lambda: mount.drive(-45, 0))
    assert board.position()[0] == -30
    drive_until(mount, 45, 0, lambda _: board.position()[0] > -20)


def test_homing_gives_up_on_a_cut_wire_and_ends_on_a_halt(board, connect):
    board.order("pan_switch_at", 10**6), board.order("tilt_switch_at", -(10**6))
    mount = connect(end_switches=True, homing_dps=90, tilt_switch_deg=45)
    mount.home()
    eventually(lambda: "Homing" in mount.state().fault)
    assert not mount.state().zeroed and max(map(abs, board.position())) * STEP_DEG < 13

    board.order("pan_switch_at", -(10**6)), board.order("tilt_switch_at", 10**6)
    mount.home()
    eventually(lambda: mount.state().speed_dps.pan_deg < -30)
    come_to_rest(board, mount)
    assert not mount.state().zeroed and not mount.state().fault


def test_a_second_driver_is_told_that_the_port_is_taken(board, connect):
    first = connect()
    assert not first.home()
    with open_mount(MountConfig(port=board.cable.port)) as second:
        eventually(lambda: "Another program" in second.state().fault)
    assert first.state().zeroed
