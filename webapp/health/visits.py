"""The outermost layer of a web process. It names, times, counts and logs each request."""

import re
import time
import uuid
from collections.abc import Awaitable, Callable
from typing import Any

from asgiref.sync import iscoroutinefunction, markcoroutinefunction
from django.http import HttpRequest
from django.utils.decorators import sync_and_async_middleware
from django.utils.functional import empty

from webapp import proxy
from webapp.health import logs, traffic

Application = Callable[[dict[str, Any], Any, Any], Awaitable[None]]

CLIENT_LEFT = 499  # as nginx logs it
PATH_CHARS = 300
_REQUEST_ID = re.compile(r"[A-Za-z0-9-]{8,64}")


def observed(application: Application) -> Application:
    async def observe(scope: dict[str, Any], receive: Any, send: Any) -> None:
        given = proxy.header_lines(scope, b"x-request-id") if proxy.is_proxied(scope) else ""
        scope = proxy.as_forwarded(scope)
        name = given if _REQUEST_ID.fullmatch(given) else uuid.uuid4().hex
        visit = logs.Visit(name, scope["client"][0])
        logs.current_visit.set(visit)
        started_s, status = time.perf_counter(), 0

        async def send_and_note(message: dict[str, Any]) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                headers = [*message.get("headers", ()), (b"X-Request-ID", name.encode())]
                message = message | {"headers": headers}
            elif not status:
                status = 101 if message["type"] == "websocket.accept" else 403
            await send(message)

        try:
            with traffic.OPEN.labels(scope["type"]).track_inprogress():
                await application(scope, receive, send_and_note)
        except Exception:
            status = status or 500
            raise
        finally:
            _record(visit, scope, status or CLIENT_LEFT, time.perf_counter() - started_s)

    return observe


def _record(visit: logs.Visit, scope: dict[str, Any], status: int, seconds: float) -> None:
    request, visit.request = visit.request, None  # a task that was begun here keeps the visit
    user = getattr(request, "user", visit.user)
    user = getattr(user, "_wrapped", user)  # if nothing asked who it is, a log line does not either
    match = getattr(request, "resolver_match", None)
    route, method = (match and match.url_name) or "other", scope.get("method", "GET")
    if scope["type"] == "http":
        traffic.count(route, method, status, seconds)
    logs.event(
        "request" if scope["type"] == "http" else "websocket",
        method=method,
        path=scope["path"][:PATH_CHARS],
        status=status,
        duration_ms=round(1000 * seconds, 1),
        user=None if user is empty else getattr(user, "username", None) or None,
        address=visit.address,
    )


@sync_and_async_middleware
def noting_request(get_response: Any) -> Any:
    """Django's middleware, by which the layer above learns the route and the user."""

    def note(request: HttpRequest) -> Any:
        if visit := logs.current_visit.get():
            visit.request = request
        return get_response(request)

    return markcoroutinefunction(note) if iscoroutinefunction(get_response) else note
