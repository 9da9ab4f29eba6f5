"""The finite-difference time-domain solver, which takes any grid."""

from collections.abc import Callable, Sequence

import numpy as np

from ml.learning.threads import in_threads
from ml.radar.simulation import kernel, simd
from ml.radar.simulation.grid import EPSILON_0, LIGHT_M_PER_S, MU_0, Grid
from ml.radar.simulation.kernel import Medium, Taps
from ml.radar.simulation.shots import Node, Shot, crossing_steps, light_cone, plan_shots
from ml.radar.simulation.simd import LANES

Progress = Callable[[float], None]

_FIELD_OF = {"Ez": kernel.EZ, "Hx": kernel.HX, "Hy": kernel.HY}  # the others are zero in TMz
_STEPS_PER_SWEEP = 8
_UPDATES_PER_SECOND = 6e9  # of one core


def solve(grid: Grid, threads: int = 1, progress: Progress | None = None) -> np.ndarray:
    """Ez in V/m, (receivers, iterations, traces) in float32. `progress` is given the share done."""
    outputs = solve_components(grid, [["Ez"]] * grid.receivers.shape[1], threads, progress)
    return np.array([receiver["Ez"] for receiver in outputs])


def solve_components(
    grid: Grid,
    components: Sequence[Sequence[str]],
    threads: int = 1,
    progress: Progress | None = None,
) -> list[dict[str, np.ndarray]]:
    """Each receiver's `components`, as (iterations, traces) in float32, in V/m and A/m."""
    shape = grid.iterations, grid.traces
    outputs = [{name: np.zeros(shape, np.float32) for name in names} for names in components]
    shots = plan_shots(grid, _not_zero(components))
    medium, crossing = _medium(grid), crossing_steps(grid)
    records = in_threads(lambda shot: _fire(grid, medium, crossing, shot), shots, threads)
    for done, (shot, record) in enumerate(zip(shots, records, strict=True), 1):
        for ((name, _), traces), values in zip(shot.probes.items(), record, strict=True):
            for receiver, trace in traces:
                outputs[receiver][name][:, trace] = values
        if progress:
            progress(done / len(shots))
    return outputs


