"""Taking and checking backups. tests/stored/test_installations.py restores them."""

import gzip
import hashlib
import io
import json
import random
import tarfile
import threading

import pytest
from django.conf import settings
from django.db import connection

from mercek.cli import main
from ml.core.errors import InputError
from tests.backups import contents, members_of
from tests.servers import picture
from webapp import store
from webapp.backup import checking, container, taking
from webapp.datasets.models import Item, Upload
from webapp.sharing.models import Binned


@pytest.fixture
def taken(furnished, tmp_path):
    return taking.back_up(tmp_path / "mercek.backup")[0]


def checked(content):
    return checking.check(io.BytesIO(content), "x.backup")[1]


def repacked(members, **changes):
    """With sums that fit."""
    members = {name: content for name, content in members.items() if name != "SHA256SUMS"}
    lost = members.pop("lost.txt")
    file = io.BytesIO()
    writer = container.Writer(file, io.BytesIO())
    for name, content in (members | changes | {"lost.txt": lost}).items():
        writer.add_whole(name, io.BytesIO(content))
    writer.finish()
    return file.getvalue()


def test_it_is_a_private_tar_with_the_usual_list_of_hashes(taken):
    members = members_of(taken)
    sums = members.pop("SHA256SUMS").decode().splitlines()
    assert sums == [f"{hashlib.sha256(one).hexdigest()}  {name}" for name, one in members.items()]
    assert json.loads(members["mercek.json"])["secret_key"] == settings.SECRET_KEY
    assert taken.stat().st_mode & 0o777 == 0o600
    assert not list(taken.parent.glob(".*"))


def test_what_the_rows_named_is_copied_though_it_is_read_deleted_and_freed_meanwhile(
    furnished, ada, work, tmp_path
):
    dataset = {"id": str(furnished.dataset.pk)}
    ada.upload(dataset, {f"unread{shade}.png": picture(shade) for shade in (201, 202)})
    parts = [key for upload in Upload.objects.all() for key in upload.parts]
    quiet = contents(taking.back_up(tmp_path / "quiet")[0])
    assert len(parts) == 2 and {f"files/{key}" for key in parts} <= quiet.files.keys()

    def others():
        work()
        ada.call("delete", f"projects/{furnished.project.pk}/")
        ada.call("post", "bin/empty/")
        connection.close()

    def after_a_file(size):
        if Item.objects.exists():
            (thread := threading.Thread(target=others)).start()
            thread.join()

    path, tally = taking.back_up(tmp_path / "busy", after_a_file)
    assert not (tally.faults or Item.objects.exists() or Binned.objects.exists())
    assert (contents(path).files, contents(path).rows) == (quiet.files, quiet.rows)


def test_a_file_that_no_row_needs_is_left_out(furnished, tmp_path):
    unneeded = store.keep_text("no row names this")
    files = contents(taking.back_up(tmp_path / "a")[0]).files
    assert f"files/{store.blob_key(unneeded)}" not in files
    assert f"files/{store.thumbnail_key(Item.objects.earliest('name').sha256)}" in files


def test_a_missing_or_damaged_file_is_named_and_no_good_backup_is_replaced(
    taken, furnished, ada, capsys
):
    good, item = taken.read_bytes(), Item.objects.earliest("name")
    assert main(["verify"]) == main(["verify", str(taken)]) == 0
    ada.call("delete", f"projects/{furnished.project.pk}/")
    damaged, missing = (store.local_path(one.sha256) for one in (item, furnished.model))
    sound = {path: path.read_bytes() for path in (damaged, missing)}
    try:
        damaged.write_bytes(b"rot")
        missing.unlink()
        for words in (["verify"], ["backup", str(taken)], ["verify", f"{taken}.incomplete"]):
            assert main(words) == 1
            faults = capsys.readouterr().err
            assert f"{item.sha256} is damaged (item 'bare/1.png', in the bin)" in faults
            assert f"{furnished.model.sha256} is missing (trainedmodel 'Model'" in faults
    finally:
        for path, content in sound.items():
            path.write_bytes(content)
    assert taken.read_bytes() == good


def test_a_backup_that_fails_leaves_the_last_one_and_nothing_else(taken, monkeypatch):
    def full(*_):
        raise OSError(28, "No space left on device")

    good, before = taken.read_bytes(), set(taken.parent.iterdir())
    monkeypatch.setattr(container.Writer, "finish", full)
    with pytest.raises(InputError, match=r"Cannot write .*mercek.backup: No space left"):
        taking.back_up(taken)
    assert (taken.read_bytes(), set(taken.parent.iterdir())) == (good, before)
    for path in (taken.parent, settings.DATA / "mercek.sqlite3", settings.DATA / "files" / "a"):
        with pytest.raises(InputError, match="Name a file"):
            taking.back_up(path)


def test_any_cut_or_changed_byte_is_refused(taken):
    good, draw = taken.read_bytes(), random.Random(0)
    assert checked(good).files > 5
    for end in (*range(0, len(good), 512), len(good) - 1):
        with pytest.raises(InputError, match=r"x\.backup is damaged"):
            checked(good[:end])
    with tarfile.open(taken) as tar:  # a header's checksum may be spelt in several ways
        spelt = {member.offset + at for member in tar for at in range(148, 156)}
    for at in set(draw.sample(range(len(good)), 200)) - spelt:
        with pytest.raises(InputError, match=r"x\.backup (is damaged|was written by a newer)"):
            checked(good[:at] + bytes([good[at] ^ 1 << draw.randrange(8)]) + good[at + 1 :])


def test_a_newer_or_altered_backup_is_refused(taken, tmp_path, capsys):
    members = members_of(taken)
    manifest = json.loads(members["mercek.json"])
    blob = next(name for name in members if name.startswith("files/blobs/"))

    def saying(**facts):
        return {"mercek.json": json.dumps(manifest | facts).encode()}

    faults = [
        ("newer Mercek: its format", saying(mercek_backup=container.FORMAT + 1, counters=None)),
        ("newer Mercek.*accounts.9999_next", saying(migrations=[["accounts", "9999_next"]])),
        ("manifest is not valid", saying(counters=None)),
        ("does not have its hash", {blob: b"other"}),
    ]
    for name in ("files/../secret-key", "files/parts/../../a", "/a", "files/installation"):
        faults.append(("has no place there", {name: b""}))
    assert checked(repacked(members)).faults == []
    for words, changes in faults:
        with pytest.raises(InputError, match=words) as refusal:
            checked(repacked(members, **changes))
        assert settings.SECRET_KEY not in str(refusal.value)

    (tmp_path / "packed").write_bytes(gzip.compress(taken.read_bytes()))
    assert main(["verify", str(tmp_path / "packed")]) == main(["restore", str(taken)]) == 2
    refusals = capsys.readouterr().err
    assert "is not a Mercek backup" in refusals and "is not empty: it has accounts_" in refusals
