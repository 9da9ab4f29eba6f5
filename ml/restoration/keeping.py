"""A run's restored pictures as the next run's input, under their sources' labels."""

import io
from collections.abc import Mapping, Sequence
from contextlib import suppress

from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.result import Table
from ml.core.runner import write_rows
from ml.formats.labels import FOLDER, SUBFOLDER
from ml.restoration.pairing import COLUMNS, pairs_by_column, pairs_by_name


def labelled_pairs(inputs: Sequence[Item]) -> dict[Item, Item]:
    """{picture: reference}, or nothing if the column holds something else than files."""
    with suppress(InputError):  # restoration.measure says what is wrong, to those who need it
        return pairs_by_column(inputs)
    return {}


def label_table(sources: Mapping[str, Item], pairs: Mapping[Item, Item]) -> Table | None:
    """Labels for {new name: source}, if there are any. References go by their new names too."""
    columns = dict.fromkeys(column for item in sources.values() for column in item.columns)
    written = [column for column in columns if column not in (FOLDER, SUBFOLDER)]
    names, rows = {item: name for name, item in sources.items()}, []
    for name, item in sources.items():
        values = dict(item.columns)
        if item in pairs:
            values[next(column for column in COLUMNS if values.get(column))] = names[pairs[item]]
        rows.append([name, *(values.get(column, "") for column in written)])
    return Table("labels", "Labels", ["file", *written], rows) if written else None


def labelled_pictures(restored: Mapping[Item, Item]) -> tuple[dict[str, Item], str]:
    """For {input: output}: the pictures by name, and the text of their labels.csv, if any.

    A picture that is another's reference stays as it came, or measuring would compare the
    restored copy with a restored truth.
    """
    pairs, references = labelled_pairs(list(restored)), set[Item]()
    with suppress(InputError):
        references = set((pairs or pairs_by_name(list(restored))).values())
    pictures = {item.name: item for item in sorted(references, key=lambda item: item.name)}
    sources = dict(pictures)
    for source, output in restored.items():
        if source not in references:
            name = output.name.partition("/")[2]  # in its source's folder, which may be its class
            name = output.name if name in pictures else name
            pictures[name], sources[name] = output, source
    text = io.StringIO()
    if table := label_table(sources, pairs):
        write_rows(table, text)
    return pictures, text.getvalue()
