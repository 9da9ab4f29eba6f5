"""A full disk, simulated. benchmarks/full_disk.py fills a real one."""

import asyncio
import errno
import io
import os
import shutil
import zipfile
from types import SimpleNamespace

import pytest
from django.db import connection
from twisted.internet.testing import StringTransport
from twisted.web import http

from mercek.cli import main
from ml.core import limits, runner
from tests.servers import PASSWORD, picture
from webapp.database.outage import Busy
from webapp.datasets import reading
from webapp.datasets.models import Item, Rejection
from webapp.experiments.models import Run
from webapp.health.status import status
from webapp.jobs.models import WorkerRecord
from webapp.sharing import disk, imports
from webapp.sharing.models import Import
from webapp.storage import eviction, room
from webapp.storage.faults import NoRoom

FULL = "disk is full"


@pytest.fixture
def leave(monkeypatch):
    """Sets the free bytes that every disk reports."""
    return lambda free: monkeypatch.setattr(
        shutil, "disk_usage", lambda _: SimpleNamespace(free=free, total=limits.GB, used=0)
    )


def no_space(*args, **kwargs):
    raise OSError(errno.ENOSPC, "No space left on device")


def test_work_is_refused_clearly_and_goes_on_with_room(transactional_db, ada, work, leave):
    dataset, photo, unwanted = ada.new_dataset(), picture(2), ada.new_dataset("Unwanted")
    ada.upload(dataset, {"1.png": picture(1)})
    ada.upload(unwanted, {"3.png": picture(3)})
    work()
    failing = ada.submit(dataset, seconds=0.01)
    ada.raise_request_exception = False
    upload = ada.call("post", "uploads/", dataset=dataset["id"], name="2.png", size=len(photo))

    leave(2 * limits.MB)
    refused = ada.send_part(upload, 0, photo)
    assert refused.status_code == 507 and FULL in refused.json()["detail"]
    assert FULL in ada.get("/").content.decode()
    work()
    assert Run.objects.get(pk=failing["id"]).error == str(NoRoom())
    assert ada.post("/login/", {"username": "ada", "password": PASSWORD}).status_code == 302
    ada.call("delete", f"projects/{unwanted['project']}/")
    assert ada.call("post", "bin/empty/")["freed_bytes"] > len(picture(3))

    leave(limits.GB)
    assert ada.send_part(upload, 0, photo).status_code == 200
    leave(0)
    work()
    assert Item.objects.count() == 1
    leave(limits.GB)
    work()
    again = ada.submit(dataset)
    work()
    assert Item.objects.count() == 2 and not Rejection.objects.exists()
    assert Run.objects.get(pk=again["id"]).state == "succeeded"
    assert FULL not in ada.get("/").content.decode()


def test_a_file_that_cannot_fit_is_refused_before_it_is_sent(ada, leave):
    dataset, ada.raise_request_exception = ada.new_dataset(), False
    leave(200 * limits.MB)
    big = {"dataset": dataset["id"], "name": "big.tif", "size": 100 * limits.MB}
    assert "too full for 300 MB more" in ada.call("post", "uploads/", 507, **big)["detail"]


def test_what_does_not_fit_says_so_and_holds_up_nothing(ada, worker, work, leave, tmp_path):
    def have(megabytes):
        leave(megabytes * limits.MB)
        WorkerRecord.objects.update(disk_free=megabytes * limits.MB)

    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("padded.png", picture(1) + bytes(10 * limits.MB))
    zipped, small = ada.new_dataset("Zipped"), ada.new_dataset("Small")
    ada.upload(zipped, {"one.zip": packed.getvalue()})
    ada.upload(small, {"a.png": picture()})
    sizes = (10 * limits.MB, 1)
    large, tiny = (Import.objects.create(user=ada.user, size=n, state="queued") for n in sizes)

    have(40)
    with pytest.raises(NoRoom):
        work()
    assert not list(tmp_path.iterdir())
    reading.hand_back(worker.id)
    work()
    assert ada.call("get", f"datasets/{small['id']}/")["ready"]
    assert imports.claim(worker.id) == tiny and imports.claim(worker.id) is None
    for said in (
        ada.call("get", f"datasets/{zipped['id']}/")["stalled"],
        ada.call("get", f"imports/{large.pk}/")["stalled"],
        ada.get(f"/datasets/{zipped['id']}/").text,
        ada.submit(zipped, status=409)["detail"],
        "".join(status().warnings),
    ):
        assert "disk lacks 13 MB" in said

    have(53)
    work()
    assert Item.objects.count() == 2 and imports.claim(worker.id) == large
    assert not ada.call("get", f"datasets/{zipped['id']}/")["stalled"]


