"""The table of transforms, simplest first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from ml.core import limits
from ml.formats.text import listed
from ml.maps.choices import TRANSFORM_TITLES
from ml.maps.transforms import kernels, networks, polynomials, projective
from ml.maps.transforms.frame import in_line
from ml.maps.transforms.polynomials import SIMILARITY, Model

FLAT = 1e-5  # a design matrix's least singular value, over its greatest, when it lacks a direction


@dataclass(frozen=True)
class Family:
    """Those without `left_out` have random first weights, and `fit` takes a `seed`."""

    name: str
    fewest: int
    fit: Callable[..., Model]
    left_out: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray] | None = None
    unknowns: int | None = None  # where the number is fixed
    degree: int = 1  # of the polynomial that the points must determine
    most: int = limits.FITTED_POINTS

    @property
    def title(self) -> str:
        return TRANSFORM_TITLES[self.name]

    def model(self, z: np.ndarray, w: np.ndarray, seed: int) -> Model:
        return self.fit(z, w) if self.left_out else self.fit(z, w, seed)

    def obstacle(self, z: np.ndarray, w: np.ndarray, names: Sequence[str] = ()) -> str:
        """Why these points cannot be fitted, or ""."""
        if len(z) < self.fewest:
            return (
                f"Points {listed(names, 10)} are too few: the {self.title} needs {self.fewest}. "
                f"Add {self.fewest - len(z)}."
            )
        if len(z) > self.most:
            mend = "Choose auto." if len(z) <= limits.FITTED_POINTS else "Keep fewer."
            return (
                f"Points {listed(names, 10)} are too many: the {self.title} takes {self.most:,}. "
                f"{mend}"
            )
        if np.all(z == z[0]) or np.all(w == w[0]):
            return f"Points {listed(names, 10)} are all at one place. Add a point elsewhere."
        if self.degree != SIMILARITY and (in_line(z) or in_line(w)):
            return (
                f"Points {listed(names, 10)} are collinear: they lie on one line. Add a point well "
                "away from that line."
            )
        if self.degree > 1 and any(_flat(polynomials.terms(p, self.degree)) for p in (z, w)):
            return (
                f"Points {listed(names, 10)} lie on too few lines, or on one curve, to determine "
                f"the {self.title}. Add points between them, or choose a simpler transform."
            )
        if self.fit is projective.fit and any(_flat(projective.design(p)) for p in (z, w)):
            return (
                f"Points {listed(names, 10)} are collinear, all but one. Add another point away "
                "from their line."
            )
        if self.fit is kernels.fit_spline and len(np.unique(z.round(7))) < len(z):
            return (
                f"Points {listed(names, 10)} include duplicates on the sheet, and a spline cannot "
                "pass through both. Disable one of each pair."
            )
        return ""


def _flat(design: np.ndarray) -> bool:
    values = np.linalg.svd(design, compute_uv=False)
    return bool(values[-1] < FLAT * values[0])


def _polynomial(name: str, degree: int, fewest: int) -> Family:
    fit = partial(polynomials.fit, degree=degree)
    left_out = partial(polynomials.left_out, degree=degree)
    return Family(name, fewest, fit, left_out, 2 * fewest, degree)


_MOST = limits.FLEXIBLY_FITTED_POINTS
FAMILIES = {
    family.name: family
    for family in (
        _polynomial("similarity", SIMILARITY, 2),
        _polynomial("affine", 1, 3),
        Family("projective", 4, projective.fit, projective.left_out, 8),
        _polynomial("poly2", 2, 6),
        Family("collocation", 3, kernels.fit_collocation, kernels.collocation_left_out, most=_MOST),
        _polynomial("poly3", 3, 10),
        Family("tps", 3, kernels.fit_spline, kernels.spline_left_out, most=_MOST),
        Family("network", 3, networks.fit_regularised, most=_MOST),
        Family("paper", 3, networks.fit_paper, most=_MOST),
    )
}
