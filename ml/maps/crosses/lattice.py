"""Following a lattice over the sheet, through missing nodes and uneven paper."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from ml.maps.crosses.guesses import MOST_CELLS, Guess
from ml.maps.crosses.template import Template, learn_template, locate

# Shares of the spacing.
SEARCH = 0.025
ALWAYS_REGULAR = 0.006
MOST_IRREGULAR = 0.007

WIDEST_GAP = 3  # nodes
LEAST_CROSSES = 4
MANY_CROSSES = 20
NEAREST = 16
Node = tuple[int, int]


@dataclass(frozen=True)
class Lattice:
    """The crosses seen at its nodes. Places and steps are complex, x + iy."""

    nodes: np.ndarray  # (n, 2) integers
    places: np.ndarray  # (n,)
    steps: np.ndarray  # (2,)
    template: Template


def follow(ink: np.ndarray, guess: Guess) -> Lattice | None:
    """Test a guess on the scan itself, and extend it as far as it goes."""
    template = learn_template(ink, guess)
    if template is None:
        return None
    slack_px = int(4 * guess.reduction)
    matched = [locate(ink, template, place, slack_px) for place in guess.places]
    places = np.array([place for place in matched if place is not None])
    if len(places) < 3:
        return None
    start = Lattice(_indices(places - places[0], guess.steps), places, guess.steps, template)
    if len(places) >= 2 * LEAST_CROSSES and _regular(start) is None:
        return None  # before the cost of following a town's corners over the whole sheet
    lattice = _grow(ink, template, places, guess.steps)
    while (steps := _finer_steps(ink, lattice)) is not None:
        lattice = _grow(ink, template, lattice.places, steps, lattice)
    regular = _regular(_coarsest(lattice))
    return regular and _without_loners(_second_look(ink, regular))


def _predict(nodes: np.ndarray, places: np.ndarray, steps: np.ndarray, node: np.ndarray) -> complex:
    """Where the nearest crosses put a node: a local affine fit, held to `steps` if they are few."""
    offsets = nodes - node
    distances = np.hypot(*offsets.T)
    near = np.argsort(distances)[:NEAREST]
    weights = (distances[near[0]] + 0.1) ** 2 / (distances[near] + 0.1) ** 2
    design = np.column_stack([np.ones(len(near)), offsets[near]]) * weights[:, None]
    rest = (places[near] - offsets[near] @ steps) * weights
    return complex(
        np.linalg.solve(design.T @ design + np.diag([0, 1e-3, 1e-3]), design.T @ rest)[0]
    )


def _slack_px(steps: np.ndarray) -> int:
    return int(SEARCH * abs(steps).min()) + 3


def _indices(offsets: np.ndarray, steps: np.ndarray) -> np.ndarray:
    cells = np.linalg.solve([steps.real, steps.imag], [offsets.real, offsets.imag])
    return np.rint(cells.T).astype(int)


def _grow(
    ink: np.ndarray,
    template: Template,
    places: np.ndarray,
    steps: np.ndarray,
    coarser: Lattice | None = None,
) -> Lattice:
    """Look at each node in turn, those next to crosses already seen first."""
    start = _indices(coarser.nodes @ coarser.steps if coarser else places - places[0], steps)
    seen: dict[Node, complex] = dict(zip(map(tuple, start.tolist()), places, strict=True))
    tried, gap = set(seen), 1
    while gap <= WIDEST_GAP:
        front = _around(seen, gap) - tried
        tried |= front
        nodes, places = np.array(list(seen)), np.array(list(seen.values()))
        for node in sorted(front):
            near = _predict(nodes, places, steps, np.array(node))
            if (place := locate(ink, template, near, _slack_px(steps))) is not None:
                seen[node] = place
        gap = 1 if len(seen) > len(nodes) else gap + 1
    return Lattice(np.array(list(seen)), np.array(list(seen.values())), steps, template)


def _finer_steps(ink: np.ndarray, lattice: Lattice) -> np.ndarray | None:
    """Smaller cells, if the guess skipped crosses: they then show between the nodes."""
    nodes = lattice.nodes[:: len(lattice.nodes) // 12 + 1]
    for cell in (
        [[1 / 2, 0], [0, 1]],
        [[0, 1 / 2], [-1, 0]],
        [[1 / 3, 0], [0, 1]],
        [[0, 1 / 3], [-1, 0]],
        [[1 / 2, 1 / 2], [-1 / 2, 1 / 2]],
    ):
        steps = np.array(cell) @ lattice.steps
        if abs(steps).min() < max(max(ink.shape) / MOST_CELLS, 2 * lattice.template.radius):
            continue
        between = [
            _predict(lattice.nodes, lattice.places, lattice.steps, n + cell[0]) for n in nodes
        ]
        found = [locate(ink, lattice.template, near, _slack_px(steps)) for near in between]
        if sum(place is not None for place in found) >= max(2, len(nodes) / 3):
            return steps
    return None


def _coarsest(lattice: Lattice) -> Lattice:
    """Larger cells, if a few strays are all that hold every other node, row or column."""
    for parity, cell in (
        ([1, 1], [[1, 1], [-1, 1]]),
        ([1, 0], [[2, 0], [0, 1]]),
        ([0, 1], [[1, 0], [0, 2]]),
    ):
        odd = lattice.nodes @ parity % 2
        keep = odd == round(odd.mean())
        if len(keep) >= 2 * LEAST_CROSSES and keep.mean() >= 0.9:
            nodes, steps = lattice.nodes[keep], np.array(cell) @ lattice.steps
            if np.linalg.matrix_rank(nodes - nodes[0]) == 2:
                nodes = _indices((nodes - nodes[0]) @ lattice.steps, steps)
                return _coarsest(Lattice(nodes, lattice.places[keep], steps, lattice.template))
    return lattice


def _misses(lattice: Lattice) -> np.ndarray:
    """Each cross's offset from where the others put it."""
    nodes, places = lattice.nodes, lattice.places
    others = (np.arange(len(nodes)) != one for one in range(len(nodes)))
    return places - [_predict(nodes[k], places[k], lattice.steps, nodes[~k][0]) for k in others]


