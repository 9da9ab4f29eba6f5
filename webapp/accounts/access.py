"""The one permission check, behind pages, API, files and websockets."""

from typing import Any, TypeVar

from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import F, QuerySet
from django.http import Http404

from webapp.accounts.models import Guarded, Role

G = TypeVar("G", bound=Guarded)


def readable(model: type[G], user: Any) -> QuerySet[G]:
    """The rows in the user's projects, each with their role there as `my_role`."""
    if not user.is_active:
        return model._default_manager.none()
    rows: Any = model._default_manager.filter(**{f"{model.MEMBERS}__user": user})
    return rows.annotate(my_role=F(f"{model.MEMBERS}__role"))


def may(row: Any, role: Role) -> bool:
    """Whether the user for whom `row` was read has at least `role`."""
    return Role(row.my_role).includes(role)


def require(row: G, role: Role) -> G:
    if not may(row, role):
        raise PermissionDenied(f"This needs the {role} role in the project. Ask one of its owners.")
    return row


def fetch(model: type[G], user: Any, pk: Any, role: Role = Role.VIEWER) -> G:
    """One row. To an outsider it is as missing as one that never existed."""
    try:
        row = readable(model, user).filter(pk=str(pk)).first()
    except ValidationError:  # not a UUID
        row = None
    if row is None:
        raise Http404(f"There is no such {model._meta.verbose_name} in your projects.")
    return require(row, role)
