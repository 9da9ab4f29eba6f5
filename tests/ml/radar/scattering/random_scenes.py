"""Seeded scenes, many of them awkward, on which the two solvers are compared.

For a long survey: python -m tests.ml.radar.scattering.random_scenes FIRST_SEED COUNT
"""

import re
import sys
from collections import Counter

import numpy as np

from ml.core.errors import InputError
from ml.radar.scattering import solver
from ml.radar.simulation import fdtd
from ml.radar.simulation.grid import LIGHT_M_PER_S, build_grid
from ml.radar.simulation.scene import Scene
from tests.ml.radar.scattering.plain_fdtd import plain_fdtd

KINDS = ["ricker"] * 4 + ["gaussian", "gaussiandot", "gaussiandotdotnorm", "gaussiandoubleprime"]
KINDS += ["gaussian", "gaussiandotnorm", "gauspulse", "sine"]

# Under this share of the whole field, an echo is lost in the rounding of a 32-bit output.
FAINTEST_ECHO = 2e-4


def random_scene(seed):
    """The scene with its objects, the same without them, and a number of traces."""
    rng = np.random.default_rng(seed)

    def spread(low, high):
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    def between(low, high):
        return int(rng.integers(low, max(low, high) + 1))

    dx = spread(0.0005, 0.1)
    dy = dx * (1 if rng.random() < 0.8 else spread(0.5, 2))
    nx, ny = int(spread(90, 600)), int(spread(80, 320))
    side = int(rng.choice([10, 10, 10, 10, 8, 15, 20]))
    edge = side + between(8, 14)
    surface = between(ny // 2, ny - edge)
    soils = [spread(1.5, 81) for _ in range(rng.choice([1, 1, 1, 2, 3]))]
    frequency = LIGHT_M_PER_S / (np.sqrt(max(soils)) * max(dx, dy) * spread(15, 70))
    loss = frequency * 5.6e-11  # the conductivity at which tan δ is 1 / permittivity

    materials, layers, objects = [], [], []
    for number, permittivity in enumerate(soils):
        conductivity = loss * permittivity * spread(0.001, 1) * (rng.random() < 0.7)
        materials.append((f"soil{number}", permittivity, conductivity))
        top = between(5, surface) if number else surface
        corners = {"x0_m": 0, "y0_m": 0, "x1_m": nx * dx, "y1_m": top * dy}
        layers.append({"shape": "box", "material": f"soil{number}", **corners})
    for number in range(rng.choice([1, 1, 2, 3])):
        materials.append((f"object{number}", spread(1, 40), loss * spread(0.01, 1000) * (seed % 2)))
        name = rng.choice([f"object{number}", f"object{number}", "pec", "free_space"])
        size = rng.uniform(1.2, 7)
        x = between(edge + int(size), nx - edge - int(size)) * dx
        y = between(edge + int(size), surface + 3) * dy
        box = {"x0_m": x, "y0_m": y, "x1_m": x + size * dx, "y1_m": y + between(1, 6) * dy}
        circle = {"x_m": x, "y_m": y, "radius_m": size * np.sqrt(dx * dy)}
        shape = {"shape": "box", **box} if rng.random() < 0.3 else {"shape": "cylinder", **circle}
        objects.append(shape | {"material": name, "smoothing": bool(rng.random() < 0.8)})

    def antenna(x):
        height = between(-30, 60) if rng.random() < 0.3 else lift
        return {"x_m": x * dx, "y_m": np.clip(surface + height, edge, ny - edge) * dy}

    lift, gap = rng.choice([0, 0, 1, 5, 15, 50]), between(0, (nx - 2 * edge) // 2)
    traces = between(1, 4)
    step = (nx - 2 * edge - gap) // max(traces - 1, 1) * dx, 0
    crossing_s = np.sqrt(soils[0]) * np.hypot(nx * dx / 2, surface * dy) / LIGHT_M_PER_S
    fields = {
        "width_m": nx * dx,
        "height_m": ny * dy,
        "dx_m": dx,
        "dy_m": dy,
        "time_window_s": 2.9 / frequency + crossing_s * spread(0.4, 5),
        "pml_cells": dict.fromkeys(["left", "bottom", "right", "top"], side),
        "materials": [
            dict(zip(["name", "permittivity", "conductivity_s_per_m"], m, strict=True))
            for m in materials
        ],
        "waveforms": [{"name": "pulse", "kind": rng.choice(KINDS), "frequency_hz": frequency}],
        "sources": [
            antenna(edge + number) | {"waveform": "pulse", "start_s": number / frequency}
            for number in range(1 + (gap > 0 and rng.random() < 0.15))
        ],
        "receivers": [
            antenna(edge + gap // number) | {"name": f"rx{number}"}
            for number in range(1, 2 + (rng.random() < 0.2))
        ],
        "source_step_m": step,
        "receiver_step_m": step,
    }
    return Scene(**fields, shapes=layers + objects), Scene(**fields, shapes=layers), traces


def relative(found, wanted):
    return float(np.linalg.norm(found - wanted) / np.linalg.norm(wanted))


def compare(seed):
    """Why the solver declined, or its errors in the whole and in the scattered field."""
    try:
        *scenes, traces = random_scene(seed)
        grids = [build_grid(scene, traces) for scene in scenes]
    except (InputError, ValueError):
        return "Not a valid scene."
    if reason := solver.obstacle(grids[0]):
        return reason
    ours = [solver.solve(grid).astype(float) for grid in grids]
    # In a faint echo the fast FDTD's own rounding shows, so the slow one settles any doubt.
    for reference in (fdtd.solve, plain_fdtd):
        whole, empty = (reference(grid).astype(float) for grid in grids)
        scale = max(np.linalg.norm(whole - empty), FAINTEST_ECHO * np.linalg.norm(whole))
        scattered = float(np.linalg.norm(ours[0] - ours[1] - (whole - empty)) / scale)
        if relative(ours[0], whole) < 5e-5 and scattered < 5e-4:
            break
    return relative(ours[0], whole), scattered


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:])
    outcomes = {seed: compare(seed) for seed in range(first, first + count)}
    declined = Counter(re.sub(r"[\d,]*\d", "N", o) for o in outcomes.values() if isinstance(o, str))
    for reason, times in declined.most_common():
        print(times, reason)
    solved = {seed: o for seed, o in outcomes.items() if not isinstance(o, str)}
    for column, name in enumerate(["whole", "scattered"]):
        errors = sorted((o[column], seed) for seed, o in solved.items())
        worst = ", ".join(f"{error:.1e} (seed {seed})" for error, seed in errors[:-6:-1])
        print(
            f"{name}: {len(errors)} scenes, median {errors[len(errors) // 2][0]:.1e}, worst {worst}"
        )
