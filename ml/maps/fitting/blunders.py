"""Finding control points that the others contradict.

Testing each point against all the rest lets two blunders hide each other. So suspects are first
set aside by fits that a minority cannot sway, and each is then tested against the trusted points.
"""

import numpy as np

from ml.core import limits
from ml.maps.transforms import kernels, polynomials
from ml.maps.transforms.frame import frames, in_line

FEWEST = 5  # with fewer, any one of them could be the wrong one
FEWEST_FOR_DISTORTION = 10
SETTLED_FROM = 100  # points, among which a few more do not change the distortion's covariance
TRIPLES = 200
FALSE_ALARM = 0.002  # the nominal chance of naming any point of a clean set
ROUNDS = 6


def find_blunders(
    source: np.ndarray, target: np.ndarray, least: float = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Their rows, worst first, and where the trusted points put each on the ground, (k, 2).

    A point that is off by less than `least`, in the sheet's unit, is no blunder.
    """
    sheet, ground = frames(source, target, None)
    z, w = sheet.enter(source), ground.enter(target)
    if len(z) < FEWEST or in_line(z) or in_line(w):
        return np.zeros(0, int), np.zeros((0, 2))
    floor = max(least / sheet.scale, 1e-5)
    rough = _robust_affine_squares(z, w)
    trusted = ~_stand_out(rough, rough, floor, z)
    many = SETTLED_FROM <= len(z) <= limits.FLEXIBLY_FITTED_POINTS
    settled = kernels.likeliest(z[trusted], w[trusted]) if many else None
    errors, squares, variance = _surprises(z, w, trusted, settled)
    # A blunder that is smaller than the sheet's distortion shows only now.
    if (more := _stand_out(squares, np.abs(errors) ** 2, floor, z, ~trusted) & trusted).any():
        trusted &= ~more
        errors, squares, variance = _surprises(z, w, trusted, settled)
    for _ in range(ROUNDS):
        spare = trusted.sum() - 3
        # The upper tail of F(2, 2 spare), shared out among the points.
        critical = spare * ((len(z) / FALSE_ALARM) ** (1 / spare) - 1) * variance
        cleared = ~trusted & ((squares <= critical) | (np.abs(errors) <= floor))
        trusted |= cleared
        if trusted.all() or not cleared.any():
            break
        errors, squares, variance = _surprises(z, w, trusted, settled)
    rows = np.flatnonzero(~trusted)
    rows = rows[np.argsort(-np.abs(errors[rows]))]
    return rows, ground.leave((w + errors)[rows])


def _robust_affine_squares(z: np.ndarray, w: np.ndarray) -> np.ndarray:
    """Squared errors of the affine transform that fits a majority best (least trimmed squares)."""
    plane, majority = polynomials.terms(z, 1), (len(z) + 4) // 2
    triples = np.random.default_rng(0).integers(len(z), size=(TRIPLES, 3))
    triples = triples[np.abs(np.linalg.det(plane[triples])) > 1e-3]
    weights = np.linalg.solve(plane[triples], w[triples][..., None])[..., 0]
    weights = np.vstack([weights, polynomials.coefficients(z, w, 1)])
    squares = np.abs(weights @ plane.T - w) ** 2
    best = squares[np.sort(squares, axis=1)[:, :majority].sum(axis=1).argmin()]
    core = np.argsort(best)[:majority]
    if in_line(z[core]):
        return best
    return np.abs(polynomials.fit(z[core], w[core], 1)(z) - w) ** 2


def _stand_out(
    scores: np.ndarray,
    squares: np.ndarray,
    floor: float,
    z: np.ndarray,
    already: np.ndarray | bool = False,
) -> np.ndarray:
    """Scores far above the median, as long as a majority that spans the sheet remains."""
    far = (scores > np.log2(20 * len(z)) * np.median(scores)) & (squares > floor**2)
    suspects = np.zeros(len(z), bool) | already
    for row in np.flatnonzero(far & ~suspects)[np.argsort(-scores[far & ~suspects])]:
        rest = ~suspects & (np.arange(len(z)) != row)
        suspects[row] = rest.sum() >= (len(z) + 4) // 2 and not in_line(z[rest])
    return suspects


def _surprises(
    z: np.ndarray, w: np.ndarray, trusted: np.ndarray, settled: kernels.Covariance | None
) -> tuple[np.ndarray, np.ndarray, float]:
    """Each point's error as the other trusted points predict it, and its square per unit variance.

    The last is what those squares should average, from the trusted points.
    """
    if trusted.sum() >= FEWEST_FOR_DISTORTION and len(z) <= limits.FLEXIBLY_FITTED_POINTS:
        covariance = settled or kernels.likeliest(z[trusted], w[trusted])
        p = kernels.precision(z, covariance.kernel, covariance.noise)
        out = np.flatnonzero(~trusted)
        inverse = np.linalg.inv(p[out][:, out])
        gain, weights = inverse @ p[out], p @ w
        pull = weights - weights[out] @ gain
        sureness = np.diag(p) - (gain * p[out]).sum(axis=0)
        errors = -pull / np.maximum(sureness, polynomials.SINGULAR * np.diag(p).max())
        errors[out], sureness[out] = -inverse @ weights[out], 1 / np.diag(inverse)
        misfit = np.vdot(w[trusted], pull[trusted]).real
    else:
        plane = polynomials.terms(z, 1)
        leverage = (plane @ np.linalg.pinv(plane[trusted].T @ plane[trusted]) * plane).sum(axis=1)
        errors = polynomials.fit(z[trusted], w[trusted], 1)(z) - w
        misfit = np.vdot(errors[trusted], errors[trusted]).real
        sureness = np.where(trusted, 1 - leverage, 1 / (1 + leverage))
        errors[trusted] /= np.maximum(sureness[trusted], polynomials.SINGULAR)
    return errors, np.abs(errors) ** 2 * np.maximum(sureness, 0), misfit / (trusted.sum() - 3)
