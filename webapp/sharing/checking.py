"""Checking an archive's rows, and giving them new ids.

A fault is a ValueError, or whatever a value of the wrong shape raises.
"""

import json
import re
import uuid
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from functools import cache, partial
from pathlib import Path
from typing import Any

from django.db.models import CharField, IntegerField, JSONField, TextField, UUIDField

from ml.core import limits
from ml.core.errors import InputError
from ml.core.jsontext import parse_json
from ml.core.runner import RESULT_NAME
from webapp import store
from webapp.accounts.models import Project, User
from webapp.datasets.models import Item, Rejection
from webapp.experiments.models import UNFINISHED, Run
from webapp.revisions import Revised
from webapp.rigs.models import Rig
from webapp.sharing.archive import ROWS, carried_fields, is_carried, pinned_files, with_sides
from webapp.sharing.results import check_result
from webapp.sharing.tables import Row, Table, is_counted, keys, tables

_ESCAPES = re.compile(r"^$|^/|^[A-Za-z]:/|[\\\x00-\x1f]|(^|/)\.\.(/|$)")
# Our figures' text is escaped, and their templates have only these tags.
_MARKUP = re.compile(r"<(?!br>|/?extra>|[\d =])")
_fields = cache(carried_fields)


class Checker:
    def __init__(self, user: Any, folder: Path, sizes: dict[str, int]) -> None:
        """`folder` has the rows, and a verified file for each hash in `sizes`."""
        self._user, self._folder, self._sizes = user, folder, sizes
        self.used: set[str] = set()
        self._lists: set[str] = set()
        self._ids: dict[Table, set[Any]] = defaultdict(set)
        self._new_ids: dict[str, str] = defaultdict(lambda: str(uuid.uuid4()))
        named = {key.related_model for table in tables().values() for key in keys(table)}
        for table, row in self._read():
            pk = row[table._meta.pk.attname]
            if table in named:
                self._ids[table].add(pk)
            if isinstance(table._meta.pk, UUIDField):
                self._new_ids[str(pk)] = str(uuid.uuid4())
        if len(self._ids[Project]) != 1:
            raise ValueError("it does not hold one project")
        self.project_id = self._new_ids[next(iter(self._ids[Project]))]

    def _read(self) -> Iterator[tuple[Table, Row]]:
        with (self._folder / ROWS).open("rb") as file:
            for line in iter(partial(file.readline, limits.EXPORTED_ROW_BYTES), b""):
                if len(line) == limits.EXPORTED_ROW_BYTES and not line.endswith(b"\n"):
                    raise ValueError(f"a row is over {len(line) // limits.MB} MB")
                label, row = parse_json(line)
                table = tables().get(label)
                if not (table and is_carried(table)):
                    raise _unknown(label)
                for name in row.keys() - _fields(table).keys():
                    raise _unknown(f"{label}.{name}")
                yield table, row

    def rows(self) -> Iterator[tuple[Table, Row]]:
        written: set[Table] = set()
        for table, sent in self._read():
            written.add(table)
            row = {name: self._value(field, sent) for name, field in _fields(table).items()}
            for key in keys(table):
                if is_counted(key.related_model) and key.related_model not in written:
                    raise ValueError("its rows are out of order")
            self._check_files(pinned_files(table, row))
            self._check_meaning(table, row)
            yield table, row

    def _value(self, field: Any, row: Row) -> Any:
        """A field that an older archive lacks has its default."""
        value = row[field.attname] if field.attname in row else field.get_default()
        where = f"{field.model._meta.label_lower}.{field.name}"
        if value is None:
            if not field.null:
                raise ValueError(f"{where} is missing")
            return None
        if field.related_model is User:  # nothing is put in the name of anyone else here
            return self._user.pk if value == self._user.username else None
        if field.is_relation:
            if value not in self._ids[field.related_model]:
                raise ValueError(f"{where} names a row that it does not hold")
            return value if is_counted(field.related_model) else self._new_ids[value]
        if isinstance(field, UUIDField):
            return self._new_ids[str(value)]
        if isinstance(field, JSONField):
            if not isinstance(value, type(field.get_default()) if field.has_default() else dict):
                raise ValueError(f"{where} has the wrong form")
            return self._renamed(value)
        if isinstance(field, CharField | TextField) and not isinstance(value, str):
            raise ValueError(f"{where} is not text")
        value = field.to_python(value)
        if isinstance(field, IntegerField):
            field.run_validators(value)
        elif field.choices and not (field.blank and value == ""):
            field.validate(value, None)
        return value

    def _renamed(self, value: Any) -> Any:
        """A run's settings, for one, name its model and items by id."""
        if isinstance(value, dict):
            return {key: self._renamed(one) for key, one in value.items()}
        if isinstance(value, list):
            return [self._renamed(one) for one in value]
        return self._new_ids.get(value, value) if isinstance(value, str) else value

    def _check_files(self, files: list[dict[str, Any]]) -> None:
        """Knowing a hash must not be enough to be handed another project's file."""
        for file in with_sides(files):
            size = self._sizes.get(file["sha256"])
            if size is None:
                raise ValueError(f"it names the file {file['sha256']}, but does not hold it")
            if file.get("size", size) != size:
                raise ValueError(f"it gives a wrong size for the file {file['sha256']}")
            self.used.add(file["sha256"])

    def _check_meaning(self, table: Table, row: Row) -> None:
        if table is Run:
            self._check_run(Run(**row))
        elif table is Item:
            _check_names([row])
            taken = row["info"].get("taken")  # an odd one stops the reader of everyone's uploads
            if taken and datetime.fromisoformat(taken).tzinfo:
                raise ValueError(f"the time of {row['name']} is not a camera's")
        elif table is Rejection and row["sha256"]:  # a side file would make it an item
            _check_names([row])
        elif table is Rig:
            Rig(**row).config()
        elif issubclass(table, Revised):
            table.FORM.model_validate(row["document"])

    def _check_run(self, run: Run) -> None:
        if run.state in UNFINISHED:
            raise ValueError("it holds a run that would start by itself")
        _check_names([{"name": name} for name in (*run.outputs, *run.param_files)])
        # A model's name is free text, and never a path.
        models = run.declared.params_of_kind("model") if run.declared else list(run.param_files)
        _check_names([file for name, file in run.param_files.items() if name not in models])
        if run.inputs not in self._lists:
            self._lists.add(run.inputs)
            self._check_inputs(run.inputs)
        if stored := run.outputs.get(RESULT_NAME):
            result = self._read_json(stored["sha256"])
            check_result((self._folder / stored["sha256"]).read_bytes(), run.outputs, str(run))
            for figure in result.get("figures", []):
                if _has_markup([figure["data"], figure["layout"]]):
                    raise ValueError(f"a figure of {run} holds markup")

    def _read_json(self, sha256: str) -> Any:
        """In UTF-8 alone, as freeing the disk reads it."""
        if self._sizes[sha256] > limits.TABLE_BYTES:
            raise ValueError("a run's result or list of inputs is too long")
        return json.loads((self._folder / sha256).read_text("utf-8"))

    def _check_inputs(self, sha256: str) -> None:
        inputs = self._read_json(sha256)
        if not isinstance(inputs, list):
            raise ValueError("a run's inputs are no list")
        self._check_files(inputs)
        _check_names(inputs)
        for entry in inputs:
            store.stored_item(**entry)


def _check_names(files: list[dict[str, Any]]) -> None:
    """Operations and zips make paths of them."""
    for file in with_sides(files):
        if _ESCAPES.search(file["name"]):
            raise ValueError(f"the name {file['name']!r} leads out of its folder")


def _has_markup(part: Any) -> bool:
    """Plotly would render it, links too. It is given the names of `pictures`, but shows none."""
    if isinstance(part, dict):
        return any(map(_has_markup, (part | {"pictures": None}).values()))
    if isinstance(part, list):
        return any(map(_has_markup, part))
    return isinstance(part, str) and bool(_MARKUP.search(part))


class Unknown(InputError):
    """Its message follows the archive's name."""


def _unknown(name: str) -> Unknown:
    return Unknown(
        f"holds {name[:100]!r}, which this Mercek does not import. "
        "If it comes from a newer one, upgrade this server."
    )
