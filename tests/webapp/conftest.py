import uuid
from types import SimpleNamespace

import pytest
from asgiref.sync import async_to_sync
from django.conf import settings
from django.test import Client
from django.utils import timezone

from tests.servers import PASSWORD
from webapp.accounts.models import Member, User
from webapp.database.installation import MARK
from webapp.datasets import labelling, reading
from webapp.experiments import execution, queue
from webapp.jobs.models import WorkerRecord


class Caller(Client):
    """A signed-in user, with short ways to call the API."""

    def __init__(self, username, **flags):
        super().__init__()
        self.user = User.objects.create_user(username, password=PASSWORD, **flags)
        self.force_login(self.user, "django.contrib.auth.backends.ModelBackend")

    def call(self, method, path, status=None, **body):
        send = getattr(self, method)
        response = send(f"/api/v1/{path}", body, content_type="application/json")
        assert response.status_code == status if status else response.status_code < 300, (
            response.content
        )
        return response.json() if response.content else None

    def new_dataset(self, name="Photos"):
        project = self.call("post", "projects/", name=f"Project of {name}")
        return self.call("post", "datasets/", project=project["id"], name=name)

    def send_part(self, upload, offset, content):
        url = f"/api/v1/uploads/{upload['id']}/parts/?offset={offset}"
        return self.post(url, content, content_type="application/octet-stream")

    def upload(self, dataset, files):
        for name, content in files.items():
            new = self.call("post", "uploads/", dataset=dataset["id"], name=name, size=len(content))
            assert not content or self.send_part(new, 0, content).status_code == 200

    def submit(self, dataset, operation="lab.count", status=201, **params):
        body = {"dataset": dataset["id"], "operation": operation, "params": params}
        return self.call("post", "runs/", status, **body)

    def download(self, path, **headers):
        async def read(response):
            return b"".join([chunk async for chunk in response])

        response = self.get(f"/api/v1/{path}", headers=headers)
        return response, async_to_sync(read)(response) if response.streaming else response.content

    def joins(self, project_id, role):
        Member.objects.create(project_id=project_id, user=self.user, role=role)
        return self


@pytest.fixture(autouse=True)
def _unmarked_store():
    """Each test has an empty database, which would take the last one's files for a stranger's."""
    yield
    (settings.DATA / "files" / MARK).unlink(missing_ok=True)


@pytest.fixture
def sign_in(db):
    return Caller


@pytest.fixture
def ada(sign_in):
    return sign_in("ada")


@pytest.fixture
def worker(db):
    return WorkerRecord.objects.create(
        host="test", pid=1, heartbeat=timezone.now(), disk_free=2**40
    )


@pytest.fixture
def work(worker, tmp_path):
    """Does in this process all that a worker would."""

    def drain():
        while reading.read_next(worker.id, tmp_path):
            pass
        labelling.label_changed_datasets()
        while run := queue.claim(worker.id):
            execution.perform(run.id, run.attempt, tmp_path / str(uuid.uuid4()), 1)

    return drain


@pytest.fixture
def trained(transactional_db, ada, work, season):
    """A project with something of every kind in it."""
    dataset = ada.new_dataset("Secret season")
    files = [*sorted(season.glob("*.jpg"))[::3], season / "labels.csv"]
    ada.upload(dataset, {path.name: path.read_bytes() for path in files})
    work()
    runs = [ada.submit(dataset, "crops.train", classifier="knn", neighbours=k) for k in (1, 3)]
    work()
    runs = [ada.call("get", f"runs/{run['id']}/") for run in runs]
    assert [run["error"] for run in runs] == ["", ""]
    return SimpleNamespace(project=dataset["project"], dataset=dataset, run=runs[0], other=runs[1])


@pytest.fixture
def furnished(transactional_db, ada, work):
    """A project with a row in every table that an archive carries, made without training."""
    from tests.webapp.furniture import furnish

    return furnish(ada, work)
