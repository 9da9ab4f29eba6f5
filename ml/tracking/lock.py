"""Which track is followed: through crossings, short occlusions and a track's replacement."""

import math
from collections.abc import Sequence

from ml.tracking.colours import likeness
from ml.tracking.tracks import Track

_HEIR_AFTER_S, _HEIR_WITHIN_S = 0.1, 6.0  # since the subject's own track was seen
_COAST_S = 2.0  # how long a hidden subject is taken to keep its speed
# Distances are in the subject's own sizes.
_NEAR, _NEAR_PER_S = 0.6, 0.5
_APART = 0.4  # a nearer track may be a second one on the same subject
_LEAST_LIKENESS, _LIKENESS_WEIGHT = 0.6, 5.0


class Lock:
    """Holds on to the subject of `track`. Make a new one to follow someone else."""

    def __init__(self, track: Track) -> None:
        self.track = track  # the newest state, which stays when the tracker has dropped it
        self._own_id = track.id  # an heir only stands in for this, until the tracker drops it
        self._last_seen = track
        self._strangers: set[int] | None = None

    def update(self, tracks: Sequence[Track]) -> Track | None:
        """The subject among a frame's tracks, seen or predicted. None while it has no track.

        Its id changes when a new track takes over, and back if the first is seen again.
        Someone who was in view beside the subject never takes over.
        """
        by_id = {track.id: track for track in tracks}
        current = by_id.get(self.track.id)
        own = by_id.get(self._own_id, current)
        self._own_id = own.id if own else self._own_id
        if self._strangers is None:  # the subject may be hidden from the first frame on
            self._strangers = {t.id for t in tracks if t.first_seen_s <= self.track.last_seen_s}
        if own and own.seen:
            current, self._last_seen = own, own
            self._strangers &= by_id.keys()
            self._strangers |= {
                other.id
                for other in tracks
                if other.seen and math.dist(other.angles, own.angles) > _APART * own.size_deg
            }
        elif not (current and current.seen):
            current = self._heir([t for t in tracks if t.id not in self._strangers]) or own
        self.track = current or self.track
        return current

    def _heir(self, tracks: Sequence[Track]) -> Track | None:
        old, fitting = self._last_seen, []
        for track in tracks:
            gap_s = track.time_s - old.last_seen_s
            if not track.seen or track.kind != old.kind:
                continue
            if not _HEIR_AFTER_S < gap_s < _HEIR_WITHIN_S:
                continue
            ends = old.angles, old.at(min(track.time_s, old.last_seen_s + _COAST_S))
            miss = min(math.dist(track.angles, end) for end in ends) / old.size_deg
            alike = likeness(old.colours, track.colours)
            if miss < _NEAR + _NEAR_PER_S * gap_s and alike >= _LEAST_LIKENESS:
                fitting.append((miss - _LIKENESS_WEIGHT * alike, track.id, track))
        return min(fitting)[2] if fitting else None
