"""Walks the URL table, so that a new route is checked without anyone remembering to."""

import re
import uuid
from urllib.parse import urlencode

import pytest
from asgiref.sync import async_to_sync
from channels.testing import HttpCommunicator, WebsocketCommunicator
from django.apps import apps
from django.test import Client
from django.urls import URLResolver, reverse

from ml.radar.example import FIRST_SCENE
from webapp import urls
from webapp.accounts.models import Member, Token
from webapp.asgi import application
from webapp.datasets.models import Item, Upload
from webapp.experiments.models import Sweep
from webapp.sharing.models import Binned

METHODS = ("get", "head", "options", "post", "put", "patch", "delete")
CORNERS = [(0, 0), (9, 0), (0, 9)]
SHEET = {
    "points": [
        {"name": f"{x}{y}", "x": x, "y": y, "easting": x, "northing": -y} for x, y in CORNERS
    ],
    "parcels": [{"name": "Secret parcel", "rings": [CORNERS]}],
}


def routes(patterns=urls.urlpatterns):
    for pattern in patterns:
        if isinstance(pattern, URLResolver):
            yield from routes(pattern.url_patterns)
        else:
            yield pattern


def everything_stored():
    ours = [m for m in apps.get_models() if m.__module__.startswith("webapp.")]
    return {model: list(model.objects.values_list()) for model in ours}


@pytest.fixture
def ids(trained, ada, work, wire):
    """The id of something of ada's, for each kind of route."""
    ada.upload(trained.dataset, wire)
    work()
    line = str(Item.objects.get(kind="radar").id)
    picture = str(Item.objects.filter(kind="image").earliest("name").id)
    ada.call("put", f"sheets/{picture}/", revision=0, sheet=SHEET)
    ada.call("get", f"sheets/{picture}/tiles/")
    restoring = {"operation": "restoration.restore", "params": {"method": "median"}}
    restored = ada.call(
        "post", "runs/", dataset=trained.dataset["id"], items=[picture], **restoring
    )
    work()
    ada.call("get", f"pictures/{picture}/tiles/")  # which are its "before" tiles too
    gone = ada.call("post", "datasets/", project=trained.project, name="Secret, deleted")
    ada.call("delete", f"datasets/{gone['id']}/")
    return {
        "binned": str(Binned.objects.get().id),
        "invitation": ada.call("post", "invitations/", project=trained.project, role="owner")["id"],
        "import": ada.call("post", "imports/", name="Secret.zip", size=9)["id"],
        "sweep": str(Sweep.objects.create(project_id=trained.project, title="Secret sweep").id),
        "restoration": restored["id"],
        "radargram": line,
        "scene": str(Item.objects.get(kind="scene").id),
        "pick": ada.call("post", "picks/", item=line, position=0.3, time_ns=2, note="Secret")["id"],
        "rig": ada.call("post", "rigs/", project=trained.project, name="Secret rig")["id"],
        "project": trained.project,
        "dataset": trained.dataset["id"],
        "run": trained.run["id"],
        "model": trained.run["model"],
        "experiment": trained.run["experiment"],
        "item": picture,
        "upload": str(Upload.objects.earliest("name").id),
        "member": str(Member.objects.get().id),
        "token": ada.call("post", "tokens/", name="Secret token")["id"],
        "user": str(ada.user.id),
        **dict.fromkeys(("webhook", "delivery"), str(uuid.uuid4())),  # no project's
    }


@pytest.fixture
def table(ids, trained):
    """For each route: its address, and whether that names something of ada's."""
    pages = {"runs": "project", "models": "project", "members": "project"}
    pages |= {"rigs": "project", "console": "rig", "sheet": "item", "picture": "item"}
    pages |= {"drawing": "dataset", "station": "dataset"}
    found = {}
    for route in routes():
        kind = route.name.partition("-")[0]
        values = {
            "pk": ids.get(pages.get(kind, kind)),
            "id": ids["token"],
            "token": "guess",
            "study": "crops",
            **dict.fromkeys(("level", "column", "row"), 0),
            "number": 1,
            "side": "before",
            "operation": "crops.train",
            "name": "crops.train" if kind == "operation" else "result.json",
            "sha256": Item.objects.get(id=ids["item"]).sha256,
        }
        kwargs = {name: values[name] for name in route.pattern.regex.groupindex}
        url = reverse(route.name, kwargs=kwargs)
        if kind in ("compare", "comparison"):
            url += "?" + urlencode({"run": [trained.run["id"], trained.other["id"]]}, doseq=True)
        if route.name == "sheet-parcels":
            url += "?form=csv"
        found[route.name] = (url, any(secret in url for secret in ids.values()))
    return found


