"""An MLflow server on SQLite with one worker, on loopback, that reports to nobody."""

import contextlib
import os
import signal
import socket
import sqlite3
import subprocess
import time
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path

import httpx

QUIET = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "DO_NOT_TRACK": "true",
    "MLFLOW_MODEL_CATALOG_URI": "",
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",  # or it starts further workers
}
START_S = 120


class Mlflow:
    def __init__(self, venv: Path, folder: Path) -> None:
        self.program, self.folder = venv.absolute() / "bin" / "mlflow", folder
        self.database = folder / "mlflow.db"
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.http = httpx.Client(base_url=f"http://127.0.0.1:{self.port}", timeout=START_S)

    def start(self) -> None:
        """Return once its first page has been served."""
        words = ["server", "--host", "127.0.0.1", "--port", str(self.port), "--workers", "1"]
        log = self.folder / "mlflow.log"
        with log.open("w") as file:
            self.process = subprocess.Popen(
                [self.program, *words, "--backend-store-uri", f"sqlite:///{self.database}"],
                cwd=self.folder,
                env=os.environ | QUIET,
                stdout=file,
                stderr=file,
                process_group=0,
            )
        deadline = time.monotonic() + START_S
        while self.process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(httpx.TransportError):
                self.http.get("/").raise_for_status()
                return
            time.sleep(0.02)
        raise SystemExit(f"MLflow did not start:\n{log.read_text()}")

    def stop(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGTERM)
        self.process.wait()

    def fill(
        self, runs: Sequence[tuple[Mapping[str, int], Mapping[str, float]]], curve: Sequence[float]
    ) -> str:
        """Insert runs, as (parameters, metrics). Return the id of the one that has the curve."""
        named = [(uuid.uuid4().hex, *run) for run in runs]
        scores = [(k, v, 0, pk) for pk, _, metrics in named for k, v in metrics.items()]
        points = [("loss", value, step, named[0][0]) for step, value in enumerate(curve)]
        scored = "(key, value, step, run_uuid, timestamp, is_nan) VALUES (?, ?, ?, ?, 1, 0)"
        with contextlib.closing(sqlite3.connect(self.database)) as database, database:
            database.executemany(
                "INSERT INTO runs (run_uuid, name, user_id, status, start_time, end_time, "
                "lifecycle_stage, artifact_uri, experiment_id) "
                "VALUES (?, ?, 'ada', 'FINISHED', 1, 2, 'active', 'mlflow-artifacts:/0', 0)",
                [(pk, str(number)) for number, (pk, _, _) in enumerate(named, 1)],
            )
            database.executemany(
                "INSERT INTO params (key, value, run_uuid) VALUES (?, ?, ?)",
                [(k, str(v), pk) for pk, params, _ in named for k, v in params.items()],
            )
            database.executemany(f"INSERT INTO metrics {scored}", scores + points)
            database.executemany(f"INSERT INTO latest_metrics {scored}", scores + points[-1:])
        return named[0][0]

    def top(self, metric: str, count: int) -> httpx.Response:
        query = {"experiment_ids": ["0"], "order_by": [f"metrics.{metric} DESC"]}
        return self.http.post("/api/2.0/mlflow/runs/search", json=query | {"max_results": count})

    def curve(self, run_id: str) -> httpx.Response:
        query = {"run_id": run_id, "metric_key": "loss"}
        return self.http.get("/api/2.0/mlflow/metrics/get-history", params=query)
