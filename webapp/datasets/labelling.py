"""A dataset's labels: worked out from its folders, tables and people's edits, and read back."""

import contextlib
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Exists, F, OuterRef, QuerySet

from ml.core import items, limits
from ml.core.errors import InputError
from ml.formats.labels import FOLDER, SUBFOLDER, assign_columns, default_label
from webapp import store
from webapp.datasets import placing
from webapp.datasets.models import (
    DESCRIBING,
    LABEL_TABLE,
    Dataset,
    Item,
    Label,
    Mark,
    Source,
    Upload,
    UploadState,
)
from webapp.jobs.patience import is_passing
from webapp.storage import room
from webapp.storage.faults import NoRoom

log = logging.getLogger(__name__)

Place = tuple[UUID, str]  # an item and a column

_BATCH = 500


def label_changed_datasets() -> None:
    """Those that have no more files waiting to be read."""
    busy = Upload.objects.filter(dataset=OuterRef("pk"), state__in=UploadState.unread())
    for dataset in Dataset.objects.exclude(revision=F("labelled_revision")).exclude(Exists(busy)):
        try:
            label(dataset)
        except Exception as error:
            fault = room.fault_of(error)
            if is_passing(error) or isinstance(fault, NoRoom):
                raise  # no other dataset would fare better, and the reader waits for it to pass
            log.exception("The labels of dataset %s could not be worked out", dataset.pk)
            _give_up(dataset, str(fault or "Mercek itself failed. Its log says why."))


def _give_up(dataset: Dataset, cause: str) -> None:
    """Until its next change. Its runs are refused meanwhile, since its labels may be stale."""
    message = f"The labels could not be worked out. {cause} Add or remove a file to try again."
    unchanged = Dataset.objects.filter(pk=dataset.pk, labelled_revision=dataset.labelled_revision)
    unchanged.update(labelled_revision=dataset.revision, label_error=message)


def label(dataset: Dataset) -> None:
    """Bring the labels up to `dataset.revision`, by the same rules as the command line."""
    rows = Item.objects.filter(dataset=dataset).order_by("created")
    data = rows.exclude(kind__in=DESCRIBING)
    ids = dict(data.values_list("name", "id"))
    outcome: dict[str, Any] = {"label_error": "", "label_notes": []}
    columns: dict[str, dict[str, str]] = {}
    try:
        labelling = assign_columns(sorted(ids), _tables(rows))
        _check_namesakes(rows, labelling.columns)
        _check_headings(labelling.columns)
        columns, outcome["label_notes"] = labelling.columns, labelling.notes
    except InputError as error:
        room.raise_fault_behind(error)
        outcome["label_error"] = str(error)
    by_id = {ids[name]: dict(cells) for name, cells in columns.items()}
    placed = placing.place(dataset, data, _with_placing_marks(dataset, by_id))
    with transaction.atomic():  # so that no edit slips in between reading the marks and writing
        unchanged = Dataset.objects.filter(
            pk=dataset.pk, labelled_revision=dataset.labelled_revision
        )
        if not unchanged.update(labelled_revision=dataset.revision, **outcome):
            return
        present = dict(data.values_list("id", "name"))
        filed = {
            (pk, k): v for pk, name in present.items() for k, v in columns.get(name, {}).items()
        }
        wanted = {place: (value, Source.FILES.value) for place, value in filed.items()}
        wanted |= _marked(dataset, filed)
        stored = dataset.labels.values_list("item", "column", "value", "source")
        have = {row[:2]: row[2:] for row in stored}
        changes = {place: cell for place, cell in wanted.items() if have.get(place) != cell}
        write_labels(dataset, dict.fromkeys(have.keys() - wanted.keys(), ("", "")) | changes)
        files = _as_files(present, ((*place, cell[0]) for place, cell in wanted.items()))
        choose_default(dataset, files.values())
        placing.save(dataset, placed)


def _check_headings(columns: Mapping[str, dict[str, str]]) -> None:
    """They are keys of an index, and PostgreSQL limits those in length."""
    longest = max({name for cells in columns.values() for name in cells}, key=len, default="")
    if len(longest) > limits.NAME_CHARS:
        raise InputError(
            f"A label table's heading, {longest[:20]}…, is over {limits.NAME_CHARS} characters. "
            "Shorten it, and add the table again."
        )


def _with_placing_marks(
    dataset: Dataset, columns: dict[UUID, dict[str, str]]
) -> dict[UUID, dict[str, str]]:
    """With the dates and sites that people gave. A later edit of those raises the revision."""
    edited = filter(placing.depends_on, dataset.edits.values_list("column", flat=True).distinct())
    marks = Mark.objects.filter(edit__dataset=dataset, edit__column__in=list(edited))
    for item, column, value in marks.order_by("edit").values_list("item", "edit__column", "value"):
        columns.setdefault(item, {})[column] = value
    return columns


