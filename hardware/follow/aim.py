"""Where the subject is now, from frames that show where it was.

The tracker's filter is made to tell subjects apart, and holds their speed steady. Steering must
look ahead by the video delay through a runner's turns, so this one estimates acceleration too
(R. A. Singer, 1970).
"""

from dataclasses import dataclass

import numpy as np

from ml.tracking.tracks import Track
from ml.tracking.view import Pose

_JITTER, _WORST_JITTER, _CUT_JITTER = 0.015, 0.15, 0.2  # of a box's centre, in subject sizes
# With no smoothing: a floor in sizes² / s⁵, and a part that grows with the square of the speed.
_JERK, _SPEED_JERK = 10.0, 50.0
_TILT_SHARE = 0.05  # subjects move along the ground
_FIRST_SPEED, _FIRST_ACCELERATION = 1.2, 1.0  # sizes / s, and sizes / s²
_ACCELERATES_S = 0.5  # how long an acceleration lasts
_SCATTER_SHARE = 0.1
_OUTLIER = 2.5  # deviations, beyond which a box counts for less


@dataclass(frozen=True)
class Aim:
    time_s: float
    state: np.ndarray  # (axis, 3): angle, speed and acceleration
    covariance: np.ndarray  # (axis, 3, 3)
    scatter: np.ndarray  # (axis,): the variance of this detector's boxes, as far as it shows
    miss: np.ndarray  # (axis,): the last box's, from the prediction

    @classmethod
    def first(cls, track: Track, angles: Pose) -> "Aim":
        spread = np.array([_JITTER, _FIRST_SPEED, _FIRST_ACCELERATION]) * track.size_deg
        shares = np.array([[1, 1, 1], [1, _TILT_SHARE, _TILT_SHARE]])
        state = np.array([angles, track.speed_dps, (0, 0)]).T
        return cls(
            track.last_seen_s,
            state,
            (shares * spread**2)[:, None] * np.eye(3),
            np.zeros(2),
            np.zeros(2),
        )

    def at(self, time_s: float) -> tuple[Pose, Pose]:
        """Its angles and their speeds."""
        angles, speeds, _ = (_transition(time_s - self.time_s) @ self.state.T).tolist()
        return Pose(*angles), Pose(*speeds)

    def corrected(
        self, time_s: float, angles: Pose, cut: np.ndarray, size_deg: float, smoothing: float
    ) -> "Aim":
        """`cut` is 1 or -1 on an axis where the subject may reach further than its box does."""
        dt_s = max(time_s - self.time_s, 1e-3)
        step = _transition(dt_s)
        kick = np.array([dt_s**2 / 6, dt_s / 2, 1])
        jerk = (
            _JERK * size_deg**2 * np.array([1, _TILT_SHARE]) + _SPEED_JERK * self.state[:, 1] ** 2
        )
        jerk *= 0.01**smoothing
        state = self.state @ step.T
        covariance = step @ self.covariance @ step.T
        covariance += jerk[:, None, None] * dt_s * np.outer(kick, kick)
        miss = np.array(angles) - state[:, 0]
        # A turn makes one miss like the last, and ragged boxes do not.
        ragged = np.minimum((miss - self.miss) ** 2 / 4, (_WORST_JITTER * size_deg) ** 2)
        scatter = self.scatter + _SCATTER_SHARE * (ragged - self.scatter)
        jitter = np.where(miss * cut < 0, _CUT_JITTER, _JITTER)
        spread = covariance[:, 0, 0] + np.maximum((jitter * size_deg) ** 2, scatter)
        spread *= np.maximum(np.abs(miss) / np.sqrt(spread) / _OUTLIER, 1)  # Huber's weight
        gain = covariance[:, :, 0] / spread[:, None]
        covariance -= gain[:, :, None] * covariance[:, None, 0]
        return Aim(time_s, state + gain * miss[:, None], covariance, scatter, miss)


def _transition(dt_s: float) -> np.ndarray:
    left = np.exp(-max(dt_s, 0) / _ACCELERATES_S)
    gained = _ACCELERATES_S * (1 - left)
    moved = _ACCELERATES_S * (max(dt_s, 0) - gained)
    return np.array([[1, dt_s, moved], [0, 1, gained], [0, 0, left]])
