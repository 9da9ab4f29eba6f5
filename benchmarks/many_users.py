"""Many signed-in people on one server, while it trains.

    python -m benchmarks.many_users [--users 100] [--seconds 60] [--think 2] [--postgres]

Each watches the training through a websocket, and between pauses opens a page, lists, uploads,
labels, or submits a run and follows it. It exits with 1 if any request or run fails, if an upload
is missing, or if the log has a traceback or a locked database.
"""

import argparse
import asyncio
import contextlib
import json
import os
import random
import statistics
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

import httpx
import psutil
from websockets.asyncio.client import connect
from websockets.exceptions import WebSocketException

from benchmarks.workbench import upload
from mercek.cli import set_up_django
from ml.crops import example
from tests.servers import Server, picture
from tests.services import Postgres

WEIGHTS = {"page": 40, "list": 35, "upload": 10, "label": 12, "submit": 3}
TRAINING = {"label": "stage", "group": "plot"}
IDLE_S = 5


class Trial:
    """What all the users share."""

    def __init__(self, server: Server, season: dict[str, Any], think_s: float) -> None:
        self.server, self.season, self.think_s = server, season, think_s
        self.seconds: dict[str, list[float]] = defaultdict(list)
        self.faults: list[str] = []
        self.trainings: list[str] = []
        self.messages = 0
        self.ends_at = 0.0

    def goes_on(self) -> bool:
        return time.monotonic() < self.ends_at


class Visitor:
    def __init__(self, trial: Trial, session: str, seed: int) -> None:
        self.trial, self.draw, self.sent = trial, random.Random(seed), 0
        self.runs: list[asyncio.Task[None]] = []
        csrf = "a" * 32
        self.headers = {"Cookie": f"mercek_session={session}; mercek_csrf={csrf}"}
        self.headers |= {"X-CSRFToken": csrf, "Origin": trial.server.url}
        self.client = httpx.AsyncClient(
            base_url=trial.server.url, headers=self.headers, timeout=120, verify=False
        )

    async def ask(self, kind: str, method: str, path: str, **request: Any) -> Any:
        began = time.perf_counter()
        response = await self.client.request(method, path, **request)
        self.trial.seconds[kind].append(time.perf_counter() - began)
        if not response.is_success:
            self.trial.faults.append(f"{method} {path}: {response.status_code} {response.text:.99}")
        return response

    async def post(self, kind: str, path: str, **body: Any) -> dict[str, Any]:
        return (await self.ask(kind, "POST", f"/api/v1/{path}", json=body)).json()

    async def move_in(self) -> None:
        """A project, with one dataset to run on and one that keeps growing."""
        self.project = (await self.post("", "projects/", name="Field"))["id"]
        self.ready, self.growing = [
            (await self.post("", "datasets/", project=self.project, name=name))["id"]
            for name in ("Ready", "Growing")
        ]
        for dataset in (self.ready, self.growing):
            await self.send("", dataset, wait_s=60)

    async def send(self, kind: str, dataset: str, wait_s: int = 0) -> None:
        self.sent += 1
        file = {"file": (f"{self.sent}.png", picture(self.draw.randrange(256)))}
        path = f"/api/v1/datasets/{dataset}/files/?timeout={wait_s}"
        await self.ask(kind, "POST", path, files=file)

    async def work(self) -> None:
        while True:
            await asyncio.sleep(self.draw.uniform(0, 2 * self.trial.think_s))
            if not self.trial.goes_on():
                return
            await self.act(self.draw.choices(list(WEIGHTS), list(WEIGHTS.values()))[0])

    async def act(self, kind: str) -> None:
        own, season = self.project, self.trial.season["id"]
        pages = ["/", f"/projects/{own}/", f"/projects/{own}/runs/", f"/datasets/{season}/"]
        pages += [f"/runs/{self.trial.trainings[-1]}/", "/search/?q=ready"]
        lists = ["runs/", "projects/", f"items/?dataset={season}", f"datasets/{season}/labels/"]
        if kind == "page":
            await self.ask(kind, "GET", self.draw.choice(pages))
        elif kind == "list":
            await self.ask(kind, "GET", f"/api/v1/{self.draw.choice(lists)}")
        elif kind == "upload":
            await self.send(kind, self.growing)
        elif kind == "label":
            label = {"column": "stage", "value": self.draw.choice("abc"), "show": "all"}
            await self.post(kind, f"datasets/{self.growing}/labels/", **label)
        elif run := (await self.post(kind, "runs/", dataset=self.ready, operation="lab.count")).get(
            "id"
        ):
            self.runs.append(asyncio.create_task(self.follow(run)))

    async def follow(self, run: str) -> None:
        began = time.perf_counter()
        message: dict[str, Any] = {}
        address = f"{self.trial.server.url.replace('http', 'ws')}/ws/runs/{run}/"
        options: Any = {
            "additional_headers": self.headers,
            "open_timeout": 120,
            "ping_interval": None,
        }
        try:
            async with connect(address, **options) as socket:
                async for text in socket:
                    if not message:
                        self.trial.seconds["websocket"].append(time.perf_counter() - began)
                    message = json.loads(text)
                    self.trial.messages += 1
        except (OSError, WebSocketException) as error:
            message = {"error": repr(error)}
        if not message.get("last") or message["state"] == "failed":
            self.trial.faults.append(f"The socket of run {run} ended with {message!s:.200}")

    async def watch_training(self) -> None:
        """Each one in turn. People do not all open the next at one instant."""
        while self.trial.goes_on():
            await self.follow(self.trial.trainings[-1])
            await asyncio.sleep(self.draw.uniform(0, 2 * self.trial.think_s))

    async def check_uploads(self) -> None:
        await self.ask("", "GET", f"/api/v1/datasets/{self.growing}/wait/")
        listed = await self.ask("", "GET", f"/api/v1/items/?dataset={self.growing}")
        if (count := listed.json()["count"]) != self.sent - 1:
            self.trial.faults.append(f"{count} of {self.sent - 1} uploads are in {self.growing}")


