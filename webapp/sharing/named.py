"""Which stored files the rows name."""

import hashlib
import re
from collections.abc import Mapping

from django.db.models import JSONField, QuerySet, TextField
from django.db.models.functions import Cast

from webapp import store
from webapp.datasets.models import Dataset, Upload
from webapp.experiments.models import Event, Run
from webapp.sharing.models import Binned, Import
from webapp.sharing.tables import Table, tables
from webapp.storage.faults import Damaged

HASH = re.compile("[0-9a-f]{64}")
LISTS = {Run: "inputs", Binned: "files"}  # fields that name a stored list of further hashes
NAME_NO_FILES = (Dataset, Event)


def mentioned(found: Mapping[Table, QuerySet]) -> set[str]:
    """Whatever looks like a hash in those rows, so that a new field is heeded without a word."""
    hashes: set[str] = set()
    for table, rows in found.items():
        for field in () if table in NAME_NO_FILES else table._meta.concrete_fields:
            if isinstance(field, JSONField) or field.max_length == 64:
                texts = rows.order_by().values_list(Cast(field.name, TextField()), flat=True)
                named = {one for text in texts.iterator() for one in HASH.findall(text or "")}
                hashes |= named
                for listing in named if LISTS.get(table) == field.name else ():
                    hashes |= _listed(listing)
    return hashes


def _listed(sha256: str) -> set[str]:
    """Read with no local copy, for which a full disk has no room."""
    try:
        with store.stream(store.blob_key(sha256)) as file:
            content = file.read()
    except FileNotFoundError:  # freed since, with its row
        return set()
    if hashlib.sha256(content).hexdigest() != sha256:  # its files would pass for unneeded
        raise Damaged.of(sha256)
    return set(HASH.findall(content.decode()))


def hashes() -> set[str]:
    """The bin is read before and after, since rows may move in or out meanwhile."""
    needed: set[str] = set()
    for some in ([Binned], tables().values(), [Binned]):
        needed |= mentioned({table: table._base_manager.all() for table in some})
    return needed


def parts() -> set[str]:
    lists = (table._base_manager.values_list("parts", flat=True) for table in (Upload, Import))
    return {key for rows in lists for keys in rows.iterator() for key in keys}
