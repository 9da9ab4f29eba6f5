"""What only a database on a server can do wrong: go away, or be named with the wrong settings."""

import json
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from django.core.files.storage import default_storage
from websockets.sync.client import connect

from mercek.cli import main
from ml.core.errors import InputError
from tests.servers import Server, eventually
from webapp import datafolder
from webapp.database import configuration, installation
from webapp.database.models import Installation

HOLDER = """
import django, sys
django.setup()
from django.db import connection, transaction
from webapp.database.postgresql import pulse
from webapp.accounts.models import Project
pulse.FROZEN_AFTER_S = 0.5
with transaction.atomic():
    Project.objects.update(name="Too late")
    print(flush=True)
    sys.stdin.read()
"""


@pytest.fixture(scope="module")
def served(postgres, tmp_path_factory):
    """With no worker, so that a run stays queued."""
    command = (sys.executable, "-m", "mercek", "serve", "--port", "0", "--no-worker")
    variables = postgres.new_database() | {"MERCEK_STUDIES": "tests.lab_study"}
    with Server(tmp_path_factory.mktemp("served"), command, **variables) as server:
        server.project = server.sign_up().post("projects/", name="Field")["id"]
        yield server
    assert "Traceback" not in server.log.read_text()


def queue_run(server):
    return server.post("runs/", project=server.project, operation="torchlab.multiply")["id"]


def test_a_restart_of_the_database_heals_by_itself(served, postgres):
    run = queue_run(served)
    address, headers = f"ws://127.0.0.1:{served.port}/ws/runs/{run}/", served.api.headers
    with connect(address, additional_headers={"Authorization": headers["Authorization"]}) as socket:
        assert json.loads(socket.recv(30))["state"] == "queued"
        postgres.kill()
        try:
            answer = served.api.get("runs/")
            page = served.api.get(
                served.url, headers={"Cookie": f"mercek_session={served.session}"}
            )
        finally:
            postgres.start()
        for refusal in (answer, page):
            assert (refusal.status_code, refusal.headers["Retry-After"]) == (503, "5")
            assert "database cannot be reached" in refusal.text
        served.post(f"runs/{run}/cancel/")
        assert json.loads(socket.recv(30))["state"] == "cancelled"


def test_waiting_requests_hold_no_connection(served):
    run = queue_run(served)
    with ThreadPoolExecutor(30) as threads:
        waits = [threads.submit(served.get, f"runs/{run}/wait/", timeout=1) for _ in range(30)]
        assert {wait.result()["state"] for wait in waits} == {"queued"}
    with psycopg.connect(served.env["MERCEK_DATABASE_URL"]) as database:
        sessions = database.execute(
            "SELECT application_name, backend_type, query FROM pg_stat_activity "
            "WHERE datname = current_database()"
        ).fetchall()
    assert 1 <= [name for name, *_ in sessions].count("mercek") <= 10, sessions


def test_a_slow_writer_keeps_the_lock_and_a_frozen_one_loses_it(served):
    env = served.env | {"DJANGO_SETTINGS_MODULE": "webapp.settings"}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", HOLDER], env=env, **pipes) as holder:
        try:
            assert holder.stdout.readline()
            writer = threading.Thread(target=queue_run, args=[served])
            before = served.get("runs/")["count"]
            writer.start()
            writer.join(1)
            assert served.get("runs/")["count"] == before
            holder.send_signal(signal.SIGSTOP)
            eventually(lambda: served.get("runs/")["count"] > before)
            holder.send_signal(signal.SIGCONT)
            holder.stdin.close()
            assert holder.wait(60) and served.get(f"projects/{served.project}/")["name"] == "Field"
        finally:
            holder.kill()


@pytest.mark.parametrize(
    "url",
    [
        *("mysql://a:hunter2@db/x", "postgres://a:hunter2@db", "postgres://a:hunter2@db:port/x"),
        *("postgres://a:hunter2/x@db/x", "postgres://a:1#hunter2@db/x", "hunter2"),
    ],
)
def test_a_bad_url_is_not_quoted(url, tmp_path):
    with pytest.raises(InputError, match="must look like") as refusal:
        configuration.database_settings(url, tmp_path)
    assert "hunter2" not in str(refusal.value)


def test_a_url_needs_the_driver_and_a_key(monkeypatch, tmp_path):
    url = "postgresql://a:p%40ss@[::1]:5433/lab?sslmode=require"
    monkeypatch.setenv("MERCEK_SECRET_KEY", "key")
    named = configuration.database_settings(url, tmp_path)
    assert [named[part] for part in ("PASSWORD", "HOST", "PORT")] == ["p@ss", "::1", 5433]
    assert named["OPTIONS"] == {"sslmode": "require"}
    with pytest.raises(InputError, match="32 characters"):
        datafolder.secret_key(tmp_path)
    monkeypatch.delenv("MERCEK_SECRET_KEY")
    with pytest.raises(InputError, match="same MERCEK_SECRET_KEY"):
        configuration.database_settings(url, tmp_path)
    monkeypatch.setattr(configuration, "find_spec", lambda name: None)
    with pytest.raises(InputError, match=r"\[postgres\]"):
        configuration.database_settings(url, tmp_path)


def test_another_key_or_store_is_refused_until_it_is_adopted(db, settings):
    settings.DATABASE_URL = "set"
    installation.check()
    installation.check()
    settings.SECRET_KEY = "another"
    with pytest.raises(InputError, match="MERCEK_SECRET_KEY is not the key"):
        installation.check()
    assert main(["adopt"]) == 0
    installation.check()
    default_storage.delete(installation.MARK)
    with pytest.raises(InputError, match="files are not in"):
        installation.check()
    installation.adopt()
    Installation.objects.all().delete()
    with pytest.raises(InputError, match="belong to another database"):
        installation.check()
