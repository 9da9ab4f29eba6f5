"""A radar line in memory."""

from dataclasses import dataclass

import numpy as np

LIGHT_M_PER_NS = 0.299792458


@dataclass(frozen=True)
class BScan:
    """`data` is (samples, traces) in float32. What a file does not say is None.

    Sample i lies at `start_ns + i * dt_ns`, and the middle of trace j's antennas at
    `start_m + j * step_m` along the line.
    """

    data: np.ndarray
    dt_ns: float
    step_m: float | None = None
    start_ns: float = 0.0
    start_m: float = 0.0
    antenna_mhz: float | None = None
    separation_m: float | None = None  # between transmitter and receiver
    coordinates: np.ndarray | None = None  # (traces, 3): latitude°, longitude°, height; NaN if none
    simulated: bool = False
    notes: tuple[str, ...] = ()  # what the user should know about how it was read

    @property
    def times_ns(self) -> np.ndarray:
        return self.start_ns + self.dt_ns * np.arange(self.data.shape[0])

    @property
    def positions(self) -> np.ndarray:
        """In metres, or in traces where the spacing is unknown."""
        return self.start_m + (self.step_m or 1) * np.arange(self.data.shape[1])
