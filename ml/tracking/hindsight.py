"""What a whole video allows and a live view does not: dropping blips, and bridging gaps."""

from array import array
from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np
from scipy.ndimage import gaussian_filter1d

from ml.tracking.tracks import SURE_SCORE, Track

_LEAST_SURE_S, _LEAST_STILL_S = 0.4, 1.0
_LEAST_SURE_BOXES = 3
_CENTRE_S, _SIZE_S = 0.3, 0.8  # the deviations of the smoothing
_MOST_SHIFT = 0.1  # of its size, that smoothing may move a box: more is no jitter but a real turn
_STILL_WITHIN, _CLEAR_SCORE = 0.25, 0.7


class Recording:
    """Keeps the boxes that were seen, at 24 bytes each, and nothing of the pictures."""

    def __init__(self) -> None:
        self.times_s, self._shifts_px = array("d"), array("d")
        self._kinds: dict[int, int] = {}
        self._seen: dict[int, array[float]] = defaultdict(lambda: array("f"))

    def add(
        self, tracks: Sequence[Track], time_s: float, shift_px: Iterable[float] = (0, 0)
    ) -> None:
        """`shift_px` is how far the camera's own motion has moved the background, in x and y."""
        self.times_s.append(time_s)
        self._shifts_px.extend(shift_px)
        for track in tracks:
            if track.seen:
                self._seen[track.id].extend((len(self.times_s), *track.box, track.score))
                self._kinds[track.id] = track.kind

    def finished(self, drop_fixtures: bool = True) -> tuple[np.ndarray, list[int], int]:
        """MOTChallenge rows with ids from 1, their classes, and the count of fixtures left out."""
        step_s = float(np.median(np.diff(self.times_s))) if len(self.times_s) > 1 else 1.0
        paths, kinds, fixtures = [np.empty((0, 7))], [], 0
        shifts_px = np.reshape(self._shifts_px, (-1, 2))
        for number, values in self._seen.items():
            seen = np.reshape(values, (-1, 6)).astype(float)
            seen[:, 1:5] -= np.tile(shifts_px[seen[:, 0].astype(int) - 1], 2)
            sure = np.flatnonzero(seen[:, 5] >= SURE_SCORE)
            still = _is_still(seen)
            least = max(_LEAST_SURE_BOXES, (_LEAST_STILL_S if still else _LEAST_SURE_S) / step_s)
            if len(sure) < min(least, len(self.times_s) / 2):
                continue
            # What never moves, and only just passes for a subject, is a post or a picture.
            if drop_fixtures and still and np.median(seen[:, 5]) < _CLEAR_SCORE:
                fixtures += 1
            else:
                kinds.append(self._kinds[number])
                paths.append(_bridged(seen[: sure[-1] + 1], len(kinds), step_s))
        rows = np.concatenate(paths)
        rows[:, 2:4] += shifts_px[rows[:, 0].astype(int) - 1]
        return rows[np.argsort(rows[:, 0], kind="stable")], kinds, fixtures


def _is_still(seen: np.ndarray) -> bool:
    centres, sizes = (seen[:, 1:3] + seen[:, 3:5]) / 2, seen[:, 3:5] - seen[:, 1:3]
    low, high = np.percentile(centres, (5, 95), axis=0)
    return bool((high - low).max() < _STILL_WITHIN * np.median(sizes.max(axis=1)))


def _bridged(seen: np.ndarray, number: int, step_s: float) -> np.ndarray:
    frames = np.arange(seen[0, 0], seen[-1, 0] + 1)
    values = np.stack([np.interp(frames, seen[:, 0], column) for column in seen.T[1:]], axis=1)
    sizes = gaussian_filter1d(values[:, 2:4] - values[:, :2], _SIZE_S / step_s, axis=0)
    centres = (values[:, :2] + values[:, 2:4]) / 2
    # Reflecting about the end points keeps a steady walk from being drawn in at its ends.
    pad = int(4 * _CENTRE_S / step_s) + 1
    padded = np.pad(centres, ((pad, pad), (0, 0)), "reflect", reflect_type="odd")
    smooth = gaussian_filter1d(padded, _CENTRE_S / step_s, axis=0)[pad:-pad]
    most = _MOST_SHIFT * sizes.max(axis=1, keepdims=True)
    centres = np.clip(smooth, centres - most, centres + most)
    ids = np.full(len(frames), number)
    return np.column_stack([frames, ids, centres - sizes / 2, sizes, values[:, 4]])
