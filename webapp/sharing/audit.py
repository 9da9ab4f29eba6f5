"""The audit log: deletions, changes of role and control of rigs."""

from typing import Any

from django.db.models import Case, F, Q, QuerySet, Value, When

from webapp.accounts import access
from webapp.accounts.models import Project
from webapp.health.logs import client_address
from webapp.sharing.models import AuditEntry


def record(
    user: Any, action: str, subject: object, project: Project | None = None, address: str = ""
) -> None:
    """Call it in the transaction that makes the change. No user means the command line."""
    AuditEntry.objects.create(
        user=user,
        username=user.username if user else "",
        project=project.pk if project else None,
        project_name=project.name if project else "",
        action=action,
        subject=str(subject),
        address=address or client_address(),
    )


def readable(user: Any) -> QuerySet[AuditEntry]:
    """Their projects' entries and their own. Administrators also read those about accounts.

    `shown_address` is empty unless the entry is theirs or they are an administrator.
    """
    theirs = Q(project__in=access.readable(Project, user).values("pk")) | Q(user=user)
    if user.is_superuser:
        theirs |= Q(project=None)
    own_address = Case(When(user=user, then="address"), default=Value(""))
    rows = AuditEntry.objects.filter(theirs).order_by("-created")
    return rows.annotate(shown_address=F("address") if user.is_superuser else own_address)
