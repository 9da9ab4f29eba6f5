"""Centring and scaling, without which a cubic in seven-digit coordinates loses every digit."""

from dataclasses import dataclass

import numpy as np

IN_LINE = 0.003  # the points' spread across their best line, over their spread along it


@dataclass(frozen=True)
class Frame:
    """Between (n, 2) coordinates and complex numbers of mean 0 and RMS size 1."""

    centre: np.ndarray
    scale: float
    mirrored: bool = False

    @classmethod
    def around(cls, xy: np.ndarray, mirrored: bool = False) -> "Frame":
        return cls(xy.mean(axis=0), float(np.sqrt(xy.var(axis=0).sum())) or 1.0, mirrored)

    def enter(self, xy: np.ndarray) -> np.ndarray:
        return (xy - self.centre) @ [1, -1j if self.mirrored else 1j] / self.scale

    def leave(self, z: np.ndarray) -> np.ndarray:
        y = -z.imag if self.mirrored else z.imag
        return np.stack([z.real, y], axis=-1) * self.scale + self.centre


def frames(source: np.ndarray, target: np.ndarray, y_down: bool | None) -> tuple[Frame, Frame]:
    """The sheet's and the ground's, turning the same way. `y_down` counts only on one line."""
    ground = Frame.around(target)
    z, w = Frame.around(source).enter(source), ground.enter(target)
    if in_line(z) or in_line(w):
        return Frame.around(source, y_down is not False), ground
    return Frame.around(source, bool(abs(z @ w) > abs(z.conj() @ w))), ground


def in_line(z: np.ndarray) -> bool:
    centred = z - z.mean()
    whole, lengthwise = np.vdot(centred, centred).real, abs(centred @ centred)
    return bool(whole - lengthwise <= IN_LINE**2 * (whole + lengthwise))