def _regular(lattice: Lattice) -> Lattice | None:
    """Without the crosses that are far from where the others put them. None if all are."""
    spacing_px = abs(lattice.steps).min()
    while len(lattice.nodes) >= LEAST_CROSSES and np.ptp(lattice.nodes, axis=0).all():
        off_px = abs(_misses(lattice))
        if np.median(off_px) > MOST_IRREGULAR * spacing_px:
            return None
        limit_px = max(8 * np.median(off_px), ALWAYS_REGULAR * spacing_px, 2)
        if off_px.max() <= limit_px:
            return lattice
        # A stray pulls its neighbours' predictions too, so the worst go first.
        keep = off_px < max(limit_px, 0.7 * off_px.max())
        lattice = replace(lattice, nodes=lattice.nodes[keep], places=lattice.places[keep])
    return None


def _second_look(ink: np.ndarray, lattice: Lattice) -> Lattice:
    """Search closely at doubtful and empty nodes, where a line near by may have been taken."""
    misses = _misses(lattice)
    slack_px = int(2 * np.median(abs(misses))) + 1
    seen = dict(zip(map(tuple, lattice.nodes.tolist()), lattice.places, strict=True))
    sure = abs(misses) <= slack_px
    nodes, places = lattice.nodes[sure], lattice.places[sure]
    for node in _around(seen, 1) - set(map(tuple, nodes.tolist())):
        near = _predict(nodes, places, lattice.steps, np.array(node))
        if (place := locate(ink, lattice.template, near, slack_px)) is not None:
            seen[node] = place
    return replace(lattice, nodes=np.array(list(seen)), places=np.array(list(seen.values())))


def _without_loners(lattice: Lattice) -> Lattice:
    """Among many crosses, one that has a row or a column to itself must be exactly in place."""
    if len(lattice.nodes) < MANY_CROSSES:
        return lattice
    alone = [np.bincount(line - line.min())[line - line.min()] == 1 for line in lattice.nodes.T]
    off_px = abs(_misses(lattice))
    keep = ~np.any(alone, axis=0) | (off_px <= 4 * np.median(off_px))
    return replace(lattice, nodes=lattice.nodes[keep], places=lattice.places[keep])


def _around(nodes: Iterable[Node], gap: int) -> set[Node]:
    moves = list(product(range(-gap, gap + 1), repeat=2))
    return {(i + across, j + down) for i, j in nodes for across, down in moves}
