"""MOTChallenge rows, and the scores of tracks against them.

Rows are (n, 7): frame from 1, id, left, top, width, height, confidence.
"""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.optimize import linear_sum_assignment

from ml.core.errors import InputError
from ml.core.items import Item
from ml.formats import extents
from ml.formats.text import decode

_MATCH_IOU = 0.5


def write_rows(path: Path, rows: np.ndarray) -> None:
    np.savetxt(path, rows, fmt="%d,%d,%.2f,%.2f,%.2f,%.2f,%.3f,-1,-1,-1")


def read_rows(item: Item) -> np.ndarray:
    """Rows with a confidence of 0 are left out, as MOTChallenge leaves them out of its scores."""
    try:
        extents.check_bytes(item.path)
        extents.check_lines(item.path)
    except InputError as error:
        raise InputError(f"{item.name} {error}") from error
    text = decode(item.path.read_bytes(), ["utf_8", "utf_16"]) or ""
    rows: list[list[float]] = []
    for line, content in enumerate(text.splitlines(), 1):
        if ";" in content:  # as spreadsheets save it where the comma is the decimal mark
            content = content.replace(",", ".")
        cells = re.findall(r'[^,;\s"\ufeff]+', content)[:7]
        if not cells or cells[0].startswith("#") or (not rows and cells[0][0].isalpha()):
            continue
        try:
            row = [*map(float, cells), 1.0][:7]
        except ValueError:
            row = []
        if len(row) < 7 or not all(abs(value) < 1e9 for value in row) or min(row[4:6]) < 0:
            raise InputError(
                f"{item.name}, line {line} is not a MOTChallenge row. It must begin with six "
                "numbers: frame, id, left, top, width, height."
            )
        if row[6]:
            rows.append(row)
    if not rows:
        raise InputError(
            f"{item.name} has no boxes. Give rows of frame, id, left, top, width, height."
        )
    if len({(row[0], row[1]) for row in rows}) < len(rows):
        raise InputError(f"{item.name} has an id twice in one frame. Give each subject its own.")
    return np.array(rows)


def overlaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Intersection over union, (n, m), of boxes as left, top, right, bottom."""
    a, b = first[:, None], second[None]
    sides = np.maximum(np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2]), 0)
    shared = sides[..., 0] * sides[..., 1]
    area_a, area_b = ((x[..., 2] - x[..., 0]) * (x[..., 3] - x[..., 1]) for x in (a, b))
    return shared / np.maximum(area_a + area_b - shared, 1e-9)


def corners(rows: np.ndarray) -> np.ndarray:
    return np.hstack([rows[:, 2:4], rows[:, 2:4] + rows[:, 4:6]])


def grouped(rows: np.ndarray, column: int) -> dict[int, np.ndarray]:
    """By frame (column 0) or by id (column 1), keeping the rows' order."""
    rows = rows[np.argsort(rows[:, column], kind="stable")]
    keys, starts = np.unique(rows[:, column], return_index=True)
    return dict(zip(keys.astype(int).tolist(), np.split(rows, starts)[1:], strict=True))


@dataclass(frozen=True)
class Score:
    """Counts of boxes."""

    true: int
    missed: int
    false: int
    switches: int
    same_id: int  # matched under the best one-to-one pairing of ids

    @property
    def mota(self) -> float:
        return 1 - (self.missed + self.false + self.switches) / self.true

    @property
    def idf1(self) -> float:
        return 2 * self.same_id / (2 * self.true - self.missed + self.false)


def score(truth: np.ndarray, tracks: np.ndarray) -> Score:
    """CLEAR MOT and the identity scores, with a match at an overlap of 0.5."""
    found_in, matches, switches = grouped(tracks, 0), 0, 0
    partner: dict[float, float] = {}
    together: Counter[tuple[float, float]] = Counter()
    for frame, true in grouped(truth, 0).items():
        found = found_in.get(frame, tracks[:0])
        overlap = overlaps(corners(true), corners(found))
        fits = overlap >= _MATCH_IOU
        together.update((true[i, 1], found[j, 1]) for i, j in np.argwhere(fits))
        # A pair that still fits is kept. After that the number of pairs counts, then their overlap.
        for i, j in np.argwhere(fits):
            if fits[i, j] and partner.get(true[i, 1]) == found[j, 1]:
                fits[i], fits[:, j], matches = False, False, matches + 1
        gains = fits * (len(true) + overlap)
        for i, j in zip(*linear_sum_assignment(gains, maximize=True), strict=True):
            if fits[i, j]:
                matches += 1
                switches += partner.get(true[i, 1], found[j, 1]) != found[j, 1]
                partner[true[i, 1]] = found[j, 1]
    missed, false = len(truth) - matches, len(tracks) - matches
    return Score(len(truth), missed, false, int(switches), _best_pairing(together))


def _best_pairing(together: Counter[tuple[float, float]]) -> int:
    if not together:
        return 0
    rows, columns = (np.unique(ids, return_inverse=True)[1] for ids in zip(*together, strict=True))
    counts = np.zeros((rows.max() + 1, columns.max() + 1), np.int32)
    counts[rows, columns] = list(together.values())
    return int(counts[linear_sum_assignment(counts, maximize=True)].sum())
