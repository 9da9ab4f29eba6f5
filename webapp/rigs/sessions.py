"""A rig's recorded session arrives in parts, and becomes a run."""

import hashlib
import logging
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from io import BufferedRandom, BufferedReader
from pathlib import Path
from typing import Self

from django.conf import settings
from django.db import Error, transaction
from filelock import FileLock, Timeout

from hardware.rig.operation import SESSION, SessionParams
from hardware.rig.protocol import Part, Received, SessionInfo
from hardware.rig.spool import Spool
from webapp import store
from webapp.accounts.models import User
from webapp.experiments import queue
from webapp.experiments.models import Experiment, Run
from webapp.rigs.models import Rig
from webapp.storage.faults import StorageFault

log = logging.getLogger(__name__)


class Intake:
    """Holds one session at a time, for as long as one link lasts."""

    def __init__(self, rig: Rig) -> None:
        self._rig = rig
        self._session: uuid.UUID | None = None

    def __enter__(self) -> Self:
        self._file = tempfile.TemporaryFile(dir=settings.SCRATCH)
        return self

    def __exit__(self, *error: object) -> None:
        self._file.close()

    def add(self, part: Part, body: bytes) -> Received:
        session = part.session
        if part.offset + len(body) > part.size:
            raise ValueError("a session is longer than it said")
        if session.id != self._session:
            # The rig sends it again if it never heard that it had arrived.
            if _is_stored(self._rig, session):
                return Received(session=session.id, offset=part.size)
            self._session = session.id
            self._file.seek(0)
            self._file.truncate()
        if part.offset == self._file.tell():
            self._file.write(body)
        received = self._file.tell()
        if received >= part.size:
            self._session = None
            _queue_report(Rig.objects.get(pk=self._rig.pk), session, self._file)
        return Received(session=session.id, offset=received)


@contextmanager
def holding(folder: Path) -> Iterator[bool]:
    """Mark a simulated rig's folder as in use, and say whether it was free."""
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        is_free = False
        with suppress(Timeout):
            is_free = bool(stack.enter_context(FileLock(folder / "running.lock", timeout=0)))
        yield is_free


def collect(folder: Path) -> None:
    """Make runs of what a simulated rig left here, since it may next start on another machine."""
    try:
        if not (rig := Rig.objects.filter(pk=uuid.UUID(folder.name)).first()):
            shutil.rmtree(folder, ignore_errors=True)
            return
        spool = Spool(folder)
        spool.belong_to(rig.pk)
        with holding(folder) as is_free:
            left = list(spool.sessions()) if is_free else []
        for path, session in left:
            if not _is_stored(rig, session):
                with path.open("rb") as file:
                    _queue_report(rig, session, file)
            path.unlink(missing_ok=True)
    except (OSError, ValueError, Error, StorageFault) as error:
        log.warning("The sessions in %s stay there for now: %s", folder, error)


def collect_all() -> None:
    for folder in settings.DATA.glob("rigs/*/"):
        collect(folder)


def _is_stored(rig: Rig, session: SessionInfo) -> bool:
    return Run.objects.filter(pk=uuid.uuid5(rig.pk, session.id.hex)).exists()


@store.storing()
def _queue_report(rig: Rig, session: SessionInfo, file: BufferedRandom | BufferedReader) -> None:
    file.seek(0)
    sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    file.seek(0)
    store.put(store.blob_key(sha256), file)
    started = datetime.fromtimestamp(session.started_unix_s, UTC)
    inputs = store.keep_json([{"name": f"{started:%Y-%m-%d %H:%M:%S} UTC", "sha256": sha256}])
    params = SessionParams(detector=session.detector, **dict(session.settings))
    operator = User.objects.filter(pk=session.operator, memberships__project=rig.project_id)  # type: ignore[misc]
    with transaction.atomic():
        run = queue.enqueue(
            operator.first(),
            id=uuid.uuid5(rig.pk, session.id.hex),
            project_id=rig.project_id,
            experiment=Experiment.objects.get_or_create(project=rig.project, name=rig.name)[0],
            operation=SESSION.name,
            params=params.model_dump(mode="json"),
            inputs=inputs,
            synthetic=rig.simulated or session.simulated,
        )
        rig.sessions.add(run)
