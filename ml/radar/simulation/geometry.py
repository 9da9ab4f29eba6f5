"""From shapes to the materials of cells, and from cells to the places where fields are kept.

Arrays are indexed [x, y]. Cell (i, j) has the Ez nodes (i, j) and (i + 1, j + 1) at its corners.
Hx (i, j) lies on its left side and Hy (i, j) on its bottom side.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from ml.core.errors import InputError
from ml.radar.simulation.scene import AIR, METAL, Box, Cylinder, Scene, Shape

Values = float | np.ndarray


@dataclass(frozen=True)
class Patch:
    """A material on the cells where `inside` is true. `inside[0, 0]` is the cell `corner`.

    Each property is one number, or an array shaped like `inside`. Metal has the one number
    `math.inf` for its conductivity.
    """

    inside: np.ndarray
    permittivity: Values = 1.0
    conductivity: Values = 0.0  # S/m
    permeability: Values = 1.0
    magnetic_loss: Values = 0.0  # Ω/m
    corner: tuple[int, int] = (0, 0)
    smoothing: bool = True

    @property
    def metal(self) -> bool:
        return bool(np.all(np.isinf(self.conductivity)))

    @property
    def magnetic(self) -> bool:
        return bool(np.any(self.permeability != 1) or np.any(self.magnetic_loss))

    def paint(self, array: np.ndarray, values: Values, shift: tuple[int, ...] = (0, 0)) -> None:
        i, j = self.corner[0] + shift[0], self.corner[1] + shift[1]
        width, height = self.inside.shape
        np.copyto(array[i : i + width, j : j + height], values, where=self.inside)


def shape_patches(scene: Scene, shapes: Sequence[Shape]) -> list[Patch]:
    """The cells whose centres lie in each shape, once its points have moved to the nearest node."""
    properties = {AIR: (1.0, 0.0, 1.0, 0.0), METAL: (1.0, math.inf, 1.0, 0.0)} | {
        m.name: (m.permittivity, m.conductivity_s_per_m, m.permeability, m.magnetic_loss_ohm_per_m)
        for m in scene.materials
    }
    patches = []
    for number, shape in enumerate(shapes, 1):
        corner, inside = _cells_inside(scene, shape)
        if not inside.any():
            raise InputError(
                f"Shape {number}, a {shape.shape} of {shape.material}, covers no cell's centre. "
                "Enlarge it, move it into the domain, or use smaller cells."
            )
        patches.append(Patch(inside, *properties[shape.material], corner, shape.smoothing))
    return patches


def _cells_inside(scene: Scene, shape: Shape) -> tuple[tuple[int, int], np.ndarray]:
    if isinstance(shape, Box):
        (i0, j0), (i1, j1) = scene.node(shape.x0_m, shape.y0_m), scene.node(shape.x1_m, shape.y1_m)
        return (i0, j0), np.broadcast_to(True, (i1 - i0, j1 - j0))
    if isinstance(shape, Cylinder):
        centre = np.array(scene.node(shape.x_m, shape.y_m))
        reach = np.ceil(shape.radius_m / np.array([scene.dx_m, scene.dy_m])).astype(int)
        (i0, j0), (i1, j1) = np.clip([centre - reach, centre + reach], 0, scene.size)
        i, j = np.ogrid[i0:i1, j0:j1]
        x, y = (i + 0.5 - centre[0]) * scene.dx_m, (j + 0.5 - centre[1]) * scene.dy_m
        return (i0, j0), x * x + y * y <= shape.radius_m**2
    corners = np.array([scene.node(*corner) for corner in shape.corners_m])
    (i0, j0), (i1, j1) = corners.min(0), corners.max(0)
    i, j = np.ogrid[i0:i1, j0:j1]
    sides = [  # which side of each edge a centre is on; a centre on an edge is outside
        np.sign((bi - ai) * (j + 0.5 - aj) - (bj - aj) * (i + 0.5 - ai))
        for (ai, aj), (bi, bj) in zip(corners, np.roll(corners, 1, 0), strict=True)
    ]
    return (i0, j0), np.abs(sum(sides)) == 3


def cell_values(patches: Sequence[Patch], size: tuple[int, int], name: str) -> np.ndarray:
    """(nx, ny) of one of `Patch`'s properties, which is that of air where no patch lies."""
    cells = np.full(size, getattr(Patch, name))
    for patch in patches:
        patch.paint(cells, getattr(patch, name))
    return cells


def node_values(patches: Sequence[Patch], cells: np.ndarray, name: str) -> np.ndarray:
    """(nx + 1, ny + 1) of an electric property: the mean of the four cells around each node.

    Beside a cell of metal or without smoothing, it is that of the last such patch to touch it.
    """
    around = np.pad(cells, 1, "edge")
    pairs = around[:-1] + around[1:]
    nodes = (pairs[:, :-1] + pairs[:, 1:]) / 4
    if sharp := [patch for patch in patches if patch.metal or not patch.smoothing]:
        is_sharp, last = np.zeros(around.shape, bool), np.empty_like(nodes)
        for patch in patches:
            patch.paint(is_sharp, patch.metal or not patch.smoothing, (1, 1))
        for patch, shift in product(sharp, product((0, 1), (0, 1))):
            patch.paint(last, getattr(patch, name), shift)
        beside = is_sharp[:-1] | is_sharp[1:]
        np.copyto(nodes, last, where=beside[:, :-1] | beside[:, 1:])
    return nodes


def side_values(patches: Sequence[Patch], size: tuple[int, int], name: str) -> np.ndarray:
    """(2, nx + 1, ny + 1) of a magnetic property, at Hx and at Hy.

    It is the harmonic mean of the two cells that share the side, since the field crosses it.
    Metal has no say, and a patch without smoothing keeps its sides as it does its nodes.
    """
    cells = np.pad(cell_values(patches, size, name), 1, "edge")
    is_metal, is_sharp = np.zeros((2, *cells.shape), bool)
    sides = np.full((2, size[0] + 1, size[1] + 1), getattr(Patch, name))
    for patch in patches:
        patch.paint(is_metal, patch.metal, (1, 1))
        if patch.metal:
            continue
        patch.paint(is_sharp, not patch.smoothing, (1, 1))
        if not patch.smoothing:
            for field, shift in ((0, (0, 0)), (0, (1, 0)), (1, (0, 0)), (1, (0, 1))):
                patch.paint(sides[field], getattr(patch, name), shift)
    own = np.s_[1:, 1:]
    for field, other in enumerate((np.s_[:-1, 1:], np.s_[1:, :-1])):
        a = np.where(is_metal[own], cells[other], cells[own])
        b = np.where(is_metal[other], cells[own], cells[other])
        mean = np.divide(2 * a * b, a + b, out=np.zeros_like(a), where=a + b > 0)
        kept = is_sharp[own] | is_sharp[other] | (is_metal[own] & is_metal[other])
        np.copyto(sides[field], mean, where=~kept)
    return sides
