"""What the tracker believes of one subject, and how well a box fits that belief.

Noise is in units of the subject's own size, which makes it the same at any distance and zoom.
"""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from ml.tracking.colours import blended, likeness
from ml.tracking.kalman import Axis

_JITTER = 0.05  # of a box's centre
_FIRST_SPEED = 2.0  # sizes a second; a runner does 3
# Acceleration noise: a floor in sizes²/s³, and a part that grows with the square of the speed,
# so that a runner may turn sharply while a walker's path stays narrow behind an obstacle.
_CALM_NOISE, _SPEED_NOISE = 0.08, 0.4
_UPRIGHT = 0.25  # the share of each variance that tilt has, since subjects keep to the ground
_SIZE_SPREAD, _SIZE_COST = 0.15, 4.0
_COLOUR_WEIGHT, _USUAL_LIKENESS = 20.0, 0.85
# The most that colour may cost, so that a change of light alone does not end a track in view.
_COLOUR_COST, _COLOUR_COST_PER_S = 5.0, 10.0
_CLASS_COST = 3.0  # networks waver between car and truck
# Time constants: of its size, its size beyond the frame, its colours, and its speed while hidden.
_SIZE_S, _CUT_SIZE_S, _COLOUR_S, _DRIFT_S = 0.25, 2.0, 8.0, 3.0


class Sighting(NamedTuple):
    """One box. Pairs are (pan, tilt)."""

    box: tuple[float, float, float, float]
    score: float
    kind: int
    angles: tuple[float, float]
    size_deg: tuple[float, float]
    cut: tuple[int, int]  # 1 or -1 where the frame's edge hides the side of higher or lower angles
    spare: bool  # it overlaps a better box so far that it may be the same subject
    colours: np.ndarray | None
    crowded: bool  # it overlaps another box, whose colours it may hold


class Subject:
    def __init__(self, first: Sighting, time_s: float) -> None:
        self.id, self.hits, self.unseen_s = 0, 1, 0.0
        self.first_seen_s = self.last_seen_s = time_s
        self.last, self.colours, self.extent_deg = first, first.colours, list(first.size_deg)
        self.votes = Counter([first.kind])
        speed_var = (_FIRST_SPEED * self.size_deg) ** 2
        self.axes = [
            Axis(angle_deg, 0, self._jitter_var, 0, share * speed_var)
            for angle_deg, share in zip(first.angles, (1, _UPRIGHT), strict=True)
        ]

    @property
    def size_deg(self) -> float:
        return max(self.extent_deg)

    @property
    def kind(self) -> int:
        return max(self.votes, key=self.votes.__getitem__)

    @property
    def _jitter_var(self) -> float:
        return (_JITTER * self.size_deg) ** 2

    def predict(self, dt_s: float) -> None:
        if self.unseen_s:
            kept = math.exp(-dt_s / _DRIFT_S)
            self.axes = [axis._replace(speed_dps=kept * axis.speed_dps) for axis in self.axes]
        self.unseen_s += dt_s
        calm = _CALM_NOISE * self.size_deg**2
        self.axes = [
            axis.predicted(dt_s, share * calm + _SPEED_NOISE * axis.speed_dps**2)
            for axis, share in zip(self.axes, (1, _UPRIGHT), strict=True)
        ]

    def _measured(self, sighting: Sighting, index: int) -> tuple[float, float]:
        """Its centre and variance on one axis, allowing for a part outside the frame."""
        lacking_deg = self.extent_deg[index] - sighting.size_deg[index]
        centre_deg = sighting.angles[index] + sighting.cut[index] * max(lacking_deg, 0) / 2
        # A box of the wrong size is part of the subject, or holds a neighbour too.
        return centre_deg, self._jitter_var + (lacking_deg / 2) ** 2 * (not sighting.cut[index])

    def cost(self, sighting: Sighting, gate: float) -> float:
        """A negative log-likelihood, near 0 for a perfect fit, and cut off at `gate`."""
        cost = 0.0
        for index, axis in enumerate(self.axes):
            centre_deg, variance = self._measured(sighting, index)
            spread = axis.angle_var + variance
            cost += (centre_deg - axis.angle_deg) ** 2 / spread / 2
            cost += math.log(spread / self._jitter_var) / 2
            if cost > 2 * gate:
                return gate
        if not (sighting.cut[1] or self.last.cut[1]):
            growth = math.log(sighting.size_deg[1] / self.extent_deg[1])
            cost += min((growth / _SIZE_SPREAD) ** 2 / 2, _SIZE_COST)
        if self.colours is not None:
            unlike = _USUAL_LIKENESS - likeness(self.colours, sighting.colours)
            cost += min(_COLOUR_WEIGHT * unlike, _COLOUR_COST + _COLOUR_COST_PER_S * self.unseen_s)
        return min(cost + _CLASS_COST * (sighting.kind != self.kind), gate)

    def correct(self, sighting: Sighting, time_s: float) -> None:
        dt_s = min(self.unseen_s, _SIZE_S)
        self.hits, self.unseen_s = self.hits + 1, 0.0

        def share(constant_s: float) -> float:
            return max(1 - math.exp(-dt_s / constant_s), 1 / self.hits)

        for index, axis in enumerate(self.axes):
            self.axes[index] = axis.corrected(*self._measured(sighting, index))
        for index, size_deg in enumerate(sighting.size_deg):
            change_deg = size_deg - self.extent_deg[index]
            hidden = sighting.cut[index] and change_deg < 0
            self.extent_deg[index] += change_deg * share(_CUT_SIZE_S if hidden else _SIZE_S)
        if self.colours is not None and sighting.colours is not None and not sighting.crowded:
            self.colours = blended(self.colours, sighting.colours, share(_COLOUR_S))
        self.votes[sighting.kind] += 1
        self.last, self.last_seen_s = sighting, time_s
