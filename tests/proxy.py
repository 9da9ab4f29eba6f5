"""A slow link: a TCP proxy on loopback that delays every byte."""

import asyncio
import contextlib
import threading
import time
from concurrent.futures import Future


class SlowLink:
    """It stands in for its server, with a `url` and a `port` of its own."""

    def __init__(self, server, round_trip_s):
        self._target, self._one_way_s = server.port, round_trip_s / 2

    def __enter__(self):
        listening = Future()
        self._thread = threading.Thread(target=asyncio.run, args=[self._serve(listening)])
        self._thread.start()
        self.port = listening.result()
        self.url = f"http://127.0.0.1:{self.port}"
        return self

    def __exit__(self, *error):
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()

    @contextlib.contextmanager
    def silence(self):
        """Nothing gets through, and no connection is closed: as when a phone leaves its network."""
        self._loop.call_soon_threadsafe(self._passing.clear)
        try:
            yield
        finally:
            self._loop.call_soon_threadsafe(self._passing.set)

    async def _serve(self, listening):
        self._loop = asyncio.get_running_loop()
        self._closing, self._passing = asyncio.Event(), asyncio.Event()
        self._passing.set()
        listener = await asyncio.start_server(self._relay, "127.0.0.1", 0)
        listening.set_result(listener.sockets[0].getsockname()[1])
        await self._closing.wait()
        listener.close()

    async def _relay(self, reader, writer):
        with contextlib.suppress(OSError, asyncio.CancelledError), contextlib.closing(writer):
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self._target)
            await asyncio.gather(self._carry(reader, far_writer), self._carry(far_reader, writer))

    async def _carry(self, reader, writer):
        under_way = asyncio.Queue()

        async def take():
            with contextlib.suppress(OSError):
                while data := await reader.read(2**18):
                    under_way.put_nowait((time.monotonic() + self._one_way_s, data))
            under_way.put_nowait((0, b""))

        async def deliver():
            with contextlib.closing(writer):
                while True:
                    due_s, data = await under_way.get()
                    await asyncio.sleep(due_s - time.monotonic())
                    await self._passing.wait()
                    if not data or writer.is_closing():
                        return
                    writer.write(data)

        await asyncio.gather(take(), deliver())
