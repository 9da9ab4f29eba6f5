"""Idempotency keys, webhooks and limited tokens, without a server."""

from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.utils import timezone

from ml.core import limits
from tests.receivers import Receiver
from tests.servers import picture
from webapp.accounts.models import Member, Token
from webapp.datasets.models import Item
from webapp.experiments import queue
from webapp.experiments.models import Run
from webapp.integrations import courier, signed
from webapp.integrations.models import Delivery, Receipt, Webhook


@pytest.fixture
def dataset(ada, work):
    dataset = ada.new_dataset()
    ada.upload(dataset, {"a.png": picture()})
    work()
    return dataset


def keyed(caller, key, body, path="runs/"):
    return caller.post(
        f"/api/v1/{path}", body, "application/json", headers={"Idempotency-Key": key}
    )


def test_a_key_stands_for_one_request_of_one_user(ada, dataset, sign_in):
    body = {"operation": "lab.count", "dataset": dataset["id"]}
    first, again = keyed(ada, "k", body), keyed(ada, "k", dict(reversed(body.items())))
    assert (again.status_code, again.json()) == (201, first.json())
    assert "Idempotent-Replayed" not in first and again["Idempotent-Replayed"] == "true"
    assert keyed(ada, "k", body | {"experiment": "Other"}).status_code == 422
    assert keyed(ada, "k", body, "comparisons/").status_code == 422
    assert Run.objects.count() == 1

    bob = sign_in("bob").joins(dataset["project"], "editor")
    assert keyed(bob, "k", body).json()["id"] != first.json()["id"]
    repeats = {keyed(ada, "r", {}, f"runs/{first.json()['id']}/again/").json()["id"] for _ in "ab"}
    assert len(repeats) == 1 and Run.objects.count() == 3


def test_a_sweep_that_is_sent_twice_is_queued_once(ada, dataset):
    body = {"operation": "lab.count", "dataset": dataset["id"], "vary": {"seconds": [0, 1]}}
    first, again = (keyed(ada, "k", body, "sweeps/").json() for _ in "ab")
    assert first == again and Run.objects.count() == 2


def test_a_refusal_or_an_old_receipt_does_not_hold_the_key(ada, dataset):
    body = {"operation": "lab.count", "dataset": dataset["id"]}
    for key in ("", "ş", "x" * 256):
        assert "ASCII" in keyed(ada, key, body).json()["detail"]
    assert keyed(ada, "k", body | {"operation": "lab.nothing"}).status_code == 400
    assert keyed(ada, "k", body).status_code == 201
    Receipt.objects.update(created=timezone.now() - timedelta(days=8))
    assert keyed(ada, "k", body).json()["number"] == 2


@pytest.fixture
def root(sign_in):
    return sign_in("root", is_superuser=True)


@pytest.fixture
def receiver(root):
    with Receiver() as receiver:
        receiver.hook = root.call("post", "webhooks/", url=receiver.url)
        yield receiver


def deliver(receiver):
    """Everything that waits, as if its time had come."""
    Delivery.objects.exclude(due=None).update(due=timezone.now())
    while courier.deliver_next(receiver.hook["id"]):
        pass
    return Delivery.objects.latest("created")


def test_the_signature_is_that_of_the_specification():
    secret, body = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", b'{"test": 2432232314}'
    made = signed.signature(secret, "msg_p5jXN8AQM9LWM0D4loKWxJek", 1614265330, body)
    assert made == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="


def test_only_an_administrator_sets_webhooks_and_sees_the_secret_once(ada, root, receiver):
    ada.call("post", "webhooks/", 403, url=receiver.url)
    ada.call("get", "deliveries/", 403)
    assert ada.get("/webhooks/").status_code == 403
    for url in (
        "file:///hook",
        "hook",
        "http://127.0.0.1:x/",
        "http://a:b@127.0.0.1/",
        "http://[/",
    ):
        assert "url" in root.call("post", "webhooks/", 400, url=url)["fields"]
    for path in ("/webhooks/", "/api/v1/webhooks/"):
        shown = root.get(path).content.decode()
        assert receiver.url in shown and receiver.hook["secret"] not in shown


def test_each_way_for_a_run_to_end_is_told_once(ada, dataset, receiver, worker):
    ends = {}
    for state in ("succeeded", "failed", "cancelled"):
        ends[ada.submit(dataset)["id"]] = f"run.{state}"
    succeeding, abandoned = queue.claim(worker.id), queue.claim(worker.id)
    queue.end(queue.held(succeeding), "succeeded")
    Run.objects.filter(pk=abandoned.pk).update(worker=None, deaths=1)
    queue.recover()
    for run in ends:
        ada.call("post", f"runs/{run}/cancel/")
    ends[deleted := ada.submit(dataset)["id"]] = "run.cancelled"
    ada.call("delete", f"runs/{deleted}/")
    deliver(receiver)
    told = [(m["data"]["id"], m["type"]) for m in receiver.messages(receiver.hook["secret"])]
    assert sorted(told) == sorted(ends.items())
    assert {call.path for call in receiver.calls} == {"/hook?from=mercek"}


