"""Answering a request that the storage has failed."""

import logging
import sys

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string

from ml.core.errors import causes
from webapp.database import views as database
from webapp.refusals import refusal
from webapp.storage import room
from webapp.storage.faults import NoRoom

log = logging.getLogger(__name__)

RETRY_AFTER_S = 10


def server_error(request: HttpRequest) -> HttpResponse:
    """Django's `handler500`, since middleware writes too."""
    error = sys.exception()
    fault = room.fault_of(error) if error else None
    if fault is None:
        return database.server_error(request)
    log.warning("A request failed, since %s: %r", fault.cause, [*causes(error)][-1])
    response: HttpResponse
    if request.path.startswith("/api/"):
        response = JsonResponse(refusal(str(fault)), status=fault.status)
    else:
        page = render_to_string("storage_fault.html", {"exception": fault})
        response = HttpResponse(page, status=fault.status)
    response["Retry-After"] = RETRY_AFTER_S
    response._has_been_logged = True  # type: ignore[attr-defined]  # no traceback for each request
    return response


def disk_warning(request: HttpRequest) -> dict[str, str]:
    """For every page, since uploads that wait for room have no request to be told in."""
    return {"disk_warning": str(NoRoom())} if room.is_full() else {}
