"""Pages: a project's rigs, and one rig's console."""

from typing import Any
from uuid import UUID

from django.http import HttpRequest, HttpResponse

from hardware.follow.settings import FollowSettings
from hardware.rig.operation import SESSION
from webapp.accounts import access
from webapp.accounts.models import Project, Role
from webapp.accounts.projects import project_page
from webapp.datasets.models import Item
from webapp.experiments.parameters import OFFERED_FILES, form_fields
from webapp.rigs import hub
from webapp.rigs.models import DetectorChoice, Rig

SHOWN_SESSIONS = 10


def rigs(request: HttpRequest, pk: UUID) -> HttpResponse:
    project = access.fetch(Project, request.user, pk)
    rows = Rig.objects.filter(project=project).order_by("name")
    return project_page(
        request,
        "rigs/list.html",
        project,
        tab="rigs",
        rigs=[(rig, hub.room(rig).state) for rig in rows],
        may_operate=access.may(project, Role.OPERATOR),
    )


def console(request: HttpRequest, pk: UUID) -> HttpResponse:
    rig = access.fetch(Rig, request.user, pk)
    sessions = rig.sessions.select_related("user").prefetch_related("metrics").order_by("-number")
    files = Item.objects.filter(dataset__project=rig.project_id).order_by("-created")
    return project_page(
        request,
        "rigs/console.html",
        rig,
        tab="rigs",
        rig=rig,
        may_operate=access.may(rig, Role.OPERATOR),
        sessions=sessions[:SHOWN_SESSIONS],
        fields=_setting_fields(rig),
        detectors=DetectorChoice.values,
        videos=files.filter(kind="video")[:OFFERED_FILES],
        networks=files.filter(kind="onnx")[:OFFERED_FILES],
    )


def _setting_fields(rig: Rig) -> list[dict[str, Any]]:
    """The socket keeps their values current."""
    values = rig.config().settings.model_dump()
    values["classes"] = ", ".join(values["classes"])
    fields = form_fields(SESSION, rig.project_id, None, values)
    return [field for field in fields if field["parameter"].name in FollowSettings.model_fields]
