"""Back-pressure for video: how many frames may be on their way at once."""

import math
from collections import deque
from typing import NamedTuple

NARROWEST, WIDEST = 2, 16
REMEASURE_S = 10
HEADROOM = 1.25  # for jitter in the round trip


class _Sent(NamedTuple):
    number: int
    time_s: float
    alone: bool


class Window:
    """As wide as the link delivers in one round trip, and a frame more.

    The round trip is that of an empty link, as in TCP BBR. One measured behind other frames
    would grow with the window on a narrow link, and the delay with it.
    """

    def __init__(self) -> None:
        self.width = NARROWEST
        self._sent: deque[_Sent] = deque()
        self._acks_s: deque[float] = deque(maxlen=WIDEST - 1)
        self._round_trip_s = math.inf
        self._measured_s = math.inf

    def is_open(self, now_s: float) -> bool:
        draining = now_s - self._measured_s > REMEASURE_S
        return len(self._sent) < (1 if draining else self.width)

    def sent(self, number: int, now_s: float) -> None:
        self._sent.append(_Sent(number, now_s, alone=not self._sent))

    def acknowledge(self, number: int, now_s: float) -> None:
        if all(frame.number != number for frame in self._sent):
            return
        while (frame := self._sent.popleft()).number != number:
            pass
        if frame.alone or now_s - frame.time_s < self._round_trip_s:
            self._round_trip_s, self._measured_s = now_s - frame.time_s, now_s
        self._acks_s.append(now_s)
        delivered = sum(now_s - ack_s <= HEADROOM * self._round_trip_s for ack_s in self._acks_s)
        self.width = max(NARROWEST, delivered + 1)
