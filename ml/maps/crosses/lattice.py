"""Following a lattice over the sheet, through missing nodes and uneven paper."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from ml.maps.crosses.guesses import MOST_CELLS, Guess, within
from ml.maps.crosses.template import Template, learn_template, locate

# Shares of the spacing.
SEARCH = 0.025
ALWAYS_REGULAR = 0.006
MOST_IRREGULAR = 0.012

WIDEST_GAP = 3  # nodes
LEAST_CROSSES = 4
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
    lattice = _grow(ink, template, places, guess.steps)
    while (steps := _finer_steps(ink, lattice)) is not None:
        lattice = _grow(ink, template, lattice.places, steps, lattice)
    return _regular(lattice)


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
        around = list(product(range(-gap, gap + 1), repeat=2))
        front = {(i + di, j + dj) for i, j in seen for di, dj in around} - tried
        tried |= front
        nodes, places = np.array(list(seen)), np.array(list(seen.values()))
        for node in sorted(front):
            near = _predict(nodes, places, steps, np.array(node))
            if within(np.array(near), ink.shape):
                place = locate(ink, template, near, _slack_px(steps))
                if place is not None:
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


def _regular(lattice: Lattice) -> Lattice | None:
    """Without the crosses that are far from where the others put them. None if all are."""
    nodes, places, steps = lattice.nodes, lattice.places, lattice.steps
    spacing_px = abs(steps).min()
    while len(nodes) >= LEAST_CROSSES and np.linalg.matrix_rank(nodes - nodes[0]) == 2:
        others = (np.arange(len(nodes)) != one for one in range(len(nodes)))
        expected = [_predict(nodes[rest], places[rest], steps, nodes[~rest][0]) for rest in others]
        off_px = abs(places - expected)
        if np.median(off_px) > MOST_IRREGULAR * spacing_px:
            return None
        if off_px.max() <= max(8 * np.median(off_px), ALWAYS_REGULAR * spacing_px, 2):
            return Lattice(nodes, places, steps, lattice.template)
        keep = np.arange(len(nodes)) != off_px.argmax()
        nodes, places = nodes[keep], places[keep]
    return None
