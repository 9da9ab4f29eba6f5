import contextlib
import csv
from datetime import datetime

import pytest

from ml.core.errors import InputError
from ml.core.items import Item
from ml.formats.labels import (
    assign_columns,
    column_key,
    column_values,
    default_label,
    is_label_table,
)

NAMES = ["tray/bare/ış.jpg", "tray/bare/1.jpg", "tray/full/1.jpg"]


@pytest.fixture
def label(item):
    return lambda text, names=NAMES: assign_columns(names, [item(text, "tray/labels.csv")])


def having(*columns):
    return [Item(f"{n}.jpg", "", None, values) for n, values in enumerate(columns)]


def test_label_tables_are_known_by_name():
    assert all(map(is_label_table, ["labels.csv", "a/LABELS.XLSX", "Labels.tsv", "labels.csv.txt"]))
    assert not any(map(is_label_table, ["labels.jpg", "notes.csv", "labels/a.csv"]))


def test_a_column_name_is_the_same_in_turkish_and_english_capitals():
    assert {column_key(text) for text in (" Sınıf ", "SINIF", "sinif")} == {"sinif"}
    assert {column_key(text) for text in ("TARİH", "TARIH", "tarih")} == {"tarih"}


@pytest.mark.parametrize("root", ["", "tray/", "2024/tray/"])
def test_the_class_folder_is_the_first_that_the_files_do_not_share(root):
    names = [root + name for name in ("a/x.jpg", "b/deep/y.jpg", "z.jpg")]
    columns = assign_columns(names, []).columns
    assert list(columns.values()) == [
        {"folder": "a", "subfolder": "a"},
        {"folder": "b", "subfolder": "deep"},
        {},
    ]


def test_a_loose_photo_relabels_no_other():
    columns = assign_columns(["tray/a/x.jpg", "tray/b/y.jpg", "late.jpg"], []).columns
    assert list(columns.values()) == [{"folder": "a"}, {"folder": "b"}, {}]


def in_folders(*folders):
    return having(*assign_columns([f"{folder}/x.jpg" for folder in folders], []).columns.values())


def test_classes_are_the_level_of_folders_that_can_only_be_them():
    assert default_label(in_folders("Train/a", "Train/b", "test/a")) == "subfolder"
    assert default_label(in_folders("control/may", "control/june", "test/july")) == "folder"
    for folders in (("may/bare", "june/bare", "june/full"), ("bare", "full", "june/bare")):
        with pytest.raises(InputError, match=r"folder \(.*june.*\); subfolder \(bare, full\)"):
            default_label(in_folders(*folders))


def test_a_table_of_pots_does_not_replace_the_class_folders():
    items = having(*({"folder": stage, "pot": pot} for stage in "ab" for pot in "12"))
    assert default_label(items, group="Pot") == "folder"
    with pytest.raises(InputError, match=r"folder \(a, b\); pot \(1, 2\)"):
        default_label(items)


@pytest.mark.parametrize(
    "text", ["Photo,Name,Stage\n9,007.jpg,x", "path,name,stage\nd,007.jpg,x", "file,stage\n7,x"]
)
def test_the_file_is_found_beside_a_misleading_heading_or_without_its_zeros(label, text):
    assert label(text, ["tray/007.jpg", "tray/070.jpg"]).columns["tray/007.jpg"]["stage"] == "x"


@pytest.mark.parametrize(
    "written",
    [
        *("bare/ış.jpg", ".\\bare\\ış.jpg", "tray/bare/ış.jpg", "ış.jpg", "ış", "BARE/IŞ.JPG"),
        *("C:\\Users\\a\\copy\\bare\\ış.jpg", "/data/ıs\u0327.jpg", "../tray/bare/ış.jpg"),
    ],
)
def test_a_file_is_found_however_its_path_is_written(label, written):
    columns = label(f"File Name,Stage\n{written},x").columns
    assert [values.get("stage") for values in columns.values()] == ["x", None, None]


def test_a_column_full_of_file_names_needs_no_usual_heading(label):
    assert label("no,kare,x\n1,ış.jpg,a").columns[NAMES[0]]["x"] == "a"


def test_a_row_for_an_absent_file_never_labels_its_namesake(label):
    result = label("file,x\nfull/ış.jpg,wrong\nC:/bare/1.jpg,a\nC:/gone/1.jpg,wrong\n")
    assert [values.get("x") for values in result.columns.values()] == [None, "a", None]
    assert "'full/ış.jpg' on line 2, 'C:/gone/1.jpg' on line 4" in result.notes[0]
    assert "no row in a label table: tray/bare/ış.jpg, tray/full/1.jpg" in result.notes[1]


