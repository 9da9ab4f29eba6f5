import cv2
import numpy as np
import pytest

import mercek
from hardware.operations import TrialParams
from hardware.simulated.mount import STEP_DEG, SimulatedMount
from hardware.simulated.panorama import look_at
from hardware.simulated.rig import simulated_devices
from hardware.simulated.runner import Runner
from hardware.simulated.trial import simulate
from ml.core.errors import InputError
from ml.tracking.view import Lens, Pose


class Clock:
    now_s = 100.0

    def __call__(self):
        return self.now_s


def test_the_mount_ramps_in_whole_steps_and_its_watchdog_stops_it():
    clock = Clock()
    mount = SimulatedMount(clock)
    mount.drive(72, 0)
    clock.now_s += 0.1
    assert mount.true_pose(clock()).pan_deg == pytest.approx(720 / 2 * 0.1**2)
    assert mount.state().time_s < clock() and mount.state().zeroed
    clock.now_s += 3600
    state = mount.state()
    assert state.speed_dps == (0, 0)
    assert state.pose.pan_deg == pytest.approx(72 * 0.25, abs=STEP_DEG)
    assert state.pose.pan_deg / STEP_DEG == pytest.approx(round(state.pose.pan_deg / STEP_DEG))


def test_a_view_agrees_with_the_lens():
    panorama, lens, pose = np.zeros((720, 1440), np.uint8), Lens(320, 240, 55), Pose(170, 25)
    panorama[198:202, 38:42] = 255  # at pan -170 and tilt 40, across the seam
    moments = cv2.moments(look_at(panorama, 4, lens, pose, wraps=True))
    seen = np.array([moments["m10"], moments["m01"]]) / moments["m00"] + 0.5
    assert seen == pytest.approx(lens.pixels(np.array([-170.0, 40]), pose), abs=0.3)


@pytest.mark.parametrize(("speed_kmh", "top_mps"), [(8, 8 / 3.6), (20, 30**0.5)])
def test_the_runner_keeps_to_the_track_and_its_turns(speed_kmh, top_mps):
    places, speeds = np.array([Runner(speed_kmh).along(t) for t in np.arange(0, 12, 0.002)]).T
    assert (places.min(), places.max()) == pytest.approx((-5, 5), abs=1e-3)
    assert np.gradient(places, 0.002) == pytest.approx(speeds, abs=0.01)
    assert speeds.max() == pytest.approx(top_mps, abs=0.01)
    assert np.abs(np.diff(speeds)).max() / 0.002 == pytest.approx(3)


def test_a_window_shows_half_a_video_late_and_repeats_it(tmp_path):
    path = tmp_path / "steps.avi"
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter.fourcc(*"MJPG"), 10, (160, 120))
    for level in (40, 120, 200):
        writer.write(np.full((120, 160, 3), level, np.uint8))
    writer.release()
    clock = Clock()
    camera, _ = simulated_devices(clock, path, delay_s=0.25)
    for after_s, number, level in ((0.26, 0, 40), (0.46, 2, 200), (0.66, 4, 120)):
        assert camera.read(number - 1, 0) is None
        clock.now_s = 100 + after_s
        frame = camera.read(-1, 0)
        assert (frame.number, frame.image.shape) == (number, (60, 80, 3))
        assert frame.image.mean() == pytest.approx(level, abs=3)
    (tmp_path / "notes.mp4").write_text("Not a video.")
    with pytest.raises(InputError, match=r"notes\.mp4"):
        simulated_devices(clock, tmp_path / "notes.mp4")


def test_a_default_trial_stays_on_target_and_measures_the_runner():
    result = mercek.run("tracker.trial", duration_s=14)
    metrics = result["metrics"]
    assert result["synthetic"] and "simulation" in result["summary"]
    assert metrics["on_target_share"] >= 0.97 and metrics["losses"] == 0
    assert 4 < metrics["distance_m"] < 6.4 and metrics["speed_kmh"] == pytest.approx(7, abs=1)


def test_a_sprinter_is_held_and_the_papers_controller_loses_one():
    ours, papers = (
        simulate(TrialParams(controller=controller, speed_kmh=20, duration_s=8))
        for controller in ("continuous", "paper")
    )
    assert ours.on_target_share >= 0.9 and ours.losses == 0
    assert papers.on_target_share < 0.3 and papers.losses > 0


def test_the_first_lock_from_twenty_degrees_off_is_quick_and_repeatable():
    params = [TrialParams(seed=seed, start_off_deg=20, duration_s=1) for seed in range(5)]
    trials = [simulate(each) for each in params]
    assert 0.2 < np.median([trial.locks_s[0] for trial in trials]) <= 0.5
    assert simulate(params[0]) == trials[0] != trials[1]
