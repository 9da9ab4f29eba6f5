"""A constant-velocity Kalman filter for one angle, with time steps of any length."""

from typing import NamedTuple


class Axis(NamedTuple):
    """Plain floats, since for two states numpy's calls cost more than the sums."""

    angle_deg: float
    speed_dps: float
    angle_var: float
    covariance: float
    speed_var: float

    def predicted(self, dt_s: float, noise: float) -> "Axis":
        """`noise` is the density of a white acceleration, in deg²/s³."""
        return Axis(
            self.angle_deg + self.speed_dps * dt_s,
            self.speed_dps,
            self.angle_var
            + dt_s * (2 * self.covariance + dt_s * self.speed_var)
            + noise * dt_s**3 / 3,
            self.covariance + dt_s * self.speed_var + noise * dt_s**2 / 2,
            self.speed_var + noise * dt_s,
        )

    def corrected(self, measured_deg: float, variance: float) -> "Axis":
        total = self.angle_var + variance
        angle_gain, speed_gain = self.angle_var / total, self.covariance / total
        miss_deg = measured_deg - self.angle_deg
        return Axis(
            self.angle_deg + angle_gain * miss_deg,
            self.speed_dps + speed_gain * miss_deg,
            self.angle_var * (1 - angle_gain),
            self.covariance * (1 - angle_gain),
            self.speed_var - speed_gain * self.covariance,
        )
