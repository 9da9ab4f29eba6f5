import os
import re
import signal
from functools import partial

import pytest
from django.contrib.contenttypes.management import create_contenttypes
from django.db.models.signals import post_migrate
from hypothesis import settings

from tests import services
from tests.cluster import Cluster
from tests.manual import example
from tests.servers import ROOT, Server, require
from webapp.jobs import loading

os.environ["MERCEK_SSD_DOWNLOAD"] = "0"
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

settings.register_profile("quick", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("quick")

# A shell's background jobs ignore Ctrl-C, which servers would inherit. Tests stop them with it.
signal.signal(signal.SIGINT, signal.default_int_handler)

# Jobs give way at this niceness. Any test that ran above it would starve the others' jobs.
os.nice(max(0, 10 - os.nice(0)))

# Workers take files in this order, so that none begins a long one when the others are done.
SLOWEST_FIRST = ("browser/", "webapp/test_access", "webapp/", "test_", "ml/radar/", "hardware/")
# Files that share something slow to start: `installation`, and a preview process with torch.
TOGETHER = {
    "server": re.compile(r"browser/(?!test_installs|test_cluster)|test_docs"),
    "previews": re.compile(r"webapp/test_(access|restoration_viewer)\.py"),
}
FEW_WORKERS = 3  # with more, the longest group would be all that the others wait for


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores, since many tests wait on a clock or a server."""
    return (os.cpu_count() or 1) + 1


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    with loading.for_good():
        return (yield)


@pytest.hookimpl(wrapper=True)
def pytest_collection_modifyitems(items):
    """xdist reads the groups, and pytest-django reorders, between this hook's two halves."""
    files = {item: item.nodeid.removeprefix("tests/").partition("::")[0] for item in items}
    few = int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", 1)) <= FEW_WORKERS
    for item, file in files.items():
        groups = (name for name, members in TOGETHER.items() if few and members.match(file))
        item.add_marker(pytest.mark.xdist_group(next(groups, file)))
    yield
    items.sort(key=lambda it: ([not files[it].startswith(p) for p in SLOWEST_FIRST], files[it]))


@pytest.fixture(scope="session", autouse=True)
def _no_permission_rows():
    """Mercek reads none, and Django would make them again after each test that empties tables."""
    post_migrate.disconnect(dispatch_uid="django.contrib.auth.management.create_permissions")
    post_migrate.disconnect(create_contenttypes)


@pytest.fixture(scope="session")
def django_db_modify_db_settings():
    """A worker's database keeps its name, by which child processes find it in the data folder."""


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real public files, which is kept beside the checkout."""
    folder = ROOT.parent / "shared" / "data"
    require(folder.is_dir(), "the real sample files are not in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def season(tmp_path_factory):
    """The generated crops example: photos with the columns stage and plot."""
    from ml.crops.example import generate

    folder = tmp_path_factory.mktemp("season")
    generate(folder)
    return folder


@pytest.fixture(scope="session")
def wire(tmp_path_factory):
    """The radar example's files, by name: a scene and its simulated line."""
    from ml.radar.example import generate

    folder = tmp_path_factory.mktemp("wire")
    generate(folder)
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.fixture(scope="session")
def added_studies(tmp_path_factory):
    """The variables that add the tests' own studies, and the manual's example of one."""
    folder = tmp_path_factory.mktemp("study")
    (folder / "brightness.py").write_text(example("adding-a-study.md", "python"))
    return {"MERCEK_STUDIES": "tests.lab_study,brightness", "PYTHONPATH": str(folder)}


@pytest.fixture(scope="session")
def installation(request, tmp_path_factory, added_studies):
    """The one server that this process's tests share. A test that stops a server has its own."""
    folder, kind = tmp_path_factory.mktemp("installation"), Server
    if os.environ.get("MERCEK_TEST_CLUSTER"):
        postgres, redis, s3 = map(request.getfixturevalue, ("postgres", "redis", "s3"))
        kind = partial(Cluster, **postgres.new_database(), **redis.variables(), **s3.new_bucket())
    with kind(folder, MERCEK_RIG_LINGER_S="1", **added_studies) as server:
        yield server.sign_up()
    assert "Traceback" not in server.log.read_text()


@pytest.fixture
def server(installation):
    """The shared server, as a new user. It must log no traceback during the test."""
    earlier = installation.log.read_text().count("Traceback")
    yield installation.start_afresh()
    for state in ("queued", "running"):
        for run in installation.get("runs/", state=state)["results"]:
            installation.api.post(f"runs/{run['id']}/cancel/")
    log = installation.log.read_text()
    assert log.count("Traceback") == earlier, log


@pytest.fixture(scope="session")
def postgres():
    with services.Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def redis():
    with services.Redis() as server:
        yield server


@pytest.fixture(scope="session")
def s3():
    with services.S3() as server:
        yield server
