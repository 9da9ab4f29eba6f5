"""A fitted transform's numbers, as a surveyor would write them down."""

from typing import NamedTuple

import numpy as np

from ml.maps.fitting.assessment import Assessment
from ml.maps.fitting.cautions import UNNAMED_UNIT
from ml.maps.systems import unit_of
from ml.maps.transforms import FAMILIES, kernels, networks, polynomials, projective

TERMS = ("1", "u", "v", "u²", "uv", "v²", "u³", "u²v", "uv²", "v³")


class Row(NamedTuple):
    parameter: str
    value: float
    unit: str = ""


def sigma0(fit: Assessment) -> float | None:
    """The standard deviation of one coordinate, √(Σv² / redundancy), if there is redundancy."""
    z, w = fit.unit_pairs
    name = fit.transform.name
    unknowns = networks.WEIGHTS if name == "paper" else FAMILIES[name].unknowns
    redundancy = float(2 * len(z) - unknowns) if unknowns else 0
    if name == "collocation" and len(z) > 3:
        covariance = kernels.likeliest(z, w)
        precision = kernels.precision(z, covariance.kernel, covariance.noise)
        redundancy = 2 * covariance.noise * np.trace(precision)
    return fit.fit_rmse * float(np.sqrt(len(z) / redundancy)) if redundancy >= 1 else None


def parameters(fit: Assessment) -> list[Row]:
    """Scale and rotation of the sheet as a whole, then what is particular to the transform."""
    transform = fit.transform
    z, w = fit.unit_pairs
    ground = "m" if transform.plane else unit_of(fit.crs) or UNNAMED_UNIT
    sheet = "px" if fit.points.y_down else "sheet unit"
    if transform.name == "similarity":
        along = polynomials.coefficients(z, w, polynomials.SIMILARITY)[1]
        up = 1j * along
    else:
        _, along, up = polynomials.coefficients(z, w, 1)
    size = transform.ground.scale / transform.sheet.scale
    rows = [
        Row("scale along x", abs(along) * size, f"{ground}/{sheet}"),
        Row("scale along y", abs(up) * size, f"{ground}/{sheet}"),
        Row("rotation of x, anticlockwise from east", np.angle(along, deg=True), "°"),
        Row(
            "shear: the angle between the axes, less 90°", np.angle(up / along / 1j, deg=True), "°"
        ),
    ]
    if (matrix := transform.matrix) is not None:
        east, north = matrix
        rows += [
            Row("easting at x = y = 0", east[2], ground),
            Row("easting per x", east[0], f"{ground}/{sheet}"),
            Row("easting per y", east[1], f"{ground}/{sheet}"),
            Row("northing at x = y = 0", north[2], ground),
            Row("northing per x", north[0], f"{ground}/{sheet}"),
            Row("northing per y", north[1], f"{ground}/{sheet}"),
        ]
    elif transform.name == "collocation":
        covariance = kernels.likeliest(z, w)
        rows.append(Row("correlation length", covariance.length * transform.sheet.scale, sheet))
        rows.append(Row("variance of noise over that of distortion", covariance.noise))
    elif transform.name in ("projective", "poly2", "poly3"):
        rows += _coefficients(fit, z, w, sheet, ground)
    return [Row(name, float(value), unit) for name, value, unit in rows]


def _coefficients(
    fit: Assessment, z: np.ndarray, w: np.ndarray, sheet: str, ground: str
) -> list[Row]:
    """In centred coordinates u and v, since those of raw ones would not survive rounding."""
    transform = fit.transform
    (x0, y0), (e0, n0) = transform.sheet.centre, transform.ground.centre
    v = "(y0 - y) / r" if transform.sheet.mirrored else "(y - y0) / r"
    rows = [
        Row("x0", x0, sheet),
        Row("y0", y0, sheet),
        Row(f"r, for u = (x - x0) / r and v = {v}", transform.sheet.scale, sheet),
        Row("easting: offset", e0, ground),
        Row("northing: offset", n0, ground),
    ]
    if transform.name == "projective":
        h = projective.parameters(z, w)
        weights = h[:3] + 1j * h[3:6]
        rows += [Row("divisor: 1", 1), Row("divisor: u", h[6]), Row("divisor: v", h[7])]
    else:
        weights = polynomials.coefficients(z, w, FAMILIES[transform.name].degree)
    terms = list(zip(TERMS, weights * transform.ground.scale, strict=False))
    rows += [Row(f"easting: {term}", weight.real, ground) for term, weight in terms]
    rows += [Row(f"northing: {term}", weight.imag, ground) for term, weight in terms]
    return rows
