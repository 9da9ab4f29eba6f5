"""A new installation gets its tables all at once, and must not differ from a migrated one."""

import contextlib
import re
import sqlite3
import subprocess

from django.db import connection

from tests.servers import MERCEK, user_environment


def layout(path):
    """Every table, index and trigger, whatever the order of their columns, and the migrations."""
    with contextlib.closing(sqlite3.connect(path)) as database:
        parts = database.execute("SELECT name, type, sql FROM sqlite_master WHERE sql NOT NULL")
        described = {
            name: sorted(re.split(r", | \(", sql.removesuffix(")"))) if kind == "table" else sql
            for name, kind, sql in parts
        }
        return described, set(database.execute("SELECT app, name FROM django_migrations"))


def test_the_tables_of_a_first_start_are_those_that_migrating_makes(tmp_path, db):
    command = [*MERCEK, "token", "nobody", "--data", tmp_path]
    said = subprocess.run(command, env=user_environment(), capture_output=True, text=True).stderr
    assert "nobody" in said
    assert layout(tmp_path / "mercek.sqlite3") == layout(connection.settings_dict["NAME"])
