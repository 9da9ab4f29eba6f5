"""Columns and comparisons that give SQLite's answers on PostgreSQL."""

from typing import Any

from django.db.backends.postgresql import base, operations, schema
from django.db.models import TextField
from django.db.models.fields.json import HasKeyLookup, KeyTransform

from webapp.database.storable import json_text

_USUAL = base.DatabaseWrapper
_TEXTS = ("CharField", "SlugField", "TextField")
_INTEGERS = ("IntegerField", "PositiveIntegerField")
_CELLS = ("value", "site")

# Lengths are for forms and serializers to check. jsonb would reorder keys and respell numbers.
DATA_TYPES = {
    **_USUAL.data_types,
    **dict.fromkeys((*_TEXTS, "JSONField"), "text"),
    **dict.fromkeys(_INTEGERS, "bigint"),
}
# Text sorts by code point, whichever locale the database was made with.
SUFFIXES = {**_USUAL.data_types_suffix, **dict.fromkeys(_TEXTS, 'COLLATE "C"')}
# SQLite's LIKE disregards the case of ASCII letters, and of no others.
_LIKE = ("contains", "startswith", "endswith")
OPERATORS = {
    **_USUAL.operators,
    **{prefix + name: 'ILIKE %s COLLATE "C"' for name in _LIKE for prefix in ("", "i")},
    "iexact": '= UPPER(%s COLLATE "C")',
}


class Operations(operations.DatabaseOperations):
    adapt_json_value = staticmethod(json_text)

    def integer_field_range(self, internal_type: str) -> Any:
        wide = internal_type.replace("Integer", "BigInteger")
        return super().integer_field_range(wide if internal_type in _INTEGERS else internal_type)

    def sql_flush(self, style: Any, tables: Any, **options: Any) -> list[str]:
        """TRUNCATE is slow for small tables, and refuses one that knox's unused table names."""
        if any(options.values()):
            return super().sql_flush(style, tables, **options | {"allow_cascade": True})
        return [f"DELETE FROM {self.quote_name(table)};" for table in tables]


class SchemaEditor(schema.DatabaseSchemaEditor):
    def _create_index_sql(self, model: Any, *, fields: Any = None, **options: Any) -> Any:
        """An index's entry holds at most 2,704 bytes, and a label table's cell may be longer."""
        kept = [f for f in fields or () if not (isinstance(f, TextField) and f.name in _CELLS)]
        return super()._create_index_sql(model, fields=kept, **options)  # type: ignore[misc]


def _value_at(key: Any, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
    document, params, path = key.preprocess_lhs(compiler, connection)
    return f"(({document})::jsonb #> %s)", (*params, path)


def _has_key(lookup: Any, compiler: Any, connection: Any) -> tuple[str, tuple[Any, ...]]:
    document, params = lookup.process_lhs(compiler, connection)
    return f"({document})::jsonb {lookup.postgres_operator} %s", (*params, lookup.rhs)


KeyTransform.as_postgresql = _value_at  # type: ignore[method-assign, assignment]
HasKeyLookup.as_postgresql = _has_key  # type: ignore[method-assign, assignment]
