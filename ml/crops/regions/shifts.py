"""Finding the days on which a camera moved.

Pictures are compared by the direction of their edges alone. Light, fog, leaves and snow change
how strong an edge is and which side is the brighter, but not where it lies.
"""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeGuard

import numpy as np
from PIL import Image
from scipy import fft, ndimage

from ml.core.context import Context
from ml.core.items import Item
from ml.formats.images import read_srgb
from ml.learning.threads import in_threads

WIDTH, HEIGHT = 192, 144
SMALLEST = 0.02  # of the picture's side

_MATCH = 8.0  # deviations of the correlation; unrelated pictures reach 5 to 7
_LASTING = 3  # pictures; wind or a bird moves the view for one
_LASTING_UNKNOWN = 5  # for a view that shares nothing with the last
_MEMORY = 0.15  # the newest picture's weight in a view, which so follows the season
_BATCH = 64
# Cameras print captions along the edges, and those never move.
_WINDOW = np.outer(*(np.pad(np.hanning(n - n // 6) ** 0.5, n // 12) for n in (HEIGHT, WIDTH)))
_CYCLES = [fft.fftfreq(n, 1 / n) for n in (HEIGHT, WIDTH)]
_STILL = np.zeros(2)


class Shift(NamedTuple):
    """`place` is the first picture after it. The scene moved by (`right`, `down`), in shares of
    the picture's sides. Both are None where nothing of the earlier view was recognised."""

    place: int
    right: float | None
    down: float | None


@dataclass
class _View:
    spectrum: np.ndarray
    first: int
    offsets: list[np.ndarray | None] = field(default_factory=list)  # from the view before it

    def add(self, spectrum: np.ndarray, nudge: np.ndarray, offset: np.ndarray | None) -> None:
        """The view follows a `nudge` too small to report, or it would blur."""
        self.offsets.append(offset)
        down, right = (np.exp(-2j * np.pi * _CYCLES[axis] * nudge[axis]) for axis in (0, 1))
        self.spectrum = self.spectrum * np.outer(down, right).astype(np.complex64)
        self.spectrum += max(_MEMORY, 1 / len(self.offsets)) * (spectrum - self.spectrum)


def small_greys(items: Sequence[Item], context: Context) -> Iterator[np.ndarray]:
    """Each photo as `detect_shifts` takes it. Only a few are in memory at once."""

    def shrink(item: Item) -> np.ndarray:
        grey = read_srgb(item, WIDTH + WIDTH // 2).convert("L")
        return np.asarray(grey.resize((WIDTH, HEIGHT), Image.Resampling.BILINEAR))

    def read(item: Item) -> np.ndarray:
        return context.cached(f"grey-{WIDTH}x{HEIGHT}", item, lambda: shrink(item))

    for start in range(0, len(items), _BATCH):
        context.progress(start / len(items), "Looking for camera shifts")
        yield from in_threads(read, items[start : start + _BATCH], context.threads)


def _spectrum(grey: np.ndarray) -> np.ndarray:
    down, right = np.gradient(ndimage.gaussian_filter(grey.astype(np.float32), 0.7))
    doubled = (right + 1j * down) ** 2  # an edge and its negative have the same doubled angle
    directions = doubled / (np.abs(doubled) + 1)
    # Crop rows and horizons lean the same way over wide areas, which would blunt the peak.
    directions -= ndimage.uniform_filter(directions, 9)
    return fft.fft2((directions * _WINDOW).astype(np.complex64))


def _offset(view: _View, spectrum: np.ndarray) -> np.ndarray | None:
    """(down, right) in shares; None if the view is not found."""
    surface = fft.ifft2(spectrum * view.spectrum.conj()).real
    best, level = surface.max(), _MATCH * surface.std()
    if best <= level:
        return None
    # Evenly spaced rows match at other offsets too, so staying put gets the benefit of the doubt.
    if surface[np.ix_((-1, 0, 1), (-1, 0, 1))].max() > max(0.7 * best, level):
        return _STILL
    shares = np.array(np.unravel_index(surface.argmax(), surface.shape)) / surface.shape
    return (shares + 0.5) % 1 - 0.5


def _stays(offset: np.ndarray | None) -> TypeGuard[np.ndarray]:
    return offset is not None and np.abs(offset).max() < SMALLEST


def detect_shifts(greys: Iterable[np.ndarray]) -> list[Shift]:
    """The lasting moves in one camera's (HEIGHT, WIDTH) pictures, which are in order of time."""
    shifts: list[Shift] = []
    view: _View | None = None
    rival: _View | None = None  # the latest pictures, if they match each other but not the view
    lost: _View | None = None  # the view before one that shared nothing with it
    for place, spectrum in enumerate(map(_spectrum, greys)):
        if lost and _stays(_offset(lost, spectrum)):  # it was only snow, or a leaf on the lens
            view, lost = lost, None
            shifts.pop()
        if view is None:
            view = _View(spectrum, place, [None])
            continue
        if _stays(offset := _offset(view, spectrum)):
            view.add(spectrum, offset, None)
            rival = None
        elif rival and _stays(nudge := _offset(rival, spectrum)):
            rival.add(spectrum, nudge, offset)
        elif not (rival and offset is None and rival.offsets[0] is not None):  # fog after a move
            rival = _View(spectrum, place, [offset])
        if rival and len(rival.offsets) >= _LASTING:
            shift = _shift(rival)
            if shift.right is not None:
                shifts.append(shift)
                lost = None
            elif len(rival.offsets) < _LASTING_UNKNOWN:
                continue
            elif len(view.offsets) >= _LASTING:
                shifts.append(shift)
                lost = view
            view, rival = rival, None
    if rival and (last := _shift(rival)).right is not None:
        shifts.append(last)
    return shifts


def _shift(view: _View) -> Shift:
    """An offset counts when two pictures agree on it."""
    found = [offset for offset in view.offsets if offset is not None]
    for one, other in itertools.pairwise(found):
        if np.abs(one - other).max() < SMALLEST:
            down, right = (one + other) / 2
            return Shift(view.first, float(right), float(down))
    return Shift(view.first, None, None)
