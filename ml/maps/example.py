"""Synthetic scans of a cadastral sheet, whose grid crosses are known exactly."""

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Literal

import cv2
import numpy as np

from ml.maps.points import ControlPoints

Style = Literal["solid", "gap", "outline", "lines"]
STYLES: tuple[Style, ...] = ("solid", "gap", "outline", "lines")
CRS = "EPSG:2322"  # ED50 / TM36
SOUTH_WEST_M = np.array([527_000.0, 4_573_000.0])
SPACING_M = 100.0
COLUMNS, ROWS = 10, 7
EXTENT_M = SPACING_M * np.array([COLUMNS - 1, ROWS - 1])
FRAME_M, MARGIN_M = 35.0, 55.0  # beyond the outer crosses
SMALL_SCALE = 5000  # about 2 megapixels at 200 dpi, where 1:1000 is 45
SCAN_NAME = "synthetic_sheet.jpg"


@dataclass(frozen=True)
class Paper:
    """Where the ground lies on a scan: scaled, shrunk unevenly and turned."""

    px_per_m: float
    rotation_deg: float
    waves_m: np.ndarray  # (k, 2): how far each wave of shrinkage moves the paper
    cycles: np.ndarray  # (k, 3): its cycles across the sheet's width and height, and its phase
    stretch: np.ndarray  # (2,): along and across the paper's grain

    @property
    def _turn(self) -> np.ndarray:
        angle = np.radians(self.rotation_deg)
        return np.array([[np.cos(angle), -np.sin(angle)], [-np.sin(angle), -np.cos(angle)]])

    @property
    def size(self) -> np.ndarray:
        """The scan's width and height."""
        return np.ceil((EXTENT_M + 2 * MARGIN_M) @ abs(self._turn) * self.px_per_m).astype(int)

    def pixels(self, ground: np.ndarray) -> np.ndarray:
        """(n, 2) eastings and northings as x and y, in GDAL's convention."""
        centred = ground - SOUTH_WEST_M - EXTENT_M / 2
        turns = centred / EXTENT_M @ self.cycles[:, :2].T + self.cycles[:, 2]
        shrunk = centred * self.stretch + np.sin(2 * np.pi * turns) @ self.waves_m
        return shrunk @ self._turn * self.px_per_m + self.size / 2

    def crosses(self) -> ControlPoints:
        """All 70, in rows from the north-west."""
        east, north = np.meshgrid(np.arange(COLUMNS), np.arange(ROWS)[::-1])
        ground = SOUTH_WEST_M + SPACING_M * np.column_stack([east.ravel(), north.ravel()])
        names = tuple(str(number + 1) for number in range(len(ground)))
        enabled = np.ones(len(ground), bool)
        return ControlPoints(self.pixels(ground), ground, names, enabled, crs=CRS)


@dataclass(frozen=True)
class GeneratedSheet:
    """A scan and its truth. Crosses that were left undrawn are disabled in `points`."""

    jpeg: bytes
    points: ControlPoints
    paper: Paper

    @property
    def image(self) -> np.ndarray:
        """(height, width, 3) RGB."""
        return np.asarray(cv2.imdecode(np.frombuffer(self.jpeg, np.uint8), cv2.IMREAD_COLOR_RGB))


def generated_paper(
    seed: int = 0,
    scale: int = 1000,
    dpi: float = 200,
    rotation_deg: float | None = None,
    shrinkage_m: float = 0.12,
) -> Paper:
    """A sheet's geometry alone. `shrinkage_m` is the RMS of the uneven part, along each axis."""
    rng = np.random.default_rng([seed, 0])
    waves = rng.standard_normal((4, 2))
    waves *= shrinkage_m / np.sqrt((waves**2).sum(axis=0) / 2)
    cycles, stretch = rng.uniform(-1, 1, (4, 3)), 1 - rng.uniform(0, 0.003, 2)
    rotation_deg = rng.uniform(-3, 3) if rotation_deg is None else rotation_deg
    return Paper(dpi / 0.0254 / scale, rotation_deg, waves, cycles, stretch)


