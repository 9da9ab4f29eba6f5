"""Data folders and backups of earlier releases are migrated, restored and moved with all they hold.

A migration that renames or drops a field fails here, for the bin's rows too, which are stored
files. It must then translate those in `binning._stored_rows`, and this test must learn the name.
"""

import contextlib
import json
import lzma
import shutil
import sqlite3
import subprocess
import sys
import tarfile
from collections import defaultdict

import pytest

from tests.backups import OF_THE_PLACE, bytes_in, command, contents, lost_rows
from tests.servers import MERCEK, ROOT, Server, user_environment
from tests.stored.formats import expected, samples
from webapp.backup.migrating import KEPT_COPIES


def unpack(sample, folder):
    with tarfile.open(sample) as tar:
        tar.extractall(folder / "data", filter="data")
    return folder / "data"


def sql(database, statement):
    with contextlib.closing(sqlite3.connect(database)) as connection, connection:
        return connection.execute(statement).fetchall()


def backed_up(data, **variables):
    command(data, "backup", data.parent / "again.backup", **variables)
    return contents(data.parent / "again.backup")


def in_the_bin(held):
    rows = defaultdict(list)
    for binned in held.rows["sharing.binned"]:
        lines = held.files[f"files/blobs/{binned['rows'][:2]}/{binned['rows']}"].splitlines()
        for label, row in map(json.loads, lines):  # counted rows come back under new numbers
            renumbered = [n for n in ("id", "edit_id") if isinstance(row.get(n), int)]
            rows[label].append({name: row[name] for name in row if name not in renumbered})
    return rows


@pytest.mark.parametrize("sample", samples("data"), ids=lambda path: path.name)
def test_a_data_folder_is_served_whole_and_its_bin_comes_back(sample, tmp_path):
    data, facts = unpack(sample, tmp_path), json.loads(expected(sample).read_text())
    before = backed_up(data)  # which migrates nothing
    assert len(before.rows["sharing.binned"]) == 2
    server = Server(tmp_path, (*MERCEK, "serve", "--no-worker", "--port", "0"))
    server.token = facts["token"]
    with server, server.client() as browser:
        for binned in server.get("bin/")["results"]:
            server.api.post(f"bin/{binned['id']}/restore/").raise_for_status()
        browser.cookies["mercek_session"] = facts["session"]
        for run in server.get("runs/")["results"]:
            assert browser.get(f"/runs/{run['id']}/").status_code == 200
    after = backed_up(data)
    kept = {label: rows for label, rows in before.rows.items() if "sharing.binned" not in label}
    assert lost_rows(kept, after.rows) == lost_rows(in_the_bin(before), after.rows) == []
    lists = {binned[name] for binned in before.rows["sharing.binned"] for name in ("rows", "files")}
    assert {name[-64:] for name, _ in before.files.items() - after.files.items()} == lists


def assert_holds(was, data, **variables):
    now = backed_up(data, **variables)
    assert (lost_rows(was.rows, now.rows), now.files) == ([], was.files)
    assert now.manifest["secret_key"] == was.manifest["secret_key"]
    for label, last in was.manifest["counters"].items():
        assert label.startswith(OF_THE_PLACE) or now.manifest["counters"][label] >= last


@pytest.mark.parametrize("sample", samples("backup"), ids=lambda path: path.name)
def test_a_backup_moves_to_postgresql_and_s3_and_back_at_the_second_try(
    sample, postgres, s3, tmp_path
):
    backup = tmp_path / "again.backup"
    backup.write_bytes(lzma.decompress(sample.read_bytes()))
    was = contents(backup)
    (running,) = (run for run in was.rows["experiments.run"] if run["state"] == "running")
    running.update(state="queued", worker_id=None, started=None)
    bucket, key = s3.new_bucket(), {"MERCEK_SECRET_KEY": was.manifest["secret_key"]}
    shared, other = (postgres.new_database() | bucket | key for _ in range(2))
    command(tmp_path / "shared", "restore", backup, **shared)
    assert "another's files" in command(tmp_path / "other", "restore", backup, status=2, **other)
    assert_holds(was, tmp_path / "shared", **shared)

    data = tmp_path / "embedded"
    (data / "files").mkdir(parents=True)
    (data / "files" / "thumbnails").touch()  # they come last, and cannot be stored under a file
    assert "The restore stopped" in command(data, "restore", backup, status=2)
    assert "has not finished" in command(data, "token", "ada", status=2)
    (data / "files" / "thumbnails").unlink()
    command(data, "restore", backup)
    assert_holds(was, data)


def test_processes_that_start_at_once_migrate_once_and_keep_a_few_copies(tmp_path):
    data = unpack(samples("data")[-1], tmp_path)
    database = data / "mercek.sqlite3"
    sql(database, "DROP TABLE django_session")
    sql(database, "DELETE FROM django_migrations WHERE app = 'sessions'")
    old = [
        data / "backups" / f"before-migration-2020010{n}T000000-at-{n}.sqlite3" for n in range(4)
    ]
    old[0].parent.mkdir()
    for path in old:
        path.touch()
    env = user_environment(MERCEK_DATA=str(data))
    commands = [*MERCEK, "token", "ada"], [sys.executable, ROOT / "manage.py", "migrate"]
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True}
    started = [subprocess.Popen(words, env=env, **pipes) for words in commands]
    said = "".join(process.communicate()[1] for process in started)
    assert [process.returncode for process in started] == [0, 0], said
    assert said.count("has kept a copy") == 1
    *kept, copy = sorted((data / "backups").iterdir())
    assert kept == old[1 - KEPT_COPIES :] and copy.stat().st_mode & 0o777 == 0o600
    question = "SELECT count(*), sum(app = 'sessions') FROM django_migrations"
    assert sql(copy, question)[0][1] == 0 and sql(database, question)[0][1] == 1
    assert sql(copy, "SELECT username FROM accounts_user") == [("ada",)]


@pytest.mark.parametrize("killed", [False, True])
def test_newer_data_is_refused_and_not_a_byte_changes(tmp_path, killed):
    """A server that was killed leaves its last changes in the database's log."""
    data = unpack(samples("data")[-1], tmp_path / "newer")
    with contextlib.closing(sqlite3.connect(data / "mercek.sqlite3", isolation_level=None)) as db:
        db.execute("PRAGMA journal_mode=WAL")
        db.execute("INSERT INTO django_migrations VALUES (9999, 'accounts', '9999_next', '2200')")
        if killed:
            data = shutil.copytree(
                data, tmp_path / "killed", ignore=lambda *_: ["mercek.sqlite3-shm"]
            )
    before = bytes_in(data)
    env = user_environment(MERCEK_DATA=str(data))
    words = (
        [*MERCEK, "serve", "--port", "0"] if killed else [sys.executable, "manage.py", "migrate"]
    )
    done = subprocess.run(words, env=env, cwd=ROOT, capture_output=True, text=True, timeout=120)
    assert done.returncode and "Traceback" not in done.stderr
    assert "newer Mercek" in done.stderr and "accounts.9999_next" in done.stderr
    after = bytes_in(data)
    assert (
        after.pop(data / "mercek.sqlite3-shm", None) is None or killed
    )  # only an index of the log
    assert after == before
