import json
import logging
import threading
from datetime import timedelta

import pytest
from django.core.files.storage import default_storage
from django.db.migrations.recorder import MigrationRecorder
from django.test import Client
from django.utils import timezone
from prometheus_client.parser import text_string_to_metric_families

from mercek import upkeep
from ml.core import limits
from ml.core.errors import InputError
from tests.servers import picture
from webapp import proxy
from webapp.accounts.models import Member
from webapp.database import installation
from webapp.health import logs, readiness, traffic
from webapp.jobs.models import WorkerRecord


@pytest.mark.parametrize(
    ("typed", "origin"),
    [
        (" HTTPS://Lab.Example.org:443/", "https://lab.example.org"),
        ("http://[::1]:8080", "http://[::1]:8080"),
        ("", ""),
    ],
)
def test_the_public_address_is_read_as_a_browser_writes_it(typed, origin):
    assert proxy.read_origin(typed) == origin


@pytest.mark.parametrize(
    "typed", ["lab.example.org", "https://lab/mercek", "https://a:b@lab", "https://lab:70000"]
)
def test_an_unusable_public_address_is_refused(typed):
    with pytest.raises(InputError, match="MERCEK_URL is a scheme and a name"):
        proxy.read_origin(typed)


def test_other_wrong_settings_name_their_mend(settings):
    settings.SECURE_SSL_REDIRECT = True
    with pytest.raises(InputError, match="MERCEK_PROXIES"):
        proxy.refuse_tls_without_proxy()
    with pytest.raises(InputError, match="addresses or networks"):
        proxy.read_networks(["nginx"])
    with pytest.raises(InputError, match="quiet, text or json"):
        logs.configuration("yes")


@pytest.mark.parametrize(
    ("peer", "said", "client", "scheme"),
    [
        ("10.0.0.1", "192.0.2.7", "192.0.2.7", "https"),
        ("::ffff:10.0.0.1", "192.0.2.7, 10.0.0.2", "192.0.2.7", "https"),
        ("10.0.0.1", "198.51.100.1, 192.0.2.7", "192.0.2.7", "https"),
        ("10.0.0.1", "198.51.100.1, <b>", "10.0.0.1", "https"),
        ("192.0.2.7", "10.0.0.1", "192.0.2.7", "http"),
    ],
)
def test_only_listed_proxies_are_believed(settings, peer, said, client, scheme):
    settings.PROXIES = proxy.read_networks(["10.0.0.0/24"])
    headers = [(b"x-forwarded-for", said.encode()), (b"x-forwarded-proto", b"https")]
    scope = {"type": "http", "scheme": "http", "client": [peer, 1], "headers": headers}
    seen = proxy.as_forwarded(scope)
    assert (seen["client"][0], seen["scheme"]) == (client, scheme)


def test_links_and_commands_name_the_public_address(ada, settings):
    settings.PUBLIC_URL = public = "https://lab.example.org"
    dataset = ada.new_dataset()
    invitation = ada.call("post", "invitations/", project=dataset["project"], role="viewer")
    assert invitation["link"].startswith(f"{public}/join/")
    assert f"--server {public} " in ada.get(f"/projects/{dataset['project']}/rigs/").text


def test_an_address_in_the_audit_log_is_for_its_user_and_administrators(ada, sign_in):
    project = ada.new_dataset()["project"]
    before = logs.current_visit.set(logs.Visit("id", "192.0.2.7"))
    ada.call("post", "invitations/", project=project, role="viewer")
    logs.current_visit.reset(before)
    eve, root = sign_in("eve"), sign_in("root", is_superuser=True)
    Member.objects.bulk_create(
        Member(project_id=project, user=c.user, role="owner") for c in (eve, root)
    )
    shown = [c.call("get", "audit/?action=invitation")["results"][0] for c in (ada, eve, root)]
    assert [entry["address"] for entry in shown] == ["192.0.2.7", "", "192.0.2.7"]


