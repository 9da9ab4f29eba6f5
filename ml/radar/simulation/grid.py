"""The discrete model that the solvers take, and the checks that it is worth running."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ml.core import limits
from ml.core.errors import InputError
from ml.radar.simulation.geometry import Patch, cell_values, node_values, shape_patches, side_values
from ml.radar.simulation.scene import Scene
from ml.radar.simulation.waveforms import highest_frequency_hz, source_current

LIGHT_M_PER_S = 299_792_458.0
EPSILON_0 = 8.8541878188e-12  # F/m
MU_0 = 1 / (EPSILON_0 * LIGHT_M_PER_S**2)  # H/m

FEWEST_CELLS_PER_WAVELENGTH = 3
GOOD_CELLS_PER_WAVELENGTH = 10


@dataclass(frozen=True)
class Grid:
    """Arrays are indexed [x, y], with y upwards. Ez is zero on the outermost nodes.

    Step n records the fields, updates H and then Ez, and at each source subtracts
    `currents[:, n] / (dx dy (ε/dt + σ/2))` from Ez. Solvers give (receivers, iterations, traces).
    """

    scene: Scene
    dt_s: float
    iterations: int
    cell_permittivity: np.ndarray  # (nx, ny), relative; 1 in metal
    cell_conductivity: np.ndarray  # (nx, ny), S/m; infinite in metal
    permittivity: np.ndarray  # (nx + 1, ny + 1), at the Ez nodes
    conductivity: np.ndarray  # (nx + 1, ny + 1), S/m; 0 where `pec`
    pec: np.ndarray  # (nx + 1, ny + 1), true where metal holds Ez at zero
    permeability: np.ndarray | None  # (2, nx + 1, ny + 1), at Hx and Hy; None if none is magnetic
    magnetic_loss: np.ndarray | None  # likewise, Ω/m
    pml_index: tuple[float, ...]  # √(εr μr) that the left, bottom, right and top PML are tuned to
    sources: np.ndarray  # (traces, sources, 2), nodes
    receivers: np.ndarray  # (traces, receivers, 2), nodes
    currents: np.ndarray  # (sources, iterations), A, at (n + ½) dt
    frequency_hz: float  # of the first source
    notes: tuple[str, ...]

    @property
    def dx_m(self) -> float:
        return self.scene.dx_m

    @property
    def dy_m(self) -> float:
        return self.scene.dy_m

    @property
    def traces(self) -> int:
        return len(self.sources)


def build_grid(scene: Scene, traces: int = 0, patches: Sequence[Patch] = ()) -> Grid:
    """Discretise and check `scene`. `traces=0` is as many as fit; `patches` cover its shapes."""
    dt_s, iterations = time_steps(scene)
    sources, receivers = _antennas(scene, traces or traces_that_fit(scene))
    _check_size(scene, iterations, len(sources))
    patches = [*shape_patches(scene, scene.shapes), *patches]
    _check_stability(patches)

    permittivity = cell_values(patches, scene.size, "permittivity")
    conductivity = cell_values(patches, scene.size, "conductivity")
    node_conductivity = node_values(patches, conductivity, "conductivity")
    pec = np.isinf(node_conductivity)
    node_conductivity[pec] = 0
    permeability = np.broadcast_to(1.0, scene.size)
    side_permeability = side_loss = None
    if any(patch.magnetic for patch in patches):
        permeability = cell_values(patches, scene.size, "permeability")
        side_permeability = side_values(patches, scene.size, "permeability")
        side_loss = side_values(patches, scene.size, "magnetic_loss")

    named = {waveform.name: waveform for waveform in scene.waveforms}
    driven = [(source, named[source.waveform]) for source in scene.sources]
    highest_hz = max(highest_frequency_hz(waveform) for _, waveform in driven)
    notes = _check_sampling(scene, math.sqrt((permittivity * permeability).max()), highest_hz)
    if any(pec[nodes[..., 0], nodes[..., 1]].any() for nodes in (sources, receivers)):
        notes.append("An antenna touches metal, where it sends and receives nothing.")
    return Grid(
        scene=scene,
        dt_s=dt_s,
        iterations=iterations,
        cell_permittivity=permittivity,
        cell_conductivity=conductivity,
        permittivity=node_values(patches, permittivity, "permittivity"),
        conductivity=node_conductivity,
        pec=pec,
        permeability=side_permeability,
        magnetic_loss=side_loss,
        pml_index=_pml_index(scene, permittivity, permeability),
        sources=sources,
        receivers=receivers,
        currents=np.array([source_current(*pair, dt_s, iterations) for pair in driven]),
        frequency_hz=driven[0][1].frequency_hz,
        notes=tuple(notes),
    )


def time_steps(scene: Scene) -> tuple[float, int]:
    """The longest stable time step in seconds, and how many cover the time window."""
    dt_s = 1 / (LIGHT_M_PER_S * math.sqrt(1 / scene.dx_m**2 + 1 / scene.dy_m**2))
    return dt_s, scene.iterations or math.ceil((scene.time_window_s or 0) / dt_s) + 1


def traces_that_fit(scene: Scene) -> int:
    """How many traces keep every antenna clear of the PML; 1 if nothing moves."""
    counts = [
        ((clear[-1] if step > 0 else clear[0]) - start) // step + 1
        for antennas, step_m in (
            (scene.sources, scene.source_step_m),
            (scene.receivers, scene.receiver_step_m),
        )
        for antenna in antennas
        for clear, start, step in zip(
            scene.clear_nodes,
            scene.node(antenna.x_m, antenna.y_m),
            scene.node(*step_m),
            strict=True,
        )
        if step
    ]
    return min(counts, default=1)


def _antennas(scene: Scene, traces: int) -> tuple[np.ndarray, np.ndarray]:
    source_step, receiver_step = (
        scene.node(*scene.source_step_m),
        scene.node(*scene.receiver_step_m),
    )
    if any(source_step + receiver_step) and traces > (most := traces_that_fit(scene)):
        raise InputError(
            f"On trace {most + 1:,} an antenna steps into the absorbing layer (PML) or out of the "
            f"domain. Ask for at most {most:,} traces, shorten the steps or widen the domain.",
            "traces",
        )
    if traces > limits.SCENE_TRACES:
        raise InputError(
            f"{traces:,} traces is over the limit of {limits.SCENE_TRACES:,}. Ask for fewer.",
            "traces",
        )
    trace = np.arange(traces)[:, None, None]
    return (
        np.array([scene.node(a.x_m, a.y_m) for a in scene.sources]) + trace * source_step,
        np.array([scene.node(a.x_m, a.y_m) for a in scene.receivers]) + trace * receiver_step,
    )


def _check_size(scene: Scene, iterations: int, traces: int) -> None:
    if iterations > limits.SCENE_ITERATIONS:
        raise InputError(
            f"The time window takes {iterations:,} steps, over the limit of "
            f"{limits.SCENE_ITERATIONS:,}. Shorten it: it is in seconds, so 10 ns is 10e-9."
        )
    samples = iterations * traces * sum(len(r.outputs) for r in scene.receivers)
    # No wave goes further than a cell a step, so the far parts of a long line cost nothing.
    updates = iterations * traces * math.prod(min(cells, iterations) for cells in scene.size)
    for amount, what, most in (
        (samples, "output samples", limits.SCENE_SAMPLES),
        (updates, "cell updates", limits.SCENE_UPDATES),
    ):
        if amount > most:
            raise InputError(
                f"The scene takes {amount:.2g} {what}, over the limit of {most:.2g}. "
                "Use fewer traces, a shorter time window or larger cells."
            )


def _check_stability(patches: Sequence[Patch]) -> None:
    """The time step is the limit for air, so nothing may be faster than air, nor amplify."""
    for name in ("permittivity", "conductivity", "permeability", "magnetic_loss"):
        least = getattr(Patch, name)
        if not all(np.all(getattr(patch, name) >= least) for patch in patches):
            raise InputError(f"A {name} under {least:g} makes the simulation unstable. Raise it.")


def _check_sampling(scene: Scene, index: float, highest_hz: float) -> list[str]:
    """`index` is the refractive index of the slowest material."""
    if not highest_hz:
        return []
    wavelength_m = LIGHT_M_PER_S / (index * highest_hz)
    cells = wavelength_m / max(scene.dx_m, scene.dy_m)
    found = (
        f"The shortest wavelength ({highest_hz / 1e6:,.0f} MHz in the slowest material) spans "
        f"{cells:.1f} cells"
    )
    mend = f"Cells of {1000 * wavelength_m / GOOD_CELLS_PER_WAVELENGTH:.2g} mm would resolve it"
    if cells < FEWEST_CELLS_PER_WAVELENGTH:
        raise InputError(
            f"{found}, and no fewer than {FEWEST_CELLS_PER_WAVELENGTH} cells per wavelength can "
            f"carry a wave. {mend}; or lower the frequency."
        )
    if cells < GOOD_CELLS_PER_WAVELENGTH:
        return [f"{found}, so the grid delays the highest frequencies. {mend}."]
    return []


def _pml_index(
    scene: Scene, permittivity: np.ndarray, permeability: np.ndarray
) -> tuple[float, ...]:
    """From the mean materials along the innermost cells of each side's layer."""
    pml = scene.pml_cells
    faces = np.s_[pml.left - 1], np.s_[:, pml.bottom - 1], np.s_[-pml.right], np.s_[:, -pml.top]
    return tuple(math.sqrt(permittivity[f].mean() * permeability[f].mean()) for f in faces)
