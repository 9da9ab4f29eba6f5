"""Starting, listing runs and loading a curve, beside MLflow on SQLite with one worker.

    python3 -m venv /tmp/mlflow && /tmp/mlflow/bin/pip install mlflow
    python -m benchmarks.run_lists /tmp/mlflow

Both get the same made-up runs by bulk inserts, and are asked in turn over HTTP on loopback.
"""

import argparse
import os
import statistics
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.mlflow_peer import Mlflow
from benchmarks.timing import timed
from mercek.cli import set_up_django
from tests.servers import Server

RUNS, MANY_RUNS, TOP, POINTS = 2_000, 20_000, 100, 10_000


def race(
    title: str,
    ours: Callable[[], Any],
    theirs: Callable[[], Any],
    repeats: int,
    before: Callable[[], Any] = lambda: None,
) -> tuple[Any, Any]:
    """Print both medians, and return the last answers."""
    rounds = []
    for _ in range(repeats):
        before()
        rounds.append((timed(ours), timed(theirs)))
    mine, peer = (statistics.median(lap[side][0] for lap in rounds) for side in (0, 1))
    print(f"{title:44}{mine:8.3f} s{peer:8.3f} s{peer / mine:7.1f}", flush=True)
    return rounds[-1][0][1], rounds[-1][1][1]


def first_page(server: Server) -> None:
    """The home page, once there is someone to sign in."""
    server.start()
    if server.token:
        server.api.cookies["mercek_session"] = server.session
    server.api.get(f"{server.url}/" if server.token else server.setup_link).raise_for_status()


def beside(server: Server, peer: Mlflow, project: str) -> Any:
    from tests import many_runs

    numbers, values = range(1, RUNS + 1), many_runs.curve(POINTS)
    run = many_runs.add_runs(project, numbers)[0]
    many_runs.add_curve(run, values)
    made = [(many_runs.settings_of(n), many_runs.scores_of(n)) for n in numbers]
    their_run = peer.fill(made, values)

    def stop() -> None:
        server.stop()
        peer.stop()

    title = f"from launch to the first page, {RUNS:,} runs"
    race(title, partial(first_page, server), peer.start, 2, stop)
    server.api.cookies.clear()

    top = partial(server.api.get, f"runs/?project={project}&sort=-m0&page_size={TOP}")
    ours, theirs = race(f"the top {TOP} by a metric", top, partial(peer.top, "m0", TOP), 15)
    best = sorted(numbers, key=lambda n: -made[n - 1][1]["m0"])[:TOP]
    rows = [(one["params"], one["metrics"]) for one in ours.json()["results"]]
    assert rows == [made[n - 1] for n in best]
    assert [int(one["info"]["run_name"]) for one in theirs.json()["runs"]] == best

    curve = partial(server.api.get, f"runs/{run.pk}/curves/")
    ours, theirs = race(f"a curve of {POINTS:,} points", curve, partial(peer.curve, their_run), 7)
    assert ours.json()["curves"][0]["y"] == values
    assert [point["value"] for point in theirs.json()["metrics"]] == values
    return run


def growth(project: str, run: Any) -> None:
    from django.db import connection
    from django.test import Client
    from django.test.utils import CaptureQueriesContext

    from tests import many_runs
    from webapp.accounts.models import User

    client = Client(headers={"host": "localhost"})
    client.force_login(User.objects.get(), "django.contrib.auth.backends.ModelBackend")
    pages = many_runs.listing_pages(project, run.pk)

    def cost(url: str) -> str:
        with CaptureQueriesContext(connection) as queries:
            assert client.get(url).status_code == 200
        return f"{len(queries):6} queries{timed(partial(client.get, url), 3)[0]:7.3f} s"

    few = {name: cost(url) for name, url in pages.items()}
    many_runs.add_runs(project, range(RUNS + 1, MANY_RUNS + 1))
    print(f"\n{'Mercek, without HTTP':24}{RUNS:18,} runs{MANY_RUNS:18,} runs")
    for name, url in pages.items():
        print(f"{name:24}{few[name]}{cost(url)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("venv", type=Path, help="a virtual environment that has MLflow")
    venv = parser.parse_args().venv
    if not (venv / "bin" / "mlflow").exists():
        parser.error(f"{venv} has no bin/mlflow")
    with tempfile.TemporaryDirectory() as name, ExitStack() as running:
        server, peer = Server(Path(name)), Mlflow(venv, Path(name))
        running.callback(server.stop)
        running.callback(peer.stop)
        print(f"{'':44}{'Mercek':>10}{'MLflow':>10}{'ratio':>7}")
        race("from launch to the first page, empty", partial(first_page, server), peer.start, 1)
        project = server.sign_up().post("projects/", name="Many")["id"]
        os.environ["MERCEK_DATA"] = str(server.data)
        set_up_django()
        growth(project, beside(server, peer, project))


if __name__ == "__main__":
    main()
