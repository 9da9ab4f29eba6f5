"""Label columns for files, from their sub-folders and from label tables."""

import math
import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.runner import without_guard
from ml.formats.dates import is_time_column
from ml.formats.kinds import kind_of
from ml.formats.matching import FileFinder
from ml.formats.numerals import plain, readings
from ml.formats.tables import MISSING, TextTable, read_table
from ml.formats.text import fold, listed

FOLDER = "folder"
SUBFOLDER = "subfolder"
SPLIT_FOLDERS = {"train", "training", "test", "testing", "val", "valid", "validation"}
# A downloaded table has "stage (origin)" beside "stage". Such columns hold no labels.
REMARKS = ("origin", "suggested", "confidence")
_HOW_TO_LABEL = "Put each class in its own sub-folder, or add a labels.csv with file and label."

# In order of preference, as `_letters` spells them.
FILE_COLUMNS = (
    *("file", "filename", "filepath", "path", "relativepath", "dosya", "dosyaadi", "dosyayolu"),
    *("image", "imagename", "imagefile", "imagepath", "imageid", "img", "photo", "picture"),
    *("görüntü", "goruntu", "resim", "fotoğraf", "fotograf", "foto"),
)
LABEL_COLUMNS = (
    *("label", "labels", "class", "etiket", "sinif", "stage", "evre", "aşama", "dönem"),
    *("category", "kategori", "species", "tür"),
)


@dataclass(frozen=True)
class Labelling:
    """Each file's columns (empty cells left out), and what the user should know about them."""

    columns: dict[str, dict[str, str]]
    notes: list[str]


def is_label_table(name: str) -> bool:
    stem = posixpath.splitext(posixpath.basename(name))[0]
    return kind_of(name) == "table" and fold(stem) in ("labels", "labels.csv", "etiketler")


def column_key(text: str) -> str:
    """A column's name as it is stored and compared."""
    return fold(text)


def class_folders(names: Sequence[str]) -> list[str]:
    """Each name's folder at the level where folders first branch, or "" if it lies above that.

    Loose files higher up do not move that level, so adding one photo relabels no other.
    """
    folders = [tuple(name.split("/")[:-1]) for name in names]
    above = {parts[:depth] for parts in set(folders) for depth in range(len(parts))}
    shared = len(posixpath.commonprefix(list(set(folders) - above)))
    return [parts[shared] if len(parts) > shared else "" for parts in folders]


def assign_columns(
    names: Sequence[str], tables: Sequence[Item], folders: Sequence[str] | None = None
) -> Labelling:
    """Label the named files. Where tables disagree, the later one wins.

    `folders` gives each file's class folder, for a caller whose names do not show it.
    """
    files = [name for name in names if not is_label_table(name)]
    columns: dict[str, dict[str, str]] = {name: {} for name in names}
    for name, folder in zip(files, folders or class_folders(files), strict=True):
        if folder:
            columns[name][FOLDER] = folder
    own = {name: name.split("/")[-2] for name in files if columns[name] and "/" in name}
    if any(folder != columns[name][FOLDER] for name, folder in own.items()):
        for name, folder in own.items():
            columns[name][SUBFOLDER] = folder
    notes: list[str] = []
    finder = FileFinder(files if tables else [])
    without_row = dict.fromkeys(files if tables else [])
    for item in tables:
        table = read_table(item, is_file_heading)
        changed = []
        for name, values in _rows_by_file(table, finder, notes).items():
            if name not in without_row and columns[name] | values != values | columns[name]:
                changed.append(name)
            columns[name].update(values)
            without_row.pop(name, None)
        if changed:
            notes.append(f"{item.name} overrides another table's labels of {listed(changed)}.")
    if without_row:
        notes.append(f"Files with no row in a label table: {listed(list(without_row))}.")
    unify_spellings(columns.values())
    return Labelling(columns, notes)


def _letters(heading: str) -> str:
    return re.sub(r"[\W_]", "", fold(heading))


