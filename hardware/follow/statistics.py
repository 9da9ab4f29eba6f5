"""The thesis's statistics, from what a follower saw. Trials and recorded sessions share them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hardware.follow import charts
from hardware.follow.status import Event, Status
from ml.core.result import Cell, Metric, Result, Table

_CHASING = ("following", "coasting", "waiting")
_GAP_S = 1.0  # a longer silence is not counted as time, nor bridged as path
_WINDOW_S = 0.5  # a box's height is too ragged to give a distance from one frame
_FAIR_HEIGHT_DEG = 9.0  # the distance of a box this tall is smoothed over about a second
_WIDEST_S = 4.0
_LEAST_HEIGHT_DEG = 1e-4  # far under a pixel, and its distance would overflow


class Sample(NamedTuple):
    """One row of telemetry. The subject's values are None unless it is in sight."""

    time_s: float
    mode: str
    pan_deg: float
    tilt_deg: float
    pan_dps: float
    tilt_dps: float
    track: int | None
    locked: bool
    on_target: bool
    pan_error_deg: float | None
    tilt_error_deg: float | None
    subject_pan_deg: float | None
    subject_tilt_deg: float | None
    subject_height_deg: float | None

    @classmethod
    def of(cls, time_s: float, status: Status) -> "Sample":
        """Take one after each frame, with the `taken_s` of its sight."""
        seen = status.subject
        subject = (*seen.error_deg, *seen.angles, seen.height_deg) if seen else (None,) * 5
        state = (status.followed, status.locked, status.on_target)
        return cls._make((time_s, status.mode, *status.pose, *status.speed_dps, *state, *subject))


class Walk(NamedTuple):
    """The subject's way over the ground, a point for each half second in sight."""

    time_s: np.ndarray
    place_m: np.ndarray  # (n, 2): to the right of the rig at zero, and ahead of it
    step_m: np.ndarray  # from the point before; NaN after a gap, or if seen too briefly
    speed_kmh: np.ndarray  # likewise

    @property
    def distance_m(self) -> np.ndarray:
        return np.hypot(*self.place_m.T)