def test_a_message_is_retried_under_one_id_and_follows_no_redirect(root, receiver):
    root.call("post", f"webhooks/{receiver.hook['id']}/ping/")
    receiver.answers = [(302, {"Location": "/elsewhere"}), (429, {"Retry-After": "7200"})]
    assert "Redirects are not followed" in deliver(receiver).outcome
    assert deliver(receiver).due > timezone.now() + timedelta(hours=1)
    delivery = deliver(receiver)
    assert (delivery.state, delivery.attempts, delivery.due) == ("delivered", 3, None)
    assert len(receiver.calls) == 3
    assert len({(c.path, c.headers["webhook-id"], c.body) for c in receiver.calls}) == 1
    assert "Answered 204." in root.get("/webhooks/").content.decode()


def test_a_message_is_abandoned_after_ten_attempts_or_a_410(root, receiver):
    ping = root.call("post", f"webhooks/{receiver.hook['id']}/ping/")
    receiver.answers = [(500, {})] * 10 + [(410, {})]
    assert [deliver(receiver).state for _ in range(11)] == ["waiting"] * 9 + ["abandoned"] * 2
    assert len(receiver.calls) == 10
    root.call("post", f"deliveries/{ping['id']}/again/")
    assert deliver(receiver).state == "abandoned" and not Webhook.objects.get().active
    root.call("post", f"deliveries/{ping['id']}/again/", 409)


def test_a_receiver_that_stalls_is_hung_up_on(root, receiver, monkeypatch):
    monkeypatch.setattr(limits, "WEBHOOK_SECONDS", 0.1)
    root.call("post", f"webhooks/{receiver.hook['id']}/ping/")
    receiver.open.clear()
    delivery = deliver(receiver)
    assert (delivery.state, delivery.outcome) == ("waiting", "No answer: it took over 0.1 s.")


def bearer(caller, **limit):
    token = caller.call("post", "tokens/", name="program", **limit)["token"]
    return Client(headers={"Authorization": f"Bearer {token}"})


def test_an_upload_token_needs_a_dataset_that_its_maker_may_edit(ada, dataset, sign_in):
    assert "dataset" in ada.call("post", "tokens/", 400, name="t", scope="upload")["fields"]
    ada.call("post", "tokens/", 400, name="t", scope="read", dataset=dataset["id"])
    viewer = sign_in("eve").joins(dataset["project"], "viewer")
    viewer.call("post", "tokens/", 403, name="t", scope="upload", dataset=dataset["id"])
    assert not Token.objects.exists()


def test_an_upload_token_fills_its_own_dataset_alone(ada, dataset, work):
    other = ada.call("post", "datasets/", project=dataset["project"], name="Other")
    program, content = bearer(ada, scope="upload", dataset=dataset["id"]), picture(1)

    def announce(to):
        body = {"dataset": to["id"], "name": "b.png", "size": len(content)}
        return program.post("/api/v1/uploads/", body, "application/json")

    def send(to):
        file = SimpleUploadedFile("c.png", picture(2))
        return program.post(f"/api/v1/datasets/{to['id']}/files/?timeout=0", {"file": file})

    parts = f"/api/v1/uploads/{announce(dataset).json()['id']}/parts/?offset=0"
    assert program.post(parts, content, "application/octet-stream").status_code == 200
    assert [send(dataset).status_code, send(other).status_code] == [200, 404]
    assert announce(other).status_code == 400
    work()
    assert Item.objects.filter(dataset=dataset["id"]).count() == Item.objects.count() == 3
    Member.objects.update(role="viewer")
    assert send(dataset).status_code == 403


def test_a_read_token_is_no_administrator(root):
    program = bearer(root, scope="read", dataset="")
    assert program.get("/api/v1/users/me/").json()["administrator"] is False
    assert program.get("/api/v1/webhooks/").status_code == 403
    assert bearer(root).get("/api/v1/webhooks/").status_code == 200
    assert (
        Client().get("/api/v1/runs/", headers={"Authorization": "Bearer \xff"}).status_code == 401
    )


def test_an_address_that_the_api_lacks_is_answered_in_json(ada):
    assert ada.call("get", "nothing/", 404)["fields"] == {}
    assert ada.get("/nothing/")["Content-Type"].startswith("text/html")