def _file_column(table: TextTable) -> int:
    """The column called `file`; else one that is full of file names; else one with a usual name."""
    headings = [_letters(heading) for heading in table.header]
    usual = [headings.index(name) for name in FILE_COLUMNS if name in headings]
    full = [
        place
        for place, heading in enumerate(table.header)
        if not kind_of(heading)
        and 2 * sum(bool(kind_of(row[place])) for row in table.rows) > len(table.rows)
    ]
    certain = [place for place in usual if place in full or headings[place] in FILE_COLUMNS[:2]]
    places = certain or (full if len(full) == 1 else usual)
    if not places:
        raise InputError(
            f"{table.name} has no column called 'file': its header reads {listed(table.header)}. "
            "Begin it with a row of column names, such as file,label, with 'file' above the names."
        )
    return places[0]


def is_file_heading(heading: str) -> bool:
    return _letters(heading) in FILE_COLUMNS


def names_files(table: TextTable) -> bool:
    """Whether it has a column of file names, as a table of labels must."""
    try:
        _file_column(table)
    except InputError:
        return False
    return True


def _rows_by_file(
    table: TextTable, finder: FileFinder, notes: list[str]
) -> dict[str, dict[str, str]]:
    place = _file_column(table)
    keys = {i: column_key(text) for i, text in enumerate(table.header) if text and i != place}
    remarks = {f"{key} ({remark})" for key in keys.values() for remark in REMARKS}
    keys = {index: without_guard(key) for index, key in keys.items() if key not in remarks}
    spellings = {index: column_spellings(table, index, notes) for index in keys}
    folder = posixpath.dirname(table.name)
    matches = [finder.find(without_guard(row[place]), folder) for row in table.rows]
    strongest: dict[str, float] = defaultdict(float)
    for match in matches:
        if len(match.names) == 1:
            strongest[match.names[0]] = max(strongest[match.names[0]], match.strength)
    found: dict[str, dict[str, str]] = {}
    first_lines: dict[str, int] = {}
    unmatched = []
    for line, row, (names, strength) in zip(table.lines, table.rows, matches, strict=True):
        if len(names) > 1 and strength == math.inf:
            raise InputError(
                f"{table.name}, line {line}: {row[place]!r} could be any of {listed(names)}. "
                "Write the file's folder and extension too."
            )
        if len(names) != 1 or strength < strongest[names[0]]:
            unmatched.append(f"{row[place]!r} on line {line}")
            continue
        values = found.setdefault(names[0], {})
        first_line = first_lines.setdefault(names[0], line)
        for index, key in keys.items():
            if row[index] not in spellings[index]:
                continue
            value = spellings[index][row[index]]
            earlier = values.setdefault(key, value)
            if earlier != value and _value_key(earlier) != _value_key(value):
                raise InputError(
                    f"{table.name}: {key!r} of {names[0]} is {earlier!r} on line {first_line} and "
                    f"{value!r} on line {line}. Keep one row for a file, and one column of a name."
                )
    notes.extend(table.notes)
    if unmatched:
        notes.append(f"Rows of {table.name} that match no file: {listed(unmatched)}.")
    return found


def column_spellings(table: TextTable, index: int, notes: list[str]) -> dict[str, str]:
    """How to store each value of a column. Those that mean "no value" are left out."""
    texts = {row[index] for row in table.rows} - {""}
    if missing := sorted(texts & MISSING):
        notes.append(f"{table.name}: {listed(missing)} in {table.header[index]!r} counts as empty.")
    texts -= MISSING
    numeric = all(map(readings, texts))
    return {text: plain(text) if numeric else without_guard(text) for text in texts}


def _value_key(value: str) -> str:
    """Leading zeros are dropped, as a spreadsheet drops them."""
    return re.sub(r"^0+(?=\d+$)", "", fold(plain(value)))