def test_the_cache_is_bounded_and_gives_way_to_a_waiting_file(ada, settings, tmp_path, monkeypatch):
    def kept():
        return sorted(path.name for path in eviction.cached())

    def usage(_):
        return SimpleNamespace(free=settings.DISK_RESERVE_BYTES + 1000 - 100 * len(kept()))

    settings.DATA = settings.FEATURE_CACHE = tmp_path
    settings.CACHE_BYTES, settings.DISK_RESERVE_BYTES = 350, 1
    for age, name in enumerate(("a/tile.png", "b", "c", "d/tile.png")):
        (path := tmp_path / "recipe/00" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(bytes(100))
        os.utime(path, (age, age))
    monkeypatch.setattr(shutil, "disk_usage", usage)
    monkeypatch.setattr(disk, "_weigh_at", 0)
    disk.tidy_machine()
    assert kept() == ["b", "c", "d"]
    for size, left in ((600, ["b", "c", "d"]), (425, ["d"])):  # nothing would let the first fit
        Import.objects.create(user=ada.user, size=size, state="queued")
        disk.make_room_for_waiting()
        assert kept() == left


def test_a_database_that_cannot_grow_is_a_507(transactional_db, ada):
    def with_no_page_to_spare(execute, *query):
        if connection.vendor != "sqlite":
            return execute("DO $$ BEGIN RAISE disk_full; END $$", None, *query[2:])
        connection.connection.execute("PRAGMA max_page_count = 1")  # as many as it has
        return execute("INSERT INTO django_session VALUES ('', zeroblob(1e8), 0)", (), *query[2:])

    ada.raise_request_exception = False
    try:
        with connection.execute_wrapper(with_no_page_to_spare):
            assert FULL in ada.call("post", "projects/", 507, name="More")["detail"]
            page = ada.get("/")
    finally:
        connection.close()
    assert page.status_code == 507 and FULL in page.content.decode()


def test_a_long_wait_to_write_is_blamed_on_neither_the_disk_nor_the_network(ada, leave):
    def wait_in_vain(*_):
        raise Busy

    ada.raise_request_exception = False
    leave(0)
    with connection.execute_wrapper(wait_in_vain):
        assert "is busy" in ada.call("post", "projects/", 503, name="More")["detail"]


def test_the_reserve_is_given_up_and_made_again(settings, leave, tmp_path):
    settings.DATA, settings.DISK_RESERVE_BYTES = tmp_path, limits.MB
    for free, size in ((limits.GB, limits.MB), (0, 0), (2 * limits.MB, 0), (limits.GB, limits.MB)):
        leave(free)
        room.keep_reserve()
        assert sum(path.stat().st_size for path in tmp_path.iterdir()) == size


def test_a_body_that_cannot_be_spooled_is_a_507(monkeypatch):
    from webapp import server

    class Full(io.BytesIO):
        flush = no_space

    monkeypatch.setattr(http, "_getContentFile", lambda length: Full())
    monkeypatch.setattr(server.server, "reactor", SimpleNamespace(callLater=lambda *_: None))
    channel = http.HTTPChannel()
    channel.makeConnection(transport := StringTransport())
    channel.factory = SimpleNamespace(server=SimpleNamespace(protocol_connected=lambda _: None))
    transport.loseWriteConnection = lambda: None
    request = server.CappedRequest(channel)
    request.gotLength(limits.MB)
    request.handleContentChunk(b"x")
    assert transport.value().startswith(b"HTTP/1.1 507") and FULL.encode() in transport.value()

    sent = []

    async def send(message):
        sent.append(message)

    asyncio.run(server._with_body(no_space, {"type": "http", "headers": []}, None, send))
    assert sent[0]["status"] == 507 and FULL.encode() in sent[1]["body"]


@pytest.mark.parametrize(
    ("error", "free"),
    [
        (OSError(errno.ENOSPC, "No space left on device"), limits.GB),
        (OSError("Not enough free space to write 9 bytes"), limits.GB),
        (RuntimeError("Write failed"), 0),
    ],
)
def test_the_command_line_exits_with_2(error, free, tmp_path, monkeypatch, leave, capsys):
    def fail(*args):
        leave(free)
        raise error

    monkeypatch.setattr(runner, "write_csv", fail)
    (tmp_path / "a.png").write_bytes(picture())
    assert main(["run", "lab.count", str(tmp_path / "a.png"), "--out", str(tmp_path / "out")]) == 2
    assert "is full. Make room" in capsys.readouterr().err
