"""Sums along hyperbolas.

`signal` is an analytic signal, (traces, samples), whose first sample is when the pulse left. An
apex is (trace, sample, slope): the echo lies at sqrt(sample² + (slope · traces away)²), so the
slope is that of the asymptote, in samples a trace.
"""

import math

import numba
import numpy as np

PERIOD = 16  # samples
STRIDE = 4  # samples between the apex times that are searched
BINS = 15  # of offset, in a gather
TIMES = 28  # in a gather, 2 samples apart
LEAD = 11  # of those, before the apex

_compiled = numba.njit(cache=True, nogil=True, fastmath=True)


@_compiled
def reach_of(sample: float, slope: float) -> float:
    """The traces on each side that are summed: to a ray of 45°, and a little further."""
    return max((sample + 1.5 * PERIOD) / slope, 2.0)


@_compiled
def _at(trace: np.ndarray, sample: float) -> complex:
    """Catmull-Rom interpolation, and 0 outside the trace."""
    i = int(sample)
    if i < 1 or i + 2 >= len(trace):
        return 0j
    u, a, b, c, d = sample - i, trace[i - 1], trace[i], trace[i + 1], trace[i + 2]
    return b + 0.5 * u * (c - a + u * (2 * a - 5 * b + 4 * c - d + u * (3 * (b - c) + d - a)))


@_compiled
def strongest_slopes(signal: np.ndarray, slopes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The greatest `strength` of an apex on each trace and every STRIDE samples, and its slope.

    Both are (samples // STRIDE, traces).
    """
    traces, samples = signal.shape
    real, imaginary = np.ascontiguousarray(signal.real.T), np.ascontiguousarray(signal.imag.T)
    best, best_slope = np.zeros((2, samples // STRIDE, traces), np.float32)
    sums = np.empty((2, traces), np.float32)
    for row in range(1, len(best)):
        for slope in slopes:
            reach, squares = reach_of(row * STRIDE, slope), np.float32(0)
            sums[:] = 0
            for away in range(-int(reach), int(reach) + 1):
                weight = np.float32(1 - (away / reach) ** 2)
                squares += weight**2
                sample = round(math.hypot(row * STRIDE, slope * away))
                if sample < samples and abs(away) < traces:
                    first, last = max(0, -away), min(traces, traces - away)
                    _add(sums[0, first:last], real[sample, first + away : last + away], weight)
                    _add(sums[1, first:last], imaginary[sample, first + away : last + away], weight)
            for trace in range(traces):
                power = (sums[0, trace] ** 2 + sums[1, trace] ** 2) / squares
                if power > best[row, trace]:
                    best[row, trace], best_slope[row, trace] = power, slope
    return np.sqrt(best), best_slope


@_compiled
def _add(total: np.ndarray, values: np.ndarray, weight: np.float32) -> None:
    for i in range(len(total)):
        total[i] += weight * values[i]


@_compiled
def strength(signal: np.ndarray, trace: float, sample: float, slope: float, reach: float) -> float:
    """The size of the tapered sum along one hyperbola."""
    total = 0j
    for j in range(max(0, math.ceil(trace - reach)), min(len(signal), int(trace + reach) + 1)):
        away = j - trace
        total += (1 - (away / reach) ** 2) * _at(signal[j], math.hypot(sample, slope * away))
    return abs(total)


@_compiled
def refined(signal: np.ndarray, apexes: np.ndarray) -> np.ndarray:
    """Move each of `apexes`, (n, 3), to the top of its strength, by parabolas along each axis."""
    moved = apexes.copy()
    for apex in moved:
        reach = reach_of(apex[1], apex[2])
        for _ in range(4):
            for axis, step in ((0, 2 / apex[2]), (2, 0.06 * apex[2]), (1, 2.0)):
                middle = apex[axis]
                values = np.empty(3)
                for k in range(3):
                    apex[axis] = middle + (k - 1) * step
                    values[k] = strength(signal, apex[0], apex[1], apex[2], reach)
                bend = min(values[0] - 2 * values[1] + values[2], -1e-20)
                shift = (values[0] - values[2]) / (2 * bend)
                apex[axis] = middle + step * min(max(shift, -1.5), 1.5)
            apex[1] = max(apex[1], 1.0)
    return moved


@_compiled
def gathers(signal: np.ndarray, apexes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The echo about each hyperbola, flattened, (n, BINS, TIMES), and each bin's cover, (n, BINS).

    A bin is the weighted mean of the traces near its offset. Beyond the line's ends it fades to 0.
    """
    flat = np.zeros((len(apexes), BINS, TIMES), np.float32)
    cover = np.zeros((len(apexes), BINS), np.float32)
    for n, (trace, sample, slope) in enumerate(apexes):
        spacing = reach_of(sample, slope) / (BINS // 2)
        width = max(spacing, 1.0)
        for b in range(BINS):
            middle, whole = trace + (b - BINS // 2) * spacing, 0.0
            for j in range(math.ceil(middle - width), math.floor(middle + width) + 1):
                weight = 1 - abs(j - middle) / width
                whole += weight
                if 0 <= j < len(signal):
                    cover[n, b] += weight
                    echo = math.hypot(sample, slope * (j - trace))
                    for k in range(TIMES):
                        flat[n, b, k] += weight * _at(signal[j], echo + 2 * (k - LEAD)).real
            flat[n, b] /= whole
            cover[n, b] /= whole
    return flat, cover