def unify_spellings(rows: Iterable[dict[str, str]]) -> None:
    """Give values that differ only in case, spacing or number format their commonest spelling."""
    rows = list(rows)
    counts = Counter(pair for row in rows for pair in row.items())
    groups: dict[tuple[str, str], list[str]] = defaultdict(list)
    for key, value in sorted(counts, key=lambda pair: (-counts[pair], pair[1].swapcase())):
        groups[key, _value_key(value)].append(value)
    chosen = {}
    for (key, _), values in groups.items():
        # "kır" and "kir" are two words. Only a capital I can stand for either letter.
        distinct = len({_dots(value) for value in values if "I" not in value}) > 1
        commonest: dict[str, str] = {}
        for value in values:
            chosen[key, value] = commonest.setdefault(_dots(value) if distinct else "", value)
    for row in rows:
        row.update({key: chosen[key, value] for key, value in row.items()})


def usual_spelling(value: str, known: Iterable[str]) -> str:
    """The one of `known` that a label table would take `value` for, or else `value`."""
    rows = [{"": text} for text in (*known, value) if _value_key(text) == _value_key(value)]
    spelt = [row[""] for row in rows]
    unify_spellings(rows)
    return spelt[rows.index(rows[-1])]


def _dots(value: str) -> str:
    return re.sub("[^ıIiİ]", "", value).replace("I", "ı").replace("İ", "i")


def column_names(items: Sequence[Item]) -> list[str]:
    return sorted({key for item in items for key, value in item.columns.items() if value})


def column_values(items: Sequence[Item], column: str, field: str) -> list[str]:
    """Each item's value, or "". `field` is the parameter that named the column."""
    known = column_names(items)
    key = next((key for key in known if column_key(key) == column_key(column)), None)
    if key is None:
        mend = f"Choose from: {', '.join(known)}." if known else _HOW_TO_LABEL
        raise InputError(f"No file has a value in a column called {column!r}. {mend}", field)
    return [item.columns.get(key, "") for item in items]


def default_label(items: Sequence[Item], group: str = "") -> str:
    """The column that holds the classes, when the user names none. Where in doubt, it asks."""
    known = [key for key in column_names(items) if key != column_key(group)]
    usual = [key for key in LABEL_COLUMNS if key in known]
    if usual:
        # Beside a confidence, a label is some model's guess.
        return min(usual, key=lambda key: key == "label" and "confidence" in known)
    others = [k for k in known if k not in (FOLDER, SUBFOLDER, "group") and not is_time_column(k)]
    likely = [*_folder_levels(items, known), *(others if len(others) == 1 else [])]
    if likely and all(_divides_alike(items, likely[-1], key) for key in likely):
        return likely[-1]
    if not known:
        raise InputError(f"The files have no labels. {_HOW_TO_LABEL}", "label")
    values = {key: sorted({item.columns.get(key, "") for item in items} - {""}) for key in known}
    choices = "; ".join(f"{key} ({listed(values[key], 3)})" for key in likely or known[:20])
    raise InputError(f"Say which column holds the classes, as `label`: {choices}.", "label")


def _folder_levels(items: Sequence[Item], known: Sequence[str]) -> list[str]:
    """may/bare beside june/bare looks just like bare/plot1 beside full/plot1."""
    levels = [key for key in (FOLDER, SUBFOLDER) if key in known]
    if len(levels) < 2:
        return levels
    pairs = {(i.columns.get(FOLDER, ""), i.columns.get(SUBFOLDER)) for i in items} - {("", None)}
    if {fold(folder) for folder, _ in pairs} <= SPLIT_FOLDERS:
        return [SUBFOLDER]
    return levels if len({own for _, own in pairs}) < len(pairs) else [FOLDER]


def _divides_alike(items: Sequence[Item], one: str, other: str) -> bool:
    pairs = {(item.columns.get(one), item.columns.get(other)) for item in items}
    return len(pairs) == len({a for a, _ in pairs}) == len({b for _, b in pairs})
