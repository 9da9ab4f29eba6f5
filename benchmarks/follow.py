"""Both controllers in closed loop, in simulated time: python -m benchmarks.follow

The tables do not depend on the machine's load. Only the last line does.
"""

import argparse
import math
import time
from statistics import mean, median
from typing import Any, get_args

import cv2

from hardware.follow.settings import Controller
from hardware.follow.status import LOCK_S
from hardware.operations import TrialParams
from hardware.simulated.trial import Trial, simulate

PUBLISHED_S_PER_LOCK = {3: 1.87, 4: 1.58, 5: 1.41, 6: 1.35, 7: 1.80, 8: 4.01}  # by km/h


def trials(seeds: range, **params: Any) -> list[Trial]:
    return [simulate(TrialParams(seed=seed, **params)) for seed in seeds]


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def head(*names: str) -> None:
    print()
    row(*names)
    row(*["---"] * len(names))


def on_target(seeds: range) -> None:
    head("simulated", "km/h", "on target, mean", "worst seed", "best seed", "losses")
    for controller in get_args(Controller):
        for speed_kmh in (8, 20):
            done = trials(seeds, controller=controller, speed_kmh=speed_kmh)
            shares = [trial.on_target_share for trial in done]
            losses = sum(trial.losses for trial in done)
            row(controller, speed_kmh, *(f"{of(shares):.1%}" for of in (mean, min, max)), losses)


def first_lock(seeds: range) -> None:
    head(
        "simulated, from 20° off", "camera", "lock begins, median", "slowest", "held 0.2 s, median"
    )
    for controller, duration_s in (("continuous", 2), ("paper", 15)):
        for camera, watch_s in (("starts at 0 s", 0), ("already running", 0.4)):
            start = {"start_off_deg": 20, "watch_s": watch_s, "duration_s": duration_s}
            done = trials(seeds, controller=controller, **start)
            firsts_s = [min(trial.locks_s, default=math.inf) for trial in done]
            times_s = median(firsts_s), max(firsts_s), median(firsts_s) + LOCK_S
            row(controller, camera, *(f"{t:.2f} s" if t < math.inf else "none" for t in times_s))


def per_lock(seeds: range) -> None:
    head("km/h", "published s per lock", "`paper`, simulated", "its losses")
    for speed_kmh, published_s in PUBLISHED_S_PER_LOCK.items():
        done = trials(seeds[:5], controller="paper", speed_kmh=speed_kmh)
        locks = sum(len(trial.locks_s) for trial in done)
        each_s = sum(trial.truths[-1].time_s for trial in done) / locks if locks else math.inf
        row(speed_kmh, f"{published_s:.2f}", f"{each_s:.2f}", sum(trial.losses for trial in done))


def cost(seeds: range) -> None:
    started = time.process_time()
    frames = len(simulate(TrialParams(seed=seeds[0])).truths)
    each_ms = 1000 * (time.process_time() - started) / frames
    print(f"\nRendering, detection and control take {each_ms:.1f} ms of one core for a frame.")


def main() -> None:
    parts = {part.__name__: part for part in (on_target, first_lock, per_lock, cost)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=0)
    asked = parser.parse_args()
    cv2.setNumThreads(1)
    for name in [asked.only] if asked.only else parts:
        parts[name](range(asked.first_seed, asked.first_seed + asked.seeds))


if __name__ == "__main__":
    main()