def attempts(client, url, ids):
    """Every method, with a body that names ada's things wherever one could."""
    body = ids | {"name": "x", "size": 1, "role": "owner", "user": "eve", "study": "crops"}
    body |= {"item": ids["radargram"], "position": 0.3, "time_ns": 2, "steps": "dewow"}
    body |= {"scene": FIRST_SCENE.model_dump(), "traces": 1, "note": "changed"}
    body |= {"operation": "lab.guess", "type": "stop", "pan_deg": 1, "tilt_deg": 1}
    body |= {"sheet": {}, "revision": 1, "file": ids["item"], "document": {}}
    for method in METHODS:
        if method in ("get", "head", "options"):
            yield method, getattr(client, method)(url)
        else:
            yield method, getattr(client, method)(url, body, content_type="application/json")


def test_the_table_holds_real_addresses(table, ada):
    statuses = {name: ada.get(url).status_code for name, (url, _) in table.items()}
    refused = {name for name, status in statuses.items() if status not in (200, 405)}
    refused = {name for name in refused if not name.startswith(("webhook", "delivery"))}
    refused -= {"readyz", "system-metrics", "system-page", "system-status"}
    assert refused == {
        "setup",
        "join",
        "login",
        "people",
        "user-list",
        "user-detail",
        "rig-snapshot",
    }
    assert statuses["rig-snapshot"] == 409  # it is not running
    assert len(statuses) > 50


def test_without_a_login_only_the_login_page_and_health_answer(table, ids):
    before = everything_stored()
    for name, (url, _) in table.items():
        for method, response in attempts(Client(), url, ids):
            if name in ("login", "healthz", "readyz", "join", "language", "language-script"):
                assert b"Secret" not in response.content
            elif response.status_code == 302:
                assert response["Location"].startswith("/login/"), (method, url)
            else:
                assert response.status_code == 401, (method, url)
    assert everything_stored() == before


@pytest.mark.parametrize(("name", "status"), [("css/mercek.css", 200), ("../settings.py", 404)])
def test_static_files_need_no_login(name, status, db):
    async def fetch():
        asking = HttpCommunicator(
            application, "GET", f"/static/{name}", headers=[(b"host", b"localhost")]
        )
        asking.scope["client"] = ("127.0.0.1", 1)
        await asking.send_input({"type": "http.request"})
        return await asking.receive_output(60)

    answer = async_to_sync(fetch)()
    assert answer["status"] == status
    assert (b"X-Content-Type-Options", b"nosniff") in answer["headers"]


@pytest.mark.parametrize("administrator", [False, True])
def test_an_outsider_reaches_nothing_of_a_project(table, ids, sign_in, administrator):
    eve = sign_in("eve", is_superuser=administrator)
    eve.new_dataset("Her own")
    eve.call("post", "rigs/example/")  # which makes hers, once
    before = everything_stored()
    secrets = re.compile("|".join(["Secret", *(v for k, v in ids.items() if k != "user")]))
    for name, (url, is_hers) in table.items():
        if name == "logout" or (administrator and name.startswith(("user-", "webhook-"))):
            continue
        if not is_hers and name != "api-docs":  # which repeats its query
            assert not secrets.search(eve.get(url, ids).content.decode()), url
        for method, response in attempts(eve, url, ids):
            if (name, method) == ("comparison-list", "post"):  # which reads its body alone
                assert "dataset" in response.json()["fields"]
            elif is_hers and method != "options":
                assert response.status_code in (403, 404, 405), (method, url)
            assert not secrets.search(response.content.decode()), (method, url)
    after = everything_stored()
    made = {m.__name__: len(after[m]) - len(before[m]) for m in after if after[m] != before[m]}
    assert made == {"Project": 1, "Member": 1, "Import": 1}  # all her own
    assert all(row in after[model] for model in before for row in before[model])


