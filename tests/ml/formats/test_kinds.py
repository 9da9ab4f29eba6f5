import subprocess
import sys

import pytest

from ml.core.errors import InputError
from ml.formats.kinds import clean_name, is_litter, kind_of, unread_reason


def test_the_kind_follows_the_suffix_in_any_case():
    names = ["a/B.JPG", "x.TIF", "l.Xlsx", "z.zip", "a.jpg/readme", "jpg"]
    assert [kind_of(name) for name in names] == ["image", "image", "table", "archive", None, None]


def test_litter_is_told_from_files():
    litter = ["a/.DS_Store", "THUMBS.DB", "__MACOSX/a.jpg", "a\\._b.jpg", "~$l.xlsx", ".git/a.png"]
    assert all(map(is_litter, litter))
    assert not any(map(is_litter, ["./a.jpg", "../a.jpg", "a.b/c.jpg", "~a.jpg"]))


@pytest.mark.parametrize("name", ["ş/a.jpg", "/ş//a.jpg", "C:\\ş\\a.jpg", "./s\u0327/./a.jpg"])
def test_a_name_has_one_clean_form(name):
    assert clean_name(name) == "ş/a.jpg"


@pytest.mark.parametrize("name", ["", "/./", "../a", "a\\..\\b", "a\0b", "a\udcfe", "a" * 501])
def test_an_unusable_name_is_refused(name):
    with pytest.raises(InputError, match="Rename"):
        clean_name(name)


def test_an_unread_kind_comes_with_a_mend():
    assert "JPEG" in unread_reason("IMG_1.HEIC")
    assert ".xlsx" in unread_reason("labels.xls")


def test_the_modules_that_the_web_process_loads_import_nothing_heavy():
    code = "import sys, ml.formats.labels, ml.formats.archives; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "PIL", "openpyxl", "charset_normalizer"} & set(loaded)
