"""A blur kernel as a file: a table of weights, or a small grey picture."""

import re
from itertools import chain, pairwise
from pathlib import Path

import numpy as np

from ml.core import limits
from ml.core.errors import InputError
from ml.core.items import Item
from ml.formats.images import read_image
from ml.formats.kinds import kind_of
from ml.formats.numerals import readings
from ml.formats.rasters import stated_size
from ml.formats.tables import ENCODINGS, TextTable, read_table
from ml.formats.text import decode
from ml.restoration.steps import as_image

_NO_WEIGHTS = "holds no weights. Give a row of numbers for each row of pixels."


def read_kernel(item: Item) -> np.ndarray:
    """Weights that sum to 1, as the blur of one bright point at (height // 2, width // 2)."""
    try:
        weights = _of_picture(item) if kind_of(item.name) == "image" else _of_table(item)
        return _checked(weights, item.name)
    except InputError as error:
        raise InputError(str(error), "kernel") from error


def write_kernel(kernel: np.ndarray, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, kernel, "%.8g", ",")


def _of_picture(item: Item) -> np.ndarray:
    _check_size(stated_size(item)[::-1], item.name)
    picture = read_image(item)
    weights = as_image(picture.pixels).mean(2, dtype=float)
    if picture.alpha is not None:
        weights *= as_image(picture.alpha)[..., 0]
    border = np.concatenate([weights[0], weights[-1], weights[:, 0], weights[:, -1]])
    if border.min() == weights.max() > weights.min():
        raise InputError(f"{item.name} is dark on a light ground. Invert it: the trail is light.")
    return np.asarray(weights)


def _of_table(item: Item) -> np.ndarray:
    if item.path.stat().st_size > limits.KERNEL_BYTES:
        raise InputError(f"{item.name} is far too large for a kernel. Choose the kernel's file.")
    text = decode(item.path.read_bytes(), ENCODINGS) or ""
    if text.strip() and not any(map(str.isdigit, text)):
        raise InputError(f"{item.name} {_NO_WEIGHTS}")
    table = _one_column(text, item.name) or read_table(item, numeric=True)
    skipped_rows, skipped_columns = _numbering(table)
    rows = [row[skipped_columns:] for row in table.rows[skipped_rows:]]
    if not rows:
        raise InputError(f"{item.name} {_NO_WEIGHTS}")
    _check_size((len(rows), len(rows[0])), item.name)
    _check_unbroken(table, skipped_rows, skipped_columns, text)
    # The decimal mark is settled once for the whole table.
    lines = [line for line in table.lines[skipped_rows:] for _ in rows[0]]
    cells = list(chain(*rows))
    flat = TextTable(item.name, [""], [[cell] for cell in cells], lines, table.decimal)
    for cell, line in zip(cells, lines, strict=True):
        if not readings(cell):
            fault = f"{cell!r} is not a number" if cell else "a weight is missing"
            raise InputError(f"{item.name}, line {line}: {fault}. Write 0 where there is none.")
    return np.array(flat.read_numbers(cells, "weights"), float).reshape(len(rows), -1)


def _check_unbroken(table: TextTable, skipped_rows: int, skipped_columns: int, text: str) -> None:
    """The table reader leaves out empty rows and columns, which would shrink the blur."""
    lines, columns = table.lines[skipped_rows:], [p + 1 for p in table.places[skipped_columns:]]
    # Some programs on Windows put an empty line after every row.
    spaced = set(np.diff(lines)) == {2} and not re.search(r"^[,;\t|]+\s*$", text, re.MULTILINE)
    for is_line, numbers in ((True, [] if spaced else lines), (False, columns)):
        for before, after in pairwise(numbers):
            if after > before + 1:
                raise InputError(
                    f"{table.name}: {'line' if is_line else 'column'} {before + 1} has no weights. "
                    "Write 0 where there is none, or remove it."
                )


def _one_column(text: str, name: str) -> TextTable | None:
    """An upright kernel, which the table reader would refuse, or split at its decimal commas."""
    cells = {line: row.strip() for line, row in enumerate(text.splitlines(), 1) if row.strip()}
    if cells and all(
        readings(cell) and " " not in cell and ("," not in cell or cell.startswith("0,"))
        for cell in cells.values()
    ):
        return TextTable(name, [""], [[cell] for cell in cells.values()], list(cells))
    return None


def _numbering(table: TextTable) -> tuple[int, int]:
    """How many rows and columns only number the others, as pandas, R and spreadsheets write."""

    def counts(cells: list[str]) -> bool:
        return any(cells == [str(first + n) for n in range(len(cells))] for first in (0, 1))

    if not table.rows:
        return 0, 0
    (corner, *top), left = table.rows[0], [row[0] for row in table.rows]
    names = table.header if any(table.header) else [[], *table.above][-1]
    if len(names) == len(top) + 1:
        return 0, int(not names[0] and counts(left))
    if not corner and counts(top) and counts(left[1:]):
        return 1, 1
    # Whole weights such as 1, 2, 3 above others are data. Above fractions they are a header.
    fractions = any(not cell.isdigit() for cell in chain(*table.rows[1:]))
    return int(len(top) > 1 and counts([corner, *top]) and fractions), 0


def _check_size(shape: tuple[int, ...], name: str) -> None:
    if max(shape[:2]) > limits.KERNEL_PX:
        raise InputError(
            f"{name} is {shape[1]} × {shape[0]}, and a kernel's side is at most "
            f"{limits.KERNEL_PX} px. Crop it to the blur of one point."
        )


def _checked(weights: np.ndarray, name: str) -> np.ndarray:
    if not weights.any():
        raise InputError(f"{name} holds only zeros. A kernel is the blur of one bright point.")
    weights = weights / np.abs(weights).max()
    if weights.sum() < 0.5 * np.abs(weights).sum():
        raise InputError(
            f"{name} has large negative weights, as a sharpening or edge filter does. "
            "Give the blur itself, not its remedy."
        )
    return np.asarray(weights / weights.sum(), np.float32)
