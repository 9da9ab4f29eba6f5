"""The store in a real bucket, and freeing beside other work."""

import contextlib
import hashlib
import io
import itertools
import os
import subprocess
import sys
import threading
from datetime import timedelta

import pytest
from botocore.exceptions import EndpointConnectionError
from django.db import connection, transaction

from tests.servers import picture
from webapp import store
from webapp.datasets import reading
from webapp.datasets.models import Item, Rejection, Upload
from webapp.experiments.models import Run
from webapp.jobs.patience import patiently
from webapp.sharing import disk
from webapp.storage import copies, eviction, leases
from webapp.storage.configuration import storage_settings
from webapp.storage.faults import Damaged, StorageFault
from webapp.storage.models import Lease


@pytest.fixture
def bucket(s3, settings, monkeypatch, tmp_path):
    """This process keeps its files in a new bucket. Returns the requests that it makes."""
    variables = s3.new_bucket()
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    settings.S3_BUCKET, settings.DATA = variables["MERCEK_S3_BUCKET"], tmp_path
    settings.STORAGES = settings.STORAGES | {
        "default": storage_settings(settings.S3_BUCKET, s3.url, tmp_path)
    }
    asked = []

    def note(model, params, **rest):
        asked.append((model.name, params["headers"].get("Range")))

    store.backend.connection.meta.client.meta.events.register("before-call.s3", note)
    return asked


@contextlib.contextmanager
def outage(requests=10**6):
    left = [requests]

    def refuse(**rest):
        left[0] -= 1
        if left[0] >= 0:
            raise EndpointConnectionError(endpoint_url="the bucket")

    events = store.backend.connection.meta.client.meta.events
    events.register("before-call.s3", refuse)
    try:
        yield
    finally:
        events.unregister("before-call.s3", refuse)


@contextlib.contextmanager
def elsewhere(work):
    """Have another thread, with its own connection, stay inside that block."""
    entered, leave = threading.Event(), threading.Event()

    def stay():
        with contextlib.closing(connection), work():
            entered.set()
            leave.wait()

    thread = threading.Thread(target=stay)
    thread.start()
    try:
        assert entered.wait(30)
        yield
    finally:
        leave.set()
        thread.join()


def keep(content):
    sha256 = hashlib.sha256(content).hexdigest()
    store.put(store.blob_key(sha256), io.BytesIO(content))
    return sha256


def is_stored(sha256):
    return store.backend.exists(store.blob_key(sha256))


def cached():
    return {path.name for path in copies.every()}


def test_a_project_lives_in_a_bucket_from_upload_to_emptying(bucket, transactional_db, ada, work):
    dataset, photo = ada.new_dataset(), picture(7)
    ada.upload(dataset, {"a.png": photo})
    work()
    run = ada.submit(dataset)
    work()
    item = Item.objects.get()
    assert Run.objects.get(pk=run["id"]).state == "succeeded"
    assert ada.get(f"/api/v1/items/{item.pk}/thumbnail/").status_code == 200
    assert not list(store.keys("parts/"))

    bucket.clear()
    response, content = ada.download(f"items/{item.pk}/file/", Range="bytes=10-19")
    assert (response.status_code, content) == (206, photo[10:20])
    assert bucket == [("HeadObject", None), ("GetObject", "bytes=10-19")]
    assert ada.download(f"items/{item.pk}/file/")[1] == photo
    assert photo in ada.download(f"projects/{dataset['project']}/export/")[1]
    assert item.sha256 not in cached()

    assert store.local_path(item.sha256).read_bytes() == photo
    ada.call("delete", f"projects/{dataset['project']}/")
    assert ada.call("post", "bin/empty/")["freed_bytes"] > len(photo)
    assert list(store.keys()) == [] and cached() == set()


def test_an_outage_is_a_503_and_loses_nothing(bucket, transactional_db, ada, work, worker):
    dataset, photo = ada.new_dataset(), picture(8)
    upload = ada.call("post", "uploads/", dataset=dataset["id"], name="a.png", size=len(photo))
    ada.raise_request_exception = False
    with outage():
        refused = ada.send_part(upload, 0, photo)
    assert refused.status_code == 503 and "cannot be reached" in refused.json()["detail"]
    assert ada.send_part(upload, 0, photo).status_code == 200
    with outage(), pytest.raises(StorageFault):
        work()
    assert not Rejection.objects.exists()
    reading.hand_back(worker.id)
    work()
    run = ada.submit(dataset)
    with outage(requests=1):
        work()
    assert Run.objects.get(pk=run["id"]).state == "succeeded"
    with outage():
        assert ada.download(f"items/{Item.objects.get().pk}/file/")[0].status_code == 503


def test_copies_are_checked_bounded_and_kept_for_a_job(bucket, db, settings, monkeypatch):
    monkeypatch.setattr(eviction, "GRACE_S", -1)
    settings.COPIES_BYTES = 250
    a, b, c, d = (keep(bytes([n]) * 100) for n in range(4))
    for age, sha256 in enumerate((a, b)):
        os.utime(store.local_path(sha256), (age, age))
    store.local_path(a)
    store.local_path(c)
    assert cached() == {a, c}

    with store.for_job(patiently):
        paths = [store.local_path(sha256) for sha256 in (a, b, c, d)]
        copies.trim()
        assert [path.read_bytes()[0] for path in paths] == [0, 1, 2, 3] and len(cached()) == 4
    copies.trim()
    assert len(cached()) == 2 and not list(copies.folder().glob("in-use/*"))

    store.backend.save(store.blob_key("0" * 64), io.BytesIO(b"not what its name says"))
    with pytest.raises(Damaged):
        store.local_path("0" * 64)
    assert "0" * 64 not in cached()


