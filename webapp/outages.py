"""The answer to a request that the database or the storage has failed."""

import logging
import sys

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.views import defaults

from ml.core.errors import causes
from webapp.database import outage
from webapp.refusals import refusal
from webapp.storage import room

log = logging.getLogger(__name__)

STORAGE_RETRY_AFTER_S = 10


def server_error(request: HttpRequest) -> HttpResponse:
    """Django's `handler500`, since middleware reads and writes too."""
    error = sys.exception()
    if error and outage.is_outage(error):  # first: on a full disk any failure is put down to that
        log.warning("The database is away: %s", str(error).partition("\n")[0])
        return _answer(request, outage.message(error), 503, "503.html", outage.RETRY_AFTER_S)
    if error and (fault := room.fault_of(error)):
        log.warning("A request failed, since %s: %r", fault.cause, [*causes(error)][-1])
        page = "storage_fault.html"
        return _answer(request, str(fault), fault.status, page, STORAGE_RETRY_AFTER_S)
    return defaults.server_error(request)


def _answer(request: HttpRequest, why: str, status: int, page: str, retry_s: int) -> HttpResponse:
    response: HttpResponse
    if request.path.startswith("/api/"):
        response = JsonResponse(refusal(why), status=status)
    else:  # without the request, whose user cannot be looked up
        response = HttpResponse(render_to_string(page, {"exception": why}), status=status)
    response["Retry-After"] = retry_s
    response._has_been_logged = True  # type: ignore[attr-defined]  # no traceback for each request
    return response