def sign_in(server: Server, count: int, project: str) -> list[str]:
    """Sessions of new viewers of the project. Hashing their passwords would take a minute."""
    os.environ.update({k: v for k, v in server.env.items() if k.startswith("MERCEK_")})
    set_up_django()
    from django.test import Client

    from webapp.accounts.models import Member, Role, User

    sessions = []
    for number in range(count):
        user, client = User.objects.create_user(f"user{number}"), Client()
        Member.objects.create(project_id=project, user=user, role=Role.VIEWER)
        client.force_login(user, "django.contrib.auth.backends.ModelBackend")
        sessions.append(client.cookies["mercek_session"].value)
    return sessions


def train(trial: Trial) -> None:
    """One after another for as long as the trial lasts, each with a seed of its own.

    The last is cancelled.
    """
    while trial.goes_on():
        params = TRAINING | {"seed": len(trial.trainings)}
        run = trial.server.post(
            "runs/", operation="crops.train", dataset=trial.season["id"], params=params
        )
        trial.trainings.append(run["id"])
        while run["state"] in ("queued", "running"):
            if not trial.goes_on():
                trial.server.api.post(f"runs/{run['id']}/cancel/")
            run = trial.server.get(f"runs/{run['id']}/wait/", timeout=1)


async def crowd(trial: Trial, sessions: list[str], seconds: float) -> None:
    visitors = [Visitor(trial, session, seed) for seed, session in enumerate(sessions)]
    await asyncio.gather(*(visitor.move_in() for visitor in visitors))
    trial.ends_at, before_s = time.monotonic() + seconds, web_cpu_s(trial.server)
    training = asyncio.create_task(asyncio.to_thread(train, trial))
    while not trial.trainings and not training.done():
        await asyncio.sleep(0.01)
    watching = [visitor.watch_training() for visitor in visitors]
    await asyncio.gather(training, *watching, *(visitor.work() for visitor in visitors))
    print(f"The web process took {web_cpu_s(trial.server) - before_s:.1f} s of processor time")
    await asyncio.gather(*(run for visitor in visitors for run in visitor.runs))
    await asyncio.gather(*(visitor.check_uploads() for visitor in visitors))
    await asyncio.gather(*(visitor.client.aclose() for visitor in visitors))


def web_cpu_s(server: Server) -> float:
    return sum(psutil.Process(server.process.pid).cpu_times()[:2])


def cpu_s(server: Server) -> float:
    return web_cpu_s(server) + sum(sum(child.cpu_times()[:2]) for child in server.family())


def report(trial: Trial) -> None:
    measured = {kind: times for kind, times in sorted(trial.seconds.items()) if kind}
    requests = [one for kind in WEIGHTS for one in measured.get(kind, [])]
    print(f"{'ms':12}{'count':>8}{'median':>8}{'90%':>8}{'99%':>8}{'slowest':>8}")
    for kind, times in (measured | {"requests": requests}).items():
        cuts = statistics.quantiles(times * 2, n=100, method="inclusive")
        figures = (cuts[49], cuts[89], cuts[98], max(times))
        print(f"{kind:12}{len(times):8}" + "".join(f"{1000 * one:8.0f}" for one in figures))
    print(f"{trial.messages} progress messages, {len(trial.trainings)} trainings")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--users", type=int, default=100)
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--think", type=float, default=2, help="mean seconds between a user's acts")
    parser.add_argument("--postgres", action="store_true", help="instead of the embedded database")
    args = parser.parse_args()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        database = stack.enter_context(Postgres()).new_database() if args.postgres else {}
        server = stack.enter_context(Server(folder, MERCEK_STUDIES="tests.lab_study", **database))
        (folder / "season").mkdir()
        example.generate(folder / "season")
        trial = Trial(server.sign_up(), upload(server, folder / "season"), args.think)
        before_s = cpu_s(server)
        time.sleep(IDLE_S)
        print(f"Idle, all its processes take {(cpu_s(server) - before_s) / IDLE_S:.1%} of a core")
        sessions = sign_in(server, args.users, trial.season["project"])
        asyncio.run(crowd(trial, sessions, args.seconds))
        report(trial)
        log = server.log.read_text()
    if "Traceback" in log or "database is" in log:
        trial.faults.append(f"The server's log:\n{log[-5000:]}")
    print(*trial.faults[-20:], f"{len(trial.faults)} faults", sep="\n")
    return 1 if trial.faults else 0


if __name__ == "__main__":
    sys.exit(main())
