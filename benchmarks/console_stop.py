"""From Stop to the mount, with a training running and the database's write lock held."""

import contextlib
import multiprocessing
import sqlite3
import time
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import psycopg

from tests.rigs import Hardware, Viewer
from tests.servers import Server, eventually

LOCKED_S = 0.5  # before each Stop, so that the server's and the job's writes are waiting


def _rig(url: str, rig: dict[str, Any], folder: Path, halts: Connection) -> None:
    """A simulated rig in a process of its own, whose mount tells when it is halted."""
    hardware = Hardware(SimpleNamespace(url=url), rig, folder, fps=25)
    halt = hardware.mount.halt

    def halt_and_tell() -> None:
        halt()
        halts.send(time.time())

    hardware.mount.halt = halt_and_tell
    with hardware:
        hardware.ended.result()


@contextlib.contextmanager
def _write_lock(server: Server) -> Iterator[None]:
    database: Any
    if url := server.env.get("MERCEK_DATABASE_URL"):
        database = psycopg.connect(url)
        lock = "LOCK TABLE rigs_rig, rigs_owedstop, experiments_event IN EXCLUSIVE MODE"
    else:
        database = sqlite3.connect(server.data / "mercek.sqlite3", timeout=60)
        lock = "BEGIN IMMEDIATE"
    with contextlib.closing(database):
        database.execute(lock)
        time.sleep(LOCKED_S)
        yield


def _is_training(server: Server) -> bool:
    return bool(server.get("runs/", state="running", operation="crops.train")["results"])


def _keep_training(server: Server) -> None:
    """Two more wait in the queue, so that the worker is never idle."""
    while len(server.get("runs/", state="queued", operation="crops.train")["results"]) < 2:
        server.post("examples/", study="crops")
    eventually(lambda: _is_training(server))


def stop_times(
    host: Server, server: Server, project: str, folder: Path, repeats: int
) -> dict[str, list[float]]:
    """The seconds that each Stop took, by the way that it was sent. The rig dials `host`."""
    rig = server.post("rigs/", project=project, name="Timed", simulated=False)
    halts, telling = multiprocessing.Pipe(duplex=False)
    spawn = multiprocessing.get_context("spawn")
    process = spawn.Process(target=_rig, args=(host.url, rig, folder, telling), daemon=True)
    process.start()
    with Viewer(server, rig) as operator:

        def once(stop: Callable[[], object]) -> float | None:
            _keep_training(server)
            operator.switch_on()
            operator.do("go_to", pan_deg=170 if len(seconds) % 2 else -170, tilt_deg=0)
            with _write_lock(server):
                while halts.poll():
                    halts.recv()
                was_training, sent_s = _is_training(server), time.time()
                stop()
                taken_s = halts.recv() - sent_s
            operator.wait("state", motion=False)
            operator.do("reset")
            return taken_s if was_training else None

        ways = {
            "socket": lambda: operator.send(type="stop"),
            "REST": lambda: server.post(f"rigs/{rig['id']}/stop/"),
        }
        times: dict[str, list[float]] = {}
        for way, stop in ways.items():
            seconds = times[way] = []
            while len(seconds) < repeats:
                if taken_s := once(stop):
                    seconds.append(taken_s)
    process.kill()
    return times
