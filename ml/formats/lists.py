"""The layout of a list of numbers, which may lack a header and have spaces between its columns."""

from collections import Counter
from collections.abc import Callable, Sequence

from ml.core.errors import InputError
from ml.formats.numerals import angle, readings

Rows = Sequence[Sequence[str]]


def is_number(cell: str) -> bool:
    return not cell.endswith(",") and bool(readings(cell) or angle(cell))


def _numbers(cells: Sequence[str]) -> int:
    return sum(map(is_number, cells))


def find_delimiter(split: Callable[[str], Rows]) -> str:
    """The one that yields the most numbers. Commas and spaces also come inside numbers."""
    counts = {
        mark: [_numbers(cells) for cells in split(mark) if not cells[0].startswith("#CRS")]
        for mark in "\t;|, "
    }
    for mark in "\t;|":
        if 2 * sum(count > 1 for count in counts[mark]) > len(counts[mark]):
            return mark
    return max(counts, key=lambda mark: sum(count for count in counts[mark] if count > 1))


def find_start(rows: Rows, is_heading: Callable[[str], bool]) -> tuple[int, bool]:
    """The index of the header and True, or of the first row of numbers and False."""
    named = [sum(is_heading(cell.lstrip("# ")) for cell in cells) for cells in rows]
    headers = [i for i, cells in enumerate(rows) if named[i] > 1 and _numbers(cells) < 2]
    if headers:
        return max(headers, key=named.__getitem__), True
    width = Counter(len(cells) for cells in rows).most_common(1)[0][0]
    for index, cells in enumerate(rows):
        if _numbers(cells) > 1 and (not cells[0].startswith("#") or len(cells) == width):
            above = rows[index - 1] if index else [""]
            if sum(map(bool, above)) >= _numbers(cells) and not above[0].startswith("#"):
                return index - 1, True  # of names that the caller does not know
            return index, False
    raise InputError("has no row with two numbers. Each row needs a point's coordinates.")


def check_spaced(header: Sequence[str] | None, rows: Rows, lines: Sequence[int]) -> None:
    """Between spaces, a name of two words or an empty cell would shift the columns unseen."""
    first = None
    for line, cells in zip(lines, rows, strict=True):
        places = [place for place, cell in enumerate(cells) if is_number(cell) and place]
        if len(places) < 2 or cells[0].startswith("#"):
            continue
        first = first or places
        if places != first or (header and sum(map(bool, header)) != sum(map(bool, cells))):
            raise InputError(
                f"has spaces between its columns, and line {line} does not match the first line. "
                "Give every row each value, and names of one word; or use tabs or semicolons."
            )
