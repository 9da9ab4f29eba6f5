"""Finding the file that a table's row names, however its path was written."""

import math
import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from ml.formats.text import fold


class Match(NamedTuple):
    """The files that fit. `strength` is infinite if the row's whole path fits, and otherwise
    counts how many of its last parts do."""

    names: Sequence[str] = ()
    strength: float = 0


class _Index:
    """Names by every ending of their path, with and without the extension."""

    def __init__(self, names: Sequence[str]) -> None:
        self.by_ending: dict[str, list[str]] = defaultdict(list)
        self.folders: set[str] = set()
        for name in names:
            path = fold(name)
            self.folders.update(path.split("/")[:-1])
            stem = posixpath.splitext(path)[0]
            # A spreadsheet turns 001 into 1.
            for spelling in {path, stem, re.sub(r"(?<![^/])0+(?=\d+$)", "", stem)}:
                # The leading empty part anchors the longest ending at the root.
                parts = ["", *spelling.split("/")]
                for start in range(len(parts)):
                    self.by_ending["/".join(parts[start:])].append(name)


class FileFinder:
    def __init__(self, names: Sequence[str]) -> None:
        self._names = set(names)
        self._below: dict[str, list[str]] = defaultdict(list)
        self._indexes: dict[str, _Index] = {}
        for name in names:
            parts = name.split("/")
            for depth in range(len(parts)):
                self._below["/".join(parts[:depth])].append(name)

    def find(self, written: str, folder: str) -> Match:
        """Match a path that was `written` in a table that lies in `folder`."""
        written = posixpath.normpath(written.strip('"').replace("\\", "/"))
        beside = posixpath.normpath(posixpath.join(folder, written))
        if beside in self._names:
            return Match([beside], math.inf)
        # Cameras reuse names, so a table that lies among files speaks only for those.
        scope = folder if folder in self._below and not written.startswith("../") else ""
        if scope not in self._indexes:
            self._indexes[scope] = _Index(self._below[scope])
        index = self._indexes[scope]
        if names := index.by_ending.get(f"/{fold(beside)}"):
            return Match(names, math.inf)
        parts = fold(written).lstrip("/").split("/")
        for start in range(len(parts)):
            if names := index.by_ending.get("/".join(parts[start:])):
                if start == 0:
                    return Match(names, math.inf)
                if parts[start - 1] in index.folders:
                    break  # the row is about a file of that name in another of our folders
                return Match(names, len(parts) - start)
        return Match()
