"""Checking one local file and keeping it as an item, or listing why not."""

import contextlib
import hashlib
import itertools
import shutil
from collections.abc import Callable, Sequence
from dataclasses import replace
from io import BytesIO
from pathlib import Path, PurePosixPath
from typing import Any
from uuid import UUID

from django.db import transaction
from django.utils import timezone

from ml.core import items, limits
from ml.core.catalogue import file_kinds
from ml.core.errors import InputError
from ml.core.operation import FileKind
from ml.formats import kinds
from ml.formats.labels import assign_columns, is_file_heading, is_label_table
from ml.formats.tables import read_table
from webapp import store
from webapp.datasets import waiting
from webapp.datasets.models import LABEL_TABLE, Dataset, Item, Rejection
from webapp.storage import room


def add_file(
    dataset: Dataset, name: str, path: Path, scratch: Path, go_on: Callable[[], bool] = lambda: True
) -> None:
    """Call it in a child process. A zip's members are added one by one, while `go_on()`."""
    if kinds.is_litter(name):
        return
    try:
        file = items.Item.from_path(path, name)
        if kinds.kind_of(name) == "archive":
            _add_members(dataset, file, scratch, go_on)
        else:
            _add(dataset, file, on_its_own="/" not in name)
    except InputError as error:
        room.raise_fault_behind(error)
        dataset.reject(name, str(error))


def _add_members(
    dataset: Dataset, archive: items.Item, scratch: Path, go_on: Callable[[], bool]
) -> None:
    from ml.formats.archives import members

    Rejection.objects.filter(dataset=dataset, name=archive.name).delete()
    path = scratch / "member"
    inside = list(members(archive))
    folder = _folder_for(dataset, archive.name, inside)
    for member in itertools.takewhile(lambda _: go_on(), inside):
        name = folder + member.name
        try:
            room.require(waiting.with_stored(member.size), scratch)
            with member.open() as packed, path.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked, limits.MB)
            _add(dataset, items.Item.from_path(path, name), on_its_own=False)
        except InputError as error:
            room.raise_fault_behind(error)
            dataset.reject(name, str(error))
        finally:
            path.unlink(missing_ok=True)


def _folder_for(dataset: Dataset, archive: str, members: Sequence[Any]) -> str:
    """Where a zip unpacks: in a folder of its own name if it has no folders, so that bare.zip and
    full.zip are two classes; and likewise if it would mix with other files of the same names."""
    data = Item.objects.filter(dataset=dataset).exclude(kind=LABEL_TABLE)
    taken = dict(data.values_list("name", "sha256"))

    def differs(member: Any, sha256: str) -> bool:
        with contextlib.suppress(InputError), member.open() as file:
            return hashlib.file_digest(file, "sha256").hexdigest() != sha256
        return False

    stem = archive.rpartition(".")[0]
    first = ["", f"{stem}/"] if any("/" in member.name for member in members) else [f"{stem}/"]
    return next(
        folder
        for folder in itertools.chain(first, (f"{stem} ({n})/" for n in itertools.count(2)))
        if not any(differs(m, taken[folder + m.name]) for m in members if folder + m.name in taken)
    )


@store.storing()
def _add(dataset: Dataset, file: items.Item, on_its_own: bool) -> None:
    from ml.formats.images import inspect_image

    kind = kinds.kind_of(file.name)
    if kind == "image":
        keep(dataset, file, kind, *inspect_image(file))
    elif kind in file_kinds():
        _add_with_sides(dataset, file)
    elif kind == kinds.SIDE:
        _add_side(dataset, file)
    elif kind == "table" and (owner := _claimant(file)):
        keep(dataset, file, owner.name, *owner.inspect(file))
    elif kind == "table":
        # A folder may hold other tables with a `file` column, such as earlier predictions.
        if not (on_its_own or is_label_table(file.name)):
            raise InputError(
                f"{file.name} is not named labels.csv or labels.xlsx. "
                "To take labels from it, rename it or add it on its own."
            )
        assign_columns([], [file])
        keep(dataset, file, LABEL_TABLE, replacing=True)
    elif kind == "archive":
        raise InputError(f"{file.name} is a zip inside a zip. Add it on its own.")
    else:
        raise InputError(f"{file.name}: {kinds.unread_reason(file.name)}")


def _claimant(table: items.Item) -> FileKind | None:
    """A labels.csv that names files labels them, whatever else it holds: they may come later."""
    if is_label_table(table.name):
        header = read_table(table, is_file_heading).header
        if any(map(is_file_heading, header)):
            return None
    return next((k for k in file_kinds().values() if k.claims and k.claims(table)), None)


