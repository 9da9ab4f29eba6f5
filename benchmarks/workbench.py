"""The workbench around the operations: uploads, quick predictions, Cancel and large transfers.

    python -m benchmarks.workbench [--photos N] [--transfer]

It starts a real server on loopback. `benchmarks.speed` times the operations and the pages.
"""

import argparse
import os
import socket
import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import psutil

from benchmarks.timing import laps
from ml.core.limits import GB, MB, PART_BYTES
from ml.crops import example
from tests.servers import Server, eventually, is_alive, picture

SETTINGS: dict[str, Any] = {"label": "stage", "group": "plot", "method": "paper"}


def report(title: str, work: Callable[[], Any], repeats: int = 1) -> Any:
    seconds, answer = laps(work, repeats)
    spread = f"  (median of {repeats}, slowest {max(seconds):.3f})" if repeats > 1 else ""
    print(f"{title:46}{statistics.median(seconds):8.3f} s{spread}", flush=True)
    return answer


def upload(server: Server, folder: Path, project: str = "") -> dict[str, Any]:
    """A new dataset of the folder's files, once they are read."""
    project = project or server.post("projects/", name="Photos")["id"]
    dataset = server.post("datasets/", project=project, name=folder.name)
    small = []
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        name = path.relative_to(folder).as_posix()
        if path.stat().st_size > PART_BYTES / 32:
            server.upload(dataset, name, path)
        else:
            small.append((name, path))
    for start in range(0, len(small), 32):  # several to a request, as the page sends them
        load = dict(small[start : start + 32])
        sent = [("file", (path.name, path.read_bytes())) for path in load.values()]
        url = f"datasets/{dataset['id']}/files/?timeout=0"
        server.api.post(url, data={"name": list(load)}, files=sent).raise_for_status()
    return server.api.get(f"datasets/{dataset['id']}/wait/?timeout=600", timeout=600).json()


def journey(server: Server, folder: Path) -> None:
    dataset = report("upload and read", lambda: upload(server, folder))
    run = server.post("runs/", operation="crops.train", dataset=dataset["id"], params=SETTINGS)
    model = server.api.get(f"runs/{run['id']}/wait/?timeout=600", timeout=600).json()["model"]
    photo = next(folder.rglob("*.jpg"))
    url, sent = f"models/{model}/predict/", {"file": (photo.name, photo.read_bytes())}
    report("predict one at once", lambda: server.api.post(url, files=sent).raise_for_status(), 20)
    control(server, dataset)


def fetch(server: Server, path: str) -> None:
    server.api.get(f"{server.url}/{path}").raise_for_status()


def control(server: Server, dataset: dict[str, Any]) -> None:
    def start() -> tuple[str, psutil.Process]:
        asked = {"operation": "lab.count", "dataset": dataset["id"], "params": {"seconds": 60}}
        run = server.post("runs/", **asked)["id"]
        eventually(lambda: server.get(f"runs/{run}/events/")["events"])
        return run, max(server.family(), key=psutil.Process.create_time)

    def cancel(run: str, job: psutil.Process) -> None:
        server.post(f"runs/{run}/cancel/")
        eventually(lambda: not is_alive(job))

    for _ in range(3):
        report("from Cancel until the process is gone", partial(cancel, *start()))


def transfer(server: Server, scratch: Path) -> None:
    path = scratch / "large.jpg"
    with path.open("wb") as file:
        file.write(picture(kind="JPEG"))
        while file.tell() < GB:
            file.write(os.urandom(MB))
    dataset = server.new_dataset()
    health = partial(fetch, server, "healthz")
    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(
            report, "1 GB upload", partial(server.upload, dataset, path.name, path)
        )
        report("  /healthz meanwhile", health, 200)
        sending.result()
    server.get(f"datasets/{dataset['id']}/wait/")
    (item,) = server.get("items/", dataset=dataset["id"])["results"]
    head = f"Host: localhost\r\nAuthorization: Bearer {server.token}\r\n"
    with socket.create_connection(("127.0.0.1", server.port)) as stalled:
        stalled.sendall(f"GET /api/v1/items/{item['id']}/file/ HTTP/1.1\r\n{head}\r\n".encode())
        time.sleep(10)
        report("/healthz beside a stalled 1 GB download", health, 200)
    with socket.create_connection(("127.0.0.1", server.port)) as large:
        large.sendall(f"POST /login/ HTTP/1.1\r\n{head}Content-Length: {GB}\r\n\r\n".encode())
        assert b" 413 " in report("413 for an oversized request", lambda: large.recv(100))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--photos", type=int, default=96, help="how many to generate")
    parser.add_argument("--transfer", action="store_true", help="time 1 GB transfers instead")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        server = Server(scratch, MERCEK_STUDIES="tests.lab_study")
        if not options.transfer:
            visits = 16 if options.photos < 1000 else 100
            example.generate(scratch / "season", max(5, options.photos // visits), visits)
        server.start()
        try:
            server.sign_up()
            with server.watching_memory() as used:
                if options.transfer:
                    transfer(server, scratch)
                else:
                    journey(server, scratch / "season")
            print(f"the web process's peak memory: {max(used) / MB:.0f} MB")
        finally:
            server.stop()


if __name__ == "__main__":
    main()
