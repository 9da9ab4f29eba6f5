"""The one permission check, behind pages, API, files and websockets."""

from typing import Any, TypeVar

from django.core.exceptions import PermissionDenied, ValidationError
from django.db.models import F, QuerySet, Value
from django.http import Http404

from webapp.accounts.models import Guarded, Role, Scope, Token

G = TypeVar("G", bound=Guarded)

# By route name. A new route is closed to limited tokens, except that `read` may GET it.
_POSTS_THAT_READ = {"model-predict", "radargram-detections", "rig-start"}
_UPLOADING = {
    "POST": {"dataset-files", "upload-list", "upload-parts", "station-photos"},
    "GET": {"dataset-wait", "upload-detail"},
}


def admit(token: Token, method: str, route: str) -> None:
    """Refuse a request that is outside the token's scope, whichever rows it names."""
    reads = method in ("GET", "HEAD", "OPTIONS") or route in _POSTS_THAT_READ
    if token.scope == Scope.READ and not reads:
        raise PermissionDenied("This token can only read. Make another on your account page.")
    if token.scope == Scope.UPLOAD and route not in _UPLOADING.get(method, ()):
        raise PermissionDenied("This token can only upload into its dataset.")


def readable(model: type[G], user: Any) -> QuerySet[G]:
    """The rows in the user's projects, each with their role there as `my_role`."""
    if not user.is_active:
        return model._default_manager.none()
    rows: Any = model._default_manager.filter(**{f"{model.MEMBERS}__user": user})
    token = user.token
    if token and token.scope == Scope.READ:
        return rows.annotate(my_role=Value(Role.VIEWER.value))
    rows = rows.annotate(my_role=F(f"{model.MEMBERS}__role"))
    return _for_uploading(rows, token) if token and token.scope == Scope.UPLOAD else rows


def _for_uploading(rows: QuerySet[G], token: Token) -> QuerySet[G]:
    reaches: dict[str, dict[str, Any]] = {
        "datasets.Dataset": {"pk": token.dataset_id},
        "datasets.Upload": {"dataset": token.dataset_id, "user": token.user_id},
    }
    reach = reaches.get(rows.model._meta.label)
    return rows.filter(**reach) if reach else rows.none()


def readers(row: Guarded) -> set[Any]:
    """The ids of the users who may read it, unless a token limits them."""
    users = type(row)._default_manager.filter(pk=row.pk)
    return set(users.values_list(f"{row.MEMBERS}__user", flat=True))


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
