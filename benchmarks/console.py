"""The tracker's live path: many viewers, a stalled one, a slow link, and Stop.

    python -m benchmarks.console [--viewers N] [--seconds S] [--stops N] [--only PART] [--cluster]

It starts a real server and its simulated rig, which follows a subject throughout. A delay runs
from a frame's arrival at the rig, so it leaves out the camera's own. All share this machine.
With --cluster, the rig is on one web process and its viewers are on another, with Redis between.
"""

import argparse
import asyncio
import contextlib
import json
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from playwright.sync_api import Page, sync_playwright
from websockets.asyncio.client import connect

from benchmarks.console_stop import stop_times
from hardware.rig import wire
from ml.core.limits import MB
from tests.browser import console
from tests.cluster import Cluster
from tests.proxy import SlowLink
from tests.rigs import Viewer, doors
from tests.servers import Server, find_chromium
from tests.services import S3, Postgres, Redis

PARTS = ("viewers", "stalled", "slow", "browser", "stop")
SETTLING_S = 2
ROUND_TRIP_S = 0.2
# A frame counts once the browser has gone on to paint it.
RECORD = f"""async () => {{
    window.delays = [];
    {console.VIDEO}.whenDrawn.push((frame) => requestAnimationFrame(() =>
        setTimeout(() => delays.push(Date.now() / 1000 - frame.captured_unix_s))));
}}"""
COLLECT = "(ms) => (delays = [], new Promise((end) => setTimeout(() => end(delays), ms)))"


class Bench:
    def __init__(self, server: Server, rig: dict[str, Any], seconds: float) -> None:
        self.server, self.rig, self.seconds = server, rig, seconds

    def dial(self, port: int) -> connect:
        return connect(
            f"ws://127.0.0.1:{port}/ws/rigs/{self.rig['id']}/",
            additional_headers={"Authorization": f"Bearer {self.server.token}"},
            proxy=None,
            compression=None,
            ping_interval=None,
            open_timeout=60,
            close_timeout=0,
        )

    async def _watch(self, viewers: int, port: int, stalled: bool) -> list[list[float]]:
        async def read(socket: Any, start_s: float) -> list[float]:
            delays_s = []
            async for data in socket:
                if (now_s := time.time()) > start_s + self.seconds:
                    break
                if isinstance(data, bytes):
                    frame = json.loads(wire.unpack(data)[0])
                    await socket.send(json.dumps({"type": "ack", "frame": frame["number"]}))
                    if now_s >= start_s:
                        delays_s.append(now_s - frame["captured_unix_s"])
            return delays_s

        async with contextlib.AsyncExitStack() as stack:
            if stalled:
                (await stack.enter_async_context(self.dial(port))).transport.pause_reading()
            sockets = [await stack.enter_async_context(self.dial(port)) for _ in range(viewers)]
            start_s = time.time() + SETTLING_S
            return await asyncio.gather(*(read(socket, start_s) for socket in sockets))

    def sockets(self, viewers: int, port: int = 0, stalled: bool = False) -> list[list[float]]:
        """Each viewer's delay for each of its frames."""
        return asyncio.run(self._watch(viewers, port or self.server.port, stalled))

    def browser(self, title: str, page: Page, url: str, others: int) -> None:
        console.open_console(page, self.server, self.rig, url)
        page.locator("#charts .plot svg").last.wait_for(state="attached", timeout=120_000)
        # Only charts in view are drawn. Most of the picture stays in view too.
        page.locator("#charts").evaluate("(charts) => charts.scrollIntoView(false)")
        page.evaluate(RECORD)
        with ThreadPoolExecutor(1) as pool:
            crowd = pool.submit(self.sockets, others)
            page.wait_for_timeout(1000 * SETTLING_S)
            with cpu_use("the browser", _browser_processes(), self.seconds):
                delays_s = page.evaluate(COLLECT, 1000 * self.seconds)
                self.report(title, [delays_s])
            crowd.result()
        page.goto("about:blank")

    def report(self, title: str, delays_s: list[list[float]]) -> None:
        rates = [len(one) / self.seconds for one in delays_s]
        median, p95 = 1000 * np.percentile(np.concatenate(delays_s), [50, 95])
        print(
            f"{title:44}{np.median(rates):5.1f} fps (slowest {min(rates):.1f}), "
            f"delay {median:.0f} ms, 95th percentile {p95:.0f} ms",
            flush=True,
        )


