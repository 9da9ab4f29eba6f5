"""Fitting control points and judging the fit, for maps.fit, maps.warp and the editor alike."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ml.core.errors import InputError
from ml.maps.choices import PlaneName
from ml.maps.fitting import cautions
from ml.maps.fitting.blunders import find_blunders
from ml.maps.fitting.planes import near_longitude, plane_for
from ml.maps.points import ControlPoints
from ml.maps.systems import check_axes, crs_text, errors_m, system_of, unit_of
from ml.maps.transforms import FAMILIES, Transform, fit_transform
from ml.maps.transforms.validation import cross_validate, require_fit

LEAST_BLUNDER_PX = 1


@dataclass(frozen=True, eq=False)
class Assessment:
    """Errors are (n, 2), east and north, predicted less given, in `unit`.

    They have a row for each of `points`. A disabled point has a residual, as a check point does,
    and NaN for its held-out error.
    """

    points: ControlPoints  # with the system that was used, and repeated rows disabled
    asked: str  # the transform's name, or "auto"
    transform: Transform
    residuals: np.ndarray
    compared: dict[str, np.ndarray]  # the held-out errors of `asked`, and of others that were tried
    landed: np.ndarray  # where each point was predicted when held out, in the target's coordinates
    choices: Sequence[str]  # what auto chose without each fold
    blunders: dict[int, float]  # by row, worst first: how far from where the others put it
    doubts: Sequence[str]  # of the points as given

    @property
    def crs(self) -> str:
        return self.points.crs

    @cached_property
    def unit(self) -> str:
        """Metres for longitude and latitude, else the target's; "" where that is not known."""
        return unit_of(self.crs).replace("°", "m")

    @property
    def held_out(self) -> np.ndarray:
        """Under auto, each is of the transform that was chosen without that point."""
        return self.compared[self.asked]

    @property
    def cv_rmse(self) -> float | None:
        """None where no point can be spared, so that nothing checks the fit."""
        return rmse(self.held_out)

    @property
    def fit_rmse(self) -> float:
        return rmse(self.residuals[self.points.enabled]) or 0.0

    @property
    def fitted_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The points in use as the transform saw them: degrees may have gone onto its plane."""
        target, plane = self.points.target[self.points.enabled], self.transform.plane
        return self.points.source[self.points.enabled], plane.project(target) if plane else target

    @property
    def unit_pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """The same, centred and scaled, as complex numbers."""
        source, target = self.fitted_pairs
        return self.transform.sheet.enter(source), self.transform.ground.enter(target)

    @cached_property
    def warnings(self) -> list[str]:
        """Sentences for the user, the gravest first."""
        return [
            *cautions.blunders(self.points, self.blunders, self.unit),
            *cautions.fold_over(self.points, self.transform),
            *cautions.unchecked(self.points, self.held_out, self.transform.name),
            *self.doubts,
        ]


def rmse(errors: np.ndarray) -> float | None:
    """The root mean of dx² + dy² over the rows that are known, or of dx² for one column."""
    squares = (errors**2).sum(axis=1)
    known = squares[np.isfinite(squares)]
    return float(np.sqrt(known.mean())) if len(known) else None


def assess(
    points: ControlPoints,
    transform: str = "auto",
    crs: str = "",
    *,
    seed: int = 0,
    plane: PlaneName = "auto",
    compare: Sequence[str] = (),
    progress: Callable[[float], None] = lambda fraction: None,
) -> Assessment:
    """Fit the enabled points. `crs` must agree with their own; `compare` adds to those tried."""
    system = system_of(points, crs)
    points, doubts = cautions.without_repeats(replace(points, crs=crs_text(system)))
    rows = np.flatnonzero(points.enabled)
    source, given = points.source[rows], points.target[rows]
    names = [points.names[row] for row in rows]
    if np.isfinite(source).all() and np.isfinite(given).all():
        doubts = [*check_axes(points), *doubts]
    in_degrees = system is not None and system.is_geographic
    if in_degrees and len(polar := np.flatnonzero(np.abs(given[:, 1]) > 90)):
        raise InputError(
            f"The latitude of point {names[polar[0]]} is over 90°. Mend or disable it."
        )
    surface = plane_for(transform, plane, given, system) if np.isfinite(given).all() else None
    target = surface.project(given) if surface else given
    require_fit(transform, source, target, names)

    def errors(predicted: np.ndarray, at: np.ndarray) -> np.ndarray:
        if in_degrees:
            lon = near_longitude(predicted[:, 0], points.target[at, 0])
            predicted = np.column_stack([lon, predicted[:, 1]])
        spread = np.full(points.target.shape, np.nan)
        spread[at] = errors_m(predicted, points.target[at], system)
        return spread

    def lifted(flat: np.ndarray) -> np.ndarray:
        return surface.unproject(flat) if surface else flat

    tried = list(dict.fromkeys([transform, *compare]))
    landed, choices = cross_validate(source, target, tried, seed, points.y_down, progress)
    chosen = transform if transform in FAMILIES else choices[-1]
    fitted = replace(fit_transform(chosen, source, target, seed, points.y_down), plane=surface)
    wrong, belong = find_blunders(source, target, LEAST_BLUNDER_PX if points.y_down else 0)
    off = np.hypot(*errors(lifted(belong), rows[wrong])[rows[wrong]].T)
    predicted = np.full(points.target.shape, np.nan)
    predicted[rows] = lifted(landed[transform])
    return Assessment(
        points,
        transform,
        fitted,
        errors(fitted.forward(points.source), np.arange(len(points.names))),
        {name: errors(lifted(places), rows) for name, places in landed.items()},
        predicted,
        choices[:-1] if transform == "auto" else [],
        dict(zip(rows[wrong].tolist(), off.tolist(), strict=True)),
        doubts,
    )
