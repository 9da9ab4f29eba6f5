"""A run's restored pictures as the next run's input, under their sources' labels."""

import csv
import io
from collections.abc import Mapping
from contextlib import suppress

from ml.core.errors import InputError
from ml.core.items import Item
from ml.formats.labels import FOLDER, SUBFOLDER
from ml.restoration.pairing import pairs_by_column, pairs_by_name


def labelled_pictures(restored: Mapping[Item, Item]) -> tuple[dict[str, Item], str]:
    """For {input: output}: the pictures by name, and the text of their labels.csv, if any.

    A picture that is another's reference stays as it came, or measuring would compare the
    restored copy with a restored truth.
    """
    references: set[Item] = set()
    with suppress(InputError):  # restoration.measure says what is wrong, to those who need it
        inputs = list(restored)
        references = set((pairs_by_column(inputs) or pairs_by_name(inputs)).values())
    pictures = {item.name: item for item in sorted(references, key=lambda item: item.name)}
    sources = dict(pictures)
    for source, output in restored.items():
        if source not in references:
            name = output.name.partition("/")[2]  # in its source's folder, which may be its class
            name = output.name if name in pictures else name
            pictures[name], sources[name] = output, source
    return pictures, _label_table(sources)


def _label_table(sources: Mapping[str, Item]) -> str:
    columns = dict.fromkeys(column for item in sources.values() for column in item.columns)
    written = [column for column in columns if column not in (FOLDER, SUBFOLDER)]
    text = io.StringIO()
    table = csv.DictWriter(text, ["file", *written], extrasaction="ignore")
    table.writeheader()
    table.writerows({**item.columns, "file": name} for name, item in sources.items())
    return text.getvalue() if written else ""
