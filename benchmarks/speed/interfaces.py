"""One job through each interface, cold or warm."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from typing import Any
from urllib.parse import urlencode

from playwright.sync_api import Page

from benchmarks.speed.meter import Used, metering, peak_mb_of
from benchmarks.speed.stage import Job, Stage
from tests.servers import MERCEK, user_environment

# Both give the time at which they became true.
_RESULT = """() => {
    if (document.querySelector("#result > .bad")) return Date.now();
    const plots = [...document.querySelectorAll("#result figure .plot")];
    const drawn = plots.every((plot) => plot.querySelector("svg"));
    return document.querySelector("#result .summary") && drawn && Date.now();
}"""
PROGRESS = (
    """() => document.querySelector("[data-live] progress[value], #result > *") && Date.now()"""
)

_CALLER = """
import json, sys, mercek
for line in sys.stdin:
    operation, inputs, params = json.loads(line)
    print(mercek.run(operation, inputs, **params)["seconds"], flush=True)
"""


def form_address(submission: dict[str, Any]) -> str:
    kind = "dataset" if "dataset" in submission else "project"
    query = urlencode(submission["params"])
    return f"/{kind}s/{submission[kind]}/run/{submission['operation']}/?{query}"


def click(page: Page, selector: str, until: str = _RESULT) -> float:
    """The seconds by the browser's clock. Playwright's own clicks and waits add up to 0.5 s."""
    clicked_ms = page.locator(selector).evaluate("(button) => (button.click(), Date.now())")
    seconds = (page.wait_for_function(until, polling=10).json_value() - clicked_ms) / 1000
    if errors := page.locator("#result > .bad").all_inner_texts():
        raise RuntimeError(f"{page.title()}: {errors[0]}")
    return seconds


class Interface:
    def __init__(self, stage: Stage) -> None:
        self.stage, self.out = stage, stage.scratch / "out"

    def measure(self, job: Job, cold: bool) -> Used:
        raise NotImplementedError

    def close(self) -> None:
        shutil.rmtree(self.out, ignore_errors=True)


class Python(Interface):
    """Cold is a new interpreter, with its start and imports."""

    process: subprocess.Popen[str] | None = None

    def measure(self, job: Job, cold: bool) -> Used:
        if cold or not self.process:
            self.close()
            pipes: Any = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
            command = [sys.executable, "-c", _CALLER]
            self.process = subprocess.Popen(command, env=user_environment(), **pipes)
        assert self.process.stdin and self.process.stdout
        call: list[object] = [job.operation, job.folder or [], job.params | {"out": self.out}]
        with metering(self.process.pid) as used:
            print(json.dumps(call, default=str), file=self.process.stdin, flush=True)
            if not self.process.stdout.readline():
                raise RuntimeError(f"{job.operation} failed.")
        return used

    def close(self) -> None:
        if self.process:
            self.process.kill()
            self.process.communicate()
        super().close()


class Command(Interface):
    """Always a new process. Cold has no compiled kernels, as just after an installation."""

    def measure(self, job: Job, cold: bool) -> Used:
        self.close()
        words = [*MERCEK, "run", job.operation, *filter(None, [job.folder]), "--out", self.out]
        words += [word for key, value in job.params.items() for word in ("--set", f"{key}={value}")]
        return command(words, **{"NUMBA_CACHE_DIR": str(self.out / "kernels")} if cold else {})


def command(words: list[Any], **variables: str) -> Used:
    """Its memory counts until it prints: as torch unloads, it maps 100 MB more of its files."""
    environment = user_environment(PYTHONUNBUFFERED="1", **variables)
    with (
        tempfile.TemporaryFile("w+") as errors,
        subprocess.Popen(words, env=environment, stdout=subprocess.PIPE, stderr=errors) as process,
    ):
        assert process.stdout
        with metering(process.pid) as used:
            process.stdout.read(1)
            peak_mb = max(used.peak_mb, peak_mb_of(process.pid))
            process.stdout.read()
            os.waitid(os.P_PID, process.pid, os.WEXITED | os.WNOWAIT)  # its times stay readable
        if process.wait():
            errors.seek(0)
            raise RuntimeError(errors.read())
    return Used(used.wall_s, used.cpu_s, peak_mb)


class Rest(Interface):
    """On a running server. Cold is the first run on these files, with nothing in the cache."""

    def measure(self, job: Job, cold: bool) -> Used:
        submission = self.stage.submission(job)
        if cold:
            shutil.rmtree(self.stage.server.data / "cache", ignore_errors=True)
        return self.submit(submission)

    def submit(self, submission: dict[str, Any]) -> Used:
        with metering(self.stage.server.process.pid) as used:
            run = self.stage.finished(self.stage.server.post("runs/", **submission))
            self.stage.server.get(f"runs/{run['id']}/files/result.json/")
        return used


class Browser(Rest):
    """From pressing Start until the result's figures are drawn."""

    def submit(self, submission: dict[str, Any]) -> Used:
        self.stage.page.goto(self.stage.server.url + form_address(submission))
        with metering(self.stage.server.process.pid) as used:
            seconds = click(self.stage.page, "#start")
        self.stage.page.goto("about:blank")
        return Used(seconds, used.cpu_s, used.peak_mb)


INTERFACES = {"python": Python, "command": Command, "rest": Rest, "page": Browser}
