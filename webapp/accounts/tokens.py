"""Making API tokens, and knowing who bears one.

`webapp.accounts.access` says what a limited one may do.
"""

from typing import Any

from drf_spectacular.extensions import OpenApiAuthenticationExtension
from knox.auth import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed

from ml.core.errors import InputError
from webapp.accounts import access
from webapp.accounts.models import Scope, Token, User


def issue(user: Any, name: str, scope: str, dataset: Any = None) -> tuple[Token, str]:
    """A new token, and its secret. The user must be an editor of the dataset."""
    if scope == Scope.UPLOAD and dataset is None:
        raise InputError("Choose the dataset that this token uploads into.", "dataset")
    if scope != Scope.UPLOAD and dataset is not None:
        raise InputError("Only a token for uploading is limited to a dataset.", "dataset")
    return Token.objects.create(user, name=name[:100], scope=scope, dataset=dataset)


class BearerToken(TokenAuthentication):
    def authenticate(self, request: Any) -> tuple[User, Token] | None:
        """Routes are admitted here, since a view may replace its permission classes."""
        found = super().authenticate(request)
        if found:
            access.admit(found[1], request.method, request.resolver_match.url_name)
        return found

    def authenticate_credentials(self, token: bytes) -> tuple[User, Token]:
        if not token.isascii():  # knox would fail to decode it
            raise AuthenticationFailed("Invalid token.")
        user, row = super().authenticate_credentials(token)
        user.token = row
        user.is_superuser &= row.scope == Scope.ALL
        return user, row


class _BearerSchema(OpenApiAuthenticationExtension):
    target_class = BearerToken
    name = "bearerToken"

    def get_security_definition(self, auto_schema: Any) -> dict[str, str]:
        return {"type": "http", "scheme": "bearer"}
