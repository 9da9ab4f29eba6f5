"""Finding rows by the words in them, whatever the case and the accents: "isik" finds "IŞIK".

SQLite's own LIKE knows only the case of ASCII, so it is given these functions instead.
PostgreSQL cannot call them, and its rules of case depend on its locale. It hands over the texts.
"""

import json
from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

from django.db import connection
from django.db.models import BooleanField, F, Func, Model, QuerySet, TextField, Value
from django.db.models.functions import Cast

from ml.formats.text import bare, fold

M = TypeVar("M", bound=Model)

RUN_TEXTS = (
    *("number", "operation", "experiment__name", "dataset_name"),
    *("summary", "error", "note"),
)
RUN_DOCUMENTS = ("tags", "params", "param_files")


def matching(
    rows: QuerySet[M], query: str, texts: tuple[str, ...], documents: tuple[str, ...] = ()
) -> QuerySet[M]:
    """The rows that have every word of `query` in one of these text or JSON fields."""
    if connection.vendor != "sqlite":
        words, split = bare(query), len(texts)
        return _sifted(
            rows,
            (*texts, *documents),
            lambda *held: _finds(words, *held[:split], *map(_spelt, held[split:])),
        )
    spelt = [Func(F(name), function="mercek_spelt") for name in documents]
    places = [*map(F, texts), *spelt]
    found = Func(Value(bare(query)), *places, function="mercek_finds", output_field=BooleanField())
    return rows.filter(found)


def tagged(runs: QuerySet[M], tag: str) -> QuerySet[M]:
    if connection.vendor != "sqlite":
        return _sifted(runs, ("tags",), lambda tags: _tagged(tags, fold(tag)))
    has = Func(F("tags"), Value(fold(tag)), function="mercek_tagged", output_field=BooleanField())
    return runs.filter(has)


def _sifted(rows: QuerySet[M], fields: tuple[str, ...], keep: Callable[..., bool]) -> QuerySet[M]:
    texts = (Cast(name, TextField()) for name in fields)
    held = rows.order_by().prefetch_related(None).values_list("pk", *texts)
    return rows.filter(pk__in=[pk for pk, *values in held.iterator() if keep(*values)])


def teach(connection: Any, **signal: Any) -> None:
    if connection.vendor != "sqlite":
        return
    for name, function in {"finds": _finds, "spelt": _spelt, "tagged": _tagged}.items():
        connection.connection.create_function(f"mercek_{name}", -1, function, deterministic=True)


_bare = lru_cache(maxsize=1024)(bare)  # most rows repeat their neighbours' names


def _finds(query: str, *texts: str | int) -> bool:
    text = " ".join([_bare(str(one)) for one in texts])
    return all(word in text for word in query.split())


@lru_cache(maxsize=1024)
def _spelt(document: str) -> str:
    """Tags as words, and settings as `name=value`, with a file by its name."""
    held = json.loads(document)
    if isinstance(held, list):
        return " ".join(held)
    values = (value.get("name") if isinstance(value, dict) else value for value in held.values())
    return " ".join(f"{name}={value}" for name, value in zip(held, values, strict=True))


def _tagged(tags: str, tag: str) -> bool:
    return tags != "[]" and tag in map(fold, json.loads(tags))
