"""Stolt's frequency-wavenumber migration, at one velocity."""

import numpy as np
from scipy import fft

_BLOCK_TRACES = 2048


def stolt(data: np.ndarray, slope: float, first: float = 0.0, threads: int = 1) -> np.ndarray:
    """Migrate (samples, traces), whose first sample lies `first` samples after time zero.

    `slope` is that of a hyperbola's far limbs in samples a trace: 2·step / (velocity·dt).
    A long line is done in blocks, which overlap by the farthest that an echo can move.
    """
    samples, traces = data.shape
    reach = int(np.clip((first + samples) / slope + 1, 16, max(traces, 16)))
    width = min(traces, max(_BLOCK_TRACES, 4 * reach))
    margin = reach if width < traces else 0
    # A lone block needs its padding only once, since the transform wraps round.
    size = fft.next_fast_len(2 * samples, real=True), fft.next_fast_len(width + reach + margin)
    lower, weight_below, weight_above = _mapping(size, slope, first, samples)
    # The spectrum is interpolated linearly, which fades a trace by sinc² away from its middle.
    unfade = np.sinc((np.arange(samples) - samples / 2) / size[0])[:, None] ** -2

    result = np.empty(data.shape, np.float32)
    for start in range(0, traces, width):
        before = min(start, margin)
        block = data[:, start - before : start + width + margin] * unfade.astype(np.float32)
        spectrum = fft.rfft(block, size[0], axis=0, workers=threads)
        spectrum = fft.fft(spectrum, size[1], axis=1, workers=threads, overwrite_x=True).ravel()
        moved = spectrum.take(lower) * weight_below
        moved += spectrum[size[1] :].take(lower) * weight_above
        kept = np.s_[:, before : before + min(width, traces - start)]
        moved = fft.ifft(moved, axis=1, workers=threads, overwrite_x=True)[kept]
        result[:, start : start + width] = fft.irfft(moved, size[0], 0, workers=threads)[:samples]
    return result


def _mapping(
    size: tuple[int, int], slope: float, first: float, samples: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each (vertical frequency, wavenumber): the flat index of the recorded frequency just
    below √(vertical² + (wavenumber / slope)²), its weight, and the weight of the next one up."""
    vertical, bins = fft.rfftfreq(size[0])[:, None], size[0] // 2
    recorded = np.hypot(vertical, fft.fftfreq(size[1]) / slope)
    below = np.minimum(recorded * size[0], bins - 1).astype(int)
    share = recorded * size[0] - below
    obliquity = np.divide(vertical, recorded, np.ones_like(recorded), where=recorded > 0)
    weight = obliquity * (share <= 1 + 1e-9) * np.exp(2j * np.pi * first * (vertical - recorded))
    # Interpolate as if time ran from the trace's middle, where the spectrum turns most slowly.
    turn = np.pi * samples / size[0]
    return (
        below * size[1] + np.arange(size[1]),
        (weight * (1 - share) * np.exp(-1j * turn * share)).astype(np.complex64),
        (weight * share * np.exp(1j * turn * (1 - share))).astype(np.complex64),
    )
