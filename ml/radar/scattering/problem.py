"""A grid seen as flat layers with objects in them, and the reasons why it may not be one."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ml.radar.scattering.band import Band, source_band
from ml.radar.scattering.contour import Contour, contour
from ml.radar.simulation.grid import EPSILON_0, LIGHT_M_PER_S, Grid

FEWEST_PML_CELLS = 8
CLEARANCE_CELLS = 8  # from the PML, whose near field the contour does not resolve
FEWEST_CELLS_ACROSS = 64
MOST_UNKNOWNS = 1_500
MOST_BYTES = 500_000_000  # for each thread
_HIGHEST_IN_SOIL = 1.8  # radians per cell; at 2 the grid stops the wave
_HIGHEST_IN_AIR = 1.0
_MOST_LOSS_TANGENT = 0.25  # of a layer, at the top of the band
_MOST_NEPERS = 3.0  # lost by the direct wave


@dataclass(frozen=True)
class Problem:
    """The layers are those of the node column `x = 1`. Nodes are (x, y) along the last axis."""

    grid: Grid

    @cached_property
    def layered(self) -> bool:
        """Whether there is more than one surface, so that waves ring past the window."""
        changes = np.diff([self.grid.permittivity[1], self.grid.conductivity[1]]).any(0)
        return bool(changes.sum() > 2)  # the row on a surface differs from both its neighbours

    @cached_property
    def band(self) -> Band:
        windows, damping = (2, 5.8) if self.layered else (1.45, 7)
        return source_band(self.grid.currents, windows, damping)

    @cached_property
    def unknowns(self) -> np.ndarray:
        """(n, 2): the nodes that differ from their layer. Of metal, only the skin counts."""
        grid, pec = self.grid, self.grid.pec
        differs = grid.permittivity != grid.permittivity[1]
        differs |= (grid.conductivity != grid.conductivity[1]) | pec
        enclosed = pec[:-2, 1:-1] & pec[2:, 1:-1] & pec[1:-1, :-2] & pec[1:-1, 2:]
        differs[1:-1, 1:-1] &= ~(enclosed & pec[1:-1, 1:-1])
        return np.column_stack(np.divmod(np.flatnonzero(differs), differs.shape[1]))

    @cached_property
    def antennas(self) -> np.ndarray:
        """(traces, sources + receivers, 2)."""
        return np.concatenate([self.grid.sources, self.grid.receivers], axis=1)

    @cached_property
    def rows(self) -> np.ndarray:
        """The node rows that hold an antenna or an unknown, ascending."""
        return np.union1d(self.unknowns[:, 1], self.antennas[..., 1])

    @cached_property
    def width(self) -> int:
        """Cells between the PML on the left and on the right."""
        return self.grid.scene.size[0] - 2 * self.grid.scene.pml_cells.left

    @cached_property
    def index(self) -> np.ndarray:
        """The refractive index of each node row."""
        return np.sqrt(self.grid.permittivity[1])

    @cached_property
    def contour(self) -> Contour:
        """It ignores the objects, so that what errors it has cancel in scene minus empty soil."""
        grid = self.grid
        speed = LIGHT_M_PER_S * grid.dt_s / grid.dx_m
        sines = self.band.highest / (2 * speed) * np.array([1, self.index.max()])
        air, slowest = 2 * np.arcsin(sines)
        # A current with a mean leaves a slow tail, which takes more points to follow.
        lingers = (np.abs(grid.currents.sum(1)) > 0.1 * np.abs(grid.currents).sum(1)).any()
        care = 3 if lingers else 2 if self.layered else 1
        return contour(self.width, speed * grid.iterations, air, slowest, care)

    @cached_property
    def pairs(self) -> tuple[int, int]:
        """About how many pairs of rows are needed, and pairs of rows times distances."""
        own = len(np.unique(self.unknowns[:, 1]))
        other = len(np.unique(self.antennas[..., 1]))
        columns = len(np.unique(self.unknowns[:, 0]))
        nx = self.grid.scene.size[0]
        among = own * (own + 1) // 2
        outward = min(nx, columns * len(np.unique(self.antennas[..., 0])))
        sums = among * 3 * columns + own * other * outward + other * self.grid.traces
        return among + own * other + other**2, sums

    @cached_property
    def obstacle(self) -> str | None:
        """A sentence on why the solver would not be accurate here, or None."""
        checks = self._walls, self._objects, self._signal, self._size, self._losses, self._echoes
        return next(filter(None, (check() for check in checks)), None)

    def _walls(self) -> str | None:
        pml = self.grid.scene.pml_cells
        if min(pml.left, pml.bottom, pml.top) < FEWEST_PML_CELLS or pml.left != pml.right:
            return (
                f"It needs an absorbing layer (PML) of at least {FEWEST_PML_CELLS} cells all "
                "round, as thick on the left as on the right."
            )
        if not self._clear(self.antennas):
            return f"An antenna comes within {CLEARANCE_CELLS} cells of the absorbing layer (PML)."
        if self.width < FEWEST_CELLS_ACROSS:
            return f"The domain has under {FEWEST_CELLS_ACROSS} cells between its absorbing sides."
        if not 0.5 <= self.grid.dx_m / self.grid.dy_m <= 2:
            return "The cells are more than twice as long as they are wide."
        return None

    def _objects(self) -> str | None:
        grid = self.grid
        if grid.permeability is not None:
            return "A material is magnetic."
        if grid.pec[1].any() or not self._clear(self.unknowns):
            return (
                "The ground is not in flat layers, or an object comes within "
                f"{CLEARANCE_CELLS} cells of the absorbing layer (PML)."
            )
        if len(self.unknowns) > MOST_UNKNOWNS:
            return f"The objects cover more than {MOST_UNKNOWNS:,} nodes."
        if grid.pec[self.antennas[..., 0], self.antennas[..., 1]].any():
            return "An antenna touches metal."
        return None

    def _signal(self) -> str | None:
        grid = self.grid
        air = self.band.highest * max(grid.dx_m, grid.dy_m) / (LIGHT_M_PER_S * grid.dt_s)
        if not self.band.drive.any():
            return "No current flows within the time window."
        if air > _HIGHEST_IN_AIR or air * self.index.max() > _HIGHEST_IN_SOIL:
            return (
                "The pulse holds waves too short for the cells: the cells are coarse, or the "
                "current starts or stops abruptly or outlasts the time window."
            )
        return None

    def _size(self) -> str | None:
        grid, k = self.grid, len(self.contour.k)
        unknowns = len(self.unknowns)
        needed = (
            40 * k * (grid.scene.size[0] + len(self.contour.weights))
            + 550 * k * len(self.rows)
            + 256 * self.pairs[1]
            + 160 * unknowns * (unknowns + 3 * self.antennas[..., 0].size)
            + 768 * grid.sources[..., 0].size * grid.receivers.shape[1]
            + 40 * grid.iterations * grid.receivers[..., 0].size
        )
        if needed > MOST_BYTES:
            return "The domain, the time window or the number of traces is too large for it."
        return None

    def _losses(self) -> str | None:
        """Errors scale with the field beside the source, so the receivers must get some of it."""
        grid = self.grid
        rate = grid.conductivity[1] / (EPSILON_0 * grid.permittivity[1])  # per second
        if rate.max() * grid.dt_s > _MOST_LOSS_TANGENT * self.band.highest:
            return (
                "A layer conducts so well that the field spreads through it more than it travels."
            )
        nepers_per_m = rate * self.index / (2 * LIGHT_M_PER_S)
        above = np.cumsum(nepers_per_m[::-1])[::-1] * grid.dy_m
        a, b = grid.sources[:, :, None], grid.receivers[:, None]
        lost = np.minimum(self._along(nepers_per_m, a, b), above[a[..., 1]] + above[b[..., 1]])
        if lost.min((0, 1)).max() > _MOST_NEPERS:
            return "The ground absorbs nearly all of the direct wave before a receiver."
        # An object that shields an antenna leaves a small difference of two large fields.
        if (np.abs(self.antennas[:, :, None] - self.unknowns) < CLEARANCE_CELLS).all(-1).any():
            return f"An antenna comes within {CLEARANCE_CELLS} cells of an object."
        return None

    def _echoes(self) -> str | None:
        """Errors also scale with what comes after the window, so most must arrive within it."""
        grid = self.grid
        steps_per_m = self.index / (LIGHT_M_PER_S * grid.dt_s)
        flowing = np.abs(grid.currents) > 0.1 * np.abs(grid.currents).max(1, keepdims=True)
        spare = grid.iterations - np.flatnonzero(flowing.any(0))[-1]
        direct = self._along(steps_per_m, grid.sources[:, :, None], grid.receivers[:, None])
        if direct.min((0, 1)).max() > spare:
            return "The time window ends before the direct wave has reached every receiver."
        steps = self._along(steps_per_m, self.antennas[:, :, None], self.unknowns)
        out, back = np.split(steps, [grid.sources.shape[1]], axis=1)
        if (out.min(1) + back.min(1)).min(0).max(initial=0) > spare:
            return "The time window ends before the echo of every object has come back."
        return None

    def _along(self, per_m: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """Sum what `per_m` gives for each row, along the straight lines between nodes."""
        total, rise = np.cumsum(per_m), a[..., 1] - b[..., 1]
        mean = (total[a[..., 1]] - total[b[..., 1]]) / np.where(rise, rise, 1)
        length_m = np.hypot((a[..., 0] - b[..., 0]) * self.grid.dx_m, rise * self.grid.dy_m)
        return length_m * np.where(rise, mean, per_m[a[..., 1] - 1])  # on a surface, the ground's

    def _clear(self, nodes: np.ndarray) -> bool:
        xs, ys = self.grid.scene.clear_nodes
        low, high = np.array([xs[0], ys[0]]), np.array([xs[-1], ys[-1]])
        return bool(np.all((nodes >= low + CLEARANCE_CELLS) & (nodes <= high - CLEARANCE_CELLS)))