def _browser_processes() -> list[psutil.Process]:
    return [one for one in psutil.Process().children(recursive=True) if "chrom" in one.name()]


@contextlib.contextmanager
def cpu_use(who: str, processes: list[psutil.Process], seconds: float) -> Iterator[None]:
    def used_s() -> float:
        return sum(sum(one.cpu_times()[:2]) for one in processes if one.is_running())

    before_s = used_s()
    yield
    print(f"  {who} used {(used_s() - before_s) / seconds:.0%} of a core", flush=True)


def measure_video(bench: Bench, host: Server, viewers: int, parts: list[str]) -> None:
    server, whole_s = bench.server, bench.seconds + SETTLING_S
    if "viewers" in parts:
        for count in (1, viewers):
            with (
                cpu_use("the web process", [psutil.Process(server.process.pid)], whole_s),
                cpu_use("the rig's own", [psutil.Process(host.process.pid)], whole_s)
                if host is not server
                else contextlib.nullcontext(),
                cpu_use("the rig", host.family(), whole_s),
            ):
                bench.report(f"{count} on sockets", bench.sockets(count))
    if "stalled" in parts:
        with server.watching_memory() as used:
            bench.report(f"{viewers} beside a stalled one", bench.sockets(viewers, stalled=True))
        early, late = (np.median(part) / MB for part in np.array_split(used, 4)[1::2])
        print(f"  the web process had {early:.1f} MB, and {late:.1f} MB half of that time later")
    with SlowLink(server, ROUND_TRIP_S) as link:
        slow = f"through a {1000 * ROUND_TRIP_S:.0f} ms round trip"
        if "slow" in parts:
            bench.report(f"1 socket {slow}", bench.sockets(1, link.port))
        if "browser" in parts:
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(executable_path=find_chromium())
                page = browser.new_page(viewport={"width": 1280, "height": 800})
                for title, url, others in (
                    ("a browser", server.url, 0),
                    (f"a browser among {viewers} viewers", server.url, viewers - 1),
                    (f"a browser {slow}", link.url, 0),
                ):
                    bench.browser(title, page, url, others)


@contextlib.contextmanager
def installation(folder: Path, is_cluster: bool) -> Iterator[list[Server]]:
    """The rig's web process and the viewers'."""
    if not is_cluster:
        with Server(folder) as server:
            yield [server.sign_up(), server]
        return
    with Postgres() as postgres, Redis() as redis, S3() as s3:
        shared = postgres.new_database() | redis.variables() | s3.new_bucket()
        with Cluster(folder, workers=1, **shared) as cluster:
            yield doors(cluster.sign_up())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--viewers", type=int, default=25)
    parser.add_argument("--seconds", type=float, default=20, help="for each measurement of video")
    parser.add_argument("--stops", type=int, default=20, help="for each way to send one")
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--cluster", action="store_true", help="across two web processes")
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as name,
        installation(Path(name), options.cluster) as (host, server),
    ):
        rig = host.post("rigs/example/")
        host.post(f"rigs/{rig['id']}/start/")
        with Viewer(server, rig, query="?video=0") as operator:
            operator.switch_on()
            operator.do("follow_anyone")
            measure_video(Bench(server, rig, options.seconds), host, options.viewers, options.only)
        server.api.delete(f"rigs/{rig['id']}/")
        if "stop" in options.only:
            times = stop_times(host, server, rig["project"], Path(name) / "unsent", options.stops)
            for way, seconds in times.items():
                median, slowest = 1000 * np.percentile(seconds, [50, 100])
                print(f"{f'Stop by {way}, training, write lock held':44}", end="")
                print(f"{median:5.1f} ms (median of {len(seconds)}, slowest {slowest:.1f})")


if __name__ == "__main__":
    main()
