"""Fill a real disk under a running server, and check that it says so, loses nothing and goes on.

    sudo .venv/bin/python -m benchmarks.full_disk

It mounts a small tmpfs, which needs Linux and root, for the data folder and temporary files.
"""

import contextlib
import hashlib
import io
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import httpx
from PIL import Image

import mercek
from tests.servers import MERCEK, PASSWORD, ROOT, Server, eventually

MB = 2**20
DISK_MB = 256
FULL = "disk is "  # full, or too full
STUDY = {"MERCEK_STUDIES": "benchmarks.full_disk,tests.lab_study", "PYTHONPATH": str(ROOT)}

study = mercek.Study("disk", "Disk", "Writes as much as it is told to.")


class WriteParams(mercek.Params):
    megabytes: int = mercek.param(1, ge=0, help="How much to write.")


@study.operation("Write zeros")
def write(inputs: Any, params: WriteParams, context: mercek.Context) -> mercek.Result:
    """With NumPy, whose error on a full disk has no number."""
    import numpy as np

    np.zeros(params.megabytes * MB, np.uint8).tofile(context.out / "zeros")
    return mercek.Result("Written.")


@contextlib.contextmanager
def small_disk(folder: Path) -> Iterator[None]:
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={DISK_MB}m", "tmpfs", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def fill(path: Path) -> None:
    """As another program would, to the last byte."""
    with path.open("ab", buffering=0) as file, contextlib.suppress(OSError):
        while True:
            file.write(bytes(MB))


def noise(seed: int, side_px: int = 600) -> bytes:
    file, pixels = io.BytesIO(), random.Random(seed).randbytes(3 * side_px**2)
    Image.frombytes("RGB", (side_px, side_px), pixels).save(file, "PNG", compress_level=0)
    return file.getvalue()


class Checks:
    failures = 0

    def check(self, claim: str, holds: object, seen: object = "") -> None:
        print(f"{'ok    ' if holds else 'FAILED'} {claim}{f': {seen}' if seen else ''}", flush=True)
        self.failures += not holds


