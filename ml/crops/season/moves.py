"""Each site's camera shifts, and whether a new region follows them."""

from collections.abc import Sequence
from typing import NamedTuple

from ml.core.context import Context
from ml.crops.regions.photos import Photos
from ml.crops.regions.shifts import detect_shifts, small_greys
from ml.crops.season.frames import Frame
from ml.crops.season.series import Series

_GRACE_DAYS = 3  # a new region may start this far from the day on which the shift shows


class Move(NamedTuple):
    """`right` and `down` are as in `Shift`."""

    site: str
    day: int
    before: Frame
    after: Frame
    right: float | None
    down: float | None
    new_region: bool

    @property
    def extent(self) -> str:
        if self.right is None or self.down is None:
            return "Moved to another view"
        return f"Moved by {max(abs(self.right), abs(self.down)):.0%} of the picture"


def find_moves(all_series: Sequence[Series], photos: Photos, context: Context) -> list[Move]:
    """One photo a day is compared."""
    moves = []
    for number, series in enumerate(all_series):
        days, frames = list(series.photos), list(series.photos.values())
        part = context.part(number / len(all_series), (number + 1) / len(all_series))
        starts = [r.start.toordinal() for r in photos.by_site[series.site][1:] if r.start]
        for place, right, down in detect_shifts(small_greys([f.item for f in frames], part)):
            first, last = days[place - 1] - _GRACE_DAYS, days[place] + _GRACE_DAYS
            followed = any(first <= start <= last for start in starts)
            pair = frames[place - 1], frames[place]
            moves.append(Move(series.site, days[place], *pair, right, down, followed))
    return moves
