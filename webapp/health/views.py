"""Health checks, metrics, and the administrator's page with its REST endpoint."""

from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from drf_spectacular.utils import extend_schema
from rest_framework.permissions import BasePermission
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from ml.core.catalogue import operations
from webapp.accounts.api import Administrator
from webapp.accounts.models import User
from webapp.accounts.tokens import BearerToken
from webapp.health import readiness
from webapp.health.metrics import exposition
from webapp.health.status import Status, status

ADMINISTRATORS_ONLY = "Only an administrator sees the server's state."


@login_not_required
def healthz(request: HttpRequest) -> JsonResponse:
    """It asks no service, since restarting this process would mend none."""
    return JsonResponse({"status": "ok"})


@login_not_required
def readyz(request: HttpRequest) -> JsonResponse:
    if any(readiness.faults().values()):
        answer = JsonResponse({"status": "not ready"}, status=503)
        answer._has_been_logged = True  # type: ignore[attr-defined]  # once, with its cause
        return answer
    return JsonResponse({"status": "ready"})


def page(request: HttpRequest) -> HttpResponse:
    if not request.user.is_superuser:
        raise PermissionDenied(ADMINISTRATORS_ONLY)
    return render(request, "system.html", {"status": status(), "operations": len(operations())})


class _Administrator(Administrator):
    message = ADMINISTRATORS_ONLY


class System(APIView):
    permission_classes = [_Administrator]

    @extend_schema(responses=Status)
    def get(self, request: Request) -> Response:
        """Workers, queue and disk. For administrators."""
        return Response(status().model_dump())


class _AdministratorsToken(BasePermission):
    """A read-only token has no other administrator's right, so a scraper need hold no more."""

    message = ADMINISTRATORS_ONLY

    def has_permission(self, request: Request, view: Any) -> bool:
        administrators = User.objects.filter(is_superuser=True)
        token: Any = request.auth
        return bool(token) and administrators.filter(pk=token.user_id).exists()


class Metrics(APIView):
    authentication_classes = [BearerToken]
    permission_classes = [_AdministratorsToken]

    @extend_schema(exclude=True)
    def get(self, request: Request) -> HttpResponse:
        return HttpResponse(exposition(status()), content_type="text/plain; version=0.0.4")