def _marked(dataset: Dataset, filed: Mapping[Place, str]) -> dict[Place, tuple[str, str]]:
    """People's newest values and their sources. The marks learn what the files say by now."""
    marks = Mark.objects.filter(edit__dataset=dataset).order_by("edit")
    fields = ("id", "item", "edit__column", "value", "edit__source", "filed")
    newest, outdated = {}, defaultdict(list)
    for pk, item, column, value, source, was in marks.values_list(*fields):
        newest[item, column] = (value, source)
        if (now := filed.get((item, column), "")) != was:
            outdated[now].append(pk)
    for now, pks in outdated.items():
        for some in batches(pks):
            Mark.objects.filter(id__in=some).update(filed=now)
    return newest


def write_labels(dataset: Dataset, cells: Mapping[Place, tuple[str, str]]) -> None:
    """Store each value with its source. An empty one removes the label."""
    emptied = defaultdict(list)
    for (item, column), (value, _) in cells.items():
        if not value:
            emptied[column].append(item)
    for column, ids in emptied.items():
        for some in batches(ids):
            Label.objects.filter(item__in=some, column=column).delete()
    Label.objects.bulk_create(
        (
            Label(dataset_id=dataset.pk, item_id=item, column=column, value=value, source=source)
            for (item, column), (value, source) in cells.items()
            if value
        ),
        update_conflicts=True,
        unique_fields=["item", "column"],
        update_fields=["value", "source"],
    )


def batches(keys: Sequence[Any]) -> Iterator[Sequence[Any]]:
    """As many at a time as one query may name."""
    return (keys[start : start + _BATCH] for start in range(0, len(keys), _BATCH))


def choose_default(dataset: Dataset, files: Iterable[items.Item] | None = None) -> None:
    """Store the column that a run takes when it names none."""
    if files is None:
        names = dict(dataset.items.exclude(kind__in=DESCRIBING).values_list("id", "name"))
        files = _as_files(names, dataset.labels.values_list("item", "column", "value")).values()
    chosen = ""
    with contextlib.suppress(InputError):
        chosen = default_label(list(files))
    Dataset.objects.filter(pk=dataset.pk).update(default_label=chosen)


def _as_files(
    names: Mapping[UUID, str], labels: Iterable[tuple[UUID, str, str]]
) -> dict[UUID, items.Item]:
    columns = _by_item(labels)
    return {pk: store.stored_item(name, "", columns[pk]) for pk, name in names.items()}


def _by_item(labels: Iterable[tuple[UUID, str, str]]) -> dict[UUID, dict[str, str]]:
    columns: dict[UUID, dict[str, str]] = defaultdict(dict)
    for item, column, value in labels:
        if value:
            columns[item][column] = value
    return columns


def _tables(rows: QuerySet[Item]) -> list[items.Item]:
    """As they came. Those of one folder come in no set order, so they go from the outside in."""
    tables = list(rows.filter(kind=LABEL_TABLE))
    came = {table.name.partition("/")[0]: table.created for table in tables}
    tables.sort(key=lambda t: (came[t.name.partition("/")[0]], t.name.count("/"), t.name))
    return [store.stored_item(**table.pinned()) for table in tables]


def _check_namesakes(rows: QuerySet[Item], columns: dict[str, dict[str, str]]) -> None:
    def has_row(name: str) -> bool:
        return bool(columns.get(name, {}).keys() - {FOLDER, SUBFOLDER})

    for name, sent_as in rows.exclude(sent_as="").values_list("name", "sent_as"):
        if has_row(sent_as) and not has_row(name):
            raise InputError(
                f"Two different files came as {sent_as}, so its row could mean either. Give {name} "
                "a row too, or remove one. Batches that share names need a folder each."
            )


def snapshot(dataset: Dataset, chosen: QuerySet[Item], dated: bool = False) -> list[dict[str, Any]]:
    """The name, hash, side files and labels of some of its items, as a run pins them.

    If `dated`, each has its time in a column too, spelt so that it has one meaning.
    """
    columns = _by_item(dataset.labels.values_list("item", "column", "value"))
    if dated:
        for pk, time in chosen.values_list("id", "time"):
            if time:
                columns[pk]["datetime"] = f"{time:%Y-%m-%d %H:%M:%S}"
    rows = chosen.order_by("name").only("name", "sha256", "sides")
    return [row.pinned() | {"columns": columns[row.pk]} for row in rows.iterator()]
