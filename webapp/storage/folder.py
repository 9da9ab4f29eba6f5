"""The store as a folder on this machine."""

import contextlib
import os
import shutil
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO, Any

from django.core.files import File
from django.core.files.storage import FileSystemStorage

from ml.core import limits
from webapp.storage import marks, room


class FolderStorage(FileSystemStorage):
    """A saved file is whole and on the disk, or it is absent."""

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name  # a name stands for its content, so a second writer may replace the first

    def _save(self, name: str, content: File) -> str:
        room.require(content.size, Path(self.location))
        with marks.own_name(Path(self.path("drafts"))) as draft:
            with draft.open("wb") as file:
                shutil.copyfileobj(content, file, limits.MB)
                file.flush()
                os.fsync(file.fileno())
            self._place(draft, name)
        return name

    def take(self, name: str, path: Path) -> None:
        """Store a file that has been synced and is needed no more, if possible without a copy."""
        if path.stat().st_dev == Path(self.location).stat().st_dev:
            self._place(path, name)
        else:
            with path.open("rb") as file:
                self.save(name, file)

    def _place(self, path: Path, name: str) -> None:
        target = Path(self.path(name))
        self._made(target.parent)
        path.replace(target)
        _sync(target.parent)

    def _made(self, folder: Path) -> Path:
        if not folder.is_dir():
            self._made(folder.parent)
            folder.mkdir(exist_ok=True)
            _sync(folder.parent)
        return folder

    def stream(self, name: str, span: range | None = None) -> IO[bytes]:
        file: Any = self.open(name).file
        file.seek(span.start if span else 0)
        return file

    def sizes(self, prefix: str) -> Iterator[tuple[str, int]]:
        root = Path(self.location)
        for folder, _, names in os.walk(root / prefix.rpartition("/")[0]):
            for path in (Path(folder, name) for name in names):
                if (key := path.relative_to(root).as_posix()).startswith(prefix):
                    with contextlib.suppress(FileNotFoundError):
                        yield key, path.stat().st_size

    def delete_all(self, names: Sequence[str]) -> None:
        for name in names:
            self.delete(name)

    def drop_drafts(self) -> None:
        marks.sweep(Path(self.path("drafts")))


def put_in_place(partial: Path, path: Path) -> None:
    """After a power cut, `path` is what it was or else the whole of `partial`."""
    with partial.open("r+b") as file:
        os.fsync(file.fileno())
    partial.replace(path)
    with contextlib.suppress(OSError):  # some network disks cannot sync a folder
        _sync(path.parent)


def _sync(folder: Path) -> None:
    """A new name outlasts a power cut only once its folder is written out (fsync(2))."""
    if sys.platform != "win32":  # which cannot open a folder
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
