import pytest
from django.test import Client

from ml.core import limits
from webapp import rates
from webapp.accounts import tokens
from webapp.rigs.models import Rig


@pytest.fixture
def three_each(monkeypatch):
    for name in ("signed_in", "anonymous"):
        monkeypatch.setattr(rates, name, rates.Allowances(per_second=0.01, burst=3))


def statuses(client, path, times, **options):
    return [client.get(path, **options).status_code for _ in range(times)]


def test_an_allowance_is_spent_and_regained_and_few_callers_are_remembered(monkeypatch):
    monkeypatch.setattr(limits, "COUNTED_CALLERS", 2)
    allowances = rates.Allowances(per_second=2, burst=3)
    assert [allowances.take("a", 10) for _ in range(5)] == [0, 0, 0, 0.5, 0.5]
    assert [allowances.take("a", 10.5) for _ in range(2)] == [0, 0.5]
    assert [allowances.take("a", 1000) for _ in range(4)] == [0, 0, 0, 0.5]
    assert [allowances.take(caller, 1000) for caller in "bacda"] == [0, 0.5, 0, 0, 0]


def test_ten_thousand_photos_at_once_and_a_hundred_logins_are_within_the_rates():
    user = rates.Allowances(limits.REQUESTS_PER_SECOND, limits.REQUEST_BURST)
    assert not any(user.take("ada", 0) for _ in range(4 * 10_000))
    address = rates.Allowances(limits.ANONYMOUS_REQUESTS_PER_SECOND, limits.ANONYMOUS_REQUEST_BURST)
    assert not any(address.take("campus", 0) for _ in range(10 * 100))


def test_a_user_is_told_to_wait_and_their_token_and_others_are_not(three_each, ada, sign_in):
    assert statuses(ada, "/account/", 1) + statuses(ada, "/api/v1/runs/", 2) == [200] * 3
    for path in ("/account/", "/api/v1/runs/"):
        refused = ada.get(path)
        assert refused.status_code == 429 and 90 <= int(refused["Retry-After"]) <= 100
        assert f"Wait {refused['Retry-After']} s" in refused.text
    assert refused.json().keys() == {"detail", "fields"}
    bearer = {"Authorization": f"Bearer {tokens.issue(ada.user, 'script', 'all')[1]}"}
    assert statuses(Client(), "/api/v1/runs/", 4, headers=bearer) == [200, 200, 200, 429]
    assert statuses(sign_in("eve"), "/api/v1/runs/", 1) == [200]


def test_strangers_are_counted_by_address_whatever_token_they_make_up(three_each, ada):
    for number, status in enumerate([401, 401, 401, 429]):
        stranger = Client(REMOTE_ADDR=f"2001:db8::{number}", HTTP_AUTHORIZATION=f"Bearer {number}")
        assert stranger.get("/api/v1/runs/").status_code == status
    assert statuses(stranger, "/login/", 1) + statuses(stranger, "/healthz", 1) == [429, 200]
    assert statuses(ada, "/api/v1/runs/", 1, REMOTE_ADDR="2001:db8::1") == [200]
    assert statuses(Client(REMOTE_ADDR="192.0.2.1"), "/account/", 4) == [302, 302, 302, 429]


def test_stop_is_never_limited(three_each, ada, monkeypatch):
    from rest_framework.response import Response

    monkeypatch.setattr(
        "webapp.rigs.api.Rigs.relay", lambda _, rig, command: Response(command.type)
    )
    project = ada.call("post", "projects/", name="Field")["id"]
    url = f"rigs/{Rig.objects.create(project_id=project, name='Rig', simulated=False).pk}"
    assert statuses(ada, "/api/v1/runs/", 3)[-1] == 429
    ada.call("post", f"{url}/commands/", 429, type="jog", pan=1)
    assert ada.call("post", f"{url}/stop/") == "stop"
    assert ada.call("post", f"{url}/commands/", type="stop") == "stop"
    assert ada.call("post", f"{url}/commands/", type="motion", on=False) == "motion"


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("[" * limits.JSON_DEPTH + "]" * limits.JSON_DEPTH, "nested over"),
        ("[" * 100_000, "nested over"),
        ("1e999", "not a finite number"),
        ('"\\ud800"', "surrogates"),
        (f'"{"a" * limits.REQUEST_FIELD_BYTES}"', "at most 2.5 MB"),
    ],
    ids=["deep", "bottomless", "infinite", "half a letter", "long"],
)
def test_json_past_a_limit_is_refused(ada, name, cause):
    refused = ada.post("/api/v1/projects/", f'{{"name": {name}}}', "application/json")
    assert refused.status_code == 400 and cause in refused.json()["detail"]
