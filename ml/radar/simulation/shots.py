"""The least work that gives every trace: which shots to fire, and where each one matters."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ml.radar.simulation.grid import LIGHT_M_PER_S, Grid

Node = tuple[int, int]
Probe = tuple[str, Node]  # a component, and where it is recorded
Trace = tuple[int, int]  # the numbers of a receiver and of one of its traces

# On a grid a sharp front has a precursor shaped like Airy's function, whose width is the cube root
# of the sum of the cells' crossing times cubed. This many widths ahead it is under 1e-7.
_PRECURSOR_WIDTHS = 4.5


@dataclass(frozen=True)
class Shot:
    """One run of the time loop, and the traces that each of its probes gives."""

    sources: tuple[Node, ...]
    probes: dict[Probe, list[Trace]]


def plan_shots(grid: Grid, components: Sequence[Sequence[str]]) -> list[Shot]:
    """`components` names what to record at each receiver.

    Ez is the same if a lone source and a receiver change places. Where receivers later stand on
    sources' nodes, as on most survey lines, one shot therefore gives two traces.
    """
    wanted = [
        (tuple(map(tuple, sources)), component, tuple(node), (receiver, trace))
        for trace, (sources, nodes) in enumerate(
            zip(grid.sources.tolist(), grid.receivers.tolist(), strict=True)
        )
        for receiver, node in enumerate(nodes)
        for component in components[receiver]
    ]
    fired = {sources for sources, *_ in wanted}
    if all(len(sources) == 1 and component == "Ez" for sources, component, *_ in wanted):
        either_end = _cover([(sources[0], node) for sources, _, node, _ in wanted])
        fired = min(fired, {(node,) for node in either_end}, key=len)
    shots: dict[tuple[Node, ...], dict[Probe, list[Trace]]] = defaultdict(dict)
    for sources, component, node, trace in wanted:
        if sources not in fired:
            sources, node = (node,), sources[0]
        shots[sources].setdefault((component, node), []).append(trace)
    return [Shot(*shot) for shot in shots.items()]


def _cover(pairs: Sequence[tuple[Node, Node]]) -> set[Node]:
    """Few nodes that hold an end of every pair: of each, the end that more pairs still need."""
    waiting = Counter(node for pair in pairs for node in pair)
    chosen: set[Node] = set()
    for pair in pairs:
        if chosen.isdisjoint(pair):
            chosen.add(max(pair, key=waiting.__getitem__))
        waiting.subtract(pair)
    return chosen


def crossing_steps(grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """The fewest time steps in which a wave can cross each column, and each row, of nodes."""
    light_m = LIGHT_M_PER_S * grid.dt_s
    permittivity = grid.permittivity  # permeability only slows a wave further
    return (
        np.sqrt(permittivity.min(1)) * grid.dx_m / light_m,
        np.sqrt(permittivity.min(0)) * grid.dy_m / light_m,
    )


def light_cone(shot: Shot, crossing: Sequence[np.ndarray], iterations: int) -> np.ndarray:
    """(2, 2, iterations): along x and y, the start and stop of the nodes that matter at each step.

    Those are the nodes that the wave has reached, and from which it can still reach a probe.
    """
    steps = np.arange(iterations)
    sources, probes = np.array(shot.sources), np.array([node for _, node in shot.probes])
    cone = np.empty((2, 2, iterations), np.int64)
    for axis, times in enumerate(crossing):
        reached = _reach(times, sources[:, axis], steps)
        heard = _reach(times, probes[:, axis], steps[::-1])
        cone[axis] = np.maximum(reached[0], heard[0]), np.minimum(reached[1], heard[1])
    return cone


def _reach(times: np.ndarray, nodes: np.ndarray, steps: np.ndarray) -> Sequence[np.ndarray]:
    """The start and stop of what lies within each number of `steps` from `nodes`."""

    def crossed(ahead: np.ndarray) -> np.ndarray:
        arrival = ahead.cumsum() - _PRECURSOR_WIDTHS * np.cbrt((ahead**3).cumsum())
        earliest = np.minimum.accumulate(arrival[::-1])[::-1]
        return np.searchsorted(earliest, steps, "right")

    start, stop = nodes.min(), nodes.max() + 1
    return start - crossed(times[:start][::-1]), stop + crossed(times[stop:])
