"""Two single-core workers against one, on a sweep and on radar.generate. Linux only.

    python -m benchmarks.two_workers [--cluster] [--runs 24] [--scans 1000] [--rounds 1]

Each worker is pinned to a core of its own. The web process, and with --cluster PostgreSQL and S3,
are not pinned, so on a machine with two cores they take their time from the second worker alone.
It fails if the results differ, or if either gain is under 1.8. It also gives an idle worker's use
of its core, and the time from submitting a run to its first progress.
"""

import argparse
import hashlib
import json
import os
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any

import psutil
from websockets.sync.client import connect

from benchmarks.timing import timed
from tests import services
from tests.cluster import Part
from tests.servers import MERCEK, Server

WANTED_GAIN = 1.8
IDLE_S = 20


def sweep(server: Server, project: str, count: int) -> list[dict[str, Any]]:
    vary = {"speed_kmh": f"2..20:{count}"}
    made = server.post("sweeps/", operation="tracker.trial", project=project, vary=vary)["id"]
    server.api.get(f"sweeps/{made}/wait/", params={"timeout": 600}, timeout=None)
    return sorted(
        server.get("runs/", sweep=made, page_size=1000)["results"], key=lambda r: r["number"]
    )


def generate(server: Server, project: str, count: int) -> list[dict[str, Any]]:
    made = server.post(
        "runs/", operation="radar.generate", project=project, params={"count": count}
    )
    waited = server.api.get(f"runs/{made['id']}/wait/", params={"timeout": 600}, timeout=None)
    return [waited.json()]


def fingerprint(server: Server, runs: list[dict[str, Any]]) -> str:
    """Of every file, less the time that result.json records."""
    digest = hashlib.sha256()
    for run in runs:
        assert run["state"] == "succeeded", run
        for name in run["files"]:
            url = f"runs/{run['id']}/files/{name}/"
            while (response := server.api.get(url)).status_code == 429:
                time.sleep(1)
            content = response.raise_for_status().content
            if name == "result.json":
                content = json.dumps(json.loads(content) | {"seconds": 0}).encode()
            digest.update(name.encode() + content)
    return digest.hexdigest()


def busy_s(runs: list[dict[str, Any]]) -> float:
    """Tells waiting from slower jobs, as on cores that share a cache or a host."""
    moment = datetime.fromisoformat
    return sum((moment(run["finished"]) - moment(run["started"])).total_seconds() for run in runs)


def idle_share(worker: Part) -> float:
    def used_s() -> float:
        main = psutil.Process(worker.process.pid)
        return sum(sum(one.cpu_times()[:2]) for one in [main, *main.children(recursive=True)])

    before = used_s()
    time.sleep(IDLE_S)
    return (used_s() - before) / IDLE_S


def first_progress_s(server: Server, project: str) -> float:
    began = time.perf_counter()
    run = server.post("runs/", operation="radar.generate", project=project, params={"count": 1})
    url, bearer = f"ws://127.0.0.1:{server.port}/ws/runs/{run['id']}/", server.api.headers
    with connect(
        url, additional_headers={"Authorization": bearer["Authorization"]}, proxy=None
    ) as link:
        next(message for message in link if json.loads(message)["events"])
        took_s = time.perf_counter() - began
    server.get(f"runs/{run['id']}/wait/")
    time.sleep(0.33)
    return took_s


def measure(workers: int, args: argparse.Namespace, shared: dict[str, str]) -> dict[str, Any]:
    """On a new installation, so that no file is stored already."""
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        command = (*MERCEK, "serve", "--no-worker", "--port", "0")
        server = stack.enter_context(Server(folder, command, **shared)).sign_up()
        project = server.post("projects/", name="Timing")["id"]
        for core in sorted(os.sched_getaffinity(0))[:workers]:
            own = folder / f"worker{core}" if shared else folder
            worker = Part(own, ["worker", "--jobs", "1"], "Mercek's worker", shared)
            worker.command = ["taskset", "--cpu-list", str(core), *worker.command]
            stack.callback(worker.stop)
            worker.start()
        sweep(server, project, 4)  # so that every worker is warm
        found = {}
        for work, count in ((sweep, args.runs), (generate, args.scans)):
            seconds, runs = timed(partial(work, server, project, count))
            found[work.__name__] = seconds, fingerprint(server, runs)
            if work is sweep:
                share = busy_s(runs) / workers / seconds
                print(f"{workers} at work: {seconds:.1f} s, {share:.1%} of it in jobs", flush=True)
        if workers == 1:
            waits = [first_progress_s(server, project) for _ in range(15)]
            print(
                f"first progress: median {statistics.median(waits):.2f} s, most {max(waits):.2f} s"
            )
            print(f"an idle worker: {idle_share(worker):.1%} of a core", flush=True)
        return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cluster", action="store_true", help="on PostgreSQL and S3")
    parser.add_argument("--runs", type=int, default=24, help="of tracker.trial in the sweep")
    parser.add_argument("--scans", type=int, default=1000)
    parser.add_argument("--rounds", type=int, default=1)
    args = parser.parse_args()
    if len(os.sched_getaffinity(0)) < 2:
        parser.error("it needs two cores")
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    with ExitStack() as stack:
        if args.cluster:
            postgres, s3 = (stack.enter_context(k()) for k in (services.Postgres, services.S3))

        def installation() -> dict[str, str]:
            return postgres.new_database() | s3.new_bucket() if args.cluster else {}

        rounds = [[measure(n, args, installation()) for n in (1, 2)] for _ in range(args.rounds)]
    failed = False
    for name in ("sweep", "generate"):
        one, two = (statistics.median(pair[side][name][0] for pair in rounds) for side in (0, 1))
        same = len({found[name][1] for pair in rounds for found in pair}) == 1
        verdict = "the same files" if same else "THE FILES DIFFER"
        print(f"{name:10}one {one:6.1f} s   two {two:6.1f} s   {one / two:.2f} times   {verdict}")
        failed |= not same or one / two < WANTED_GAIN
    return failed


if __name__ == "__main__":
    sys.exit(main())
