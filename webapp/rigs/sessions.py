"""A rig's recorded session arrives in parts, and becomes a run."""

import hashlib
import tempfile
import uuid
from datetime import UTC, datetime
from io import BufferedRandom
from typing import Self

from django.conf import settings
from django.db import transaction

from hardware.rig.operation import SESSION, SessionParams
from hardware.rig.protocol import Part, Received, SessionInfo
from webapp import store
from webapp.accounts.models import User
from webapp.experiments import queue
from webapp.experiments.models import Experiment, Run
from webapp.rigs.models import Rig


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
            if Run.objects.filter(pk=uuid.uuid5(self._rig.pk, session.id.hex)).exists():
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


@store.storing()
def _queue_report(rig: Rig, session: SessionInfo, file: BufferedRandom) -> None:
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
