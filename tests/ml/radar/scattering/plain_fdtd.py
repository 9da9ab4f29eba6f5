"""The FDTD without its tricks, in double precision, for grids that are not magnetic."""

import numba
import numpy as np

from ml.radar.simulation.grid import EPSILON_0, LIGHT_M_PER_S, MU_0


def plain_fdtd(grid):
    dt, pml = grid.dt_s, grid.scene.pml_cells
    storage, loss = EPSILON_0 * grid.permittivity / dt, grid.conductivity / 2
    cb = ~grid.pec / (storage + loss)

    def damping(axis, cell_m, thickness):
        """σ dt / 2ε₀ at each node, and half a cell after it."""
        cells, index = grid.scene.size[axis], grid.pml_index[axis::2]
        place = np.arange(cells + 1) + np.array([[0], [0.5]])
        depths = thickness[0] - place, place - cells + thickness[1]
        sides = zip(depths, thickness, index, strict=True)
        return 2 * LIGHT_M_PER_S * dt / cell_m * sum((d.clip(0) / t) ** 4 / n for d, t, n in sides)

    sx = damping(0, grid.dx_m, (pml.left, pml.right))
    sy = damping(1, grid.dy_m, (pml.bottom, pml.top))
    medium = (storage - loss) * cb, cb, sx, sy, grid.dx_m, grid.dy_m, dt / MU_0
    shots = zip(grid.sources, grid.receivers, strict=True)
    return np.dstack([_shot(*medium, *antennas, grid.currents) for antennas in shots])


@numba.njit(fastmath=True)
def _stretched(slope, memory, i, j, s):
    slope = (slope - memory[i, j]) / (1 + s)
    memory[i, j] += 2 * s * slope
    return slope


@numba.njit(fastmath=True, error_model="numpy")
def _shot(ca, cb, sx, sy, dx, dy, db, sources, receivers, currents):
    nx, ny = ca.shape
    ez, hx, hy, m0, m1, m2, m3 = [np.zeros((nx, ny)) for _ in range(7)]
    record = np.zeros((len(receivers), currents.shape[1]))
    for n in range(currents.shape[1]):
        for number, (i, j) in enumerate(receivers):
            record[number, n] = ez[i, j]
        for i in range(nx - 1):
            for j in range(ny - 1):
                hx[i, j] -= db * _stretched((ez[i, j + 1] - ez[i, j]) / dy, m0, i, j, sy[1, j])
                hy[i, j] += db * _stretched((ez[i + 1, j] - ez[i, j]) / dx, m1, i, j, sx[1, i])
        for i in range(1, nx - 1):
            for j in range(1, ny - 1):
                curl = _stretched((hy[i, j] - hy[i - 1, j]) / dx, m2, i, j, sx[0, i])
                curl -= _stretched((hx[i, j] - hx[i, j - 1]) / dy, m3, i, j, sy[0, j])
                ez[i, j] = ca[i, j] * ez[i, j] + cb[i, j] * curl
        for number, (i, j) in enumerate(sources):
            ez[i, j] -= cb[i, j] * currents[number, n] / (dx * dy)
    return record
