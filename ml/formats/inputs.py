"""From paths on a command line to labelled items."""

import os
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from ml.core.catalogue import file_kinds
from ml.core.errors import InputError
from ml.core.items import Item
from ml.formats.archives import members
from ml.formats.kinds import SIDE, clean_name, is_litter, kind_of, pair_sides, unread_reason
from ml.formats.labels import assign_columns, class_folders, is_label_table
from ml.formats.text import listed


class _File(NamedTuple):
    source: Path  # the input that it is, or that it came from
    name: str  # within the source
    path: Path


def gather(
    paths: Sequence[Path], kinds: Sequence[str], scratch: Path
) -> tuple[list[Item], list[str]]:
    """The files of `kinds` in files, folders and zips, and notes on what was left out.

    Names are relative to their input. If two are the same, all begin with their input's name.
    Zips are unpacked into `scratch`, which must outlive the items.
    """
    sources = list(dict.fromkeys(Path(os.path.normpath(path.absolute())) for path in paths))
    notes: list[str] = []
    passed_over: dict[str, list[str]] = defaultdict(list)

    claims = [k.claims for k in file_kinds().values() if k.name in kinds and k.with_others]

    def wanted(name: str, path: Path | None = None) -> bool:
        """Without a `path`, a table that may yet be claimed is wanted."""
        if kind_of(name) in (*kinds, SIDE) or is_label_table(name):
            return True
        if claims and kind_of(name) == "table" and (path is None or claimed_table(name, path)):
            return True
        passed_over[_reason(name, kinds)].append(name)
        return False

    def claimed_table(name: str, path: Path) -> bool:
        return any(claim and claim(Item.from_path(path, name)) for claim in claims)

    found: dict[Path, _File] = {}
    given_tables = []
    for source in sources:
        is_table = source.is_file() and kind_of(source.name) == "table"
        if is_table and "table" not in kinds and not claimed_table(source.name, source):
            given_tables.append(Item.from_path(source))
            continue
        files = [f for f in _files_in(source, scratch, wanted, notes) if wanted(f.name, f.path)]
        found.update({file.path: file for file in files if file.path not in found})
    notes += [f"Passed over {listed(names)}. {reason}" for reason, names in passed_over.items()]

    sides = _sides(list(found.values()))
    named = _distinct_names([file for file in found.values() if kind_of(file.name) != SIDE])
    data = {name: file for name, file in sorted(named.items()) if not is_label_table(name)}
    # A labels.csv among tables alone labels their dates, and not files.
    only_tables = {kind_of(name) for name in data} == {"table"}
    data = {} if only_tables and "table" not in kinds else data  # they have nothing to go with
    if not data or (len(data) < len(named) and only_tables):
        claimed = _claimed_tables(sources, kinds, scratch, [] if data else notes)
        if claimed and (not data or any(is_label_table(item.name) for item in claimed[0])):
            return claimed
    if not data:
        where = listed([str(path) for path in paths]) or "the inputs"
        raise InputError(" ".join([f"There is no {kinds[0]} file in {where}.", *notes]))
    # A table nearer to the files comes later, and one that was named outright comes last.
    inner = sorted(named.keys() - data.keys(), key=lambda name: (name.count("/"), name))
    tables = [Item.from_path(named[name].path, name) for name in inner] + given_tables
    labelling = assign_columns(list(data), tables, _classes(list(data.values())))
    with ThreadPoolExecutor() as pool:
        items = pool.map(Item.from_path, [file.path for file in data.values()], data)
        labelled = [
            replace(item, columns=labelling.columns[item.name], sides=sides[data[item.name]])
            for item in items
        ]
    return labelled, notes + labelling.notes


def _files_in(
    source: Path, scratch: Path, wanted: Callable[[str], bool], notes: list[str]
) -> list[_File]:
    if source.is_dir():
        return [file for file in _walk(source, source) if wanted(file.name)]
    if not source.is_file():
        raise InputError(f"{source}: there is no such file or folder.")
    if kind_of(source.name) == "archive":
        return list(_unpack(source, scratch, wanted, notes))
    return [_File(source, clean_name(source.name), source)] if wanted(source.name) else []


