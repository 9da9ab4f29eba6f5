"""Transforms that are linear in their parameters: similarity, affine and polynomials."""

from collections.abc import Callable

import numpy as np

Model = Callable[[np.ndarray], np.ndarray]

SIMILARITY = 0  # stands for a degree: the similarity is the complex line a + bz
SINGULAR = 1e-9  # the share of a direction's information below which none is left


def terms(z: np.ndarray, degree: int) -> np.ndarray:
    """The design matrix, (n, p): 1, x, y, x², xy, y² and so on."""
    if degree == SIMILARITY:
        return np.column_stack([np.ones_like(z), z])
    x, y = z.real, z.imag
    return np.column_stack([x ** (d - k) * y**k for d in range(degree + 1) for k in range(d + 1)])


def coefficients(z: np.ndarray, w: np.ndarray, degree: int) -> np.ndarray:
    return np.linalg.lstsq(terms(z, degree), w)[0]


def fit(z: np.ndarray, w: np.ndarray, degree: int) -> Model:
    weights = coefficients(z, w, degree)
    return lambda at: terms(at, degree) @ weights


def left_out(z: np.ndarray, w: np.ndarray, held: np.ndarray, degree: int) -> np.ndarray:
    """Exact: a residual divided by one less its leverage is the error without that point."""
    basis = np.linalg.qr(terms(z, degree))[0]
    kept = basis.conj().T * ~held[:, None, :]
    inverse, determined = inverses(kept @ basis)
    errors = (inverse @ (kept @ w)[..., None])[..., 0] @ basis.T - w
    spare = np.where(held, 1, 1 - ((basis @ inverse) * basis.conj()).sum(axis=2).real)
    return divided(errors, spare, determined[:, None] & (spare > SINGULAR))


def inverses(normal: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of a stack of normal matrices, and which of them have one. The others' are meaningless."""
    values = np.linalg.eigvalsh(normal)
    determined = values[:, 0] > SINGULAR * values[:, -1]
    safe = np.where(determined[:, None, None], normal, np.eye(normal.shape[1]))
    return np.linalg.inv(safe), determined


def divided(errors: np.ndarray, by: np.ndarray, known: np.ndarray) -> np.ndarray:
    return np.where(known, errors / np.where(known, by, 1), np.nan)
