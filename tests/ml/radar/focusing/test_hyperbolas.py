"""Hyperbolas drawn from a formula are found again, flattened, with their size and sign."""

import numpy as np
import pytest

from ml.radar.focusing import kernels
from ml.radar.focusing.hyperbolas import Focus, find_hyperbolas
from ml.radar.scan import LIGHT_M_PER_NS

STEP_M, PERIOD_NS, ZERO_NS = 0.01, 2 / 3, 1.0
FOCUS = Focus(
    period_ns=PERIOD_NS,
    zero_ns=ZERO_NS,
    periods=12,
    step_waves=STEP_M / PERIOD_NS / LIGHT_M_PER_NS,
    traces=60,
)


def ricker(times_ns):
    squared = (np.pi * times_ns / PERIOD_NS) ** 2
    return (1 - 2 * squared) * np.exp(-squared)


def drawn(x_m=0.273, depth_m=0.13, speed=0.1, size=20, dt_ns=0.04, zero_ns=ZERO_NS):
    times = dt_ns * np.arange(round(10 / dt_ns))[:, None] - zero_ns
    due = 2 * np.hypot(STEP_M * np.arange(60) - x_m, depth_m) / speed
    return (1000 * ricker(times) + size * ricker(times - due)).astype(np.float32)


@pytest.mark.parametrize("speed", [0.07, 0.1, 0.16])
def test_the_apex_and_velocity_are_recovered(speed):
    found = find_hyperbolas(drawn(speed=speed), 0.04, FOCUS)
    trace, _, slope = found.apex[0]
    assert trace * STEP_M == pytest.approx(0.273, abs=0.001)
    assert found.time_ns[0] == pytest.approx(ZERO_NS + 0.26 / speed, abs=0.05)
    assert 2 * STEP_M / (slope * PERIOD_NS / kernels.PERIOD) == pytest.approx(speed, rel=0.03)


def test_the_echo_comes_out_flat_with_its_size_and_sign():
    weak, strong = (find_hyperbolas(drawn(size=size), 0.04, FOCUS) for size in (20, -60))
    assert (weak.flat[0, :, :-1].argmax(axis=1) == kernels.LEAD).all()
    np.testing.assert_allclose(strong.flat[0, :, :-1], -weak.flat[0, :, :-1], atol=0.01)
    assert np.exp(strong.facts[0, 0] - weak.facts[0, 0]) == pytest.approx(3, rel=1e-3)


def test_the_sampling_does_not_matter():
    usual, fine = (find_hyperbolas(drawn(dt_ns=dt), dt, FOCUS) for dt in (0.04, 0.0047))
    np.testing.assert_allclose(fine.flat[0], usual.flat[0], atol=0.02)


@pytest.mark.parametrize(
    ("anchor", "scale", "zero_ns"), [("level", 1.4, 1.09), ("phase", -300, 1.52)]
)
def test_an_anchored_focus_ignores_scale_and_time_zero(anchor, scale, zero_ns):
    focus = FOCUS.model_copy(update={"anchor": anchor})
    usual = find_hyperbolas(drawn(), 0.04, focus)
    other = find_hyperbolas(scale * drawn(zero_ns=zero_ns) + 5000, 0.04, focus)
    np.testing.assert_allclose(other.flat[0], usual.flat[0], atol=0.03)
    np.testing.assert_allclose(other.facts[0], usual.facts[0], rtol=0.01, atol=0.01)


def test_the_fast_search_equals_plain_sums():
    rng = np.random.default_rng(0)
    signal = rng.standard_normal((20, 48, 2), np.float32).view(np.complex64)[..., 0]
    strengths, _ = kernels.strongest_slopes(signal, np.array([3.3]))
    for row, trace in ((1, 0), (5, 9), (11, 19)):
        sample, total, squares = row * kernels.STRIDE, 0, 0
        reach = kernels.reach_of(sample, 3.3)
        for away in range(-int(reach), int(reach) + 1):
            weight, at = 1 - (away / reach) ** 2, round(np.hypot(sample, 3.3 * away))
            squares += weight**2
            if 0 <= trace + away < 20 and at < 48:
                total += weight * signal[trace + away, at]
        assert strengths[row, trace] == pytest.approx(abs(total) / squares**0.5, rel=1e-4)


@pytest.mark.parametrize("shape", [(2, 1), (250, 1), (3, 60), (250, 60)])
@pytest.mark.parametrize("anchor", ["none", "level", "phase"])
def test_blank_and_tiny_scans_give_numbers(shape, anchor):
    focus = FOCUS.model_copy(update={"anchor": anchor})
    found = find_hyperbolas(np.zeros(shape, np.float32), 0.04, focus)
    assert all(len(part) == focus.kept and np.isfinite(part).all() for part in found)
