"""Where a scan lands on the ground, and the north-up grid of pixels that covers it."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ml.core import limits
from ml.core.errors import InputError

Mapping = Callable[[np.ndarray], np.ndarray]  # from (n, 2) to (n, 2)

_SAMPLES = 65  # along each side of the scan
_MOST_STRETCH = 10
_MOST_FOLDED = 0.02
_MEND = "Add points near the sheet's edges, correct wrong ones, or choose a stiffer transform."


@dataclass(frozen=True)
class Grid:
    """Square pixels of side `resolution`, from the corner (`west`, `north`)."""

    west: float
    north: float
    resolution: float
    width: int
    height: int
    shrink: tuple[float, float]  # scan pixels to one of these, along the scan's x and y
    folded: float  # the share of the scan that the transform lays over itself

    def ground(self, pixels: np.ndarray) -> np.ndarray:
        return (self.west, self.north) + pixels * (self.resolution, -self.resolution)


def cover(forward: Mapping, size: tuple[int, int], resolution: float | None = None) -> Grid:
    """The grid that holds a whole scan of `size`, by default at the scan's own fineness."""
    xs, ys = (np.linspace(0, side, _SAMPLES) for side in size)
    with np.errstate(all="ignore"):
        ground = forward(np.stack(np.meshgrid(xs, ys), -1).reshape(-1, 2))
    if not np.isfinite(ground).all():
        raise InputError(f"The transform sends part of the scan to infinity. {_MEND}", "transform")
    lattice = ground.reshape(_SAMPLES, _SAMPLES, 2)
    along_x, along_y = np.gradient(lattice, xs, axis=1), np.gradient(lattice, ys, axis=0)
    jacobians = np.stack([along_x, along_y], -1).reshape(-1, 2, 2)
    areas = np.linalg.det(jacobians)
    folded = float(min((areas <= 0).mean(), (areas >= 0).mean()))
    most, least = np.linalg.svd(jacobians, compute_uv=False).T
    if folded > _MOST_FOLDED:
        raise InputError(
            f"The transform folds {folded:.0%} of the scan back over itself. {_MEND}", "transform"
        )
    if (stretch := most.max() / np.median(most)) > _MOST_STRETCH:
        row, column = divmod(int(most.argmax()), _SAMPLES)
        raise InputError(
            f"The transform blows up: near pixel {xs[column]:.0f}, {ys[row]:.0f} it stretches the "
            f"scan {stretch:.0f} times as much as elsewhere. {_MEND}",
            "transform",
        )
    natural = float(np.median(least))
    side = resolution or natural
    (west, south), (east, north) = ground.min(axis=0).tolist(), ground.max(axis=0).tolist()
    spans = (east - west) / side, (north - south) / side
    _check_size(spans, size, side, natural)
    width, height = (math.ceil(span - 1e-6) for span in spans)
    pixels_per_unit = np.linalg.norm(np.linalg.inv(jacobians[areas != 0]), axis=2)
    shrink_x, shrink_y = (side * np.median(pixels_per_unit, axis=0)).tolist()
    return Grid(west, north, side, width, height, (shrink_x, shrink_y), folded)


def _check_size(
    spans: tuple[float, float], size: tuple[int, int], side: float, natural: float
) -> None:
    most = min(limits.WARPED_PIXELS, limits.WARPED_GROWTH * size[0] * size[1])
    if spans[0] * spans[1] > most:
        fault = f"over the limit of {most / 1e6:,.4g} megapixels for this scan"
    elif min(spans) < min(2, *size) - 1e-6:
        fault = "which would show nothing"
    else:
        return
    raise InputError(
        f"At a resolution of {side:g} the GeoTIFF would be {spans[0]:,.0f} × {spans[1]:,.0f} "
        f"pixels, {fault}. One pixel of the scan is {natural:.3g} in the output system's unit. "
        "Choose a resolution near that, or check the points.",
        "resolution",
    )
