"""Small objects in flat layers: the FDTD's answer, from one dense solve for each frequency.

Only the nodes that differ from their layer are unknowns. Currents J on them obey
(G + 1/contrast) J = incident field, with the layers' Green's function G, and radiate -G J.
"""

import math
from collections.abc import Callable

import numpy as np

from ml.core.errors import InputError
from ml.learning.threads import in_threads
from ml.radar.scattering.band import in_time
from ml.radar.scattering.cholesky import factorise
from ml.radar.scattering.green import Waves, admittance, green, layer_waves, paths_between
from ml.radar.scattering.problem import Problem
from ml.radar.simulation import simd
from ml.radar.simulation.grid import MU_0, Grid
from ml.radar.simulation.simd import LANES


def obstacle(grid: Grid) -> str | None:
    """A sentence on why this solver does not apply to `grid`, or None if it does."""
    return Problem(grid).obstacle


def estimated_seconds(grid: Grid) -> float:
    """Roughly how long `solve` takes on one core; infinite where it does not apply."""
    problem = Problem(grid)
    if problem.obstacle:
        return math.inf
    unknowns, (pairs, sums) = len(problem.unknowns), problem.pairs
    layers_ns = len(problem.contour.k) * (0.3 * grid.scene.size[1] + pairs + 0.025 * sums)
    objects_ns = unknowns * (unknowns + grid.traces) * (0.015 * unknowns + 4)
    return 0.002 + 1e-9 * len(problem.band.s) * (layers_ns + objects_ns)


def solve(
    grid: Grid, threads: int = 1, progress: Callable[[float], None] | None = None
) -> np.ndarray:
    """Ez in V/m, (receivers, iterations, traces) in float32. `progress` is given the share done."""
    problem = Problem(grid)
    if problem.obstacle:
        message = f"The scattering solver does not apply. {problem.obstacle} Use solver=fdtd."
        raise InputError(message, "solver")
    band = problem.band
    # The direct wave can be a thousand times the echoes, so it alone needs double precision.
    direct = paths_between(problem, grid.receivers[:, :, None], grid.sources[:, None], np.float64)
    echoes = _echo_function(problem) if len(problem.unknowns) else None

    def field_at(first: int) -> np.ndarray:
        batch = np.minimum(first + np.arange(LANES), len(band.s) - 1)
        waves = layer_waves(problem, band.s[batch])
        field = _complex(green(waves, direct))
        if echoes:
            field += echoes(waves, band.s[batch])
        return np.einsum("trsf,fs->rtf", field, band.drive[batch])

    firsts, spectra = range(0, len(band.s), LANES), []
    for field in in_threads(field_at, firsts, threads) if threads > 1 else map(field_at, firsts):
        spectra.append(field)
        if progress:
            progress(len(spectra) / len(firsts))
    scale = -MU_0 * grid.dy_m / (grid.dx_m * grid.dt_s)
    traces = in_time(band, scale * np.dstack(spectra)[..., : len(band.s)], grid.iterations)
    return np.ascontiguousarray(traces.swapaxes(1, 2))


def _echo_function(problem: Problem) -> Callable[[Waves, np.ndarray], np.ndarray]:
    """A function that gives the objects' field as (traces, receivers, sources, frequencies)."""
    grid, nodes = problem.grid, problem.unknowns
    places, place = np.unique(problem.antennas.reshape(-1, 2), axis=0, return_inverse=True)
    sources, receivers = np.split(place.reshape(grid.traces, -1), [grid.sources.shape[1]], axis=1)
    i, j = np.tril_indices(len(nodes))
    among = paths_between(problem, nodes.take(i, 0), nodes.take(j, 0), np.float32)
    outward = paths_between(problem, places[:, None], nodes, np.float32)
    soft = ~grid.pec[nodes[:, 0], nodes[:, 1]]  # metal's contrast is infinite
    diagonal, (x, y) = np.flatnonzero(i == j)[soft], nodes[soft].T
    excess = [values[x, y] - values[1, y] for values in (grid.permittivity, grid.conductivity)]

    def echoes(waves: Waves, s: np.ndarray) -> np.ndarray:
        entries = simd.zeros(len(i) + len(places) * len(nodes), 2)
        system, links = entries[: len(i)], entries[len(i) :].reshape(len(places), -1, 2, LANES)
        green(waves, among, system)
        green(waves, outward, links)
        inverse = 1 / admittance(grid, s, *excess).T
        system[diagonal] += np.stack([inverse.real, inverse.imag], axis=1)
        factorise(entries, len(nodes), len(places))
        halves = _complex(links)  # bᵀ A⁻¹ c is (L⁻¹ b)ᵀ (L⁻¹ c)
        return -np.einsum("trnf,tsnf->trsf", halves[receivers], halves[sources])

    return echoes


def _complex(parts: np.ndarray) -> np.ndarray:
    return parts[..., 0, :] + 1j * parts[..., 1, :]
