"""A backup taken while uploads, runs, deletions and bin-emptying go on, restored and checked.

    python -m benchmarks.backup_under_load [--megabytes 500] [--routes embedded:shared ...]

`shared` is PostgreSQL and S3 on loopback. The pictures are synthetic noise. It exits with 1 unless
the restored server passes `mercek verify` and serves all that was acknowledged before the backup.
"""

import argparse
import contextlib
import hashlib
import io
import os
import random
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from PIL import Image

from tests.backups import command
from tests.servers import MERCEK, ROOT, Server, eventually, user_environment
from tests.services import S3, Postgres

ROUTES = ("embedded:embedded", "embedded:shared", "shared:embedded")
STUDY = {"MERCEK_STUDIES": "tests.lab_study", "PYTHONPATH": str(ROOT)}


def noise(seed: Any, side_px: int) -> bytes:
    file, pixels = io.BytesIO(), random.Random(str(seed)).randbytes(3 * side_px**2)
    Image.frombytes("RGB", (side_px, side_px), pixels).save(file, "PNG", compress_level=0)
    return file.getvalue()


class Load:
    """Users at work, and what the server has acknowledged to them, each with its time."""

    def __init__(self, server: Any) -> None:
        self.server, self.done = server, threading.Event()
        self.kept, self.small = server.new_dataset("Kept"), server.new_dataset("Small")
        self.churn = server.post("projects/", name="Churn")["id"]
        self.told: dict[str, list[tuple[float, Any]]] = defaultdict(list)
        self.waits: list[tuple[float, float]] = []

    def note(self, kind: str, what: Any) -> None:
        self.told[kind].append((time.monotonic(), what))

    def send(self, dataset: Any, name: str, content: bytes, parts: int = 2) -> Any:
        """In two halves, so that there are always parts that nothing has read yet."""
        upload = self.server.post("uploads/", dataset=dataset["id"], name=name, size=len(content))
        for part in (content[: len(content) // 2], content[len(content) // 2 :])[:parts]:
            url = f"uploads/{upload['id']}/parts/?offset={upload['received']}"
            began = time.monotonic()
            upload = self.server.api.post(url, content=part).raise_for_status().json()
            self.waits.append((began, time.monotonic() - began))
        return upload

    def upload(self, number: Any, side_px: int = 200) -> None:
        content = noise(number, side_px)
        self.send(self.kept, f"{number}.png", content)
        self.note("uploads", (f"{number}.png", hashlib.sha256(content).hexdigest()))

    def run(self, number: int) -> None:
        asked = {"operation": "lab.count", "dataset": self.small["id"], "params": {"seconds": 0.3}}
        run = self.server.post("runs/", **asked)["id"]
        self.note("runs", run)
        self.server.get(f"runs/{run}/wait/")
        self.note("results", (run, fetched(self.server, f"runs/{run}/files/result.json/")))

    def delete(self, number: int) -> None:
        """Each has files that nothing else needs, so emptying the bin really frees them."""
        dataset = self.server.post("datasets/", project=self.churn, name=f"Brief {number}")
        self.send(dataset, "a.png", noise(("brief", number), 100))
        self.server.get(f"datasets/{dataset['id']}/wait/")
        self.server.api.delete(f"datasets/{dataset['id']}/").raise_for_status()
        self.note("deletions", dataset["id"])
        self.note("emptyings", self.server.post("bin/empty/", project=self.churn))

    def repeat(self, step: Callable[[int], None]) -> None:
        number = 0
        while not self.done.wait(0.05):
            step(number := number + 1)

    def prepare(self, megabytes: int) -> None:
        for number in range(megabytes // 3):
            self.upload(f"large{number}", 1000)
        self.send(self.small, "one.png", noise("one", 30))
        self.binned = self.server.post("datasets/", project=self.kept["project"], name="Binned")
        self.send(self.binned, "binned.png", noise("binned", 30))
        for dataset in (self.kept, self.small, self.binned):
            eventually(lambda: self.server.get(f"datasets/{dataset['id']}/wait/")["ready"], 600)  # noqa: B023
        self.server.api.delete(f"datasets/{self.binned['id']}/").raise_for_status()
        self.half = self.send(self.kept, "half.png", noise("half", 30), parts=1)


def fetched(server: Any, path: str) -> str:
    return hashlib.sha256(server.api.get(path).raise_for_status().content).hexdigest()


def served(server: Any, dataset: Any) -> dict[str, str]:
    """The hash of what each of its files downloads as."""
    eventually(lambda: server.get(f"datasets/{dataset['id']}/wait/")["ready"], 600)
    found: dict[str, str] = {}
    page = {"next": f"items/?dataset={dataset['id']}"}
    while page["next"]:
        page = server.api.get(page["next"]).raise_for_status().json()
        items: Any = page["results"]
        found |= {item["name"]: fetched(server, f"items/{item['id']}/file/") for item in items}
    return found


def lost(server: Any, load: Load, began: float) -> list[str]:
    """What was acknowledged before that time, and the restored server does not have."""
    told = {kind: [one for at, one in every if at < began] for kind, every in load.told.items()}
    half, rest = load.half, noise("half", 30)[load.half["received"] :]
    url = f"uploads/{half['id']}/parts/?offset={half['received']}"
    server.api.post(url, content=rest).raise_for_status()
    (binned,) = server.get("bin/", project=load.kept["project"])["results"]
    server.api.post(f"bin/{binned['id']}/restore/").raise_for_status()
    files = served(server, load.kept) | served(server, load.binned)
    extra = [(f"{n}.png", hashlib.sha256(noise(n, 30)).hexdigest()) for n in ("half", "binned")]
    faults = [name for name, sha256 in told["uploads"] + extra if files.get(name) != sha256]
    for run in (run for _, run in load.told["runs"]):
        absent = server.api.get(f"runs/{run}/").status_code == 404
        if run in told["runs"] if absent else _end_of(server, run) != "succeeded":
            faults.append(f"run {run}")
    for run, sha256 in told["results"]:
        if fetched(server, f"runs/{run}/files/result.json/") != sha256:
            faults.append(f"the result of {run}")
    back = (pk for pk in told["deletions"] if server.api.get(f"datasets/{pk}/").status_code != 404)
    print("  checked:", ", ".join(f"{len(every)} {kind}" for kind, every in told.items()))
    return faults + [f"the deletion of {pk}" for pk in back]


def _end_of(server: Any, run: str) -> str:
    def state() -> str:
        return server.get(f"runs/{run}/wait/")["state"]

    eventually(lambda: state() not in ("queued", "running"), 300)
    return state()


def measured(data: Path, verb: str, path: Path, variables: dict[str, str]) -> None:
    began, env = time.monotonic(), user_environment(MERCEK_DATA=str(data), **variables)
    process = subprocess.Popen([*MERCEK, verb, path], env=env, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds, megabytes = time.monotonic() - began, path.stat().st_size / 1e6 if not status else 0
    if status:
        sys.exit(f"mercek {verb} failed")
    print(
        f"  {verb}: {megabytes:.0f} MB in {seconds:.1f} s with its start,",
        f"{megabytes / seconds:.0f} MB/s, {usage.ru_utime + usage.ru_stime:.1f} s of CPU,",
        f"{usage.ru_maxrss / 1024:.0f} MB of memory at most",
    )


def trial(
    folder: Path, source: dict[str, str], target: dict[str, str], megabytes: int
) -> list[str]:
    for name in ("old", "new"):
        (folder / name).mkdir()
    with Server(folder / "old", **STUDY, **source) as old, ThreadPoolExecutor(3) as threads:
        load = Load(old.sign_up())
        load.prepare(megabytes)
        users = [threads.submit(load.repeat, step) for step in (load.upload, load.run, load.delete)]
        try:
            warm = ("results", "emptyings")
            eventually(lambda: all(map(load.told.get, warm)) or any(u.done() for u in users), 300)
            began = time.monotonic()
            measured(old.data, "backup", folder / "backup", source)
            ended = time.monotonic()
        finally:
            load.done.set()
        for user in users:
            user.result()
    during = {kind: sum(began < at < ended for at, _ in all_) for kind, all_ in load.told.items()}
    longest_s = max(wait for at, wait in load.waits if began < at < ended)
    print("  meanwhile:", ", ".join(f"{count} {kind}" for kind, count in during.items()), end="")
    print(f"; the slowest part took {longest_s:.2f} s")
    faults = [f"no {kind} during the backup" for kind, count in during.items() if not count]

    new = Server(folder / "new", **STUDY, **target)
    measured(new.data, "restore", folder / "backup", target)
    print(" ", command(new.data, "verify", **target).strip())
    new.token = old.token
    with new:
        faults += lost(new, load, began)
        command(new.data, "verify", **target)
    return faults + [
        f"a traceback in {s.log}" for s in (old, new) if "Traceback" in s.log.read_text()
    ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=500, help="stored before the load begins")
    parser.add_argument("--routes", nargs="+", choices=[*ROUTES, "shared:shared"], default=ROUTES)
    args, faults = parser.parse_args(), []
    # A shell's background jobs ignore Ctrl-C, which the servers would inherit.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    with contextlib.ExitStack() as stack:
        if any("shared" in route for route in args.routes):
            postgres, s3 = stack.enter_context(Postgres()), stack.enter_context(S3())
        for route in args.routes:
            print(route, flush=True)
            places: list[dict[str, str]] = [
                postgres.new_database() | s3.new_bucket() if kind == "shared" else {}
                for kind in route.split(":")
            ]
            with tempfile.TemporaryDirectory() as folder:
                found = trial(Path(folder), places[0], places[1], args.megabytes)
            print("  FAILED:" if found else "  nothing lost", *found, flush=True)
            faults += found
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
