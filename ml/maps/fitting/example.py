"""The study's example: a generated scan, with its grid crosses as maps.detect might place them."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from ml.maps import example
from ml.maps.files.writing import write_points
from ml.maps.points import ControlPoints


def measured(points: ControlPoints, error_px: float, seed: int = 0) -> ControlPoints:
    errors = np.random.default_rng([seed, 2]).normal(0, error_px, points.source.shape)
    return replace(points, source=points.source + errors)


def generate(folder: Path) -> None:
    example.generate(folder)
    crosses = example.generated_paper(scale=example.SMALL_SCALE).crosses()
    write_points(measured(crosses, 0.05), folder / f"{example.SCAN_NAME}.points", "points")