@pytest.mark.parametrize("form", [logs.JsonLines, logs.TextLines])
@pytest.mark.parametrize(
    "text",
    [
        "Internal Server Error: /join/SECRET/",
        "<WebRequest uri=/setup/SECRET>",
        "/login/?a=1&next=%2Fjoin%2FSECRET",
        "Authorization: Bearer SECRET",
        "redis://:SECRET@host/0",
        "host=db password=SECRET",
    ],
)
def test_secrets_leave_messages_fields_and_tracebacks(form, text):
    error = (OSError, OSError(text), None)
    record = logging.makeLogRecord({"msg": text, "exc_info": error, "fields": {"path": text}})
    line = form().format(record)
    assert "SECRET" not in line and line.count("[hidden]") >= 3


def test_a_hung_check_fails_and_is_not_begun_again(monkeypatch):
    monkeypatch.setattr(readiness, "WAIT_S", 0.01)
    monkeypatch.setattr(readiness, "FRESH_S", 0)
    calls, answer = [], threading.Event()
    probe = readiness.Probe("hung", lambda: (calls.append(1), answer.wait(60)))
    for _ in range(3):
        probe.begin()
        assert probe.fault() == readiness.NO_ANSWER
    answer.set()
    monkeypatch.setattr(readiness, "WAIT_S", 60)
    assert probe.fault() == "" and calls == [1]


@pytest.fixture
def root(transactional_db, sign_in, monkeypatch):
    monkeypatch.setattr(readiness, "FRESH_S", 0)
    monkeypatch.setattr(readiness, "WAIT_S", 60)
    installation.adopt()
    yield sign_in("root", is_superuser=True)
    default_storage.delete(installation.MARK)


def test_only_an_administrator_learns_why_it_is_not_ready(root, ada):
    assert Client().get("/readyz").json() == {"status": "ready"}
    default_storage.delete(installation.MARK)
    later = MigrationRecorder.Migration.objects.create(app="jobs", name="9999_later")
    answer, checks = Client().get("/readyz"), root.call("get", "system/")["checks"]
    later.delete()
    assert (answer.status_code, answer.json()) == (503, {"status": "not ready"})
    assert "newer Mercek" in checks["migrations"] and "file store" in checks["files"]
    assert not checks["database"] and Client().get("/healthz").status_code == 200
    assert [ada.get(path).status_code for path in ("/system/", "/api/v1/system/")] == [403, 403]


def test_a_bad_redis_url_is_not_quoted(settings):
    settings.REDIS_URL = "redis://:hunter2/x@127.0.0.1"
    with pytest.raises(InputError, match="must look like") as refusal:
        readiness.ping_redis()
    assert "hunter2" not in str(refusal.value)


def scrape(caller, scope):
    token = caller.call("post", "tokens/", name="Prometheus", scope=scope)["token"]
    return Client().get("/metrics", headers={"Authorization": f"Bearer {token}"})


def test_page_metrics_and_terminal_tell_of_the_same_queue(root, ada, work, worker, capsys):
    dataset = ada.new_dataset("Secret")
    ada.upload(dataset, {"a.png": picture()})
    work()
    for _ in range(2):
        ada.submit(dataset)
    ada.upload(dataset, {"b.png": picture(1)})
    WorkerRecord.objects.update(operations=["lab.guess"], slots=3, disk_free=5 * limits.MB)
    WorkerRecord.objects.create(host="far", pid=2, heartbeat=timezone.now() - timedelta(hours=1))

    page = root.get("/system/").text
    for words in ("No worker takes lab.count", "far:2 has stopped", "only 5 MB", "0 of 3"):
        assert words in page
    assert "Secret" not in page

    assert root.get("/metrics").status_code == 401 and scrape(ada, "all").status_code == 403
    traffic.count("other", "MADE-UP", 405, 0.1)
    families = text_string_to_metric_families(scrape(root, "read").text)
    found = {(s.name, *s.labels.values()): s.value for family in families for s in family.samples}
    assert [found["mercek_queue_waiting", kind] for kind in ("runs", "uploads")] == [2, 1]
    assert found["mercek_workers", "answering"] == found["mercek_workers", "silent"] == 1
    assert found["mercek_requests_total", "other", "other", "405"] == 1

    assert upkeep.print_status(as_json=False) == 1
    assert "lab.count: 0 running, 2 waiting" in capsys.readouterr().out
    upkeep.print_status(as_json=True)
    assert json.loads(capsys.readouterr().out)["runs"] == root.call("get", "system/")["runs"]