def estimated_seconds(grid: Grid) -> float:
    """Roughly how long `solve` takes on one core."""
    shots = plan_shots(grid, [["Ez"]] * grid.receivers.shape[1])
    cone = light_cone(shots[len(shots) // 2], crossing_steps(grid), grid.iterations)
    updates = (cone[:, 1] - cone[:, 0]).clip(0).prod(0).sum()
    return len(shots) * float(updates) / _UPDATES_PER_SECOND


def _not_zero(components: Sequence[Sequence[str]]) -> list[list[str]]:
    return [[name for name in names if name in _FIELD_OF] for names in components]


def _fire(grid: Grid, medium: Medium, crossing: Sequence[np.ndarray], shot: Shot) -> np.ndarray:
    """What the shot's probes record, (probes, iterations)."""
    (left, right), (bottom, top) = light_cone(shot, crossing, grid.iterations)
    active = np.stack([bottom, top, left // LANES, -(-right // LANES)], 1) + 1  # past the margin

    # Keep only the blocks that are ever used, since a long line is far wider than a shot's reach.
    used = [i // LANES + 1 for i, _ in (*shot.sources, *(node for _, node in shot.probes))]
    start, stop = min(active[:, 2].min(), *used) - 1, max(active[:, 3].max() - 1, *used) + 2
    active[:, 2:] -= start
    medium = medium._replace(
        coefficients=_aligned(medium.coefficients[:, start:stop]),
        damping_x=medium.damping_x[start:stop],
        plain_blocks=medium.plain_blocks - start,
    )
    rows = len(medium.row_kinds)
    fields = simd.zeros(rows, stop - start, kernel.FIELDS)
    memory = simd.zeros(rows, stop - start, kernel.MEMORIES)

    def taps(places: Sequence[tuple[str, Node]], values: np.ndarray) -> Taps:
        field, i, j = np.array([(_FIELD_OF[name], *node) for name, node in places]).T
        index = j + 1, i // LANES + 1 - start, field, i % LANES
        return Taps(j + 1, np.ravel_multi_index(index, fields.shape), values.astype(np.float32))

    i, j = np.array(shot.sources).T
    cb = medium.coefficients[medium.row_kinds[j + 1], i // LANES + 1 - start, kernel.CB, i % LANES]
    drive = -cb[:, None] * grid.currents / (_unit(grid) * grid.dx_m * grid.dy_m)
    peak = np.abs(drive).max() or 1  # waveforms differ in scale by more than float32 has to spare
    sources = taps([("Ez", node) for node in shot.sources], drive / peak)
    probes = taps(list(shot.probes), np.zeros((len(shot.probes), grid.iterations)))
    tapped_rows = np.isin(np.arange(rows), [*sources.rows, *probes.rows])
    kernel.run(fields, memory, medium, sources, probes, tapped_rows, active, _STEPS_PER_SWEEP)
    units = {"Ez": 1, "Hx": _unit(grid) * grid.dy_m, "Hy": _unit(grid) * grid.dx_m}
    scales = np.array([[peak * units[name]] for name, _ in shot.probes])
    with np.errstate(over="ignore"):  # the caller refuses what is not finite
        return (probes.values * scales).astype(np.float32)


def _unit(grid: Grid) -> float:
    """The kernel keeps Hx / dy and Hy / dx as multiples of this."""
    return grid.dt_s / (MU_0 * grid.dy_m**2)


def _medium(grid: Grid) -> Medium:
    (nx, ny), pml, dt_s = grid.scene.size, grid.scene.pml_cells, grid.dt_s
    still = grid.pec.copy()
    still[[0, nx]] = still[:, [0, ny]] = True
    sides = (2, nx + 1, ny + 1)
    mu = np.broadcast_to(1.0, sides) if grid.permeability is None else grid.permeability
    loss = np.broadcast_to(0.0, sides) if grid.magnetic_loss is None else grid.magnetic_loss

    starts_kind = np.arange(ny + 1) == 0
    for values in (still, grid.permittivity, grid.conductivity, *mu, *loss):
        starts_kind[1:] |= (values[:, 1:] != values[:, :-1]).any(0)
    row_kinds, first = starts_kind.cumsum() - 1, np.s_[..., starts_kind]
    ca, cb = ~still[first] * _update_coefficients(
        EPSILON_0 * grid.permittivity[first], grid.conductivity[first], dt_s
    )
    da, db = _update_coefficients(MU_0 * mu[first], loss[first], dt_s)
    unit, aspect = _unit(grid), (grid.dy_m / grid.dx_m) ** 2
    db *= MU_0 / dt_s
    coefficients = np.array([ca, cb * unit, da[0], db[0], da[1], db[1] * aspect])
    magnetic = ((mu[first] != 1) | (loss[first] != 0)).any((0, 1))

    damping_x = _damping(nx, (pml.left, pml.right), grid.pml_index[0::2], grid.dx_m, dt_s)
    damping_y = _damping(ny, (pml.bottom, pml.top), grid.pml_index[1::2], grid.dy_m, dt_s)
    return Medium(
        coefficients=_in_blocks(coefficients.transpose(2, 0, 1)),
        row_kinds=np.pad(row_kinds, 1),
        plain_rows=np.pad(~magnetic[row_kinds] & ~damping_y.any(0), 1),
        plain_db=np.float32(aspect),
        damping_x=_in_blocks(damping_x),
        damping_y=np.ascontiguousarray(np.pad(damping_y.T, [(1, 1), (0, 0)]), np.float32),
        plain_blocks=np.array([-(-pml.left // LANES), (nx - pml.right) // LANES]) + 1,
    )


def _update_coefficients(storage: np.ndarray, loss: np.ndarray, dt_s: float) -> np.ndarray:
    """Ca and Cb from ε and σ, or Da and Db from μ and the magnetic loss."""
    gain = 1 / (storage / dt_s + loss / 2)
    return np.array([(storage / dt_s - loss / 2) * gain, gain])


def _damping(
    cells: int, thickness: Sequence[int], index: Sequence[float], cell_m: float, dt_s: float
) -> np.ndarray:
    """(2, cells + 1): the PML's damping along one axis, at each node and half a cell after it.

    Its conductivity rises as the fourth power of depth, to 4 / (Z₀ × cell × refractive index).
    """
    place = np.arange(cells + 1) + np.array([[0], [0.5]])
    depths = thickness[0] - place, place - (cells - thickness[1])
    s = np.zeros_like(place)  # σ dt / 2ε₀
    for depth, layer, refraction in zip(depths, thickness, index, strict=True):
        if layer:
            s += 2 * LIGHT_M_PER_S * dt_s / (cell_m * refraction) * (depth.clip(0) / layer) ** 4
    return s / (1 + s)


def _in_blocks(values: np.ndarray) -> np.ndarray:
    """(..., quantity, x) as (..., block, quantity, lane), with a block of zeros on each side."""
    padding = [(0, 0)] * (values.ndim - 1) + [(LANES, LANES + -values.shape[-1] % LANES)]
    blocks = np.pad(values, padding).reshape(*values.shape[:-1], -1, LANES)
    return _aligned(blocks.swapaxes(-2, -3))


def _aligned(vectors: np.ndarray) -> np.ndarray:
    copy = simd.zeros(*vectors.shape[:-1])
    copy[...] = vectors
    return copy
