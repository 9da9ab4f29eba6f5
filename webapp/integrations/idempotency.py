"""`Idempotency-Key`: a submission that is sent again is answered again, and queues nothing."""

import hashlib
import json
import re
from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from typing import Any

from django.db import transaction
from django.utils import timezone
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework.exceptions import APIException
from rest_framework.request import Request
from rest_framework.response import Response

from ml.core import limits
from ml.core.errors import InputError
from webapp.integrations.models import Receipt

HEADER = "Idempotency-Key"
REPLAYED = "Idempotent-Replayed"
_KEY = f"^[ -~]{{1,{limits.IDEMPOTENCY_KEY_CHARS}}}$"
_PARAMETER = OpenApiParameter(
    HEADER,
    str,
    "header",
    pattern=_KEY,
    description="Any unique text, such as a UUID. Sending it again repeats the first answer.",
)


class KeyReused(APIException):
    status_code = 422
    default_detail = f"This {HEADER} came with another request before. Use a new key."


def idempotent(view: Callable[..., Response]) -> Any:
    """The outermost decorator of a viewset's method that takes JSON and raises its refusals."""

    @wraps(view)
    def once(self: Any, request: Request, *args: Any, **kwargs: Any) -> Response:
        if HEADER not in request.headers:
            return view(self, request, *args, **kwargs)
        whose = {"user": request.user, "key": _checked(request.headers[HEADER])}
        asked = json.dumps([request.path, request.data], sort_keys=True)
        sha256 = hashlib.sha256(asked.encode()).hexdigest()
        # The receipt and the runs are committed together or not at all. A twin that comes
        # meanwhile waits at the unique key, and then finds the answer.
        with transaction.atomic():
            oldest = timezone.now() - timedelta(days=limits.IDEMPOTENCY_KEY_DAYS)
            Receipt.objects.filter(created__lt=oldest).delete()
            receipt, is_new = Receipt.objects.get_or_create({"request_sha256": sha256}, **whose)
            if is_new:
                response = view(self, request, *args, **kwargs)
                receipt.status, receipt.answer = response.status_code, response.data
                receipt.save()
                return response
        if receipt.request_sha256 != sha256:
            raise KeyReused
        return Response(receipt.answer, receipt.status, headers={REPLAYED: "true"})

    return extend_schema(parameters=[_PARAMETER])(once)


def _checked(key: str) -> str:
    if not re.fullmatch(_KEY, key):
        most = limits.IDEMPOTENCY_KEY_CHARS
        raise InputError(f"An {HEADER} is 1 to {most} ASCII characters, such as a UUID.")
    return key
