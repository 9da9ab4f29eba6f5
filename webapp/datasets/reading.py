"""Taking finished uploads in. That is done in a child process: decoders can crash."""

import contextlib
import logging
import threading
import time
from collections.abc import Callable
from functools import partial
from multiprocessing.connection import Connection, wait
from pathlib import Path
from uuid import UUID

import psutil
from django.db import transaction
from django.db.models import F, QuerySet

from ml.core import limits
from ml.core.catalogue import file_kinds
from webapp import store
from webapp.datasets import intake, labelling, uploads, waiting
from webapp.datasets.models import Dataset, Upload, UploadState
from webapp.jobs import allowance, presence, processes
from webapp.jobs.lookout import POLL_S
from webapp.jobs.patience import is_passing, patiently
from webapp.jobs.supervision import Children
from webapp.storage import copies, room
from webapp.storage.faults import NoRoom, fault_behind

log = logging.getLogger(__name__)

# While files keep arriving, labelling gets at most this share of the time.
LABELLING_SHARE = 0.2
PAUSE_S, RESTART_S = 0.02, 0.25


def unread() -> list[QuerySet]:
    """If none of these has a row, a reader has nothing to do."""
    unlabelled = Dataset.objects.exclude(revision=F("labelled_revision"))
    return [Upload.objects.filter(state=UploadState.QUEUED), unlabelled]


class Reader:
    """The worker's side of that process, which sleeps until it is asked to read."""

    def __init__(self, me: presence.Presence, children: Children) -> None:
        self._me, self._children = me, children
        self._pipe: Connection | None = None
        self._pid: int | None = None
        self._excess = ""
        self._started = threading.Event()

    def serve(self) -> None:
        """For as long as one process lives."""
        pipe, theirs = processes.CONTEXT.Pipe()
        with self._children.running(
            read_on_request, theirs, self._me.id, self._me.scratch
        ) as child:
            theirs.close()
            self._pipe, self._pid, self._excess = pipe, child.pid, ""
            self._started.set()
            wait([child.sentinel])
            self._started.clear()
        patiently(partial(release, self._me.id, self._excess or processes.cause_of_death(child)))
        time.sleep(RESTART_S)

    def read(self) -> bool:
        self._started.wait()
        pipe, pid = self._pipe, self._pid
        with contextlib.suppress(EOFError, OSError, psutil.Error):  # it died, which `serve` sees to
            assert pipe and pid
            process = psutil.Process(pid)
            watch = allowance.Allowance(process)
            pipe.send(None)
            while not pipe.poll(POLL_S):
                if watch.resident_bytes() > allowance.job_bytes():
                    self._excess = "needed more memory than MERCEK_JOB_MEMORY_GB allows"
                    process.kill()
            return pipe.recv()
        return False


def read_on_request(pipe: Connection, worker_id: UUID, scratch: Path) -> None:
    label_again_at = 0.0

    def label_now_and_then() -> bool:
        nonlocal label_again_at
        if is_time := (started := time.monotonic()) >= label_again_at:
            labelling.label_changed_datasets()
            label_again_at = started + (time.monotonic() - started) / LABELLING_SHARE
        return is_time

    def read_all() -> bool:
        """Whether to ask again at once."""
        hand_back(worker_id)  # what an outage cut short, through no fault of the file
        if _knows_fewer_kinds():
            return False
        any_read = False
        with room.blaming_storage():
            while read_next(worker_id, scratch, label_now_and_then):
                any_read = True
                label_now_and_then()
            if label_now_and_then():
                return any_read
        time.sleep(PAUSE_S)
        return True

    with contextlib.suppress(EOFError):
        while True:
            pipe.recv()
            pipe.send(patiently(read_all, lambda e: is_passing(e) or isinstance(e, NoRoom)))


def _knows_fewer_kinds() -> bool:
    """Then it would refuse files that another worker, with a lab's own study, can read."""
    known = set(file_kinds())
    return any(known < set(kinds) for kinds in presence.alive().values_list("kinds", flat=True))


def read_next(
    worker_id: UUID, scratch: Path, meanwhile: Callable[[], object] = lambda: None
) -> bool:
    """Read the upload that has waited longest, calling `meanwhile` between a zip's members.

    False if there is none.
    """
    upload = _claim(worker_id) if _readable().exists() else None
    if upload is None:
        return False
    path = scratch / "upload"
    seconds = limits.READER_SECONDS + limits.READER_SECONDS_PER_GB * upload.size / limits.GB

    def go_on() -> bool:
        allowance.end_after(0)
        meanwhile()
        allowance.end_after(seconds)
        return _held(upload).exists()

    try:
        allowance.end_after(seconds)
        with copies.pinning():
            uploads.assemble(upload, path)
            intake.add_file(upload.dataset, upload.name, path, scratch, go_on)
    except Exception as error:
        if isinstance(fault := fault_behind(error), NoRoom) and fault.size:
            _held(upload).update(
                room_bytes=upload.size + fault.size
            )  # or it would hold up the rest
        if _held(upload).exists():  # else it was deleted meanwhile, perhaps with its dataset
            raise
    finally:
        allowance.end_after(0)
        path.unlink(missing_ok=True)
    if _held(upload).update(state=UploadState.DONE, worker=None, parts=[]):
        store.drop_parts(upload.parts)
    return True


def _readable() -> QuerySet[Upload]:
    """One reader for a dataset at a time: names and side files depend on the order of arrival."""
    in_hand = Upload.objects.filter(state=UploadState.READING).values("dataset")
    return waiting.fitting(Upload.objects.exclude(dataset__in=in_hand))


@transaction.atomic
def _claim(worker_id: UUID) -> Upload | None:
    upload = _readable().select_related("dataset").order_by("created").first()
    if upload:
        upload.attempt += 1
        Upload.objects.filter(pk=upload.pk).update(
            state=UploadState.READING, worker=worker_id, attempt=upload.attempt
        )
    return upload


@transaction.atomic
def release(worker_id: UUID, cause: str) -> None:
    """The reader died. Give its file further tries, then list it as unreadable."""
    for upload in Upload.objects.filter(state=UploadState.READING, worker=worker_id):
        if upload.deaths < limits.READER_RETRIES:
            _held(upload).update(state=UploadState.QUEUED, worker=None, deaths=upload.deaths + 1)
        else:
            upload.dataset.reject(upload.name, f"The process reading {upload.name} {cause}.")
            _held(upload).delete()  # so that sending it again is not taken for a repeat


def hand_back(worker_id: UUID | None) -> None:
    """Queue again what that worker was reading, or with None what dead ones were."""
    if (held := Upload.objects.filter(state=UploadState.READING, worker=worker_id)).exists():
        held.update(state=UploadState.QUEUED, worker=None)


def _held(upload: Upload) -> QuerySet[Upload]:
    return Upload.objects.filter(pk=upload.pk, state=UploadState.READING, attempt=upload.attempt)
