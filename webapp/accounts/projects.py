"""Starting a project, and the frame that its pages share."""

from typing import Any

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from webapp.accounts import access
from webapp.accounts.models import Guarded, Member, Project, Role


@transaction.atomic
def create_project(user: Any, name: str) -> Project:
    project = Project.objects.create(name=name)
    Member.objects.create(project=project, user=user, role=Role.OWNER)
    return access.fetch(Project, user, project.pk)


def project_page(request: HttpRequest, template: str, row: Guarded, **context: Any) -> HttpResponse:
    """Render a page about `row`, a project or something in one, as `access` fetched it."""
    frame = {
        "project": getattr(row, "project", row),
        "may_edit": access.may(row, Role.EDITOR),
        "may_own": access.may(row, Role.OWNER),
    }
    return render(request, template, frame | context)
