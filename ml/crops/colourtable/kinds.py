"""The kind of file that holds dated colours. The web process loads this."""

from typing import Any

from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.operation import FileKind
from ml.crops.colourtable import headings
from ml.formats.labels import LABEL_COLUMNS, is_label_table, names_files
from ml.formats.tables import read_table


def _inspect(item: Item) -> tuple[dict[str, Any], bytes | None]:
    from ml.crops.colourtable.reading import describe

    return describe(item), None


def holds_colours(item: Item) -> bool:
    """A table of colours, or one that labels dates rather than files."""
    try:
        table = read_table(item, headings.is_expected)
    except InputError:
        return False
    if not (headings.date_column(table) or headings.year_and_day(table.header)):
        return False
    if headings.colour_columns(table.header):
        return True
    stages = headings.find(table.header, LABEL_COLUMNS)
    predicted = headings.find(table.header, ["confidence"])
    return bool(is_label_table(item.name) or (stages and not predicted)) and not names_files(table)


COLOURS = FileKind("colours", (), _inspect, claims=holds_colours)
