"""The window of frames, on links that exist only in arithmetic."""

import asyncio
from collections import deque

import numpy as np
import pytest

from hardware.rig import frames
from hardware.rig.outbox import BACKLOG, Outbox
from hardware.rig.pacing import Window
from ml.core import limits


def stream(round_trip_ms, frame_ms=1):
    """Of 25 fps for a minute: the last half's rate, longest wait for an ack and widest window."""
    window, acks, free_ms, newest, waits, widest = Window(), deque(), 0, None, [], 0
    for now in range(60_000):
        newest = now // 40 if now % 40 == 0 else newest
        while acks and acks[0][0] <= now:
            window.acknowledge(acks.popleft()[1], now / 1000)
        if newest is not None and window.is_open(now / 1000):
            window.sent(newest, now / 1000)
            free_ms = max(free_ms, now) + frame_ms
            acks.append((free_ms + round_trip_ms(now), newest))
            newest = None
            if now >= 30_000:
                waits.append(acks[-1][0] - now)
                widest = max(widest, window.width)
    return len(waits) / 30, max(waits), widest


def test_a_quick_link_has_every_frame_in_a_window_of_two():
    assert stream(lambda now: 4) == (25, 5, 2)


@pytest.mark.parametrize("slow_from_ms", [0, 5000])
def test_the_window_widens_for_a_long_round_trip(slow_from_ms):
    fps, wait_ms, _ = stream(lambda now: 200 if now >= slow_from_ms else 4)
    assert fps > 23 and wait_ms < 210


def test_a_narrow_link_is_kept_full_but_gathers_no_queue():
    fps, wait_ms, _ = stream(lambda now: 10, frame_ms=200)
    assert fps > 4.7 and wait_ms <= 3 * 200 + 10


def test_an_ack_of_a_frame_that_was_never_sent_opens_nothing():
    window = Window()
    window.sent(1, 0)
    window.sent(2, 0)
    window.acknowledge(99, 0.1)
    assert not window.is_open(0.1)


def test_a_socket_that_was_not_read_is_owed_only_the_newest():
    async def owed():
        outbox, sent = Outbox(), asyncio.Queue()
        for number in range(1000):
            outbox.put(f"state {number}", "state")
            outbox.put(f"event {number}")
            outbox.show(number, b"frame %d" % number)
        task = asyncio.create_task(outbox.drain(sent.put))
        await asyncio.sleep(0)
        task.cancel()
        return [sent.get_nowait() for _ in range(sent.qsize())]

    events = [f"event {number}" for number in range(1000 - BACKLOG, 1000)]
    assert asyncio.run(owed()) == ["state 999", *events, b"frame 999"]


def test_a_frame_of_noise_still_fits_into_a_message():
    noise = np.random.default_rng(0).integers(256, size=(2160, 3840, 3), dtype=np.uint8)
    assert 0 < len(frames.encode(noise)) < limits.RIG_MESSAGE_BYTES
