"""What a scan shows of its own pulse: its period, and when it left the antenna."""

from dataclasses import replace

import numpy as np
from scipy import fft

from ml.radar.files.line import Line, as_line
from ml.radar.scan import LIGHT_M_PER_NS, BScan

_SAMPLED_TRACES = 64


def some_traces(data: np.ndarray) -> np.ndarray:
    """Enough traces, from along the whole line, for its statistics."""
    count = min(data.shape[1], _SAMPLED_TRACES)
    return data[:, np.linspace(0, data.shape[1] - 1, count).astype(int)].astype(float)


def period_ns(scan: BScan) -> float:
    """As found before, or by the antenna's frequency if the sampling allows it, or measured."""
    for known in (as_line(scan).period_ns or 0, 1000 / (scan.antenna_mhz or np.inf)):
        if 2 <= known / scan.dt_ns <= len(scan.data):
            return known
    return measured_period_ns(some_traces(scan.data), scan.dt_ns)


def measured_period_ns(data: np.ndarray, dt_ns: float) -> float:
    """Of the middle of the spectrum's main lobe, in (samples, traces)."""
    samples = len(data)
    level = data - np.linspace(data[0], data[-1], samples)  # no step where the ends wrap round
    power = (np.abs(fft.rfft(level - level.mean(axis=0), axis=0)) ** 2).mean(axis=1)
    cycles = np.arange(len(power))
    power = np.maximum(power - 2 * np.median(power), 0) * (cycles > 1)  # less the noise floor
    if not power.any():
        return min(8, samples) * dt_ns
    lobe = power * cycles > (power * cycles).max() / 4  # weighted, so that a slow drift is left out
    return samples * dt_ns / float(np.average(cycles, weights=power * lobe))


def band(cycles: np.ndarray) -> np.ndarray:
    """A smooth weight on frequencies, in cycles a period, that passes the pulse and little else."""
    return (1 - np.exp(-((cycles / 0.3) ** 2))) * np.exp(-((cycles / 2.6) ** 6))


def analytic(data: np.ndarray, dt_ns: float, period: float, new_dt_ns: float) -> np.ndarray:
    """The pulse's band of (samples, traces) as a complex signal, sampled every `new_dt_ns`.

    `new_dt_ns` must be `dt_ns` times or divided by a whole number.
    """
    thin, thicken = max(round(new_dt_ns / dt_ns), 1), max(round(dt_ns / new_dt_ns), 1)
    size = thin * fft.next_fast_len(int(len(data) + 3 * period / dt_ns) // thin + 1)
    spectra = fft.rfft(_wrapped(data, size), axis=0)
    spectra *= band(fft.rfftfreq(size, dt_ns) * period)[:, None].astype(np.float32)
    signal = fft.ifft(spectra, size * thicken // thin, axis=0)
    return signal[: (len(data) - 1) * thicken // thin + 1] * (2 * thicken / thin)


def _wrapped(data: np.ndarray, size: int) -> np.ndarray:
    """Lengthened to `size` by a ramp back to its first sample, so that an offset rings nowhere."""
    return np.vstack([data, np.linspace(data[-1], data[0], size - len(data), dtype=data.dtype)])


def peak_at(values: np.ndarray, index: int) -> float:
    """The top of the parabola through a peak and its two neighbours."""
    if not 0 < index < len(values) - 1:
        return float(index)
    before, top, after = values[index - 1 : index + 2]
    bend = before - 2 * top + after
    return index + (float(np.clip((before - after) / (2 * bend), -1, 1)) if bend < 0 else 0.0)


def direct_wave_ns(scan: BScan) -> float | None:
    """The peak of the envelope of the first strong arrival that all traces share, if any."""
    traces = analytic(some_traces(scan.data), scan.dt_ns, period_ns(scan), scan.dt_ns)
    shared = np.abs(traces.mean(axis=1))
    typical = np.sqrt((np.abs(traces) ** 2).mean(axis=1))
    # The apex of a wide hyperbola is also shared by most traces, but is not flat to the ends.
    parts = np.array_split(traces, min(4, traces.shape[1]), axis=1)
    everywhere = np.min([np.abs(part.mean(axis=1)) for part in parts], axis=0)
    strong = (everywhere > 0.4 * typical) & (typical > 0.2 * typical.max())
    if not strong.any():
        return None
    first, reach = int(strong.argmax()), round(2 * period_ns(scan) / scan.dt_ns) + 1
    top = first + int(shared[first : first + reach].argmax())
    return scan.start_ns + scan.dt_ns * peak_at(shared, top)


def with_pulse(scan: BScan) -> Line:
    """Measure it once, before a step changes it. With no direct wave, the axis is trusted."""
    line = replace(as_line(scan), period_ns=period_ns(scan))
    if line.zeroed or line.direct_ns is not None:
        return line
    direct_ns = direct_wave_ns(line)
    return replace(line, direct_ns=direct_ns, zeroed=direct_ns is None)


def zero_ns(line: Line) -> float:
    """When the pulse left, on the line's axis, if the direct wave came through the air."""
    if line.direct_ns is None:
        return 0.0
    return line.direct_ns - (line.separation_m or 0) / LIGHT_M_PER_NS
