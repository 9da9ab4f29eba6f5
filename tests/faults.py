"""Jobs and uploads under seeded faults, and then an audit of what became of each."""

import contextlib
import hashlib
import io
import json
import random
import signal
import sqlite3
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import httpx
import psutil
from PIL import Image

from tests.job_study import POINTS, stamped
from tests.receivers import Receiver
from tests.servers import eventually, picture

SILENCE_S = 6
VARIABLES = {"MERCEK_STUDIES": "tests.job_study", "MERCEK_WORKER_SILENCE_S": str(SILENCE_S)}
PIECES = 4
PATIENCE_S = 300


def kill_a_child(parts, rng):
    """A job mostly, or else any: the reader, or the fork server."""
    with contextlib.suppress(psutil.Error, IndexError):
        family = psutil.Process(rng.choice(parts).process.pid).children(recursive=True)
        family.sort(key=psutil.Process.create_time)
        (family[-1] if rng.random() < 0.6 else rng.choice(family)).kill()


def restart(parts, rng, by=signal.SIGKILL):
    part = rng.choice(parts)
    part.process.send_signal(by)
    part.process.wait()
    part.start()


def interrupt(service, rng, seconds=(0, 2)):
    service.kill()
    time.sleep(rng.uniform(*seconds))
    service.start()


def freeze(parts, rng):
    """Until it has been given up for dead. Its jobs then wake up, superseded."""
    worker = psutil.Process(rng.choice(parts).process.pid)
    worker.suspend()
    family = [worker, *worker.children(recursive=True)]
    for act, pause_s in ((psutil.Process.suspend, 2 * SILENCE_S), (psutil.Process.resume, 0)):
        for process in family:
            with contextlib.suppress(psutil.Error):
                act(process)
        time.sleep(pause_s)


def embedded_faults(server):
    return {
        "kill a child": partial(kill_a_child, [server]),
        "kill the server": partial(restart, [server]),
        "stop the server": partial(restart, [server], by=signal.SIGTERM),
    }


def cluster_faults(cluster, postgres, redis):
    return {
        "kill a child": partial(kill_a_child, cluster.workers),
        "kill a worker": partial(restart, cluster.workers),
        "stop a worker": partial(restart, cluster.workers, by=signal.SIGTERM),
        "freeze a worker": partial(freeze, cluster.workers),
        "kill a web process": partial(restart, cluster.webs),
        "restart Redis": partial(interrupt, redis),
        "restart PostgreSQL": partial(interrupt, postgres),
        "a long outage of PostgreSQL": partial(interrupt, postgres, seconds=(SILENCE_S + 2,) * 2),
    }