def _claimed_tables(
    sources: Sequence[Path], kinds: Sequence[str], scratch: Path, faults: list[str]
) -> tuple[list[Item], list[str]] | None:
    """With no files to label, tables are the data themselves, if one of `kinds` is a kind of table.

    If it claims none of them, the reasons are added to `faults`.
    """
    owner = next((k for k in file_kinds().values() if k.name in kinds and not k.suffixes), None)
    if owner is None or owner.claims is None:
        return None
    notes: list[str] = []
    found = {
        file.path: file
        for source in sources
        for file in _files_in(source, scratch, lambda name: kind_of(name) == "table", notes)
    }
    claimed = []
    for name, file in sorted(_distinct_names(list(found.values())).items()):
        item = Item.from_path(file.path, name)
        try:
            if owner.claims(item):
                claimed.append(item)
                continue
            owner.inspect(item)
            notes.append(f"Passed over {name}, which is not a table of {owner.name}.")
        except InputError as error:
            notes.append(f"Passed over as a table of {owner.name}: {error}")
    if not claimed:
        faults += notes[:3]
    return (claimed, notes) if claimed else None


def with_sides(path: Path) -> Item:
    """One file of any kind."""
    item, file = Item.from_path(path), _File(path, normalize("NFC", path.name), path)
    return replace(item, sides=_sides([file])[file])


def _sides(files: Sequence[_File]) -> dict[_File, dict[str, Item]]:
    """A file that was named by itself finds its side files in its folder."""
    places: dict[Path, dict[str, Path]] = defaultdict(dict)
    for file in files:
        if file.path != file.source:
            places[file.source][file.name] = file.path
        elif kind_of(file.name) in file_kinds() and file.path.parent not in places:
            beside = (path for path in file.path.parent.iterdir() if kind_of(path.name))
            places[file.path.parent] = {normalize("NFC", path.name): path for path in beside}
    pairs = {place: pair_sides(paths) for place, paths in places.items()}
    found = {}
    for file in files:
        place = file.path.parent if file.path == file.source else file.source
        names = pairs.get(place, {}).get(file.name, {})
        found[file] = {
            end: Item.from_path(places[place][name], name) for end, name in names.items()
        }
    return found


def _reason(name: str, kinds: Sequence[str]) -> str:
    return {
        None: unread_reason(name),
        "table": "To take labels from a table, call it labels.csv or give it as an input.",
        "archive": "To read a zip, give it as an input.",
    }.get(kind_of(name), f"Only {' and '.join(kinds)} files are read.")


def _walk(source: Path, folder: Path, above: tuple[Path, ...] = ()) -> Iterator[_File]:
    """Links are followed, since people gather datasets with them, but not round in a circle."""
    real = folder.resolve()
    if real in above:
        return
    try:
        paths = sorted(path for path in folder.iterdir() if not is_litter(path.name))
    except OSError as error:
        raise InputError(f"{folder}: {error.strerror}.") from error
    for path in paths:
        if path.is_dir():
            yield from _walk(source, path, (*above, real))
        else:
            yield _File(source, clean_name(path.relative_to(source).as_posix()), path)


def _unpack(
    source: Path, scratch: Path, wanted: Callable[[str], bool], notes: list[str]
) -> Iterator[_File]:
    scratch.mkdir(parents=True, exist_ok=True)
    folder = Path(tempfile.mkdtemp(dir=scratch))
    for number, member in enumerate(members(Item.from_path(source))):
        if not wanted(member.name):
            continue
        path = folder / str(number)
        try:
            with member.open() as packed, path.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
        except InputError as error:
            if is_label_table(member.name):
                raise  # going on would label the files by their folders instead
            notes.append(str(error))
        else:
            yield _File(source, member.name, path)


def _distinct_names(files: Sequence[_File]) -> dict[str, _File]:
    named = {file.name: file for file in files}
    if len(named) == len(files):
        return named
    root = os.path.commonpath({file.source.parent for file in files})
    named = {}
    for file in files:
        inside = file.source if file.path == file.source else file.source / file.name
        name = clean_name(inside.relative_to(root).as_posix())
        if named.setdefault(name, file) is not file:
            raise InputError(f"Two files are both called {name}. Rename one.")
    return named


def _classes(files: Sequence[_File]) -> list[str]:
    """Each input has its own class folders. Inputs that have none are classes themselves."""
    by_source = defaultdict(list)
    for file in files:
        by_source[file.source].append(file)
    classes: dict[_File, str] = {}
    for source, inside in by_source.items():
        folders = class_folders([file.name for file in inside])
        if not any(folders) and len(by_source) > 1:
            homes = ((source / file.name if file.path != source else source) for file in inside)
            folders = [
                clean_name(home.parent.name.removesuffix(".zip") or "root") for home in homes
            ]
        classes.update(zip(inside, folders, strict=True))
    return [classes[file] for file in files]
