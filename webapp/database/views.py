"""The answer while the database is away."""

import logging
import sys

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.template.loader import render_to_string
from django.views import defaults

from webapp.database.outage import MESSAGE, RETRY_AFTER_S, is_outage
from webapp.refusals import refusal

log = logging.getLogger(__name__)


def server_error(request: HttpRequest) -> HttpResponse:
    """Django's `handler500`, since middleware reads the database too."""
    error = sys.exception()
    if not is_outage(error):
        return defaults.server_error(request)
    log.warning("The database is away: %s", str(error).partition("\n")[0])
    response: HttpResponse
    if request.path.startswith(("/api/", "/healthz")):
        response = JsonResponse(refusal(MESSAGE), status=503)
    else:  # without the request, whose user cannot be looked up
        response = HttpResponse(render_to_string("503.html", {"exception": MESSAGE}), status=503)
    response["Retry-After"] = RETRY_AFTER_S
    response._has_been_logged = True  # type: ignore[attr-defined]  # no traceback for each request
    return response
