import io

from asgiref.sync import async_to_sync
from django.test import Client
from django.utils import timezone

from hardware.rig import protocol
from hardware.rig.outbox import Outbox
from mercek.cli import main
from tests.servers import PASSWORD, eventually
from webapp.accounts.models import Member, User
from webapp.rigs import hub
from webapp.rigs.models import Rig
from webapp.sharing.models import Invitation

NEWCOMER = {"username": "new", "password1": PASSWORD, "password2": PASSWORD}


def invite(owner, project, role="editor"):
    made = owner.call("post", "invitations/", project=project, role=role)
    return made["link"], made["link"].split("/")[-2]


def log(caller, query=""):
    entries = caller.call("get", f"audit/?{query}")["results"]
    return [(entry["username"], entry["action"], entry["subject"]) for entry in entries[::-1]]


def test_an_administrators_link_makes_one_account(sign_in):
    boss = sign_in("boss", is_superuser=True)
    project = boss.new_dataset()["project"]
    link, token = invite(boss, project)
    assert token not in str([*Invitation.objects.values(), boss.call("get", "invitations/")])
    assert Client().post(link, NEWCOMER | {"password2": "other"}).status_code == 200
    assert Client().post(link, NEWCOMER).url == f"/projects/{project}/"
    assert Client().post(link, NEWCOMER | {"username": "second"}).status_code == 404
    assert Member.objects.get(user__username="new", user__is_superuser=False).role == "editor"
    assert User.objects.count() == 2


def test_a_link_needs_an_account_and_ends_with_use_time_or_its_makers_role(ada, sign_in):
    project, eve, bob = ada.new_dataset()["project"], sign_in("eve"), sign_in("bob")
    link, token = invite(ada, project, "owner")
    assert Client().post(link, NEWCOMER).status_code == 200 and User.objects.count() == 3
    ada.call("post", "invitations/accept/", 400, token=token)
    eves = eve.call("post", "invitations/accept/", token=token)
    bob.call("post", "invitations/accept/", 400, token=token)

    late = invite(ada, project)[1]
    Invitation.objects.update(expires=timezone.now())
    eve.new_dataset("Where she stays an owner")
    orphaned = invite(eve, project)[1]
    ada.call("patch", f"members/{eves['id']}/", role="editor")
    withdrawn = invite(ada, project)[1]
    (unused,) = ada.call("get", "invitations/")["results"]
    ada.call("delete", f"invitations/{unused['id']}/")
    for token in (late, orphaned, withdrawn):
        bob.call("post", "invitations/accept/", 400, token=token)
    eve.call("post", "invitations/", 403, project=project, role="owner")


def test_a_link_that_ended_with_its_makers_rights_does_not_come_back_with_them(ada, sign_in):
    project, bob = ada.new_dataset()["project"], sign_in("bob")
    eve, boss = sign_in("eve").joins(project, "owner"), sign_in("boss", is_superuser=True)
    member = f"members/{Member.objects.get(user=eve.user).pk}/"
    account = f"users/{eve.user.pk}/"

    def demote():
        ada.call("patch", member, role="editor")
        ada.call("patch", member, role="owner")

    def deactivate():
        boss.call("patch", account, active=False)
        boss.call("patch", account, active=True)

    def remove():
        ada.call("delete", member)
        eve.joins(project, "owner")

    kept = invite(ada, project)[1]
    for interrupt in (demote, deactivate, remove):
        token = invite(eve, project, "owner")[1]
        interrupt()
        bob.call("post", "invitations/accept/", 400, token=token)
    bob.call("post", "invitations/accept/", token=kept)


def test_the_log_has_what_was_done_and_outlasts_the_project(ada, sign_in):
    dataset, eve = ada.new_dataset("<b>x</b>"), sign_in("eve")
    project, own = dataset["project"], Member.objects.get()
    ada.call("patch", f"members/{own.pk}/", 400, role="viewer")
    url = (
        f"members/{ada.call('post', 'members/', project=project, user='eve', role='viewer')['id']}/"
    )
    ada.call("patch", url, role="editor")
    eve.call("delete", f"datasets/{dataset['id']}/")
    ada.call("delete", url)
    assert log(ada, f"project={project}") == [
        ("ada", "member.add", "eve as viewer"),
        ("ada", "member.role", "eve as editor, was viewer"),
        ("eve", "dataset.delete", "<b>x</b>"),
        ("ada", "member.remove", "eve as editor"),
    ]
    assert len(log(eve)) == 1 and log(sign_in("boss", is_superuser=True)) == []
    for page in ("log", "bin"):
        shown = ada.get(f"/projects/{project}/{page}/").content
        assert b"<td>&lt;b&gt;x" in shown and b"<b>x" not in shown
    ada.call("delete", f"projects/{project}/")
    ada.call("post", "bin/empty/")
    assert [entry[1] for entry in log(ada, "action=project")] == ["project.delete", "project.purge"]


def test_control_of_a_rig_is_logged_but_not_each_nudge(transactional_db, ada):
    rig = Rig.objects.create(project_id=ada.new_dataset()["project"], name="Mast")
    sender = protocol.Sender(client="socket", user=ada.user.pk, name="ada")

    async def drive():
        hub.room(rig).attach(Outbox())
        for command in (protocol.Take(type="take", force=True), protocol.Jog(type="jog", pan=1)):
            hub.room(rig).command(sender, command)
        hub.room(rig).command(sender, protocol.STOP)

    async_to_sync(drive)()
    eventually(lambda: log(ada, "action=rig.stop"))
    assert log(ada) == [("ada", "rig.take", "Mast, force=True"), ("ada", "rig.stop", "Mast")]


def test_the_command_line_sets_a_password_and_signs_browsers_out(ada, sign_in, monkeypatch):
    for name, typed, status in [("ada", "123", 2), ("eve", PASSWORD, 2), ("ada", "ışık yolu 7", 0)]:
        monkeypatch.setattr("sys.stdin", io.StringIO(f"{typed}\r\n"))
        assert main(["password", name]) == status
    assert User.objects.get().check_password("ışık yolu 7")
    ada.call("get", "users/me/", 401)
    assert log(sign_in("boss", is_superuser=True)) == [("", "user.password", "ada")]
