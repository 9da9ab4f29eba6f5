"""A generous limit on how often one caller may ask. Each web process counts alone, in memory."""

import ipaddress
import math
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from typing import Any

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.deprecation import MiddlewareMixin
from pydantic import ValidationError
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from hardware.rig import protocol, wire
from ml.core import limits
from webapp.language.speech import said
from webapp.refusals import refusal

NEVER_LIMITED = {"healthz", "readyz", "rig-stop"}  # by route name


class Allowances:
    """Each caller may ask `burst` times at once, and regains `per_second` of them a second."""

    def __init__(self, per_second: float, burst: int) -> None:
        self._gap_s, self._burst_s = 1 / per_second, (burst - 1) / per_second
        self._whole_at_s: OrderedDict[str, float] = OrderedDict()
        self._lock = threading.Lock()

    def take(self, caller: str, now_s: float) -> float:
        """0 if the caller may go on, or else the seconds to wait. A refusal costs nothing."""
        with self._lock:
            whole_at_s = max(self._whole_at_s.pop(caller, now_s), now_s)
            wait_s = max(whole_at_s - now_s - self._burst_s, 0)
            self._whole_at_s[caller] = whole_at_s + (0 if wait_s else self._gap_s)
            if len(self._whole_at_s) > limits.COUNTED_CALLERS:
                self._whole_at_s.popitem(last=False)
        return wait_s


signed_in = Allowances(limits.REQUESTS_PER_SECOND, limits.REQUEST_BURST)
anonymous = Allowances(limits.ANONYMOUS_REQUESTS_PER_SECOND, limits.ANONYMOUS_REQUEST_BURST)


def _wait_s(request: Any) -> int:
    """Count a request whose caller has been checked, so that made-up tokens gain nothing."""
    if request.resolver_match.url_name in NEVER_LIMITED:
        return 0
    user, now_s = request.user, time.monotonic()
    if not user.is_authenticated:
        return math.ceil(anonymous.take(_network(request.META.get("REMOTE_ADDR", "")), now_s))
    caller = f"token {user.token.pk}" if user.token else f"user {user.pk}"
    return math.ceil(signed_in.take(caller, now_s))


def _network(address: str) -> str:
    """One IPv6 customer has a whole /64."""
    try:
        parsed = ipaddress.IPv6Address(address)
    except ValueError:
        return address
    return str(parsed.ipv4_mapped or parsed.packed[:8].hex())


class ApiRate(BaseThrottle):
    """For the API, whose views check tokens themselves."""

    def allow_request(self, request: Request, view: Any) -> bool:
        self._wait_s = _wait_s(request)
        return not self._wait_s or _stops_a_rig(request)

    def wait(self) -> float:
        return self._wait_s


def _stops_a_rig(request: Any) -> bool:
    if request.resolver_match.url_name != "rig-commands":
        return False
    try:
        return protocol.only_stops(wire.read_command(request.body))
    except ValidationError:
        return False


class PageRate(MiddlewareMixin):
    """For pages, and for calls to the API that were turned away before its own count."""

    def process_view(self, request: HttpRequest, view: Callable, args: Any, kwargs: Any) -> Any:
        return None if hasattr(view, "cls") else _refusal(request)

    def process_response(self, request: HttpRequest, response: HttpResponse) -> HttpResponse:
        turned_away = response.status_code == 401 and request.resolver_match
        return (_refusal(request) if turned_away else None) or response


def _refusal(request: HttpRequest) -> HttpResponse | None:
    if not (wait_s := _wait_s(request)):
        return None
    message, headers = too_many(wait_s), {"Retry-After": str(wait_s)}
    if request.path.startswith("/api/"):
        return JsonResponse(refusal(message), status=429, headers=headers)
    return HttpResponse(said(message), "text/plain; charset=utf-8", 429, headers=headers)


def too_many(wait_s: float) -> str:
    return f"You have sent too many requests. Wait {wait_s:.0f} s, and then send them more slowly."
