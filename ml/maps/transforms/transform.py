"""A fitted transform: forwards, backwards, and where it folds over."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from ml.maps.transforms.frame import Frame
from ml.maps.transforms.polynomials import Model

NEWTON_STEPS = 60
NUDGE = 1e-5  # for slopes. This and the next two are in RMS radii of the control points.
SETTLED = 1e-10
ACCEPTED = 1e-8  # 0.001 px where the points span 300,000 px
FOLD_SAMPLES = 33


class Plane(Protocol):
    """A map projection, on which longitude and latitude are fitted."""

    def project(self, lonlat: np.ndarray) -> np.ndarray: ...
    def unproject(self, en: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True)
class Transform:
    """`name` is never "auto", but what that chose. Coordinates are (..., 2) arrays."""

    name: str
    model: Model
    sheet: Frame
    ground: Frame
    plane: Plane | None = None

    def forward(self, xy: np.ndarray) -> np.ndarray:
        """From the sheet to the ground."""
        xy = np.asarray(xy, float)
        en = self.ground.leave(self.model(self.sheet.enter(xy.reshape(-1, 2))))
        return (self.plane.unproject(en) if self.plane else en).reshape(xy.shape)

    def inverse(self, en: np.ndarray) -> np.ndarray:
        """What `forward` takes to `en`, by Newton's method. NaN where there is no such place."""
        en = np.asarray(en, float)
        flat = self.plane.project(en.reshape(-1, 2)) if self.plane else en.reshape(-1, 2)
        with np.errstate(all="ignore"):
            return self.sheet.leave(self._solve(self.ground.enter(flat))).reshape(en.shape)

    @property
    def matrix(self) -> np.ndarray | None:
        """(2, 3), to multiply (x, y, 1) by, if the transform is exactly that."""
        if self.plane or self.name not in ("similarity", "affine"):
            return None
        middle, east, north = self.model(self.sheet.enter(self.sheet.centre + np.eye(3, 2, -1)))
        slopes = np.array([east - middle, north - middle]) * self.ground.scale
        linear = np.array([slopes.real, slopes.imag])
        return np.column_stack([linear, self.ground.leave(middle) - linear @ self.sheet.centre])

    def fold_overs(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """Places, (m, 2), in this box of the sheet where the transform turns it inside out."""
        xs, ys = np.linspace(low, high, FOLD_SAMPLES).T
        xy = np.stack(np.meshgrid(xs, ys), axis=-1).reshape(-1, 2)
        z = self.sheet.enter(xy)
        areas = _cross(*self._slopes(z, self.model(z)))
        return xy[~(areas * _cross(*self._overall[1:]) > 0)]

    @cached_property
    def _overall(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """An affine likeness: w at the centre, and its slopes along x and y."""
        right, left, up, down = self.model(0.7 * np.array([1, -1, 1j, -1j]))
        return (right + left + up + down) / 4, (right - left) / 1.4, (up - down) / 1.4

    def _slopes(self, z: np.ndarray, w: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return (self.model(z + NUDGE) - w) / NUDGE, (self.model(z + 1j * NUDGE) - w) / NUDGE

    def _solve(self, w: np.ndarray) -> np.ndarray:
        middle, *slopes = self._overall
        z = _undo(w - middle, *slopes)
        miss, reach = w - self.model(z), np.ones(len(w))
        for _ in range(NEWTON_STEPS):
            busy = np.flatnonzero((np.abs(miss) > SETTLED) & (reach > 1e-4))
            if not len(busy):
                break
            step = _undo(miss[busy], *self._slopes(z[busy], w[busy] - miss[busy]))
            trial = z[busy] + reach[busy] * step
            left = w[busy] - self.model(trial)
            better = np.abs(left) < np.abs(miss[busy])
            z[busy[better]], miss[busy[better]] = trial[better], left[better]
            reach[busy] = np.where(better, np.minimum(2 * reach[busy], 1), reach[busy] / 4)
        return np.where(np.abs(miss) < ACCEPTED, z, complex(np.nan, np.nan))


def _cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a.conj() * b).imag


def _undo(change: np.ndarray, along_x: np.ndarray, along_y: np.ndarray) -> np.ndarray:
    """The move on the sheet that makes this change on the ground, at these slopes."""
    return (_cross(change, along_y) + 1j * _cross(along_x, change)) / _cross(along_x, along_y)