def test_a_table_among_files_speaks_only_for_them(item):
    tables = [item("file,x\n1,a\n2,wrong", "a/labels.csv")]
    columns = assign_columns(["a/1.jpg", "b/1.jpg", "b/2.jpg"], tables).columns
    assert [values.get("x") for values in columns.values()] == ["a", None, None]


def test_a_later_table_wins_but_an_empty_cell_erases_nothing(item):
    tables = [item("file,x,y\na.jpg,old,kept"), item("file,x,y\na.jpg,new,")]
    assert assign_columns(["a.jpg"], tables).columns == {"a.jpg": {"x": "new", "y": "kept"}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,x\n1.jpg,a", "line 2: '1.jpg' could be any of tray/bare/1.jpg, tray/full/1.jpg"),
        ("file,x\nış.jpg,a\nbare/ış.jpg,b", "'a' on line 2 and 'b' on line 3"),
        ("file,x,X\nış.jpg,a,b", "one column of a name"),
        ("ış.jpg,a\nbare/1.jpg,b", "no column called 'file'"),
    ],
)
def test_an_ambiguous_table_is_refused(label, text, cause):
    with pytest.raises(InputError, match=cause):
        label(text)


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        (["Fat hen", "fat  HEN", "Fat hen "], ["Fat hen"] * 3),
        (["çıkış", "ÇIKIŞ", "Çıkış"], ["çıkış"] * 3),
        (["kır", "kir", "KIR"], ["kır", "kir", "kır"]),
        (["7", "7.0", "7,0", "07", "7.0E+00"], ["7"] * 5),
        (["1.1", "1,10", "1 250,5", "2E3"], ["1.1", "1.10", "1250.5", "2E3"]),
        (["none", "#N/A", "1,2"], ["none", None, "1,2"]),
    ],
)
def test_spellings_of_one_value_become_one_and_other_values_stay_apart(label, typed, stored):
    names = [f"{n}.jpg" for n in range(len(typed))]
    text = "file;x\n" + "\n".join(map(";".join, zip(names, typed, strict=True)))
    assert [values.get("x") for values in label(text, names).columns.values()] == stored


def test_a_real_label_file_is_the_same_from_a_spreadsheet(shared_data, item, xlsx):
    text = (shared_data / "crops" / "arabidopsis_tray031" / "labels.csv").read_text()
    header, *rows = csv.reader(text.splitlines())
    expected = {f: {"folder": s, "stage": s, "time": t, "pot": p} for f, s, t, p in rows}
    cells = [[f.replace("/", "\\"), s, datetime.fromisoformat(t), float(p)] for f, s, t, p in rows]
    workbook = xlsx({"Sayfa1": [["Tepsi 31"], [], [name.upper() for name in header], *cells]})
    for content in (text, text.replace(",", ";").encode("utf-16"), workbook):
        result = assign_columns(list(expected), [item(content, "labels.csv")])
        assert (result.columns, result.notes) == (expected, [])


def test_a_damaged_label_file_gives_only_input_errors(label, mutations):
    for data in mutations('file;x;n\nbare/1.jpg;"a;b";1,5\nış;c;7\n'.encode(), 200):
        with contextlib.suppress(InputError):
            label(data)


def test_column_values_are_found_in_any_case_or_the_choices_are_listed():
    items = having({"sinif": "a"}, {"pot": "1"})
    assert column_values(items, "Sınıf", "label") == ["a", ""]
    with pytest.raises(InputError, match="Choose from: pot, sinif") as caught:
        column_values(items, "plot", "group")
    assert caught.value.field == "group"


@pytest.mark.parametrize(
    ("columns", "default"),
    [
        ("folder pot stage", "stage"),
        ("label confidence stage", "stage"),
        ("folder weed date", "weed"),
        ("folder date group", "folder"),
        ("folder pot weed", "folder"),
    ],
)
def test_the_default_label_is_the_likeliest_column(columns, default):
    assert default_label(having(dict.fromkeys(columns.split(), "x"))) == default


@pytest.mark.parametrize(
    ("columns", "mend"), [({}, "sub-folder"), ({"a": "1", "b": "2"}, r"a \(1\); b \(2\)")]
)
def test_without_a_likely_label_the_user_is_asked(columns, mend):
    with pytest.raises(InputError, match=mend) as caught:
        default_label(having(columns))
    assert caught.value.field == "label"