def generated_sheet(
    seed: int = 0,
    scale: int = 1000,
    dpi: float = 200,
    rotation_deg: float | None = None,
    shrinkage_m: float = 0.12,
    style: Style = "solid",
    missing: int = 0,
) -> GeneratedSheet:
    """A stained, blurred, noisy JPEG of parcels and a 10 × 7 grid at 100 m.

    The crosses are solid, have an empty centre ("gap"), have outlined arms, or are the
    intersections of full lines. `missing` of them are left undrawn, unless they are lines.
    """
    paper = generated_paper(seed, scale, dpi, rotation_deg, shrinkage_m)
    rng = np.random.default_rng([seed, 1])
    px_per_mm = dpi / 25.4
    points = paper.crosses()
    ink = np.zeros(paper.size[::-1], np.uint8)
    _draw_parcels(ink, paper, px_per_mm, rng)
    _draw_frame(ink, paper, px_per_mm)
    width_px = max(1.0, rng.uniform(0.15, 0.3) * px_per_mm)
    if style == "lines":
        _draw_grid_lines(ink, paper, width_px)
    else:
        points.enabled[rng.choice(len(points.names), missing, replace=False)] = False
        arm_px = rng.uniform(1.8, 3.0) * px_per_mm
        for ground in points.target[points.enabled]:
            _draw_cross(ink, paper, ground, style, arm_px, width_px)
    return GeneratedSheet(_scan(ink, rng), points, paper)


def generate(folder: Path) -> None:
    """Write a small scan, and `three_crosses.csv`, from which maps.detect fills in the rest."""
    folder.mkdir(parents=True, exist_ok=True)
    sheet = generated_sheet(scale=SMALL_SCALE)
    (folder / SCAN_NAME).write_bytes(sheet.jpeg)
    known = np.hstack([sheet.points.source, sheet.points.target])[[0, COLUMNS - 1, -1]]
    header = "x,y,easting,northing"
    np.savetxt(folder / "three_crosses.csv", known, "%.0f", ",", header=header, comments="")


def _stroke(ink: np.ndarray, start: np.ndarray, end: np.ndarray, width_px: float) -> None:
    """Draw a line by each pixel's coverage: OpenCV's lines are up to half a pixel off."""
    left, top = np.maximum(np.minimum(start, end) - width_px - 1, 0).astype(int)
    right, bottom = (np.maximum(start, end) + width_px + 2).astype(int)
    patch = ink[top:bottom, left:right]
    y, x = np.indices(patch.shape) + (np.array([top, left]) + 0.5)[:, None, None]
    middle, step = complex(*(start + end) / 2), complex(*(end - start))
    local = (x + 1j * y - middle) * abs(step) / step
    across = np.clip((width_px + 1) / 2 - abs(local.imag), 0, 1)
    along = np.clip((abs(step) + width_px + 1) / 2 - abs(local.real), 0, 1)
    np.maximum(patch, np.rint(255 * across * along).astype(np.uint8), out=patch)


def _draw_cross(
    ink: np.ndarray, paper: Paper, ground: np.ndarray, style: Style, arm_px: float, width_px: float
) -> None:
    half = max(1.5 * width_px, 0.14 * arm_px) / arm_px
    arm = {
        "solid": [(0, 0), (1, 0)],
        "gap": [(0.35, 0), (1, 0)],
        "outline": [(half, half), (1, half), (1, -half), (half, -half)],
    }[style]
    for quarter in range(4):
        corners = np.array(arm) @ [1, 1j] * 1j**quarter * arm_px / paper.px_per_m
        path = paper.pixels(ground + np.column_stack([corners.real, corners.imag]))
        for start, end in pairwise(path):
            _stroke(ink, start, end, width_px)


def _draw_path(ink: np.ndarray, paper: Paper, ends_m: np.ndarray, width_px: float) -> None:
    """A line that is straight on the ground, in pieces short enough to follow the paper."""
    for start, end in pairwise(paper.pixels(SOUTH_WEST_M + np.linspace(ends_m[0], ends_m[1], 60))):
        _stroke(ink, start, end, width_px)


def _draw_grid_lines(ink: np.ndarray, paper: Paper, width_px: float) -> None:
    for axis in range(2):
        for place in np.arange(0, EXTENT_M[axis] + 1, SPACING_M):
            ends = np.array([[-FRAME_M, -FRAME_M], EXTENT_M + FRAME_M])
            ends[:, axis] = place
            _draw_path(ink, paper, ends, width_px)


def _draw_frame(ink: np.ndarray, paper: Paper, px_per_mm: float) -> None:
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1), (0, 0)]) * (EXTENT_M + 2 * FRAME_M)
    for side in pairwise(corners - FRAME_M):
        _draw_path(ink, paper, np.array(side), 0.5 * px_per_mm)
    above = SOUTH_WEST_M + np.array([[0, EXTENT_M[1] + FRAME_M + 5]])
    _write(ink, paper, "SYNTHETIC SHEET  ED50 / TM36", above, 2.5 * px_per_mm)
    for ground in paper.crosses().target[[0, COLUMNS - 1, -COLUMNS, -1]]:
        label = f"E {ground[0]:.0f} N {ground[1]:.0f}"
        _write(ink, paper, label, ground[None] + [-30, -28], 1.1 * px_per_mm)


