import hashlib
import shutil
import zipfile
from pathlib import Path

import pytest

from ml.core.errors import InputError
from ml.formats.inputs import gather


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(*names, text=None):
    for path in map(Path, names):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text or path.as_posix())


def gathered(*paths):
    items, _ = gather([Path(path) for path in paths], ["image"], Path("scratch"))
    return {item.name: item.columns for item in items}


def test_a_folder_and_its_zip_give_the_same_labelled_items():
    write("tray/a/1.jpg", "tray/b/2.PNG", "tray/.DS_Store", "tray/c.heic")
    write("tray/labels.csv", text="file,pot\na/1.jpg,7\nb/2.PNG,8")
    shutil.make_archive("tray", "zip", "tray")
    for source in ("tray", "tray.zip"):
        items, notes = gather([Path(source)], ["image"], Path("scratch"))
        assert [(item.name, item.columns) for item in items] == [
            ("a/1.jpg", {"folder": "a", "pot": "7"}),
            ("b/2.PNG", {"folder": "b", "pot": "8"}),
        ]
        assert items[0].sha256 == hashlib.sha256(b"tray/a/1.jpg").hexdigest()
        assert items[0].path.read_text() == "tray/a/1.jpg"
        assert [note.split(". ")[0] for note in notes] == ["Passed over c.heic"]


def test_names_that_clash_begin_with_their_input_and_keep_their_classes():
    write("mon/a/1.jpg", "mon/b/1.jpg", "tue/a/1.jpg")
    assert gathered("mon", "tue") == {
        "mon/a/1.jpg": {"folder": "a"},
        "mon/b/1.jpg": {"folder": "b"},
        "tue/a/1.jpg": {"folder": "a"},
    }
    assert list(gathered("mon/a/1.jpg", "tue/a/1.jpg")) == ["mon/a/1.jpg", "tue/a/1.jpg"]


def test_class_folders_may_be_given_one_by_one():
    write("bare/1.jpg", "full/2.jpg")
    assert gathered("bare", "full") == {"1.jpg": {"folder": "bare"}, "2.jpg": {"folder": "full"}}


def test_a_file_that_is_given_twice_counts_once():
    write("a/1.jpg")
    assert list(gathered("a", "a/../a", "a/1.jpg")) == ["1.jpg"]


def test_a_table_that_is_named_outright_wins():
    write("a/1.jpg")
    write("a/labels.csv", text="file,x\n1.jpg,old")
    write("corrected.csv", text="file,x\na/1.jpg,new")
    assert gathered("corrected.csv", "a") == {"1.jpg": {"x": "new"}}


def test_links_are_followed_but_not_in_a_circle():
    write("store/1.jpg", "set/2.jpg")
    Path("set/a").symlink_to("../store")
    Path("set/again").symlink_to(".")
    assert list(gathered("set")) == ["2.jpg", "a/1.jpg"]


def test_a_damaged_member_of_a_zip_is_noted_and_the_rest_are_kept():
    write("a/1.jpg", "a/2.jpg")
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.write("a/1.jpg")
        archive.writestr("../2.jpg", "x")
    items, notes = gather([Path("a.zip")], ["image"], Path("scratch"))
    assert [item.name for item in items] == ["a/1.jpg"]
    assert "'../2.jpg' leads out of its folder" in notes[0]


@pytest.mark.parametrize(("path", "cause"), [("gone", "gone: .*no such"), ("a", "no image .*RAW")])
def test_an_input_without_files_is_refused(path, cause):
    write("a/1.nef")
    with pytest.raises(InputError, match=cause):
        gathered(path)
