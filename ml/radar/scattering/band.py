"""From time steps to a few complex frequencies, and back.

The signals are damped by exp(-γt) before the Fourier transform and restored after it. That moves
every resonance off the frequency axis, and shrinks what wraps around from beyond the period.
The frequencies lie half way between the usual ones, since zero would put poles on the contour.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft, special

_FLOOR = 1e-5  # of the spectrum's peak
_FADE = 3.0  # the width of the band's edge, in frequencies


@dataclass(frozen=True)
class Band:
    """Frequency f has the time dependence exp(`s[f]` n) at step n."""

    period: int  # steps
    s: np.ndarray  # (frequencies,)
    drive: np.ndarray  # (frequencies, sources): the spectrum of each current's change in a step

    @property
    def highest(self) -> float:
        """In radians per step."""
        return float(self.s[-1].imag)


def source_band(currents: np.ndarray, windows: float, damping: float) -> Band:
    """The frequencies that matter in `currents`, (sources, steps), for a period of `windows`.

    `damping` is γ × the window. Restoring the last sample magnifies its error by exp(damping).
    """
    steps = currents.shape[1]
    period = fft.next_fast_len(int(windows * steps) + 1, real=True)
    decay = damping / steps
    change = np.diff(currents, prepend=0) * np.exp(-decay * np.arange(steps))
    drive = fft.rfft(change, 2 * period)[:, 1::2]
    size = np.abs(drive)
    size = (size / size.max(1, keepdims=True).clip(1e-300)).max(0)
    # A sharp edge would ring through the whole window, where undoing the damping magnifies it.
    # The fade starts as early as it can while taking at most the floor from any frequency.
    strong = np.flatnonzero(size > 2 * _FLOOR)
    edge = (strong + _FADE * special.erfcinv(2 * _FLOOR / size[strong])).max(initial=0)
    index = np.arange(min(int(edge + 2 * _FADE) + 1, len(size)))
    fade = special.erfc((index - edge) / _FADE) / 2
    return Band(period, decay + 2j * np.pi * (index + 0.5) / period, (drive[:, index] * fade).T)


def in_time(band: Band, spectra: np.ndarray, steps: int) -> np.ndarray:
    """(..., steps) from `spectra`, (..., frequencies)."""
    spaced = np.zeros((*spectra.shape[:-1], 2 * len(band.s)), complex)
    spaced[..., 1::2] = spectra
    damped = 2 * fft.irfft(spaced, 2 * band.period)[..., :steps]
    return (damped * np.exp(band.s[0].real * np.arange(steps))).astype(np.float32)
