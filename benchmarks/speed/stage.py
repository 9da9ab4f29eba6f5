"""What the parts share, each made when it is first needed: inputs, a server and a browser."""

import argparse
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any

from playwright.sync_api import Page, sync_playwright

import mercek
from benchmarks.speed.cases import CASES
from benchmarks.workbench import upload
from ml.core.runner import MODEL_NAME
from tests.servers import Server, find_chromium

PATIENCE_S = 600


@dataclass(frozen=True)
class Job:
    operation: str
    folder: Path | None
    params: dict[str, Any]


class Stage:
    def __init__(self, scratch: Path, options: argparse.Namespace) -> None:
        self.scratch, self.options = scratch, options
        self.failed: list[str] = []
        self._open = ExitStack()
        self._ids: dict[Path, str] = {}

    def close(self) -> None:
        self._open.close()

    @contextmanager
    def surviving(self, name: str) -> Iterator[None]:
        """Go on after a failure, so that it does not cost the rest of a long benchmark."""
        try:
            yield
        except Exception:
            traceback.print_exc()
            self.failed.append(name)

    def is_chosen(self, operation: str) -> bool:
        names = operation, operation.partition(".")[0]
        return any(fnmatchcase(name, pattern) for name in names for pattern in self.options.only)

    def job(self, operation: str, times: int = 1) -> Job:
        """Its case, at so many times the small size."""
        case, folder = CASES[operation], None
        count, params = case.count * times * self.options.scale, dict(case.params)
        if case.make:
            folder = self.scratch / f"{case.make.__name__}-{count}"
            if not folder.exists():
                folder.mkdir()
                case.make(folder, count)
        if case.counted_by:
            params[case.counted_by] = count
        if case.trained_by:
            params["model"] = self._model(self.job(case.trained_by))
        return Job(operation, folder, params)

    def _model(self, training: Job) -> Path:
        out = self.scratch / training.operation
        if not out.exists():
            mercek.run(training.operation, training.folder or (), out=out, **training.params)
        return out / MODEL_NAME

    @cached_property
    def server(self) -> Server:
        server = Server(self.scratch).start()
        self._open.callback(server.stop)
        return server.sign_up()

    def restart(self, **variables: str) -> None:
        """New processes on the same data, with these variables for this start alone."""
        server, usual = self.server, self.server.env
        server.stop()
        server.env = usual | variables
        server.start()
        server.env = usual

    @cached_property
    def project(self) -> str:
        return self.server.post("projects/", name="Benchmark")["id"]

    def submission(self, job: Job) -> dict[str, Any]:
        """The job as REST takes it, once its files are uploaded and read."""
        params = {k: self._id(v) if isinstance(v, Path) else v for k, v in job.params.items()}
        place = {"dataset": self._id(job.folder)} if job.folder else {"project": self.project}
        return {"operation": job.operation, "params": params, **place}

    def _id(self, path: Path) -> str:
        if path not in self._ids and path.is_dir():
            self._ids[path] = upload(self.server, path, self.project)["id"]
        elif path not in self._ids:
            sent = {"file": (path.name, path.read_bytes())}
            made = self.server.api.post("models/", data={"project": self.project}, files=sent)
            self._ids[path] = made.raise_for_status().json()["id"]
        return self._ids[path]

    def finished(self, run: dict[str, Any]) -> dict[str, Any]:
        address = f"runs/{run['id']}/wait/?timeout={PATIENCE_S}"
        run = self.server.api.get(address, timeout=PATIENCE_S).json()
        if run["state"] != "succeeded":
            raise RuntimeError(f"{run['operation']} is {run['state']}: {run['error']}")
        return run

    @cached_property
    def page(self) -> Page:
        """Signed in. A private window would compile Plotly anew for each page."""
        if not (program := find_chromium()):
            raise RuntimeError("Chromium is not on the PATH; CHROMIUM may name it.")
        profile = self._open.enter_context(sync_playwright()).chromium.launch_persistent_context(
            self.scratch / "profile", executable_path=program, args=["--disable-gpu"]
        )
        self._open.callback(profile.close)
        profile.set_default_timeout(1000 * PATIENCE_S)
        session = {"name": "mercek_session", "value": self.server.session, "url": self.server.url}
        profile.add_cookies([session])  # type: ignore[list-item]
        return profile.new_page()
