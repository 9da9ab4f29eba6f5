"""Who may open a websocket at all."""

from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import urlsplit

from channels.auth import get_user
from channels.db import database_sync_to_async
from channels.sessions import SessionMiddlewareStack
from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.db import Error
from django.http.request import split_domain_port, validate_host
from rest_framework.exceptions import AuthenticationFailed

from webapp.accounts.tokens import BearerToken
from webapp.database.outage import is_outage
from webapp.health.logs import current_visit

Application = Callable[[dict[str, Any], Any, Any], Awaitable[None]]


async def refuse(scope: dict[str, Any], receive: Any, send: Any) -> None:
    """Answer the handshake with 403."""
    await receive()
    await send({"type": "websocket.close"})


def signed_in_only(router: Application) -> Application:
    async def guard(scope: dict[str, Any], receive: Any, send: Any) -> None:
        try:
            user = await caller(scope)
            if visit := current_visit.get():
                visit.user = user
            await (router if user.is_active else refuse)(scope | {"user": user}, receive, send)
        except Error as error:
            if not is_outage(error):
                raise
            await send({"type": "websocket.close"})  # our pages dial again

    return SessionMiddlewareStack(guard)


def header(scope: dict[str, Any], name: str) -> str:
    return dict(scope["headers"]).get(name.encode(), b"").decode("latin-1")


def has_known_host(scope: dict[str, Any]) -> bool:
    return validate_host(split_domain_port(header(scope, "host"))[0], settings.ALLOWED_HOSTS)


def bearer_token(scope: dict[str, Any]) -> str | None:
    scheme, _, token = header(scope, "authorization").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else None


def _is_from_our_page(scope: dict[str, Any]) -> bool:
    """The port counts too: a page on another port of this machine is sent the same cookies."""
    origin = header(scope, "origin")
    if settings.SECURE_SSL_REDIRECT and not origin.startswith("https://"):
        return False
    is_public = bool(origin) and origin == settings.PUBLIC_URL
    return is_public or urlsplit(origin).netloc == header(scope, "host")


async def caller(scope: dict[str, Any]) -> Any:
    """The bearer of a token, or the session's user if one of our own pages is calling."""
    if not has_known_host(scope):
        return AnonymousUser()
    if (token := bearer_token(scope)) is not None:
        try:
            check = database_sync_to_async(BearerToken().authenticate_credentials)
            return (await check(token.encode()))[0]
        except AuthenticationFailed:
            return AnonymousUser()
    if not _is_from_our_page(scope):
        return AnonymousUser()
    # A session remembers what it first read, so only a new one would show a logout.
    session = scope["session"]
    return await get_user({"session": session.__class__(session.session_key)})
