"""Running Mercek's commands on a data folder, and reading a backup with tarfile alone."""

import gzip
import json
import subprocess
import tarfile
from collections import defaultdict
from types import SimpleNamespace

from tests.servers import MERCEK, user_environment

# Their rows are about the processes and the place, which a restore or a migration replaces.
OF_THE_PLACE = ("database.", "jobs.", "storage.")


def command(data, *words, status=0, **variables):
    """What it printed."""
    env = user_environment(MERCEK_DATA=str(data), **variables)
    done = subprocess.run([*MERCEK, *map(str, words)], env=env, capture_output=True, text=True)
    assert done.returncode == status and "Traceback" not in done.stderr, done.stdout + done.stderr
    return done.stdout + done.stderr


def members_of(path):
    with tarfile.open(path) as tar:
        return {member.name: tar.extractfile(member).read() for member in tar}


def contents(path):
    members = members_of(path)
    rows = defaultdict(list)
    for label, row in map(json.loads, gzip.decompress(members["rows.jsonl.gz"]).splitlines()):
        rows[label].append(row)
    files = {name: content for name, content in members.items() if name.startswith("files/")}
    return SimpleNamespace(manifest=json.loads(members["mercek.json"]), rows=rows, files=files)


def lost_rows(before, after):
    """Those of which `after` lacks a value, or the order of a JSON object's keys."""
    lost = []
    for label, rows in before.items():
        for row in () if label.startswith(OF_THE_PLACE) else rows:
            now = ({name: one.get(name, "gone") for name in row} for one in after[label])
            if json.dumps(row) not in map(json.dumps, now):
                lost.append((label, row))
    return lost


def bytes_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
