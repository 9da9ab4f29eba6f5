"""The Green's function of the FDTD grid itself, for flat layers inside their absorbing walls.

At one frequency the update equations reduce to (X + Y) Ez = source, where X acts along x and Y
along y. For each horizontal wavenumber k, Y + 4 sin²(k/2) is solved row by row, and X adds the
echoes from the side walls. Lengths are in cells and times in steps.
"""

from dataclasses import dataclass

import numba
import numpy as np

from ml.radar.scattering import ladder
from ml.radar.scattering.problem import Problem
from ml.radar.simulation.grid import EPSILON_0, LIGHT_M_PER_S, Grid

_NEGLIGIBLE = 1e-18  # smaller factors would make denormal products, on which processors can crawl


@dataclass(frozen=True)
class Waves:
    """Everything about the layers at some frequencies."""

    own: np.ndarray  # (frequencies, rows, k): the field in a row from a source in that row
    down: np.ndarray  # (frequencies, rows, k): the field in the row below, over that in this one
    factors: np.ndarray  # (frequencies, 2, k): for an even and an odd number of wall echoes


@dataclass(frozen=True)
class Paths:
    """What is the same at every frequency about the field at some nodes from sources at others."""

    pairs: np.ndarray  # (pairs, 2): an upper and a lower row, as indices into `Problem.rows`
    cosines: tuple[np.ndarray, ...]  # (distances, k), for each of the two factors
    lookups: tuple[np.ndarray, ...]  # each path's place in (pairs, distances), likewise


def admittance(
    grid: Grid, s: np.ndarray, permittivity: np.ndarray, conductivity: np.ndarray
) -> np.ndarray:
    """(frequencies, nodes): a material's term in Y, which tends to -(its wavenumber × dy)²."""
    difference, mean = 2 * np.sinh(s / 2)[:, None], np.cosh(s / 2)[:, None]
    current = permittivity * difference + conductivity * (grid.dt_s / EPSILON_0) * mean
    return (grid.dy_m / (LIGHT_M_PER_S * grid.dt_s)) ** 2 * difference * current


def layer_waves(problem: Problem, s: np.ndarray) -> Waves:
    grid, k, pml = problem.grid, problem.contour.k, problem.grid.scene.pml_cells
    left, bottom, _, top = grid.pml_index
    step = np.exp(-1j * k)
    along = 4 * (np.sin(k / 2) ** 2).real

    stretch = np.ones((len(s), 2 * grid.scene.size[1] + 1), complex)
    stretch[:, 1 : 2 * pml.bottom + 1] = _stretch(grid, s, pml.bottom, grid.dy_m * bottom)
    stretch[:, -2 : -2 * pml.top - 2 : -1] = _stretch(grid, s, pml.top, grid.dy_m * top)
    material = admittance(grid, s, grid.permittivity[1], grid.conductivity[1])
    across = along * (grid.dy_m / grid.dx_m) ** 2
    own, down = ladder.solve_rows(stretch, material, across, problem.rows)

    echo = ladder.wall_echoes(_stretch(grid, s, pml.left, grid.dx_m * left), -along, step)
    turn = np.exp(-1j * k.real * problem.width)  # the decay over that width is in the cosines
    crossing = echo * (turn * np.exp(k.imag * problem.width))
    return Waves(own, down, ladder.echo_sums(echo * turn, crossing, problem.contour.weights))


def _stretch(grid: Grid, s: np.ndarray, cells: int, optical_cell_m: float) -> np.ndarray:
    """(frequencies, 2 × cells): the PML's complex cell length, every half cell from the wall."""
    depth = 1 - np.arange(1, 2 * cells + 1) / (2 * cells)
    loss = 4 * LIGHT_M_PER_S * grid.dt_s / optical_cell_m * depth**4  # σ dt / ε₀
    return 1 + loss / (2 * np.tanh(s / 2))[:, None]


