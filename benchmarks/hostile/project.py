"""A server's database and API in this process, on a throwaway folder, and a project's archive."""

import os
import tempfile
import uuid
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from benchmarks.hostile.sample import Sample
from ml.core import catalogue
from ml.core.items import Item


@cache
def signed_in() -> tuple[Any, Any]:
    """A user's client, and their project with a row in every table."""
    import django

    for name in [name for name in os.environ if name.startswith("MERCEK_")]:
        del os.environ[name]
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    catalogue.studies.cache_clear()  # since those settings add a study
    django.setup()
    from django.conf import settings
    from django.db import connection
    from django.utils import timezone

    from tests.webapp.conftest import Caller
    from tests.webapp.furniture import furnish
    from webapp.datasets import labelling, reading
    from webapp.experiments import execution, queue
    from webapp.jobs.models import WorkerRecord
    from webapp.serving import migrate

    def work() -> None:
        while reading.read_next(worker.id, settings.SCRATCH):
            pass
        labelling.label_changed_datasets()
        while run := queue.claim(worker.id):
            execution.perform(run.id, run.attempt, settings.SCRATCH / str(uuid.uuid4()), 1)

    settings.ALLOWED_HOSTS += ["testserver"]
    migrate()
    worker = WorkerRecord.objects.create(host="here", pid=os.getpid(), heartbeat=timezone.now())
    ada = Caller("ada")
    furnished = furnish(ada, work)
    os.register_at_fork(before=connection.close)
    return ada, furnished


def imported(item: Item) -> None:
    """Import it, and open the new project's pages."""
    from webapp.sharing import unpacking

    ada = signed_in()[0]
    with tempfile.TemporaryDirectory() as folder:
        made = unpacking.unpack(ada.user, item, Path(folder))
    unpacking.make_thumbnails(made)
    pages = [f"/projects/{made.pk}/{page}" for page in ("", "runs/", "models/", "rigs/")]
    pages += [f"/runs/{run.pk}/" for run in made.runs.all()]
    for page in pages + [f"/datasets/{dataset.pk}/" for dataset in made.datasets.all()]:
        ada.get(page)  # which raises what the view does


def project(folder: Path) -> Iterator[Sample]:
    ada, furnished = signed_in()
    content = ada.download(f"projects/{furnished.project.pk}/export/")[1]
    yield Sample({"field.mercek.zip": content}, imported)
