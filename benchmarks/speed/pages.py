"""Every page of a filled project, warm. It fails if the links do not lead to one of them."""

import html
import json
import os
import re
import statistics
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from urllib.parse import urljoin, urlsplit

from django.urls import URLPattern, get_resolver, resolve

from benchmarks.speed.interfaces import form_address
from benchmarks.speed.meter import cpu_s, row, table, verdict
from benchmarks.speed.stage import Stage
from benchmarks.timing import laps
from mercek.cli import set_up_django
from ml.core.catalogue import studies

TARGET_S = 0.1
RUNS, REPEATS, SLOWEST = 2000, 5, 8
EACH_ROUTE = 16  # different addresses, at most
NO_PAGES = {
    *("healthz", "readyz", "system-metrics", "system-status", "schema"),
    *("language", "logout", "setup"),  # these only take a form, or are gone after the first start
}


def report(stage: Stage) -> None:
    starts = _fill(stage)
    for language in ("en", "tr"):
        _report_in(language, stage, list(starts))


def _report_in(language: str, stage: Stage, starts: list[str]) -> None:
    with stage.server.client() as client:
        client.headers["Accept-Language"] = language

        def fetch(address: str) -> str:
            session = "" if address == "/login/" else stage.server.session
            signed_in = {"Cookie": f"mercek_session={session}"}
            return client.get(address, headers=signed_in).raise_for_status().text

        found = _crawl(fetch, starts)
        routes = {one.name for one in get_resolver().url_patterns if isinstance(one, URLPattern)}
        if missing := routes - NO_PAGES - set(found):
            raise RuntimeError(
                f"No link leads to the pages {missing}. Add them in benchmarks/speed/pages.py."
            )
        seconds, cpu = {}, {}
        for route, addresses in found.items():
            before_s = cpu_s(stage.server.process.pid)
            timings = (laps(partial(fetch, address), REPEATS)[0] for address in addresses)
            seconds[route] = [lap for timing in timings for lap in timing]
            cpu[route] = (cpu_s(stage.server.process.pid) - before_s) / len(seconds[route])
    every = [lap for timing in seconds.values() for lap in timing]
    mean_s = sum(cpu[route] * len(seconds[route]) for route in found) / len(every)
    columns = "page", "addresses", "median", "95th percentile", "server's CPU"
    table(f"Warm pages in `{language}`: milliseconds", *columns, f"under {1000 * TARGET_S:.0f}")
    _row(f"all {len(found)} kinds", every, mean_s)
    for route in sorted(found, key=lambda route: -_percentile_95(seconds[route]))[:SLOWEST]:
        _row(f"`{route}`", seconds[route], cpu[route])


def _percentile_95(seconds: list[float]) -> float:
    return statistics.quantiles(seconds, n=20, method="inclusive")[-1]


def _row(title: str, seconds: list[float], mean_cpu_s: float) -> None:
    figures = statistics.median(seconds), _percentile_95(seconds), mean_cpu_s
    in_ms = (f"{1000 * figure:.0f}" for figure in figures)
    row(title, len(seconds) // REPEATS, *in_ms, verdict(figures[1] < TARGET_S))


def _fill(stage: Stage) -> list[str]:
    """Each study's example, a sweep, a rig and made-up runs. Gives pages to start looking from."""
    server, project = stage.server, stage.project
    done = {run["operation"]: run for run in server.get("runs/", state="succeeded")["results"]}
    runs = [
        done.get(study.example.operation) or stage.finished(server.post("examples/", study=name))
        for name, study in studies().items()
        if study.example
    ]
    photos = stage.submission(stage.job("crops.train", 10))
    varied = {"vary": {"transform": "affine,poly2,tps"}}
    sweep = server.post("sweeps/", **stage.submission(stage.job("maps.fit")), **varied)
    swept = [stage.finished(run)["id"] for run in server.get("runs/", sweep=sweep["id"])["results"]]
    scan = _sheet(stage)
    invitation = server.post("invitations/", project=project, role="viewer")
    server.post("rigs/example/")
    with ThreadPoolExecutor(1) as apart:  # Django's ORM refuses the thread of Playwright's loop
        apart.submit(_add_runs, str(server.data), project).result()
    return [
        *(f"/runs/{run['id']}/" for run in runs),
        *("/", "/login/", "/language.js", "/search/?q=made-up", urlsplit(invitation["link"]).path),
        *(f"/datasets/{photos['dataset']}/", form_address(photos), f"/sweeps/{sweep['id']}/"),
        *(f"/projects/{project}/runs/{query}" for query in ("", "?sort=-m0")),
        f"/sheets/{scan}/report/",
        f"/compare/?run={'&run='.join(swept[:3])}",
    ]


def _sheet(stage: Stage) -> str:
    """The id of a scan that has control points and parcels."""
    dataset = stage.submission(stage.job("maps.detect"))["dataset"]
    scan = stage.server.get("items/", dataset=dataset, kind="image")["results"][0]["id"]
    folder = stage.job("maps.export").folder
    assert folder
    sent = {"revision": 0, "sheet": json.loads(next(folder.iterdir()).read_text())}
    stage.server.api.put(f"sheets/{scan}/", json=sent).raise_for_status()
    return scan


def _add_runs(data: str, project: str) -> None:
    os.environ["MERCEK_DATA"] = data
    set_up_django()
    from tests.many_runs import add_runs

    add_runs(project, range(10_000, 10_000 + RUNS))


def _crawl(fetch: Callable[[str], str], waiting: list[str]) -> dict[str, list[str]]:
    """Addresses by the name of their route. Fetching each once also warms it."""
    found: dict[str, list[str]] = defaultdict(list)
    for address in waiting:
        route = resolve(urlsplit(address).path).url_name or ""
        if route in NO_PAGES or address in found[route] or len(found[route]) == EACH_ROUTE:
            continue
        found[route].append(address)
        links = re.findall(r'<a [^>]*href="([/?][^"#]*)', fetch(address))
        waiting += [
            urljoin(address, html.unescape(link)) for link in links if "/api/v1/" not in link
        ]
    return found
