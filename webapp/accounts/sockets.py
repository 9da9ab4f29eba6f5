"""Who may open a websocket at all."""

from collections.abc import Awaitable, Callable
from typing import Any
from urllib.parse import urlsplit

from channels.auth import get_user
from channels.db import database_sync_to_async
from channels.sessions import SessionMiddlewareStack
from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.http.request import split_domain_port, validate_host
from knox.auth import TokenAuthentication
from rest_framework.exceptions import AuthenticationFailed

Application = Callable[[dict[str, Any], Any, Any], Awaitable[None]]


async def refuse(scope: dict[str, Any], receive: Any, send: Any) -> None:
    """Answer the handshake with 403."""
    await receive()
    await send({"type": "websocket.close"})


def signed_in_only(router: Application) -> Application:
    async def guard(scope: dict[str, Any], receive: Any, send: Any) -> None:
        user = await caller(scope)
        await (router if user.is_active else refuse)(scope | {"user": user}, receive, send)

    return SessionMiddlewareStack(guard)


async def caller(scope: dict[str, Any]) -> Any:
    """The bearer of a token, or the session's user if one of our own pages is calling."""
    headers = {name.decode(): value.decode("latin-1") for name, value in scope["headers"]}
    host = headers.get("host", "")
    if not validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS):
        return AnonymousUser()
    scheme, _, token = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        try:
            check = database_sync_to_async(TokenAuthentication().authenticate_credentials)
            return (await check(token.strip().encode()))[0]
        except AuthenticationFailed:
            return AnonymousUser()
    # The port counts too: a page on another port of this machine is sent the same cookies.
    if urlsplit(headers.get("origin", "")).netloc != host:
        return AnonymousUser()
    return await get_user(scope)
