"""An affine transform plus a bump at each point: the thin-plate spline, and collocation.

Both have weights P w, where P is the inverse of the kernel matrix on what an affine fit leaves.
Leaving points out is then exact from P alone (Dubrule's formulas for kriging).
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ml.maps.transforms import polynomials
from ml.maps.transforms.polynomials import SINGULAR, Model

Kernel = Callable[[np.ndarray], np.ndarray]

# What collocation's restricted likelihood chooses from. Lengths are in RMS radii of the points.
# Noise is a ratio of variances, to the distortion's; the largest makes the transform affine.
LENGTHS = 2.0 ** np.arange(-3, 3.1, 0.75)
NOISES = np.append(10.0 ** np.arange(-7, 1.6, 1 / 3), 1e6)
CHUNK_VALUES = 65_536  # of the kernel at once, to stay in the processor's cache


class Covariance(NamedTuple):
    length: float
    noise: float

    def kernel(self, distance: np.ndarray) -> np.ndarray:
        return matern(distance, self.length)


def thin_plate(distance: np.ndarray) -> np.ndarray:
    return distance**2 * np.log(np.maximum(distance, 1e-150))


def matern(distance: np.ndarray, length: float) -> np.ndarray:
    scaled = distance * (np.sqrt(3) / length)
    return (1 + scaled) * np.exp(-scaled)


def fit_spline(z: np.ndarray, w: np.ndarray) -> Model:
    return _model(z, w, thin_plate, 0)


def fit_collocation(z: np.ndarray, w: np.ndarray) -> Model:
    covariance = likeliest(z, w)
    return _model(z, w, covariance.kernel, covariance.noise)


def spline_left_out(z: np.ndarray, w: np.ndarray, held: np.ndarray) -> np.ndarray:
    return _left_out(precision(z, thin_plate, 0), w, held, _determined(z, held))


def collocation_left_out(z: np.ndarray, w: np.ndarray, held: np.ndarray) -> np.ndarray:
    """Each fold has the covariance that is likeliest without it."""
    determined = _determined(z, held)
    chosen = _likeliest_without(z, w, held & determined[:, None])
    errors = np.empty(held.shape, complex)
    for covariance in set(chosen):
        folds = np.array([covariance == other for other in chosen])
        matrix = precision(z, covariance.kernel, covariance.noise)
        errors[folds] = _left_out(matrix, w, held[folds], determined[folds])
    return errors


def likeliest(z: np.ndarray, w: np.ndarray) -> Covariance:
    return _likeliest_without(z, w, np.zeros((1, len(z)), bool))[0]


def precision(z: np.ndarray, kernel: Kernel, noise: float) -> np.ndarray:
    """P, (n, n). Its diagonal is the inverse of each point's variance when it is left out."""
    free = _contrasts(z)
    return free @ np.linalg.solve(free.T @ _gram(z, kernel, noise) @ free, free.T)


def _gram(z: np.ndarray, kernel: Kernel, noise: float) -> np.ndarray:
    return kernel(np.abs(z[:, None] - z)) + noise * np.eye(len(z))


def _contrasts(z: np.ndarray) -> np.ndarray:
    """An orthonormal basis, (n, n - 3), of what no affine transform explains."""
    return np.linalg.qr(polynomials.terms(z, 1), mode="complete")[0][:, 3:]


def _determined(z: np.ndarray, held: np.ndarray) -> np.ndarray:
    basis = np.linalg.qr(polynomials.terms(z, 1))[0]
    return polynomials.inverses((basis.T * ~held[:, None, :]) @ basis)[1]


def _model(z: np.ndarray, w: np.ndarray, kernel: Kernel, noise: float) -> Model:
    plane = polynomials.terms(z, 1)
    system = np.block([[_gram(z, kernel, noise), plane], [plane.T, np.zeros((3, 3))]])
    solution = np.linalg.solve(system, np.pad(_columns(w), ((0, 3), (0, 0))))
    return partial(_evaluate, z, kernel, solution)


def _evaluate(z: np.ndarray, kernel: Kernel, solution: np.ndarray, at: np.ndarray) -> np.ndarray:
    values = polynomials.terms(at, 1) @ solution[-3:]
    step = max(1, CHUNK_VALUES // len(z))
    for start in range(0, len(at), step):
        part = at[start : start + step, None]
        distance = np.sqrt((part.real - z.real) ** 2 + (part.imag - z.imag) ** 2)
        values[start : start + step] += kernel(distance) @ solution[:-3]
    return values @ [1, 1j]


def _columns(w: np.ndarray) -> np.ndarray:
    return np.column_stack([w.real, w.imag])


def _left_out(p: np.ndarray, w: np.ndarray, held: np.ndarray, known: np.ndarray) -> np.ndarray:
    weights, diagonal = p @ w, np.diag(p)
    least = SINGULAR * np.median(diagonal)
    errors = np.full(held.shape, np.nan, complex)
    for fold in np.flatnonzero(known):
        out = np.flatnonzero(held[fold])
        inverse = np.linalg.inv(p[out][:, out])
        gain = inverse @ p[out]
        spare = diagonal - (gain * p[out]).sum(axis=0)
        checked = (spare > least) & (len(p) - len(out) > 3)
        errors[fold] = polynomials.divided(weights[out] @ gain - weights, spare, checked)
        errors[fold, out] = -inverse @ weights[out]
    return errors


def _likeliest_without(z: np.ndarray, w: np.ndarray, held: np.ndarray) -> list[Covariance]:
    """By restricted maximum likelihood, which is the whole set's less the fold's given the rest."""
    spare = len(z) - 3 - held.sum(axis=1)
    free, distance = _contrasts(z), np.abs(z[:, None] - z)
    costs = np.zeros((len(held), len(LENGTHS), len(NOISES)))
    for column, length in enumerate(LENGTHS):
        values, vectors = np.linalg.eigh(free.T @ matern(distance, length) @ free)
        vectors = free @ vectors
        inverse = 1 / (np.maximum(values, 0) + NOISES[:, None])
        along = vectors.T @ _columns(w)
        misfit = np.tile(inverse @ (along**2).sum(axis=1), (len(held), 1))
        volume = np.tile(-np.log(inverse).sum(axis=1), (len(held), 1))
        for folds, out in _batches(held):
            scaled = vectors[out][:, None] * inverse[:, None, :]
            block, pull = scaled @ vectors[out][:, None].swapaxes(2, 3), scaled @ along
            misfit[folds] -= (pull * np.linalg.solve(block, pull)).sum(axis=(2, 3))
            volume[folds] += np.linalg.slogdet(block)[1]
        costs[:, column] = spare[:, None] * np.log(np.maximum(misfit, 1e-300)) + volume
    costs[spare < 2, :, :-1] = np.inf  # one redundant point cannot tell noise from distortion
    best = zip(*np.divmod(costs.reshape(len(held), -1).argmin(axis=1), len(NOISES)), strict=True)
    return [Covariance(float(LENGTHS[i]), float(NOISES[j])) for i, j in best]


def _batches(held: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Fold numbers and their points: the single points together, and larger folds one by one."""
    sizes = held.sum(axis=1)
    groups = [np.flatnonzero(sizes == 1), *np.flatnonzero(sizes > 1)[:, None]]
    return [(g, np.nonzero(held[g])[1].reshape(len(g), -1)) for g in groups if len(g)]
