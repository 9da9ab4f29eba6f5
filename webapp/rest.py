"""What all REST endpoints share: paging, errors and waiting."""

import threading
import time
from collections.abc import Callable
from typing import Any

from django.core.exceptions import RequestDataTooBig, TooManyFilesSent
from django.core.exceptions import ValidationError as ModelError
from django.db import IntegrityError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.views import defaults
from drf_spectacular.types import OpenApiTypes
from rest_framework import exceptions, serializers
from rest_framework.negotiation import DefaultContentNegotiation
from rest_framework.pagination import PageNumberPagination
from rest_framework.parsers import JSONParser
from rest_framework.request import Request
from rest_framework.response import Response

from ml.core import limits
from ml.core.errors import InputError
from ml.core.jsontext import parse_json
from webapp.language.speech import said
from webapp.rates import too_many
from webapp.refusals import refusal
from webapp.storage.faults import fault_behind

BYTES = {(200, "application/octet-stream"): OpenApiTypes.BINARY}
JPEG = {(200, "image/jpeg"): OpenApiTypes.BINARY}

# Set when the server stops, which must not have to outwait its waiting requests.
stopping = threading.Event()


class Conflict(exceptions.APIException):
    """The request is sound, but not in the present state of things."""

    status_code = 409


class Pages(PageNumberPagination):
    page_size = 100
    page_size_query_param = "page_size"
    max_page_size = limits.PAGE_ROWS


class JsonBody(JSONParser):
    def parse(self, stream: Any, media_type: Any = None, parser_context: Any = None) -> Any:
        try:
            return parse_json(stream.read())
        except ValueError as error:
            raise exceptions.ParseError(f"The request's JSON cannot be read: {error}.") from error


class AnyAccept(DefaultContentNegotiation):
    """Let a client that asks for a file's own type have the file, not a 406."""

    def select_renderer(self, request: Request, renderers: Any, format_suffix: Any = None) -> Any:
        try:
            return super().select_renderer(request, renderers, format_suffix)
        except exceptions.NotAcceptable:
            return renderers[0], renderers[0].media_type


def explain_error(error: Exception, context: dict[str, Any]) -> Response | None:
    """Every error is `{"detail": sentence, "fields": {name: sentence}}`."""
    from rest_framework.views import (
        exception_handler,
    )  # it loads the settings that name this module

    if fault_behind(error):  # not the input's, whatever a reader made of it; `handler500` answers
        return None
    if isinstance(error, TooManyFilesSent):
        error = InputError(f"One request holds at most {limits.REQUEST_FILES} files.")
    if isinstance(error, RequestDataTooBig):
        most = limits.REQUEST_FIELD_BYTES / limits.MB
        error = InputError(f"Apart from its files, one request holds at most {most:g} MB.")
    if isinstance(error, exceptions.Throttled):
        error.detail = exceptions.ErrorDetail(too_many(getattr(error, "wait", None) or 1))
    if isinstance(error, IntegrityError):
        error = Conflict("Someone changed or deleted this at the same moment. Look again.")
    if isinstance(error, InputError):
        return Response(refusal(str(error), error.field), 400)
    if isinstance(error, ModelError):
        error = exceptions.ValidationError(serializers.as_serializer_error(error))
    response = exception_handler(error, context)
    if response is None:
        return None
    if isinstance(error, exceptions.ValidationError):
        fields = {name: _sentence(e) for name, e in serializers.as_serializer_error(error).items()}
        general = fields.pop("non_field_errors", "")
        detail = " ".join([general, *(f"{name}: {text}" for name, text in fields.items())])
        response.data = {"detail": detail.strip(), "fields": fields}
    else:
        response.data = {"detail": _sentence(response.data), "fields": {}}
    return response


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    """An address under the API that no route matches is answered in that format too."""
    if request.path.startswith("/api/v1/"):
        return JsonResponse(refusal("The API has no such address."), status=404)
    return defaults.page_not_found(request, exception)


def _sentence(errors: Any) -> str:
    if isinstance(errors, str):
        return said(errors)
    return " ".join(map(_sentence, errors.values() if isinstance(errors, dict) else errors))


def document_errors(result: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
    """Add that error format to every operation of the OpenAPI schema."""
    text = {"type": "string"}
    result["components"]["schemas"]["Error"] = {
        "type": "object",
        "properties": {"detail": text, "fields": {"type": "object", "additionalProperties": text}},
        "required": ["detail", "fields"],
    }
    content = {"application/json": {"schema": {"$ref": "#/components/schemas/Error"}}}
    for path in result["paths"].values():
        for operation in path.values():
            operation["responses"]["4XX"] = {"description": "Refused", "content": content}
    return result


def validated(
    form: type[serializers.Serializer], request: Request, *, query: bool = False
) -> dict[str, Any]:
    """The request's body, or else its query, as that serializer accepts it."""
    checked = form(
        data=request.query_params if query else request.data, context={"request": request}
    )
    checked.is_valid(raise_exception=True)
    return dict(checked.validated_data)


def save_changes(row: Any, changes: dict[str, Any]) -> Any:
    """Write only these fields. A whole row would undo the counters that others move meanwhile."""
    for name, value in changes.items():
        setattr(row, name, value)
    row.save(update_fields=changes)
    return row


class WaitQuery(serializers.Serializer):
    timeout = serializers.IntegerField(
        default=60,
        min_value=0,
        max_value=limits.WAIT_SECONDS,
        help_text="Seconds after which to answer anyway.",
    )


def timeout_of(request: Request) -> int:
    return validated(WaitQuery, request, query=True)["timeout"]


def wait_until(done: Callable[[], bool], request: Request) -> None:
    """Hold the request. Under ASGI each has a thread of its own, so nobody else is delayed."""
    began, timeout_s = time.monotonic(), timeout_of(request)
    while not done() and (waited_s := time.monotonic() - began) < timeout_s:
        # A long wait asks less often, which adds a twentieth to it at most.
        if stopping.wait(min(max(0.05, waited_s / 20), 1, timeout_s - waited_s)):
            return