def _add_with_sides(dataset: Dataset, file: items.Item) -> None:
    """Its side files may come before or after it, so an unreadable one is stored for a retry."""
    kind = file_kinds()[str(kinds.kind_of(file.name))]
    waiting = _same_stem(Rejection, dataset, file.name).exclude(sha256="")
    kin = {row.name: row for row in _same_stem(Item, dataset, file.name)}
    earlier = kin.get(file.name) or waiting.filter(name=file.name).first()
    if kind.side_suffixes and earlier and earlier.sha256 != file.sha256:
        _contest(dataset, earlier)
        return
    names = kinds.pair_sides([file.name, *kin]).get(file.name, {})
    sides = {suffix: store.stored_item(**kin[name].pinned()) for suffix, name in names.items()}
    file = replace(file, sides=sides)
    try:
        keep(dataset, file, kind.name, *kind.inspect(file))
    except InputError as error:
        room.raise_fault_behind(error)
        retry = kind.side_suffixes and file.name not in kin
        dataset.reject(file.name, str(error), store.keep_file(file.path) if retry else "")


def _contest(dataset: Dataset, earlier: Item | Rejection) -> None:
    """Instruments reuse names. A side file that came since `earlier` may be the newcomer's."""
    dataset.reject(f"{earlier.name} (2)", str(_taken(earlier.name)), contested=True)
    sides = _same_stem(Item, dataset, earlier.name).filter(kind=kinds.SIDE)
    for side in sides.filter(created__gt=earlier.created):
        dataset.reject(side.name, str(_unsure(side.name)))
        side.remove()


def _add_side(dataset: Dataset, file: items.Item) -> None:
    if _same_stem(Rejection, dataset, file.name).filter(contested=True).exists():
        raise _unsure(file.name)
    mains = _same_stem(Item, dataset, file.name).filter(kind__in=file_kinds())
    in_use = (main.sides.get(kinds.suffix_of(file.name)) for main in mains)
    if any(side and side["sha256"] != file.sha256 for side in in_use):
        raise _taken(file.name)
    if not dataset.items.filter(name=file.name, sha256=file.sha256).exists():
        keep(dataset, file, kinds.SIDE, replacing=True)
    for main in [*mains, *_same_stem(Rejection, dataset, file.name).exclude(sha256="")]:
        with contextlib.suppress(InputError):  # it stays listed
            _add_with_sides(dataset, store.stored_item(main.name, main.sha256))


def save_text(dataset_id: UUID, name: str, text: str, replaces: UUID | None) -> UUID:
    """Keep what an editor made. It overwrites only the item `replaces`, under that one's name."""
    dataset, name = Dataset.objects.filter(pk=dataset_id).first(), kinds.clean_name(name)
    if dataset is None:
        raise InputError("The dataset has been deleted.")
    kind = file_kinds().get(kinds.kind_of(name) or "")
    if kind is None or kinds.is_litter(name):
        raise InputError(f"{name} cannot be the file's name. Choose another.", "name")
    file = store.stored_item(name, store.keep_text(text))
    replacing = replaces in dataset.items.filter(name=name).values_list("id", flat=True)
    return keep(dataset, file, kind.name, *kind.inspect(file), replacing).pk


def _same_stem(model: Any, dataset: Dataset, name: str) -> Any:
    return model.objects.filter(dataset=dataset, stem=kinds.stem_key(name))


def _taken(name: str) -> InputError:
    return InputError(
        f"The dataset has another {name}, and their side files would be mixed up. "
        "Add these in a folder of their own, or remove the earlier file."
    )


def _unsure(name: str) -> InputError:
    return InputError(
        f"{name} could belong to either of two files of one name. "
        "If it is the earlier one's, clear this list and add it again."
    )


def keep(
    dataset: Dataset,
    file: items.Item,
    kind: str,
    info: dict[str, Any] | None = None,
    thumbnail: bytes | None = None,
    replacing: bool = False,
) -> Item:
    """Store a checked file. Unless `replacing`, another of the same name is kept as well."""
    store.keep_file(file.path, file.sha256)
    if thumbnail:
        store.put(store.thumbnail_key(file.sha256), BytesIO(thumbnail))
    facts = {
        "kind": kind,
        "sha256": file.sha256,
        "size": file.path.stat().st_size,
        "info": (info or {}) | {"thumbnail": bool(thumbnail)},
        "sides": {end: {"name": s.name, "sha256": s.sha256} for end, s in file.sides.items()},
    }
    path, rows = PurePosixPath(file.name), Item.objects.filter(dataset=dataset)
    numbered = (str(path.with_stem(f"{path.stem} ({n})")) for n in itertools.count(2))
    with transaction.atomic():
        Rejection.objects.filter(dataset=dataset, name=file.name).delete()
        others = rows.none() if replacing else rows.exclude(sha256=file.sha256)
        names = itertools.chain([file.name], numbered)
        name = next(name for name in names if not others.filter(name=name).exists())
        dataset.mark_changed()
        if replacing:
            facts["created"] = timezone.now()
        facts |= {"stem": kinds.stem_key(name), "sent_as": "" if name == file.name else file.name}
        return rows.update_or_create(facts, dataset=dataset, name=name)[0]
