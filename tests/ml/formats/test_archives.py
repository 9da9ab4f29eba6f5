import contextlib
import io
import stat
import zipfile

import pytest

from ml.core import limits
from ml.core.errors import InputError
from ml.formats.archives import members


def zipped(*entries, method=zipfile.ZIP_STORED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        for name, content in entries:
            archive.writestr(name, content)
    return file.getvalue()


def outcomes(item):
    found = []
    for member in list(members(item)):
        try:
            with member.open() as file:
                found.append((member.name, file.read()))
        except InputError as error:
            found.append((member.name, str(error)))
    return found


def test_folders_and_litter_are_left_out(item):
    data = zipped(("a/", ""), ("a\\b.jpg", "x"), ("__MACOSX/a/._b.jpg", "y"), ("/c.jpg", "z"))
    assert outcomes(item(data)) == [("a/b.jpg", b"x"), ("c.jpg", b"z")]


@pytest.mark.parametrize("encoding", ["cp857", "utf-8"])
@pytest.mark.parametrize("name", ["çıkış/İğde Şubat.jpg", "ı.jpg", "Müller/café.jpg"])
def test_names_that_are_not_marked_as_utf8_are_read(item, encoding, name):
    raw = name.encode(encoding)
    data = zipped(("?" * len(raw), "x")).replace(b"?" * len(raw), raw)
    assert outcomes(item(data)) == [(name, b"x")]


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_each_bad_member_fails_alone(item):
    link, packed = zipfile.ZipInfo("link.jpg"), zipfile.ZipInfo("bzip.jpg")
    link.external_attr = stat.S_IFLNK << 16
    packed.compress_type = zipfile.ZIP_BZIP2
    entries = [("locked.jpg", "x"), ("crc.jpg", "intact"), ("../up.jpg", "x"), (link, "a.jpg")]
    entries += [(packed, "x"), ("a.jpg", "good"), ("a.jpg", "x")]
    data = bytearray(zipped(*entries).replace(b"intact", b"broken"))
    data[data.index(b"PK\1\2") + 8] |= 1
    results = [result for _, result in outcomes(item(data, "z.zip"))]
    assert results.pop(5) == b"good"
    causes = ["password", "damaged", "'..'", "link to", "unusual method", "earlier file"]
    for result, cause in zip(results, causes, strict=True):
        assert cause in result
        assert "z.zip" in result


@pytest.mark.parametrize("limit", ["ARCHIVE_MEMBERS", "ARCHIVE_BYTES", "ARCHIVE_RATIO_FROM_BYTES"])
def test_limits_are_checked_before_the_first_member(item, monkeypatch, limit):
    file = item(zipped(("a", "x"), ("b", bytes(limits.MB)), method=zipfile.ZIP_DEFLATED))
    assert len(outcomes(file)) == 2
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(InputError, match="Split it"):
        next(members(file))


def test_a_damaged_zip_gives_only_input_errors(item, mutations):
    sample = zipped(("ş/a.jpg", "abc" * 40), ("b.jpg", "d"), method=zipfile.ZIP_DEFLATED)
    for data in mutations(sample, 400):
        with contextlib.suppress(InputError):
            outcomes(item(data))
