import pytest
from django.test import Client

from ml.core import limits
from tests.servers import PASSWORD
from webapp.accounts.models import Member, Token, User
from webapp.accounts.setup import setup_token

pytestmark = pytest.mark.django_db


def sign_up(token, username, password=PASSWORD):
    form = {"username": username, "password1": password, "password2": password}
    return Client().post(f"/setup/{token}/", form)


def log_in(username, password):
    return Client().post("/login/", {"username": username, "password": password})


def test_the_setup_link_makes_one_administrator_and_then_is_spent():
    token = setup_token()
    assert token not in Client().get("/login/").content.decode()
    assert sign_up("guess", "eve").status_code == 404
    assert b"too common" in sign_up(token, "ada", "password").content
    assert sign_up(token, "ada")["Location"] == "/"
    assert sign_up(token, "eve")["Location"] == "/login/"
    assert list(User.objects.values_list("username", "is_superuser")) == [("ada", True)]


def test_wrong_passwords_pause_that_account_alone(ada, sign_in):
    sign_in("bob")
    for _ in range(limits.LOGIN_TRIES):
        log_in("ada", "wrong")
    paused = log_in("ada", PASSWORD)
    assert paused.status_code == 429
    assert f"{limits.LOGIN_PAUSE_MINUTES} minutes" in paused.content.decode()
    assert log_in("bob", PASSWORD).status_code == 302


def test_a_token_is_stored_hashed_shown_once_and_revoked(ada):
    made = ada.call("post", "tokens/", name="station")
    program = Client(headers={"Authorization": f"Bearer {made['token']}"})
    assert program.get("/api/v1/users/me/").json()["username"] == "ada"
    assert made["token"] not in str(list(Token.objects.values()))
    assert ada.call("get", "tokens/")["results"][0]["token"] is None
    ada.call("delete", f"tokens/{made['id']}/")
    assert program.get("/api/v1/users/me/").status_code == 401


def test_an_administrator_adds_and_deactivates_people(sign_in, ada):
    root = sign_in("root", is_superuser=True)
    ada.call("post", "users/", 403, username="bob", password=PASSWORD)
    assert "password" in root.call("post", "users/", 400, username="bob", password="123")["fields"]
    bob = root.call("post", "users/", username="bob", password=PASSWORD)
    assert not bob["administrator"] and log_in("bob", PASSWORD).status_code == 302
    root.call("patch", f"users/{ada.user.id}/", active=False)
    ada.call("get", "projects/", 401)
    root.call("patch", f"users/{root.user.id}/", 400, administrator=False)
    assert User.objects.get(username="root").is_superuser


def test_changing_a_password_needs_the_old_one_and_keeps_this_session(ada):
    new = "another-long-phrase"
    ada.call("post", "users/me/password/", 400, current_password="wrong", password=new)
    ada.call("post", "users/me/password/", current_password=PASSWORD, password=new)
    assert ada.call("get", "users/me/")["username"] == "ada"
    assert log_in("ada", new).status_code == 302


@pytest.mark.parametrize(
    ("role", "edits", "owns"),
    [("viewer", 403, 403), ("editor", 201, 403), ("operator", 201, 403), ("owner", 201, 201)],
)
def test_each_role_may_do_its_share(ada, sign_in, role, edits, owns):
    project = ada.call("post", "projects/", name="Field")["id"]
    bob, _ = sign_in("bob"), sign_in("cem")
    ada.call("post", "members/", project=project, user="bob", role=role)
    assert bob.call("get", f"projects/{project}/")["role"] == role
    bob.call("post", "datasets/", edits, project=project, name="Photos")
    bob.call("post", "members/", owns, project=project, user="cem", role="viewer")


def test_a_project_keeps_an_owner_and_its_things(ada):
    dataset, elsewhere = ada.new_dataset(), ada.new_dataset("Other")
    member = Member.objects.get(project=dataset["project"])
    ada.call("patch", f"members/{member.id}/", 400, role="viewer")
    ada.call("delete", f"members/{member.id}/", 400)
    ada.call("post", "members/", 400, project=dataset["project"], user="ada", role="viewer")
    ada.call("patch", f"datasets/{dataset['id']}/", 400, project=elsewhere["project"])
    assert ada.call("get", f"projects/{dataset['project']}/")["role"] == "owner"
