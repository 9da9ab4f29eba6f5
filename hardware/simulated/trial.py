"""A closed-loop test in simulated time. The follower sees pixels; the score uses true places."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from hardware.follow.loop import Follower
from hardware.follow.settings import FollowSettings
from hardware.follow.statistics import Sample, summarise
from hardware.follow.status import LOCK_S, Event, Spell, on_target
from hardware.operations import TrialParams
from hardware.simulated.rig import SimulatedTime, simulated_devices
from hardware.simulated.runner import Runner, angles_of
from hardware.simulated.scene import Scene
from ml.core.context import Context
from ml.core.result import Metric, Result
from ml.tracking.motion import MotionDetector
from ml.tracking.view import Pose


class Truth(NamedTuple):
    """Where the subject's centre really was in one frame."""

    time_s: float
    on_target: bool
    in_frame: bool


class Trial(NamedTuple):
    runner: Runner
    truths: list[Truth]
    samples: list[Sample]
    events: list[Event]

    @property
    def on_target_share(self) -> float:
        return float(np.mean([truth.on_target for truth in self.truths]))

    @property
    def locks_s(self) -> list[float]:
        """When each spell on target began, of those that lasted."""
        spell = Spell()
        return [spell.since_s or 0.0 for t in self.truths if spell.update(t.time_s, t.on_target)]

    @property
    def losses(self) -> int:
        """How often the subject left the frame, or the follower gave it up."""
        lost = [
            not truth.in_frame or sample.mode in ("waiting", "returning")
            for truth, sample in zip(self.truths, self.samples, strict=True)
        ]
        return int((np.diff(lost, prepend=0) == 1).sum())


def simulate(params: TrialParams, progress: Callable[[float], None] = lambda share: None) -> Trial:
    random = np.random.default_rng(params.seed)
    runner = _runner(params, random)
    pan_deg = float(angles_of(runner.centre(params.watch_s))[0])
    start = Pose(pan_deg + random.choice([-1, 1]) * params.start_off_deg, 0)
    clock = SimulatedTime()
    camera, mount = simulated_devices(
        clock,
        world=Scene([runner], params.seed),
        view_deg=params.view_deg,
        fps=params.fps,
        delay_s=params.video_delay_s,
        noise=params.noise,
        start=start,
        seed=params.seed,
    )
    settings = FollowSettings(
        controller=params.controller,
        view_deg=params.view_deg,
        video_delay_s=max(params.video_delay_s + params.delay_error_s, 0),
    )
    follower = Follower(mount, MotionDetector(camera.lens), settings)
    trial = Trial(runner, [], [], [])
    for _ in clock.run(follower, camera, params.watch_s):
        pass
    follower.follow_anyone()
    for sight in clock.run(follower, camera, params.duration_s + params.video_delay_s):
        taken_s = sight.number / params.fps
        if (time_s := taken_s - params.watch_s) >= 0:
            x, y = camera.lens.pixels(angles_of(runner.centre(taken_s)), camera.true_pose(taken_s))
            in_frame = 0 <= x <= camera.lens.width and 0 <= y <= camera.lens.height
            trial.truths.append(Truth(time_s, on_target(camera.lens, x, y), in_frame))
            trial.samples.append(Sample.of(time_s, follower.status()))
            trial.events.extend(
                e._replace(time_s=e.time_s - params.watch_s) for e in follower.take_events()
            )
            progress(time_s / params.duration_s)
    return trial


def _runner(params: TrialParams, random: np.random.Generator) -> Runner:
    """In clothes of any colour, somewhere in the middle half of the track, going either way."""
    shirt, trousers = (tuple(random.integers(20, top, 3).tolist()) for top in (236, 140))
    phase = random.uniform(0.125, 0.375) + random.choice([0, 0.5])
    shape = (params.speed_kmh, params.distance_m, params.track_m, params.turn_mps2)
    return Runner(*shape, phase=float(phase), shirt=shirt, trousers=trousers)


def run_trial(params: TrialParams, context: Context) -> Result:
    cv2.setNumThreads(1)  # the pictures are too small to share out
    trial = simulate(params, lambda share: context.progress(share, "Following"))
    seen = summarise(trial.samples, trial.events, trial.runner.height_m)
    share, locks_s = trial.on_target_share, trial.locks_s
    first_s = locks_s[0] if locks_s else params.duration_s
    held_s = first_s + LOCK_S if locks_s else params.duration_s
    metrics = {
        "on_target_share": Metric(share, "Time on target", "share", "higher"),
        "lock_time_s": Metric(first_s, "First lock begins", "s", "lower"),
        "lock_held_s": Metric(held_s, f"First lock has held {LOCK_S:g} s", "s", "lower"),
        "losses": Metric(trial.losses, "Losses", better="lower"),
    }
    notes = [
        "Time on target, the first lock and losses come from true positions, from the first frame "
        "on. The other figures are the follower's own, from the pictures.",
        *seen.notes,
    ]
    if locks_s:
        notes.append(
            f"The first lock began at {first_s:.2f} s, and was complete at {held_s:.2f} s."
        )
    else:
        notes.append("There was no lock, so the time to the first is the trial's whole length.")
    top_kmh = trial.runner.top_speed_mps * 3.6
    if not math.isclose(top_kmh, params.speed_kmh):
        notes.append(
            f"The track is too short for that speed: the subject reached {top_kmh:.1f} km/h."
        )
    summary = (
        f"In simulation, a subject at {params.speed_kmh:g} km/h and {params.distance_m:g} m was on "
        f"target {share:.1%} of the time, and was "
        + (
            f"lost {trial.losses:d} times."
            if trial.losses > 1
            else ("lost once." if trial.losses else "never lost.")
        )
    )
    metrics |= {name: metric for name, metric in seen.metrics.items() if name not in metrics}
    return replace(seen, summary=summary, metrics=metrics, notes=notes, synthetic=True)
