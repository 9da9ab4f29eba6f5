"""Cross-validation, and the choice of a transform by it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

import numpy as np

from ml.core.errors import InputError
from ml.core.operation import suggestion
from ml.formats.text import listed
from ml.maps.transforms.families import FAMILIES
from ml.maps.transforms.frame import frames, in_line
from ml.maps.transforms.transform import Transform

LEAVE_ONE_OUT_UP_TO = 100
FOLDS = 10
CANDIDATES = tuple(name for name, family in FAMILIES.items() if family.left_out)
# Both were settled on generated point sets. The cubic and the spline follow noise, and swing
# widely between and beyond the points, so that their narrow wins seldom hold on new points.
TIE = 1.02  # an RMSE within this factor of the least
HANDICAPS = {"poly3": 1.1, "tps": 1.1}
EXACT = 1e-9  # an error, in RMS radii of the points, that is only rounding


def fit_transform(
    name: str, source: np.ndarray, target: np.ndarray, seed: int = 0, y_down: bool | None = True
) -> Transform:
    """Fit (n, 2) places on the sheet to (n, 2) on the ground.

    The points show whether the sheet's y runs down. If they lie on one line, `y_down` decides.
    """
    source, target = np.asarray(source, float), np.asarray(target, float)
    require_fit(name, source, target, [str(row + 1) for row in range(len(source))])
    sheet, ground = frames(source, target, y_down)
    z, w = sheet.enter(source), ground.enter(target)
    if name == "auto":
        nothing = np.zeros((1, len(z)), bool)
        name = choose(candidates_left_out(z, w, nothing, CANDIDATES), nothing)[0]
    return Transform(name, FAMILIES[name].model(z, w, seed), sheet, ground)


def require_fit(name: str, source: np.ndarray, target: np.ndarray, names: Sequence[str]) -> None:
    """Refuse points that do not determine the transform, naming them."""
    if name != "auto" and name not in FAMILIES:
        known = suggestion(name, ["auto", *FAMILIES])
        raise InputError(f"There is no transform {name!r}. {known}", "transform")
    family = FAMILIES[name if name != "auto" else "affine" if len(source) > 2 else "similarity"]
    if len(source) < 2:
        raise InputError(
            (f"Only point {names[0]} is" if len(source) else "No control point is")
            + f" in use, which is too few. Give at least {family.fewest}."
        )
    if len(lost := np.flatnonzero(~np.isfinite(np.hstack([source, target])).all(axis=1))):
        which = listed([names[row] for row in lost.tolist()])
        raise InputError(f"A coordinate is not a number at point {which}. Mend or disable it.")
    sheet, ground = frames(source, target, None)
    if obstacle := family.obstacle(sheet.enter(source), ground.enter(target), list(names)):
        raise InputError(obstacle)


def fold_numbers(count: int) -> np.ndarray:
    return np.arange(count) % (count if count <= LEAVE_ONE_OUT_UP_TO else FOLDS)


def cross_validate(
    source: np.ndarray,
    target: np.ndarray,
    names: Sequence[str],
    seed: int = 0,
    y_down: bool | None = True,
    progress: Callable[[float], None] = lambda fraction: None,
) -> tuple[dict[str, np.ndarray], list[str]]:
    """Where each point lands when its fold is held out, (n, 2), for each transform that fits.

    With "auto" among the `names`, the list holds its choice without each fold, and lastly with all.
    """
    sheet, ground = frames(source, target, y_down)
    z, w = sheet.enter(source), ground.enter(target)
    fold, rows = fold_numbers(len(z)), np.arange(len(z))
    held = fold == np.arange(fold.max() + 2)[:, None]
    tables = candidates_left_out(z, w, held, CANDIDATES if "auto" in names else names)
    errors = {name: table[fold, rows] for name, table in tables.items()}
    choices = choose(tables, held) if "auto" in names else []
    if choices:
        errors["auto"] = np.array([errors[choices[fold[row]]][row] for row in rows])
    slow = [n for n in names if n not in ("auto", *CANDIDATES) and not FAMILIES[n].obstacle(z, w)]
    for done, name in enumerate(slow):
        errors[name] = np.full(len(z), np.nan, complex)
        for number, out in enumerate(held[:-1]):
            progress((done + number / len(held)) / len(slow))
            if not FAMILIES[name].obstacle(z[~out], w[~out]):
                errors[name][out] = FAMILIES[name].model(z[~out], w[~out], seed)(z[out]) - w[out]
    lone = _alone_off_a_line(z, w)
    for name in errors.keys() - {"similarity", "auto"}:
        errors[name][lone] = np.nan
    lost = complex(np.nan, np.nan)
    return {n: ground.leave(np.where(np.isnan(e), lost, w + e)) for n, e in errors.items()}, choices


def candidates_left_out(
    z: np.ndarray, w: np.ndarray, held: np.ndarray, names: Sequence[str]
) -> dict[str, np.ndarray]:
    tables = {}
    for name, family in FAMILIES.items():
        if name in names and family.left_out and not family.obstacle(z, w):
            tables[name] = np.full(held.shape, np.nan, complex)
            if len(z) > family.fewest:
                with suppress(np.linalg.LinAlgError):  # then nothing checks it, as NaN says
                    tables[name] = family.left_out(z, w, held)
    return tables


def choose(tables: Mapping[str, np.ndarray], held: np.ndarray) -> list[str]:
    """For each fold, the simplest transform that ties with the best on the other points."""
    squares = np.where(held, 0, np.abs(np.array(list(tables.values()))) ** 2)
    rmse = np.sqrt(squares.sum(axis=2) / (~held).sum(axis=1))
    rmse *= [[HANDICAPS.get(name, 1)] for name in tables]
    rmse[np.isnan(rmse)] = np.inf
    tied = rmse <= TIE * rmse.min(axis=0) + EXACT
    return [list(tables)[first] for first in tied.argmax(axis=0)]


def _alone_off_a_line(z: np.ndarray, w: np.ndarray) -> np.ndarray:
    """Points without which the rest are in line, so that their held-out error is only noise."""
    lone = np.zeros(len(z), bool)
    if len(z) <= LEAVE_ONE_OUT_UP_TO:
        for points in (z, w):
            lone |= [in_line(np.delete(points, row)) for row in range(len(z))]
    return lone
