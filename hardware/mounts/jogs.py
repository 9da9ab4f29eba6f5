"""A speed as a short queue of straight moves, which is all that GRBL can jog. Lengths are steps.

GRBL always plans to stop at the end of its queue. To hold a speed v at acceleration a, the queue
must cover the braking distance, which is v / 2a seconds of travel, and takes v / a to run out.
So speeds are capped for the queue to end within BRAKING_S + SPARE_S + SLICE_S, a quarter second.
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

SLICE_S = 0.025
SPARE_S = 0.06  # GRBL commits to its steps 50 ms ahead, and a line takes time to reach it
BRAKING_S = 0.165
QUEUE_S = SPARE_S + BRAKING_S / 2 + SLICE_S  # of travel, at top speed
STRAY_STEPS = 2  # GRBL sums its targets in single precision


class Jog(NamedTuple):
    start: np.ndarray
    end: np.ndarray
    seconds: float

    def steps_from(self, position: np.ndarray) -> float:
        """How far `position` lies outside the box that this move spans."""
        low, high = np.minimum(self.start, self.end), np.maximum(self.start, self.end)
        return float(np.abs(position - position.clip(low, high)).max())


class JogQueue:
    """The moves that GRBL has been sent and has not finished."""

    def __init__(self, top_steps_per_s: np.ndarray, steps_per_s2: np.ndarray) -> None:
        self.top_steps_per_s = np.minimum(top_steps_per_s, steps_per_s2 * BRAKING_S)
        self.steps_per_s2 = steps_per_s2
        self._jogs: deque[Jog] = deque()
        self.stop()

    def stop(self) -> None:
        self._speed, self._owed = np.zeros(2), np.zeros(2)
        self._until_s = -math.inf

    def rest_at(self, position: np.ndarray) -> None:
        self._jogs = deque([Jog(position, position, 0.0)])

    def passed(self, position: np.ndarray, time_s: float) -> bool:
        """Take a reported position. False if it lies off the path that was sent."""
        off, index = min((jog.steps_from(position), i) for i, jog in enumerate(self._jogs))
        for _ in range(index):
            self._jogs.popleft()
        now, *later = self._jogs
        share = np.abs(now.end - position).max() / max(np.abs(now.end - now.start).max(), 1)
        left_s = min(share, 1) * now.seconds + sum(jog.seconds for jog in later)
        self._until_s = max(self._until_s, time_s + left_s)  # ramps and corners delay it
        return off <= STRAY_STEPS

    def next(self, steps_per_s: np.ndarray, now_s: float) -> Jog | None:
        """The move to send now, if the queue has room and a whole step is due."""
        if self._until_s < now_s - SLICE_S:
            self.stop()
        carried = np.where(steps_per_s * self._speed > 0, np.abs(self._speed), 0)
        reach = np.minimum(self.top_steps_per_s, carried + self.steps_per_s2 * SLICE_S)
        speed = steps_per_s.clip(-reach, reach)
        if self._until_s - now_s > SPARE_S + (np.abs(speed) / self.steps_per_s2).max() / 2:
            return None
        self._speed, self._until_s = speed, max(self._until_s, now_s) + SLICE_S
        self._owed += speed * SLICE_S
        steps = np.round(self._owed)
        if not steps.any():
            return None
        self._owed -= steps
        start = self._jogs[-1].end
        self._jogs.append(Jog(start, start + steps, SLICE_S))
        return self._jogs[-1]
