"""Source currents, with the delays and scales that gprMax gives to waveforms of these names."""

import numpy as np

from ml.radar.simulation.scene import Source, Waveform

# The frequency at which the spectrum has fallen by 40 dB, over the nominal one. The two sines
# start abruptly and have long tails, for which 4 is the custom.
_BANDWIDTH = {
    "gaussian": 3.0,
    "gaussiandot": 3.6,
    "gaussiandotnorm": 3.6,
    "gaussianprime": 3.6,
    "gaussiandoubleprime": 3.9,
    "gaussiandotdot": 2.8,
    "gaussiandotdotnorm": 2.8,
    "ricker": 2.8,
    "gauspulse": 1.6,
    "sine": 4.0,
    "contsine": 4.0,
    "impulse": 0.0,  # it holds every frequency, and is meant to be filtered afterwards
}


def highest_frequency_hz(waveform: Waveform) -> float:
    return _BANDWIDTH[waveform.kind] * waveform.frequency_hz


def source_current(source: Source, waveform: Waveform, dt_s: float, iterations: int) -> np.ndarray:
    """Amperes, (iterations,), at the half steps (n + ½) dt."""
    time_s = dt_s * np.arange(iterations)
    flowing = (time_s >= source.start_s) & (time_s <= (source.stop_s or np.inf))
    current = np.zeros(iterations)
    current[flowing] = _shape(waveform, time_s[flowing] - source.start_s + dt_s / 2, dt_s)
    return waveform.amplitude * current


def _shape(waveform: Waveform, t: np.ndarray, dt_s: float) -> np.ndarray:
    kind, f = waveform.kind, waveform.frequency_hz
    if kind == "impulse":
        return t < dt_s
    if kind == "sine":
        return np.sin(2 * np.pi * f * t) * (f * t <= 1)
    if kind == "contsine":
        return np.sin(2 * np.pi * f * t) * np.minimum(f * t / 4, 1)
    if kind == "gauspulse":  # 50% bandwidth at -6 dB, starting from -60 dB
        rate = np.pi * f / (4 * np.sqrt(0.3 * np.log(10)))
        u = rate * t - np.sqrt(3 * np.log(10))
        return np.exp(-(u**2)) * np.cos(2 * np.pi * f * u / rate)

    # The rest are exp(-u²) and its derivatives, with u = rate × (t - delay).
    wide = kind in ("ricker", "gaussiandotdot", "gaussiandotdotnorm")
    rate = np.pi * f * (1 if wide else np.sqrt(2))
    u = rate * t - np.pi * np.sqrt(2)
    factor = {
        "gaussian": 1,
        "gaussiandot": -2 * rate * u,
        "gaussianprime": -2 * rate * u,
        "gaussiandotnorm": -np.sqrt(2 * np.e) * u,
        "gaussiandotdot": 2 * rate**2 * (2 * u**2 - 1),
        "gaussiandoubleprime": 2 * rate**2 * (2 * u**2 - 1),
        "gaussiandotdotnorm": 2 * u**2 - 1,
        "ricker": 1 - 2 * u**2,
    }[kind]
    return factor * np.exp(-(u**2))
