"""What a newcomer waits for: the start, a first result, and the first sign of progress."""

import statistics
from contextlib import closing

from benchmarks.speed.interfaces import PROGRESS, click, command, form_address
from benchmarks.speed.meter import metering, row, table, verdict
from benchmarks.speed.stage import Stage
from benchmarks.timing import timed
from ml.core.catalogue import studies
from tests.servers import MERCEK, Server

EXAMPLE_S, HELP_S, PROGRESS_S = 60, 0.3, 0.3
REPEATS = 5
PROGRESSING = {"without torch": "tracker.trial", "with torch": "restoration.tune"}


def report_examples(stage: Stage) -> None:
    """Each as just after an installation: a new server, no compiled kernels and no weights."""
    target = f"at most 3 clicks and {EXAMPLE_S} s"
    table("A first result", "study's example", "clicks", "seconds", "CPU seconds", target)
    for name, study in studies().items():
        if study.example and stage.is_chosen(study.example.operation):
            empty = str(stage.scratch / f"empty-{name}")
            stage.restart(NUMBA_CACHE_DIR=empty, HF_HOME=empty)
            stage.page.goto(stage.server.url)
            with metering(stage.server.process.pid) as used:
                seconds = click(stage.page, f"form:has([name=study][value={name}]) button")
            row(name, 1, f"{seconds:.1f}", f"{used.cpu_s:.1f}", verdict(seconds <= EXAMPLE_S))
    stage.restart()


def report_start(stage: Stage) -> None:
    table("Starting", "", "seconds", "target")
    helping_s = statistics.median(command([*MERCEK, "--help"]).wall_s for _ in range(REPEATS))
    row("`mercek --help`", f"{helping_s:.2f}", f"{HELP_S} s: {verdict(helping_s < HELP_S)}")
    (folder := stage.scratch / "new").mkdir()
    for title in ("`mercek serve` on an empty folder, until it listens", "the same, later"):
        server = Server(folder)
        row(title, f"{timed(server.start)[0]:.2f}", "")
        server.stop()
    jobs = {kind: stage.submission(stage.job(name)) for kind, name in PROGRESSING.items()}
    stage.restart()
    for kind, submission in jobs.items():
        first_s, *later = (_progress_s(stage, form_address(submission)) for _ in range(1 + REPEATS))
        warm_s, title = statistics.median(later), f"from Start to progress on the page, {kind}"
        row(f"{title}: a server's first such job", f"{first_s:.2f}", "")
        target = f"{PROGRESS_S} s: {verdict(warm_s < PROGRESS_S)}"
        row("the same, warm", f"{warm_s:.2f}, at most {max(later):.2f}", target)


def _progress_s(stage: Stage, form: str) -> float:
    with closing(stage.page.context.new_page()) as page:
        page.goto(stage.server.url + form)
        seconds = click(page, "#start", PROGRESS)
        run = page.url.split("/")[-2]
    stage.finished({"id": run})
    return seconds