class Trial(Checks):
    def __init__(self, server: Server, filler: Path) -> None:
        self.server, self.filler = server, filler
        self.dataset, self.unwanted = server.new_dataset("Kept"), server.new_dataset("Unwanted")
        self.acknowledged: dict[str, str] = {}

    def check_refused(self, what: str, response: httpx.Response) -> None:
        holds = response.status_code == 507 and FULL in response.text
        self.check(f"{what} gets 507 and the cause", holds, "" if holds else response.text[:200])

    def announce(self, name: str, size: int, dataset: Any = None) -> httpx.Response:
        about = {"dataset": (dataset or self.dataset)["id"], "name": name, "size": size}
        return self.server.api.post("uploads/", json=about)

    def send(self, upload: dict[str, Any], content: bytes) -> httpx.Response:
        response = self.server.api.post(f"uploads/{upload['id']}/parts/?offset=0", content=content)
        if response.is_success and upload["dataset"] == self.dataset["id"]:
            self.acknowledged[upload["name"]] = hashlib.sha256(content).hexdigest()
        return response

    def upload(self, name: str, content: bytes, dataset: Any = None) -> httpx.Response:
        announced = self.announce(name, len(content), dataset)
        return self.send(announced.json(), content) if announced.is_success else announced

    def run(self, megabytes: int) -> dict[str, Any]:
        about = {"project": self.dataset["project"], "operation": "disk.write"}
        run = self.server.post("runs/", **about, params={"megabytes": megabytes})
        return self.server.get(f"runs/{run['id']}/wait/", timeout=120)

    def a_job_fills_it(self) -> None:
        for megabytes, when in ((DISK_MB, "written"), (DISK_MB // 2, "stored")):
            error = self.run(megabytes)["error"]
            self.check(f"a run whose output cannot be {when} says so", FULL in error, error)

    def another_program_fills_it(self) -> None:
        server, photo = self.server, noise(1)
        self.upload("unwanted.png", noise(0), self.unwanted).raise_for_status()
        server.get(f"datasets/{self.unwanted['id']}/wait/")
        large = self.announce("large.png", len(photo)).json()
        small = self.announce("small.png", len(noise(2, 20))).json()
        for seed in range(10, 30):  # some are still unread when the disk fills
            self.upload(f"{seed}.png", noise(seed)).raise_for_status()
        fill(self.filler)
        self.check_refused("a body that Twisted spools", self.send(large, photo))
        self.check_refused("a small part", self.send(small, noise(2, 20)))
        with server.client() as visitor:
            visitor.get("/login/")
            form = {"username": "ada", "password": PASSWORD}
            form["csrfmiddlewaretoken"] = visitor.cookies["mercek_csrf"]
            self.check("signing in works", visitor.post("/login/", data=form).status_code == 302)
            self.check("the page says that the disk is full", FULL in visitor.get("/").text)
        binned = server.api.delete(f"projects/{self.unwanted['project']}/")
        emptied = server.api.post("bin/empty/", json={})
        freed = binned.is_success and emptied.is_success and emptied.json()["freed_bytes"] > MB
        self.check("deleting and emptying the bin work", freed, emptied.text)

        for number in range(2000):  # the reserve is taken too, until SQLite's log has to grow
            fill(self.filler)
            about = {"project": self.dataset["project"], "name": f"{number:0200}"}
            if not (response := server.api.post("datasets/", json=about)).is_success:
                break
        self.check_refused("a row that SQLite has no room for", response)
        self.check(
            "that was SQLite's own error", "database or disk is full" in server.log.read_text()
        )

        self.filler.unlink()
        resent = self.send(large, photo).is_success and self.send(small, noise(2, 20)).is_success
        self.check("with room, the refused uploads go on", resent)

    def uploads_fill_it(self) -> None:
        for seed in range(100, 100 + DISK_MB):
            if not (response := self.upload(f"{seed}.png", noise(seed, 1200))).is_success:
                break
        self.check_refused("an upload too many", response)

    def it_goes_on(self) -> None:
        server, pk = self.server, self.dataset["id"]
        dataset = server.get(f"datasets/{pk}/wait/", timeout=120)
        items = server.get("items/", dataset=pk, page_size=1000)["results"]
        found = {
            item["name"]: hashlib.sha256(server.api.get(f"items/{item['id']}/file/").content)
            for item in items
        }
        intact = {name: digest.hexdigest() for name, digest in found.items()} == self.acknowledged
        self.check(f"all {len(self.acknowledged)} acknowledged uploads are intact", intact)
        self.check("none is listed as unreadable", not dataset["rejection_count"])
        self.check("a run succeeds", self.run(1)["state"] == "succeeded")
        self.check("the reserve is back", eventually((server.data / "reserve").exists))
        self.check(
            "no request was answered as a bug", "Internal Server" not in server.log.read_text()
        )

    def command_line(self, out: Path) -> None:
        command = [*MERCEK, "run", "disk.write", "--set", f"megabytes={2 * DISK_MB}", "--out", out]
        done = subprocess.run(command, env=self.server.env, capture_output=True, text=True)
        said = done.stderr.strip()
        self.check("mercek run exits with 2", done.returncode == 2 and "is full" in said, said)


def main() -> int:
    if sys.platform != "linux" or os.geteuid():
        sys.exit("This mounts a tmpfs, so run it as root on Linux.")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (disk := folder / "data").mkdir()
        with small_disk(disk), Server(folder, TMPDIR=str(disk), **STUDY) as server:
            trial = Trial(server.sign_up(), disk / "filler")
            eventually((disk / "reserve").exists)
            trial.a_job_fills_it()
            trial.command_line(disk / "out")
            trial.another_program_fills_it()
            trial.uploads_fill_it()
            subprocess.run(["mount", "-o", f"remount,size={2 * DISK_MB}m", disk], check=True)
            trial.it_goes_on()
            if trial.failures:
                print(server.log.read_text()[-6000:])
    return 1 if trial.failures else 0


if __name__ == "__main__":
    sys.exit(main())
