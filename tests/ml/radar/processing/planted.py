"""Scans whose answers are known: a 500 MHz Ricker pulse that leaves the antenna at 3 ns."""

import numpy as np

from ml.radar.processing.recipe import parse_steps
from ml.radar.processing.steps import apply_steps
from ml.radar.scan import BScan

TIMES = np.arange(400)[:, None] * 0.1


def pulse(delay_ns):
    phase = (np.pi * 0.5 * (TIMES - 3 - delay_ns)) ** 2
    return (1 - 2 * phase) * np.exp(-phase)


def line(*objects, traces=200, velocity=0.1, noise=0.0):
    """A direct wave, and a hyperbola for each (position, depth)."""
    data = 10 * pulse(0) + noise * np.random.default_rng(0).normal(size=(len(TIMES), traces))
    for position, depth in objects:
        near = slice(max(round(position / 0.02) - 150, 0), round(position / 0.02) + 150)
        distance = np.hypot(np.arange(traces)[near] * 0.02 - position, depth)
        data[:, near] += depth / distance * pulse(2 * distance / velocity)
    return BScan(data.astype(np.float32), 0.1, 0.02)


def run(scan, steps, **options):
    return apply_steps(scan, parse_steps(steps), **options)