class Trial:
    """`problems` is empty after `run` if nothing was lost, repeated or half done."""

    def __init__(self, server, seed):
        self.server, self.seed = server, seed
        self.api = server.client("/api/v1/")
        self.api.headers["Authorization"] = f"Bearer {server.token}"
        self.runs, self.cancelled, self.uploads = {}, set(), {}
        self.problems, self.tally = [], Counter()

    def send(self, method, path, **options):
        """As a careful client does: again, until it is answered."""

        def attempt():
            with contextlib.suppress(httpx.TransportError):
                response = self.api.request(method, path, **options)
                if response.status_code == 500:
                    self.problems.append(f"{method} {path} was answered with 500")
                elif response.status_code not in (429, 502, 503, 504):
                    return response
            self.tally["requests repeated"] += 1
            time.sleep(0.3)
            return None

        return eventually(attempt, PATIENCE_S)

    def ask(self, method, path, **options):
        return self.send(method, path, **options).raise_for_status().json()

    def listing(self, path, **query):
        return self.ask("GET", path, params={"page_size": 1000, **query})["results"]

    def submit(self, number):
        rng = random.Random(f"{self.seed} job {number}")
        params = {"seed": number, "pieces": PIECES, "seconds": rng.choice([0, 0.05, 0.1, 0.3])}
        body = {"operation": "jobs.stamp", "dataset": self.source["id"], "params": params}
        key = {"Idempotency-Key": f"job-{number}"}
        run = self.ask("POST", "runs/", json=body, headers=key)["id"]
        self.runs[run] = number
        if rng.random() < 0.05:
            time.sleep(rng.uniform(0, 0.5))
            self.cancelled.add(run)
            self.ask("POST", f"runs/{run}/cancel/")

    def upload(self, number):
        rng, file = random.Random(f"{self.seed} upload {number}"), io.BytesIO()
        side = rng.randrange(50, 400)
        Image.frombytes("RGB", (side, side), rng.randbytes(3 * side * side)).save(file, "PNG")
        content, name = file.getvalue(), f"{number}.png"
        dataset = self.targets[number % len(self.targets)]["id"]
        facts = {"dataset": dataset, "name": name, "size": len(content), "tag": "only"}
        upload = self.ask("POST", "uploads/", json=facts)
        while (offset := upload["received"]) < len(content):
            url = f"uploads/{upload['id']}/parts/?offset={offset}"
            sent = self.send("POST", url, content=content[offset : offset + 150_000])
            if sent.status_code == 409:  # it had arrived, and the answer was lost
                sent = self.send("GET", f"uploads/{upload['id']}/")
            upload = sent.raise_for_status().json()
        self.uploads[dataset, name] = hashlib.sha256(content).hexdigest()

    def run(self, count, faults, plan, tell=lambda line: None):
        """Send `count` jobs and as many uploads, in one round for each fault that `plan` names."""
        self.source, *self.targets = [self.server.new_dataset(f"Set {n}") for n in range(3)]
        files = {"file": ("a.png", picture())}
        self.send("POST", f"datasets/{self.source['id']}/files/", files=files).raise_for_status()
        eventually(
            lambda: self.ask("GET", f"datasets/{self.source['id']}/wait/")["ready"], PATIENCE_S
        )
        rng = random.Random(self.seed)
        with Receiver() as receiver, ThreadPoolExecutor(4) as pool, contextlib.closing(self.api):
            self.ask("POST", "webhooks/", json={"url": receiver.url})
            for turn, name in enumerate(plan):
                numbers = range(turn, count, len(plan))
                sent = [pool.submit(act, n) for n in numbers for act in (self.submit, self.upload)]
                eventually(partial(self._is_ripe, sent), PATIENCE_S)
                time.sleep(rng.uniform(0, 0.3))
                tell(f"{turn + 1} of {len(plan)}: {name}")
                faults[name](random.Random(rng.random()))
                for future in sent:
                    future.result()
            eventually(lambda: not self._unfinished(), PATIENCE_S + 3 * count)
            tell("all have ended; auditing")
            self._audit_uploads()
            self._audit_runs(count, receiver)
        return self

    def _is_ripe(self, sent):
        """A fault waits for a job that has really begun, unless all have ended."""
        time.sleep(0.1)
        for run in self.listing("runs/", state="running"):
            events = self.ask("GET", f"runs/{run['id']}/events/")["events"]
            if any(event["kind"] == "progress" for event in events):
                return True
        return all(future.done() for future in sent) and not self._unfinished()

    def _unfinished(self):
        time.sleep(0.3)
        return [run for run in self.listing("runs/") if not run["finished"]]

    def _expect(self, holds, problem):
        if not holds:
            self.problems.append(problem)

    def _audit_uploads(self):
        found = {}
        for dataset in (target["id"] for target in self.targets):
            ready = self.ask("GET", f"datasets/{dataset}/wait/", params={"timeout": 100})["ready"]
            self._expect(ready, "a dataset never became ready")
            for item in self.listing("items/", dataset=dataset):
                content = self.send("GET", f"items/{item['id']}/file/").content
                found[dataset, item["name"]] = hashlib.sha256(content).hexdigest()
        for (_, name), _ in found.items() ^ self.uploads.items():
            self.problems.append(f"the upload {name} is lost, changed or doubled")
        self.tally["uploads intact"] = len(found.items() & self.uploads.items())

    def _audit_runs(self, count, receiver):
        runs = self.listing("runs/")
        self._expect(len(runs) == len(self.runs) == count, f"{count} jobs made {len(runs)} runs")
        with contextlib.suppress(AssertionError):
            waiting = "SELECT id FROM integrations_delivery WHERE state = 'waiting'"
            eventually(lambda: not self._column(waiting), 120)
        told = defaultdict(dict)  # a message that is sent again has the same id
        for call in receiver.calls:
            data = json.loads(call.body)["data"]
            told[data["id"]][call.headers["webhook-id"]] = data["state"]
        scored = self._column("SELECT run_id FROM experiments_metric")
        scores = Counter(str(run).replace("-", "") for run in scored)
        with ThreadPoolExecutor(4) as pool:
            fetched = list(pool.map(self._fetch, runs))
        for run, (events, files) in zip(runs, fetched, strict=True):
            name, state = f"job {self.runs.get(run['id'])}", run["state"]
            self.tally[state] += 1
            states = list(told[run["id"]].values())
            self._expect(states == [state], f"{name} is {state}, but was told of as {states}")
            rows = scores[run["id"].replace("-", "")]
            self._expect(rows == 2 * (state == "succeeded"), f"{name} has {rows} metric rows")
            self.tally["started again"] += any(event["kind"] == "restart" for event in events)
            if state == "succeeded":
                self._audit_success(name, run, events, files)
            else:
                just = state == "cancelled" and run["id"] in self.cancelled
                self._expect(just or "second try" in run["error"], f"{name}: {run['error']}")
                self._expect(not run["files"], f"{name} is {state}, but has files")

    def _fetch(self, run):
        url = f"runs/{run['id']}"
        files = {name: self.send("GET", f"{url}/files/{name}/").content for name in run["files"]}
        return self.ask("GET", f"{url}/events/")["events"], files

    def _audit_success(self, name, run, events, got):
        wanted = {f"{n}.bin": stamped(self.runs[run["id"]], n, picture()) for n in range(PIECES)}
        wanted["order.csv"] = "".join(f"{n}\r\n" for n in ["index", *range(PIECES)]).encode()
        listed = json.loads(got.pop("result.json"))["files"]
        self._expect(got == wanted and listed == run["files"], f"{name} has wrong outputs")
        points = [event["data"]["x"] for event in events if event["kind"] == "curve"]
        lines = sum(event["kind"] == "log" for event in events)
        self._expect((points, lines) == (list(range(POINTS)), 1), f"{name} has mixed events")
        self.tally["helped by another worker"] += run["metrics"]["makers"] > 1

    def _column(self, sql):
        """Straight from the database, since the API would hide a doubled row."""
        if url := self.server.env.get("MERCEK_DATABASE_URL"):
            import psycopg

            database = psycopg.connect(url)
        else:
            database = sqlite3.connect(self.server.data / "mercek.sqlite3")
        with contextlib.closing(database):
            return [row[0] for row in database.execute(sql)]
