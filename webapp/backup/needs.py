"""Which stored files some rows need. The list is kept on disk, since it may be very long."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Self, cast

from webapp import store
from webapp.sharing.archive import pinned_files, with_sides
from webapp.sharing.named import HASH
from webapp.sharing.tables import Row, tables

PREFIXES = ("parts/", "blobs/", "thumbnails/")


class Fault(NamedTuple):
    key: str
    cause: str  # missing or damaged
    owner: str

    def __str__(self) -> str:
        return f"{self.key} is {self.cause} ({self.owner})"


class Needs:
    """A file that a row is known to name must exist. One that it only seems to name may."""

    def __init__(self, rows: Iterable[tuple[str, Row]]) -> None:
        self._notes = sqlite3.connect("")  # a temporary file, which goes when it is closed
        self._notes.executescript(
            "CREATE TABLE named (key PRIMARY KEY, owner, seen) WITHOUT ROWID;"
            "CREATE TABLE mentioned (sha256 PRIMARY KEY) WITHOUT ROWID;"
            "CREATE TABLE followed (sha256 PRIMARY KEY) WITHOUT ROWID;"
        )
        for label, row in rows:
            self._note(label, row, "")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._notes.close()

    def stored(self) -> Iterator[tuple[str, int, str]]:
        """The key and size of each that is there, and what it belongs to."""
        for prefix in PREFIXES:
            for key, size in store.backend.sizes(prefix):
                seen = self._notes.execute("UPDATE named SET seen = 1 WHERE key = ?", [key])
                if seen.rowcount:
                    yield key, size, self._one("SELECT owner FROM named WHERE key = ?", key)[0]
                elif (sha256 := hash_in(key)) and self._one(_IS_MENTIONED, sha256):
                    yield key, size, ""

    def missing(self) -> Iterator[Fault]:
        """Once `stored` has been gone through."""
        for key, owner in self._notes.execute("SELECT key, owner FROM named WHERE seen IS NULL"):
            yield Fault(key, "missing", owner)

    def _one(self, sql: str, value: str) -> Any:
        return self._notes.execute(sql, [value]).fetchone()

    def _note(self, label: str, row: Row, where: str) -> None:
        self._mention(str(row))
        owner = f"{label.partition('.')[2]} {row.get('name') or row.get('id')!r}{where}"
        self._name(row.get("parts", ()), owner)
        self._name_files(pinned_files(tables().get(label), row), owner)
        if label == "experiments.run":
            for inputs in self._follow(row["inputs"]):
                self._name_files(json.load(inputs), f"an input of {owner}")
        elif label == "sharing.binned":
            self._name(map(store.blob_key, (row["rows"], row["files"])), owner)
            for lines in self._follow(row["rows"]):
                for inner, values in map(json.loads, lines):
                    self._note(inner, values, ", in the bin")

    def _mention(self, text: str) -> None:
        for sha256 in HASH.findall(text):
            self._notes.execute("INSERT OR IGNORE INTO mentioned VALUES (?)", [sha256])

    def _name(self, keys: Iterable[str], owner: str) -> None:
        for key in keys:
            self._notes.execute("INSERT OR IGNORE INTO named VALUES (?, ?, NULL)", [key, owner])
            self._mention(key)

    def _name_files(self, files: list[dict[str, Any]], owner: str) -> None:
        self._name((store.blob_key(file["sha256"]) for file in with_sides(files)), owner)

    def _follow(self, sha256: str) -> Iterator[Any]:
        """The open file, the first time and if it is sound. Its faults are reported as any's."""
        new = self._notes.execute("INSERT OR IGNORE INTO followed VALUES (?)", [sha256]).rowcount
        if new and store.backend.exists(key := store.blob_key(sha256)):
            with store.stream(key) as file:
                sound = hashlib.file_digest(cast(Any, file), "sha256").hexdigest() == sha256
            if sound:
                with store.stream(key) as file:
                    yield file


_IS_MENTIONED = "SELECT 1 FROM mentioned WHERE sha256 = ?"


def hash_in(key: str) -> str | None:
    """Of a blob or a thumbnail, and not of a file beside them that is being written or freed."""
    found = HASH.search(key)
    ours = found and key in (store.blob_key(found[0]), store.thumbnail_key(found[0]))
    return found[0] if found and ours else None


def is_damaged(key: str, sha256: str) -> bool:
    """Only a blob's name says what it must hold."""
    return key.startswith("blobs/") and key != store.blob_key(sha256)
