"""Links that make one person a member, once."""

import secrets
from datetime import timedelta
from typing import Any

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone

from ml.core.errors import InputError
from webapp.accounts.models import Member, Project, Role
from webapp.rigs.models import token_hash
from webapp.sharing import audit
from webapp.sharing.models import Invitation

SPENT = "This link has been used, has expired or was withdrawn. Ask for a new one."


@transaction.atomic
def invite(user: Any, project: Project, role: str, days: int) -> tuple[Invitation, str]:
    """The invitation, and its secret."""
    token = secrets.token_urlsafe(32)
    expires = timezone.now() + timedelta(days=days)
    audit.record(user, "invitation.create", f"as {role}", project)
    facts = {"project": project, "role": role, "user": user, "expires": expires}
    return Invitation.objects.create(token_sha256=token_hash(token), **facts), token


def good(rows: QuerySet[Invitation]) -> QuerySet[Invitation]:
    """A link lasts only while its maker could make another."""
    owners = Member.objects.filter(role=Role.OWNER, user__is_active=True)
    return rows.filter(
        expires__gt=timezone.now(),
        user__memberships__in=owners,
        user__memberships__project=F("project"),
    )


def forget_ended() -> None:
    """Call it when someone loses a right. Owners cannot see their links, which must not revive."""
    Invitation.objects.exclude(pk__in=good(Invitation.objects.all()).values("pk")).delete()


def find(token: str) -> Invitation | None:
    return good(Invitation.objects.filter(token_sha256=token_hash(token))).first()


@transaction.atomic
def accept(user: Any, token: str) -> Member:
    invitation = find(token)
    if invitation is None:
        raise InputError(SPENT)
    project = invitation.project
    if project.members.filter(user=user).exists():
        raise InputError(f"You are a member of {project} already, so the link is still unused.")
    invitation.delete()
    subject = f"{user} as {invitation.role}, invited by {invitation.user}"
    audit.record(user, "member.add", subject, project)
    return Member.objects.create(project=project, user=user, role=invitation.role)
