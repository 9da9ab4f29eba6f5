"""Generated training pictures: dead leaves (Lee, Mumford and Huang 2001) with textures.

Shapes whose sizes follow a power law hide one another, which gives the edges of a photograph.
Their fillings add what a few photographs lack: stripes, weaves, lattices and lettering.
"""

import string
from collections.abc import Sequence

import cv2
import numpy as np

from ml.restoration.steps import as_pixels

SIDE_PX = 256
_DRAWN_PX = 2 * SIDE_PX  # drawn large and then reduced, as a sensor would


def dead_leaves(rng: np.random.Generator, photos: Sequence[np.ndarray]) -> np.ndarray:
    """One RGB picture in uint8. `photos`, in uint8 RGB, lend their colours and textures."""
    source = photos[int(rng.integers(len(photos)))]
    canvas = _filling(rng, source, _DRAWN_PX, _DRAWN_PX)
    smallest, count = rng.uniform(6, 40), int(rng.integers(15, 120))
    radii = np.minimum(smallest / np.sqrt(rng.uniform(1e-3, 1, count)), 200)
    for radius in np.concatenate([rng.uniform(80, 220, 8), radii]):
        outline = _outline(rng, radius) + rng.uniform(0, _DRAWN_PX, 2)
        left, top = np.floor(outline.min(0)).clip(0, _DRAWN_PX - 2).astype(int)
        right, bottom = np.ceil(outline.max(0)).astype(int) + 2
        covered = canvas[top : max(bottom, top + 2), left : max(right, left + 2)]
        mask = np.zeros(covered.shape[:2], np.uint8)
        corners = ((outline - (left, top)) * 16).astype(np.int32)
        cv2.fillPoly(mask, [corners], (255,), cv2.LINE_AA, 4)
        cover: np.ndarray = mask.astype(np.float32) / 255
        if rng.random() < 0.2:
            cover = cv2.GaussianBlur(cover, (0, 0), rng.uniform(1, 4))
        filling = _filling(rng, source, covered.shape[0], covered.shape[1])
        covered[:] = cv2.blendLinear(filling, covered, cover, 1 - cover)
    canvas = cv2.GaussianBlur(canvas, (0, 0), rng.uniform(0.3, 1.3))
    reduced = cv2.resize(canvas, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_AREA)
    return as_pixels(reduced)


def _outline(rng: np.random.Generator, radius: float) -> np.ndarray:
    """The corners of a polygon or of a wavy disc, at times stretched into a pole or a hair."""
    corners = rng.choice([3, 4, 4, 64, 64, 64])
    angle = np.arange(corners) * 2 * np.pi / corners + np.pi / 4
    waves = np.arange(2, 7)[:, None]
    wobble = rng.normal(0, 0.25, (5, 1)) / waves * np.sin(waves * angle + rng.random((5, 1)) * 7)
    points = radius * (1 + rng.random() * wobble.sum(0)) * np.array([np.cos(angle), np.sin(angle)])
    stretch = np.exp(rng.uniform(0, 2.5 if rng.random() < 0.3 else 0.4))
    return np.asarray((_turn(rng) @ (points * [[stretch**0.7], [1 / stretch]])).T)


def _turn(rng: np.random.Generator) -> np.ndarray:
    """Built things stand nearly upright."""
    angle = (
        rng.uniform(0, np.pi) if rng.random() < 0.7 else rng.normal(rng.integers(2) * 1.57, 0.03)
    )
    return np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]], np.float32)


def _filling(rng: np.random.Generator, source: np.ndarray, height: int, width: int) -> np.ndarray:
    row, column = rng.integers(source.shape[:2])
    colour = 0.8 * source[row, column] / 255 + rng.uniform(0, 0.2) + rng.normal(0, 0.04, 3)
    kind = rng.random()
    if kind < 0.25:
        place = np.column_stack([_turn(rng) * rng.uniform(0.5, 0.9), (column, row)])
        flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
        cut = cv2.warpAffine(source, place, (width, height), None, flags, cv2.BORDER_REFLECT)
        return cut.astype(np.float32) / 255
    shade = 1 + _swell(rng, height, width, 120) * rng.uniform(0, 0.2)
    if kind < 0.6:
        shade = shade * (1 + _pattern(rng, height, width) * rng.uniform(0.05, 0.6))
    elif kind < 0.65:
        shade = shade + _lettering(rng, height, width) * rng.uniform(-0.9, 0.9)
    elif kind < 0.8:
        shade = shade + _swell(rng, height, width, rng.uniform(2, 12)) * rng.uniform(0.01, 0.12)
    return np.asarray(cv2.merge([shade * float(part) for part in colour]), np.float32)


def _swell(rng: np.random.Generator, height: int, width: int, length_px: float) -> np.ndarray:
    """A smooth random surface of about unit height."""
    shape = (int(height / length_px) + 2, int(width / length_px) + 2)
    coarse = rng.standard_normal(shape, np.float32)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)


def _pattern(rng: np.random.Generator, height: int, width: int) -> np.ndarray:
    """Stripes, or two sets of them crossed, on cloth that may be folded."""
    rows, columns = np.indices((height, width), np.float32)
    period, fold = float(np.exp(rng.uniform(1.6, 3.5))), float(rng.uniform(0, 3.5) ** 2)
    sets = []
    for x, y in _turn(rng)[: rng.choice([1, 1, 2])]:
        along = x * columns + y * rows + fold * _swell(rng, height, width, rng.uniform(70, 200))
        wave = np.sin(along * (2 * np.pi / period)) + rng.uniform(-0.7, 0.7)
        sets.append(np.tanh(wave * rng.uniform(0.6, 4)))
        period *= rng.uniform(1, 1.5)
    return np.asarray((np.mean, np.prod, np.max)[rng.integers(3)](sets, axis=0))


def _lettering(rng: np.random.Generator, height: int, width: int) -> np.ndarray:
    page, size = np.zeros((height, width), np.uint8), rng.uniform(0.6, 2)
    font, weight = int(rng.integers(5)), int(rng.integers(1, 4))
    for base in range(int(20 * size), height + 20, int(32 * size)):
        words = "".join(rng.choice(list(string.ascii_letters + string.digits + " " * 9), 50))
        cv2.putText(page, words, (0, base), font, size, (255,), weight, cv2.LINE_AA)
    return page.astype(np.float32) / 255
