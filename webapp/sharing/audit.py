"""The audit log: deletions, changes of role and control of rigs."""

from typing import Any

from django.db.models import Q, QuerySet

from webapp.accounts import access
from webapp.accounts.models import Project
from webapp.sharing.models import AuditEntry


def record(user: Any, action: str, subject: object, project: Project | None = None) -> None:
    """Call it in the transaction that makes the change. No user means the command line."""
    AuditEntry.objects.create(
        user=user,
        username=user.username if user else "",
        project=project.pk if project else None,
        project_name=project.name if project else "",
        action=action,
        subject=str(subject),
    )


def readable(user: Any) -> QuerySet[AuditEntry]:
    """Their projects' entries and their own. Administrators also read those about accounts."""
    theirs = Q(project__in=access.readable(Project, user).values("pk")) | Q(user=user)
    if user.is_superuser:
        theirs |= Q(project=None)
    return AuditEntry.objects.filter(theirs).order_by("-created")