def _write(ink: np.ndarray, paper: Paper, text: str, ground: np.ndarray, height_px: float) -> None:
    """Letters from a bottom-left corner, (1, 2), turned with the sheet."""
    font, size = cv2.FONT_HERSHEY_SIMPLEX, height_px / 22
    (width, height), _ = cv2.getTextSize(text, font, size, 1)
    reach = width + height + 4
    letters = np.zeros((2 * reach, 2 * reach), np.uint8)
    cv2.putText(letters, text, (reach, reach), font, size, (255,), 1, cv2.LINE_AA)
    corner = paper.pixels(ground)[0].astype(int) - reach
    left, top = np.maximum(corner, 0)
    patch = ink[top : corner[1] + 2 * reach, left : corner[0] + 2 * reach]
    turn = cv2.getRotationMatrix2D((reach, reach), paper.rotation_deg, 1)
    turn[:, 2] += corner - (left, top)
    np.maximum(patch, cv2.warpAffine(letters, turn, patch.shape[::-1]), out=patch)


def _draw_parcels(
    ink: np.ndarray, paper: Paper, px_per_mm: float, rng: np.random.Generator
) -> None:
    """A skewed mesh with sides left out, so that many corners are four lines meeting squarely."""
    side_m = 25 * px_per_mm / paper.px_per_m
    count = int(1.5 * EXTENT_M[0] / side_m) + 3
    east, north = np.cumsum(rng.uniform(0.5, 1.5, (2, count)), axis=1) - count / 2
    mesh = east + 1j * north[:, None] + rng.normal(0, 0.06, (count, count, 2)) @ [1, 1j]
    mesh *= side_m * np.exp(1j * rng.uniform(-0.3, 0.3))
    mesh_m = np.stack([mesh.real, mesh.imag], axis=-1)
    inside = (abs(mesh_m) < EXTENT_M / 2 + FRAME_M).all(axis=-1)
    ground = mesh_m + SOUTH_WEST_M + EXTENT_M / 2
    corners = paper.pixels(ground.reshape(-1, 2)).reshape(ground.shape)
    for row, column in np.argwhere(inside[:-1, :-1]):
        for other in ((row + 1, column), (row, column + 1)):
            if inside[other] and rng.random() < 0.85:
                width_px = max(1.0, rng.uniform(0.15, 0.35) * px_per_mm)
                _stroke(ink, corners[row, column], corners[other], width_px)
        if inside[row : row + 2, column : column + 2].all():
            middle = ground[row : row + 2, column : column + 2].mean(axis=(0, 1))
            text = str(rng.integers(1, 999)) + rng.choice(["", "", "/4", " t", "+"])
            _write(ink, paper, text, middle[None] - 0.1 * side_m, 2.2 * px_per_mm)


def _scan(ink: np.ndarray, rng: np.random.Generator) -> bytes:
    """The ink on yellowed, stained paper, as a scanner would save it."""
    height, width = ink.shape
    ink = cv2.GaussianBlur(ink, (0, 0), rng.uniform(0.5, 1.0))
    y, x = np.indices((140, 200)) + 4 * cv2.GaussianBlur(rng.normal(0, 8, (140, 200)), (0, 0), 4)
    stains = np.zeros((140, 200))
    for across, down, radius, depth in rng.uniform((0, 0, 3, 0.1), (200, 140, 18, 0.3), (12, 4)):
        out = np.hypot(x - across, y - down) / radius
        stains += depth * (0.6 * (out < 1) + np.exp(-(((out - 1) / 0.12) ** 2)) * 0.5)
    tint = np.array([205, 230, 240]) * np.exp(-stains[..., None] * [1.6, 1.1, 0.8])
    scan = cv2.resize(tint.astype(np.uint8), (width, height), interpolation=cv2.INTER_CUBIC)
    darkness, noise = rng.uniform(0.7, 0.9) / 255, rng.uniform(2, 7)
    for top in range(0, height, 256):
        rows = slice(top, top + 256)
        light = (1 - darkness * ink[rows].astype(np.float32))[..., None]
        grain = noise * rng.standard_normal(light.shape, np.float32)
        scan[rows] = np.clip(scan[rows] * light + grain, 0, 255)
    quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(65, 91))]
    return cv2.imencode(".jpg", scan, quality)[1].tobytes()