def walk_of(samples: Sequence[Sample], subject_height_m: float) -> Walk:
    """An upright subject of height h, from tilt a to tilt b, is h / (tan b − tan a) away."""
    rows = [
        (s.time_s, s.track, s.subject_pan_deg, s.subject_tilt_deg, s.subject_height_deg)
        for s in samples
        if (s.subject_height_deg or 0) > _LEAST_HEIGHT_DEG
    ]
    table = np.array([row for row in rows if None not in row], float).reshape(-1, 5)
    if not len(table):
        return Walk(np.zeros(0), np.zeros((0, 2)), np.zeros(0), np.zeros(0))
    starts = np.flatnonzero(np.diff(table[:, :2] // (_WINDOW_S, 1), axis=0).any(axis=1)) + 1
    time_s, track, *angles = np.array([np.median(p, axis=0) for p in np.split(table, starts)]).T
    pan, tilt, height = np.radians(angles)
    distance_m = subject_height_m / (np.tan(tilt + height / 2) - np.tan(tilt - height / 2))
    dt_s = np.diff(time_s, prepend=-np.inf)
    unsound = (dt_s > _GAP_S) | (dt_s <= 0) | (np.diff(track, prepend=-1) != 0)
    for run in np.split(np.arange(len(time_s)), np.flatnonzero(unsound)[1:]):
        # A pixel of height is worth a distance that grows as the square of it.
        width_s = min((_FAIR_HEIGHT_DEG / np.median(angles[2][run])) ** 2, _WIDEST_S)
        distance_m[run] = _smoothed(time_s[run], distance_m[run], width_s)
        unsound[run] |= np.ptp(time_s[run]) < width_s / 2
    place_m = np.column_stack([np.sin(pan), np.cos(pan)]) * distance_m[:, None]
    step_m = np.hypot(*np.diff(place_m, axis=0, prepend=np.nan).T)
    step_m[unsound] = np.nan
    return Walk(time_s, place_m, step_m, 3.6 * step_m / dt_s)


def _smoothed(time_s: np.ndarray, values: np.ndarray, width_s: float) -> np.ndarray:
    """Local lines with Gaussian weights, which keep a steady approach as it is."""
    smooth = values.copy()
    for i, now_s in enumerate(time_s):
        near = slice(*time_s.searchsorted([now_s - 3 * width_s, now_s + 3 * width_s]))
        if len(since_s := time_s[near] - now_s) > 2:
            weights = np.exp(-((since_s / width_s) ** 2) / 4)  # polyfit squares them
            smooth[i] = np.polyfit(since_s, values[near], 1, w=weights)[1]
    return smooth


def summarise(
    samples: Sequence[Sample], events: Sequence[Event], subject_height_m: float
) -> Result:
    """Times are shown as they are given, so count them from the start."""
    times_s = np.array([s.time_s for s in samples], float)
    spans_s = np.diff(times_s, append=times_s[-1:])
    spans_s *= (spans_s > 0) & (spans_s <= _GAP_S) & np.isin([s.mode for s in samples], _CHASING)
    unlocked_s = spans_s * [not s.locked for s in samples]
    walk = walk_of(samples, subject_height_m)
    locks = [event for event in events if event.kind == "lock"]
    locks_s = np.array([lock.time_s for lock in locks], float)
    losses = sum(event.kind == "loss" for event in events)

    metrics, summary = {}, "No subject was followed."
    if followed_s := float(spans_s.sum()):
        share = float(spans_s @ [s.on_target for s in samples]) / followed_s
        metrics["on_target_share"] = Metric(share, "Time on target", "share", "higher")
        summary = f"The subject was on target for {share:.0%} of {followed_s:.0f} s of following."
    metrics["locks"] = Metric(len(locks), "Locks")
    metrics["losses"] = Metric(losses, "Losses", better="lower")
    metrics["followed_s"] = Metric(followed_s, "Time following", "s")
    if locks:
        each_s = float(unlocked_s.sum()) / len(locks)
        metrics["time_per_lock_s"] = Metric(each_s, "Time to gain a lock", "s", "lower")
    if np.isfinite(walk.step_m).any():
        metrics["distance_m"] = Metric(float(walk.distance_m.mean()), "Mean distance", "m")
        metrics["speed_kmh"] = Metric(float(np.nanmean(walk.speed_kmh)), "Mean speed", "km/h")
        metrics["path_m"] = Metric(float(np.nansum(walk.step_m)), "Path", "m")

    distances_m, speeds_kmh = (_near(locks_s, walk, v) for v in (walk.distance_m, walk.speed_kmh))
    waits_s = np.diff(np.r_[0.0, unlocked_s.cumsum()][np.searchsorted(times_s, locks_s)], prepend=0)
    paths_m = np.diff(
        np.r_[0.0, np.nancumsum(walk.step_m)][walk.time_s.searchsorted(locks_s)], prepend=0
    )
    columns = (locks_s, [lock.track for lock in locks], distances_m, speeds_kmh, paths_m, waits_s)
    by_speed = _by_speed(speeds_kmh, _near(times_s, walk, walk.speed_kmh), unlocked_s)
    figures = charts.telemetry(samples) if len(samples) else []
    figures += charts.path(walk.place_m, walk.step_m) if len(walk.time_s) else []
    figures += charts.locks(distances_m, by_speed) if by_speed else []
    names = ("time_s", "track", "distance_m", "speed_kmh", "path_m", "time_to_lock_s")
    tables = [
        Table("locks", "Locks", names, [_cells(row) for row in zip(*columns, strict=True)]),
        Table("speeds", "Locks by speed", ("speed_kmh", "locks", "time_per_lock_s"), by_speed),
    ]
    note = f"Distances and speeds assume an upright subject {subject_height_m:g} m tall."
    return Result(summary, metrics, [note] if len(walk.time_s) else [], figures, tables=tables)


def _near(times_s: np.ndarray, walk: Walk, values: np.ndarray) -> np.ndarray:
    """The walk's `values` at those times, or NaN where it has none close by."""
    known_s, values = walk.time_s[np.isfinite(values)], values[np.isfinite(values)]
    if not len(values):
        return np.full(len(times_s), np.nan)
    nearest = np.interp(times_s, known_s, np.arange(len(values))).round().astype(int)
    return np.where(np.abs(known_s[nearest] - times_s) <= _GAP_S, values[nearest], np.nan)


def _by_speed(
    locks_kmh: np.ndarray, samples_kmh: np.ndarray, unlocked_s: np.ndarray
) -> list[tuple[int, int, float]]:
    speeds, counts = np.unique(locks_kmh[np.isfinite(locks_kmh)].round(), return_counts=True)
    return [
        (int(kmh), int(n), round(float(unlocked_s[samples_kmh.round() == kmh].sum() / n), 2))
        for kmh, n in zip(speeds, counts, strict=True)
    ]


def _cells(row: Sequence[float | None]) -> list[Cell]:
    return [
        cell
        if not isinstance(cell, float)
        else round(float(cell), 2)
        if np.isfinite(cell)
        else None
        for cell in row
    ]