def test_a_viewer_reads_everything_and_changes_nothing(table, ids, sign_in):
    eve = sign_in("eve").joins(ids["project"], "viewer")
    eve.call("post", "rigs/example/")
    before = everything_stored()
    for name, (url, is_hers) in table.items():
        if name in ("logout", "project-list", "token-list", "import-list"):
            continue
        for method, response in attempts(eve, url, ids):
            if (
                method == "get"
                and is_hers
                and not re.search("^(user|token|import|webhook|delivery)-|-(run|scene)$", name)
            ):
                expected = (409,) if name == "rig-snapshot" else (200, 405)
                assert response.status_code in expected, url
    assert everything_stored() == before


def test_an_owners_limited_token_changes_nothing_outside_its_scope(table, ids, ada):
    for scope, dataset in (("read", None), ("upload", ada.new_dataset("Her inbox")["id"])):
        token = ada.call("post", "tokens/", name="Limited", scope=scope, dataset=dataset)["token"]
        program, before = Client(headers={"Authorization": f"Bearer {token}"}), everything_stored()
        for name, (url, _) in table.items():
            if url.startswith("/api/v1/") and name != "rig-start":  # which a viewer may do
                for method, response in attempts(program, url, ids):
                    assert scope == "read" or response.status_code >= 400, (method, url)
        assert everything_stored() == before
        for name in ("item-file", "run-archive", "model-file", "run-list"):
            assert program.get(table[name][0]).status_code == (200 if scope == "read" else 403)


def test_a_model_of_another_project_cannot_be_borrowed(trained, sign_in, work):
    eve = sign_in("eve")
    dataset = eve.new_dataset()
    error = eve.submit(dataset, "crops.predict", 400, model=trained.run["model"])
    assert "Secret" not in error["detail"] and "model" in error["fields"]
    eve.joins(trained.project, "viewer")
    error = eve.submit(dataset, "crops.predict", 400, model=trained.run["model"])
    assert "another project" in error["detail"]
    assert eve.get(f"/datasets/{dataset['id']}/run/crops.train/").status_code == 200


def test_a_model_parameter_is_never_a_path(trained, ada):
    error = ada.submit(trained.dataset, "crops.predict", 400, model=__file__)
    assert "give the id" in error["detail"]


def opens(path, client=None, **headers):
    headers = {"host": "localhost:8000", "origin": "http://localhost:8000"} | headers
    if client:
        headers["cookie"] = f"mercek_session={client.cookies['mercek_session'].value}"

    async def shake_hands():
        pairs = [(name.encode(), value.encode()) for name, value in headers.items()]
        socket = WebsocketCommunicator(application, path, pairs)
        socket.scope["client"] = ("127.0.0.1", 1)
        connected, _ = await socket.connect(30)
        await socket.disconnect()
        return connected

    return async_to_sync(shake_hands)()


def test_every_websocket_needs_a_member_on_one_of_our_own_pages(ids, ada, sign_in):
    eve = sign_in("eve")
    hers, others = (Token.objects.create(client.user, name="t")[1] for client in (ada, eve))
    named = [route for route in urls.websocket_urlpatterns if route.name]
    assert len(named) == len(urls.websocket_urlpatterns) - 1  # the last refuses all the rest
    for route in named:
        path = "/" + str(route.pattern).replace("<uuid:pk>", ids[route.name.partition("-")[0]])
        assert opens(path, ada)
        assert opens(path, authorization=f"Bearer {hers}", origin="")
        assert not opens(path)
        assert not opens(path, eve)
        assert not opens(path, authorization=f"Bearer {others}")
        assert not opens(path, authorization="Bearer wrong")
        assert not opens(path, ada, origin="http://localhost:9999")
        assert not opens(path, ada, origin="")
        assert not opens(path, ada, host="other.example", origin="http://other.example")
    assert not opens("/ws/nothing/", ada)
    assert not opens("/ws/rig/", ada) and not opens("/ws/rig/", authorization="Bearer ")


def test_another_host_name_or_origin_is_refused(ada):
    assert ada.get("/", headers={"host": "other.example"}).status_code == 400
    ada.handler.enforce_csrf_checks = True
    ada.call("post", "projects/", 403, name="Forged")
    assert "default-src 'self'" in ada.get("/")["Content-Security-Policy"]
