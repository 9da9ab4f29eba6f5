"""Which track is followed: through crossings, short occlusions and a track's replacement."""

import math
from collections.abc import Sequence

from ml.tracking.tracks import Track

_HEIR_WITHIN_S = 4.0


class Lock:
    """Holds on to the subject of `track`. Make a new one to follow someone else."""

    def __init__(self, track: Track) -> None:
        self.track = track  # the newest state, which stays when the tracker has dropped it

    def update(self, tracks: Sequence[Track]) -> Track | None:
        """The subject among a frame's tracks, seen or predicted. None while it has no track.

        Its id changes when a new track takes over. Someone who was in view beside the subject
        never does.
        """
        current = next((track for track in tracks if track.id == self.track.id), None)
        if current is None or not current.seen:
            current = self._heir(tracks) or current
        self.track = current or self.track
        return current

    def _heir(self, tracks: Sequence[Track]) -> Track | None:
        old = self.track
        near = []
        for track in tracks:
            gap_s = track.time_s - old.last_seen_s
            if track.seen and track.kind == old.kind and track.first_seen_s > old.last_seen_s:
                miss = math.dist(track.angles, old.at(track.time_s)) / old.size_deg
                if gap_s < _HEIR_WITHIN_S and miss < 0.6 + 0.5 * gap_s:
                    near.append((miss, track.id, track))
        return min(near)[2] if near else None
