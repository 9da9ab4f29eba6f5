"""The projective transform, by least squares of the errors on the ground."""

import numpy as np

from ml.maps.transforms import polynomials
from ml.maps.transforms.polynomials import SINGULAR, Model

STEPS = 50
SETTLED = 1e-9


def fit(z: np.ndarray, w: np.ndarray) -> Model:
    h = parameters(z, w)[None]
    return lambda at: _project(h, at)[0][0]


def parameters(z: np.ndarray, w: np.ndarray) -> np.ndarray:
    """(8,): w = (h0 + h1 x + h2 y + i (h3 + h4 x + h5 y)) / (1 + h6 x + h7 y)."""
    return _solve(z, w, np.ones((1, len(z)), bool))[0]


def design(z: np.ndarray) -> np.ndarray:
    """The design matrix at the identity, (2n, 8). It has full rank if the points suffice."""
    slopes = _slopes(z, z[None], np.ones((1, len(z))))[0]
    return np.vstack([slopes.real, slopes.imag])


def left_out(z: np.ndarray, w: np.ndarray, held: np.ndarray) -> np.ndarray:
    """Each fold is fitted anew. Leaving out a further point is done to first order."""
    h = _solve(z, w, ~held)
    at, below = _project(h, z)
    slopes = _slopes(z, at, below)
    inverse, determined = polynomials.inverses(_normal(slopes, ~held))
    east, north = slopes.real @ inverse * ~held[..., None], slopes.imag @ inverse * ~held[..., None]
    ee, nn = 1 - (east * slopes.real).sum(axis=2), 1 - (north * slopes.imag).sum(axis=2)
    en, error = (east * slopes.imag).sum(axis=2), at - w
    solved = nn * error.real + en * error.imag + 1j * (en * error.real + ee * error.imag)
    spare = ee * nn - en**2
    return polynomials.divided(solved, spare, determined[:, None] & (spare > SINGULAR))


def _solve(z: np.ndarray, w: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """Gauss-Newton for every fold at once, (folds, 8), from the direct linear solution."""
    h = _least_squares(_slopes(z, w[None], np.ones((1, len(z)))), w[None], kept)
    reach = np.ones((len(h), 1))
    for _ in range(STEPS):
        at, below = _project(h, z)
        step = reach * _least_squares(_slopes(z, at, below), w - at, kept)
        before, after = (np.abs((p - w) * kept) ** 2 for p in (at, _project(h + step, z)[0]))
        better = (after.sum(axis=1) <= before.sum(axis=1))[:, None]
        h, reach = np.where(better, h + step, h), np.where(better, 1, reach / 4)
        if np.abs(step).max() < SETTLED:
            break
    return h


def _project(h: np.ndarray, z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    plane = polynomials.terms(z, 1).T
    below = 1 + h[:, 6:] @ plane[1:]
    below[below == 0] = np.finfo(float).eps
    return (h[:, :3] + 1j * h[:, 3:6]) @ plane / below, below


def _slopes(z: np.ndarray, at: np.ndarray, below: np.ndarray) -> np.ndarray:
    """dw/dh, (folds, n, 8)."""
    plane = polynomials.terms(z, 1) / below[..., None]
    return np.concatenate([plane, 1j * plane, -at[..., None] * plane[..., 1:]], axis=2)


def _normal(slopes: np.ndarray, kept: np.ndarray) -> np.ndarray:
    return ((slopes.conj() * kept[..., None]).transpose(0, 2, 1) @ slopes).real


def _least_squares(slopes: np.ndarray, wanted: np.ndarray, kept: np.ndarray) -> np.ndarray:
    normal = _normal(slopes, kept)
    # A trace of damping keeps a fold that determines nothing from stopping the others.
    normal += 1e-15 * np.trace(normal, axis1=1, axis2=2)[:, None, None] * np.eye(8)
    pull = ((wanted.conj() * kept)[:, None, :] @ slopes).real
    return np.linalg.solve(normal, pull.transpose(0, 2, 1))[..., 0]