def paths_between(problem: Problem, ends: np.ndarray, starts: np.ndarray, dtype: type) -> Paths:
    """For nodes `ends` and `starts`, (..., 2), which broadcast together."""
    rows, k = problem.rows, problem.contour.k
    row_of = np.searchsorted(rows, np.arange(rows[-1] + 1))
    a, b = row_of[ends[..., 1]], row_of[starts[..., 1]]
    codes, pair = _distinct(np.maximum(a, b) * len(rows) + np.abs(a - b))
    upper, gap = np.divmod(codes, len(rows))
    real, decay = k.real[k.imag == 0], k.imag[k.imag != 0]
    cosines: list[np.ndarray] = []
    lookups = []
    # After an odd number of echoes a source seems to stand mirrored about the middle of the grid.
    for x in (starts[..., 0], problem.grid.scene.size[0] - starts[..., 0]):
        distances, place = _distinct(np.abs(ends[..., 0] - x))
        d = np.pad(distances, (0, -len(distances) % 4))[:, None]
        turns = d * (real / (2 * np.pi))
        waving = 2 * np.cos((2 * np.pi * (turns - np.rint(turns))).astype(dtype))
        fading = np.exp(decay * (problem.width - d)) + np.exp(decay * (problem.width + d))
        cosines.append(np.hstack([waving, fading * (fading > _NEGLIGIBLE)], dtype=dtype))
        lookups.append(pair * len(d) + place)
    return Paths(np.column_stack([upper, upper - gap]), tuple(cosines), tuple(lookups))


def _distinct(numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As np.unique with its inverse, for small whole numbers, without sorting."""
    present = np.bincount(numbers.ravel()) > 0
    return np.flatnonzero(present), (np.cumsum(present) - 1)[numbers]


def green(waves: Waves, paths: Paths, out: np.ndarray | None = None) -> np.ndarray:
    """(..., real and imaginary, frequencies): the field at each path's end, for a unit source."""
    even, odd = (
        np.empty((len(paths.pairs) * len(cosines), 2, len(waves.own)), cosines.dtype)
        for cosines in paths.cosines
    )
    _sum_over_k(waves.own, waves.down, waves.factors, paths.pairs, paths.cosines, (even, odd))
    out = even.take(paths.lookups[0], 0, out, "clip")
    out += odd.take(paths.lookups[1], 0)
    return out


@numba.njit(cache=True, nogil=True, fastmath={"contract", "nsz"})
def _sum_over_k(
    own: np.ndarray,
    down: np.ndarray,
    factors: np.ndarray,
    pairs: np.ndarray,
    cosines: tuple[np.ndarray, ...],
    tables: tuple[np.ndarray, ...],
) -> None:
    """`pairs` go down from each upper row, so each one's field follows from the last."""
    field = np.empty(own.shape[2], np.complex128)
    real, imaginary = np.empty_like(cosines[0][0]), np.empty_like(cosines[0][0])
    for f in range(len(own)):
        row = 0
        for pair in range(len(pairs)):
            upper, lower = pairs[pair]
            if pair == 0 or upper != pairs[pair - 1, 0]:
                row = upper
                for k in range(len(field)):
                    field[k] = own[f, row, k]
            while row > lower:
                for k in range(len(field)):
                    field[k] *= down[f, row, k]
                row -= 1
            for parity in range(2):
                for k in range(len(field)):
                    term = field[k] * factors[f, parity, k]
                    real[k] = term.real if abs(term.real) > _NEGLIGIBLE else 0
                    imaginary[k] = term.imag if abs(term.imag) > _NEGLIGIBLE else 0
                first = pair * len(cosines[parity])
                _project(cosines[parity], real, imaginary, tables[parity][first:, :, f])


@numba.njit(fastmath={"contract", "nsz", "reassoc"})
def _project(cosines: np.ndarray, real: np.ndarray, imaginary: np.ndarray, out: np.ndarray) -> None:
    """A matrix product, four rows at a time. BLAS would bring threads of its own."""
    for d in range(0, len(cosines), 4):
        a = b = c = e = ai = bi = ci = ei = cosines.dtype.type(0)
        for k in range(len(real)):
            a, ai = a + cosines[d, k] * real[k], ai + cosines[d, k] * imaginary[k]
            b, bi = b + cosines[d + 1, k] * real[k], bi + cosines[d + 1, k] * imaginary[k]
            c, ci = c + cosines[d + 2, k] * real[k], ci + cosines[d + 2, k] * imaginary[k]
            e, ei = e + cosines[d + 3, k] * real[k], ei + cosines[d + 3, k] * imaginary[k]
        out[d, 0], out[d + 1, 0], out[d + 2, 0], out[d + 3, 0] = a, b, c, e
        out[d, 1], out[d + 1, 1], out[d + 2, 1], out[d + 3, 1] = ai, bi, ci, ei