def test_other_machines_drop_their_copies_of_freed_files(bucket, db, settings, tmp_path):
    def on(machine):
        settings.DATA = tmp_path / machine
        settings.FEATURE_CACHE = settings.DATA / "cache"
        settings.FEATURE_CACHE.mkdir(parents=True, exist_ok=True)

    settings.DISK_RESERVE_BYTES = 1
    on("worker")
    copy = store.local_path(keep(b"private"))
    on("web")
    assert disk.free() == len(b"private") and copy.exists()
    on("worker")
    disk.tidy_machine()
    assert not copy.exists()


@pytest.fixture(params=["locked files", "rows"])
def either_lease(request, transactional_db, monkeypatch):
    monkeypatch.setattr(disk, "PATIENCE_S", 0)
    if request.param == "rows":
        monkeypatch.setattr(leases, "_is_one_machine", lambda: False)


def test_freeing_waits_for_earlier_work_and_spares_what_later_work_wants(either_lease):
    unwanted, wanted = keep(b"unwanted"), keep(b"wanted")
    with elsewhere(store.storing):
        disk.free()
        disk.finish_freeing()
        assert is_stored(unwanted)
    with store.storing():
        keep(b"wanted")
        disk.finish_freeing()
        assert is_stored(wanted) and not is_stored(unwanted)


def test_nothing_goes_while_a_backup_reads(either_lease, ada, work, monkeypatch):
    unwanted = keep(b"unwanted")
    ada.upload(ada.new_dataset(), {"a.png": picture(9)})
    (part,) = Upload.objects.get().parts
    with elsewhere(store.storing):
        disk.free()
    with elsewhere(store.holding):
        work()
        disk.finish_freeing()
        assert is_stored(unwanted) and store.backend.exists(part)
    monkeypatch.setattr(disk, "_sweep_at", 0)
    disk.finish_freeing()
    assert not is_stored(unwanted) and not store.backend.exists(part)
    assert is_stored(Item.objects.get().sha256)


def test_only_parts_that_no_row_will_name_are_swept_up(either_lease, ada, monkeypatch):
    upload = ada.call("post", "uploads/", dataset=ada.new_dataset()["id"], name="a.png", size=9)
    ada.send_part(upload, 0, b"half")
    orphan = store.keep_part(io.BytesIO(b"lost"), 4)
    monkeypatch.setattr(disk, "_sweep_at", 0)
    with store.storing():
        coming = store.keep_part(io.BytesIO(b"more"), 4)
        disk.finish_freeing()
        Upload.objects.update(parts=[*Upload.objects.get().parts, coming])
    disk.finish_freeing()
    assert set(store.keys("parts/")) == set(Upload.objects.get().parts) - {orphan}
    assert len(Upload.objects.get().parts) == 2


def test_no_order_of_storing_and_freeing_loses_a_named_file(db, ada):
    dataset = ada.new_dataset()["id"]

    def write():
        with leases.lease(leases.STORING):
            yield
            sha256 = keep(b"stored before")
            yield
            Rejection.objects.create(dataset_id=dataset, name="a", sha256=sha256)
        yield

    def free():
        freeing = disk._doom([store.blob_key(sha256)])
        yield
        if freeing:
            disk._note_work(freeing)
        yield
        disk.finish_freeing()
        yield

    for turns in itertools.combinations(range(6), 3):
        Rejection.objects.all().delete()
        sha256, writer, freer = keep(b"stored before"), write(), free()
        for turn in range(6):
            next(writer if turn in turns else freer)
        disk.finish_freeing()
        assert is_stored(sha256), turns


def test_a_killed_process_holds_nothing_back(db, settings):
    mark = settings.SCRATCH / "holding-killed"
    stay = "with marking(Path(sys.argv[1])): print(flush=True); sys.stdin.read()"
    code = f"import sys; from pathlib import Path; from webapp.storage.marks import marking\n{stay}"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", code, mark], **pipes) as holder:
        holder.stdout.readline()
        assert leases.is_held() == (connection.vendor == "sqlite")
        holder.kill()
    assert not leases.is_held()
    mark.unlink(missing_ok=True)


def test_work_whose_lease_ran_out_can_commit_nothing(transactional_db, monkeypatch):
    monkeypatch.setattr(leases, "_is_one_machine", lambda: False)

    def look(times):
        return lambda: contextlib.nullcontext([leases.end_abandoned() for _ in range(times)])

    with pytest.raises(StorageFault, match="out of touch"), store.storing():
        monkeypatch.setattr(leases, "timedelta", lambda seconds: timedelta(0))
        monkeypatch.setattr(leases, "LOOKS", 2)
        with elsewhere(look(1)):
            leases._renewed.update(dict.fromkeys(leases._renewed, 0))  # as after a long sleep
            assert Lease.objects.get().missed == 0
        with elsewhere(look(2)):
            leases._renewed.update(dict.fromkeys(leases._renewed, 0))
            Upload.objects.exists()
        pytest.fail("the query went through")


def test_work_is_announced_without_waiting_for_a_writer(transactional_db):
    with elsewhere(transaction.atomic), store.storing():
        assert len(leases.under_way()) == 1


def test_a_stored_files_name_is_synced_too(db, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor).st_ino))
    path = store.local_path(keep(b"through a power cut"))
    assert synced[0] == path.stat().st_ino and synced[-1] == path.parent.stat().st_ino
