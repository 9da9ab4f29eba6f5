import contextlib
import io
import zipfile
from datetime import datetime, time

import pytest

from ml.core import limits
from ml.core.errors import InputError
from ml.formats.tables import read_table

PLAIN = "dosya,sınıf,boy\nığ.jpg,çıkış,1.5\nİş.jpg,olgun,2.25\n"
TURKISH = PLAIN.replace(",", ";").replace("1.5", "1,5").replace("2.25", "2,25")
SAVED = {
    "plain": PLAIN,
    "bom": PLAIN.encode("utf-8-sig"),
    "windows-1254": TURKISH.replace("\n", "\r\n").encode("cp1254"),
    "utf-16 tabs": PLAIN.replace(",", "\t").encode("utf-16"),
    "old mac": PLAIN.replace("\n", "\r"),
    "sep line": "sep=!\n" + PLAIN.replace(",", "!"),
    "titles": "Trial 3, north, 2024\nBy:;Ayşe\n\n" + TURKISH,
    "padded title": "Trial 3,,\n,,\n" + PLAIN + ",,\n \n",
    "comments": "# site: a, b, c\n#\n" + PLAIN + "# end, really\n",
    "empty columns": "".join(f",{line},,\n" for line in PLAIN.splitlines()),
    "spaces": PLAIN.replace(",", "\u00a0, ").replace("olgun\u00a0", '"olgun"'),
    "decomposed": PLAIN.replace("ş", "s\u0327"),
    "joined": PLAIN.replace("İş", "dosya,sınıf,boy\nİş"),
}


def is_file(text):
    return text.lower() in ("dosya", "file")


@pytest.mark.parametrize("hint", [(), (is_file,)], ids=["by shape", "by name"])
@pytest.mark.parametrize("way", SAVED)
def test_a_table_is_the_same_however_it_was_saved(item, way, hint):
    table = read_table(item(SAVED[way]), *hint)
    assert table.header == ["dosya", "sınıf", "boy"]
    assert [row[:2] for row in table.rows] == [["ığ.jpg", "çıkış"], ["İş.jpg", "olgun"]]
    assert table.numbers("BOY") == [1.5, 2.25]


def test_lines_are_counted_as_an_editor_counts_them(item):
    table = read_table(item('Title\n\na,b\n1,"two\nlines"\n\n#3,4\n5\n'))
    assert table.lines == [4, 7, 8]
    assert table.rows == [["1", "two lines"], ["#3", "4"], ["5", ""]]


def test_an_expected_name_above_or_below_the_header_does_not_mislead(item):
    table = read_table(item("File,trial.xlsx\nfile,kind\na,file\nb,rasp\n"), is_file)
    assert (table.header, len(table.rows)) == (["file", "kind"], 2)


@pytest.mark.parametrize(
    ("text", "numbers"),
    [
        ("x;y\n1.234,5;a\n1.234;b\n−2 000;c\nNA;d", [1234.5, 1234, -2000, None]),
        ('x,y\n"1,234.5",a\n"1,234",b\n1e-3,c\n,d', [1234.5, 1234, 0.001, None]),
        ("x;y\n1,234;0,5", [1.234]),
        ("x,y\n1.234,a", [1.234]),
        ("x;y\n1,5;a\n2.5;b", [1.5, 2.5]),
    ],
)
def test_the_decimal_mark_is_settled_by_the_other_values(item, text, numbers):
    assert read_table(item(text)).numbers("x") == numbers


def test_an_ambiguous_number_is_asked_about_unless_the_mark_is_given(item):
    table = read_table(item("x;y\n7;a\n1.234;b", "p.csv"))
    with pytest.raises(InputError, match=r"p.csv, line 3: '1.234' .* 1.234 or 1234"):
        table.numbers("x")
    assert table.numbers("x", decimal=",") == [7, 1234]
    with pytest.raises(InputError, match=r"line 2: 'a' .* not a number"):
        table.numbers("y")
    with pytest.raises(InputError, match="columns are: x, y"):
        table.numbers("z")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("\n \n", "is empty"),
        ("1,2\n3,4", "no header"),
        ('file,b\na,"open\nc,d\n', "line 2 .* never closed"),
        ("file,b\na,1\nc,2,5\nd,3", "more values on line 3"),
        (b"\x89PNG\0\0\0\x81", "not text"),
        (b"\xd0\xcf\x11\xe0....", "old .xls"),
        (b"PK\3\4....", "damaged"),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(item, content, cause):
    with pytest.raises(InputError, match=f"^t.csv .*{cause}"):
        read_table(item(content, "t.csv"), is_file)


def test_workbook_cells_read_as_the_spreadsheet_shows_them(item, xlsx):
    row = [7.0, 0.1 + 0.2, datetime(2024, 3, 1), datetime(2024, 3, 1, 9, 5), time(9, 5), True]
    table = read_table(item(xlsx({"s": [["Title"], [], list("abcdef"), row]})))
    assert table.rows == [["7", "0.3", "2024-03-01", "2024-03-01T09:05:00", "09:05:00", "TRUE"]]
    assert table.lines == [4]


def test_the_sheet_with_the_expected_name_is_read_and_the_others_are_named(item, xlsx):
    def hide(book):
        book["old"].sheet_state = "hidden"

    sheets = {
        "about": [["key", "value"]] + [["a", "b"]] * 5,
        "old": [["file", "x"], ["a", "old"]],
        "data": [["file", "x"], ["a", "new"]],
    }
    table = read_table(item(xlsx(sheets, hide), "l.xlsx"), is_file)
    assert table.rows == [["a", "new"]]
    assert table.notes == ["l.xlsx: the sheet 'data' was read, and 'about' was not."]


def test_a_cell_merged_downwards_fills_its_rows(item, xlsx):
    rows = [["file", "x"], ["a", "bare"], ["b"], ["c"]]
    data = xlsx({"s": rows}, lambda book: book["s"].merge_cells("B2:B3"))
    assert read_table(item(data), is_file).column("x") == ["bare", "bare", ""]


def test_a_workbook_that_unpacks_to_too_much_is_refused(item, monkeypatch):
    monkeypatch.setattr(limits, "TABLE_BYTES", limits.MB)
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(2 * limits.MB))
    with pytest.raises(InputError, match="unpacks to over 1 MB"):
        read_table(item(file.getvalue()))


@pytest.mark.parametrize("limit", ["TABLE_BYTES", "TABLE_ROWS", "TABLE_COLUMNS", "TABLE_CELLS"])
def test_each_limit_holds(item, monkeypatch, limit):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(InputError, match="Split it"):
        read_table(item(PLAIN))


def test_a_damaged_table_gives_only_input_errors(item, xlsx, mutations):
    for sample in (TURKISH.encode(), SAVED["utf-16 tabs"], xlsx({"s": [["a", "boy"], [1, 2]]})):
        for data in mutations(sample, 80):
            with contextlib.suppress(InputError):
                read_table(item(data)).numbers("boy")
