"""Pages: the bin, the audit log, importing, and joining by a link."""

from typing import Any
from uuid import UUID

from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from webapp.accounts import access
from webapp.accounts.models import Project
from webapp.accounts.projects import project_page
from webapp.accounts.views import NewAccountForm
from webapp.sharing import audit, binning, invitations

ON_A_PAGE = 100


def _listing(request: HttpRequest, name: str, rows: QuerySet, pk: UUID | None) -> HttpResponse:
    template = f"sharing/{name}.html"
    page = Paginator(rows, ON_A_PAGE).get_page(request.GET.get("page"))
    if pk is None:
        return render(request, template, {"page": page, "may_edit": True, "may_own": True})
    return project_page(
        request, template, access.fetch(Project, request.user, pk), tab=name, page=page
    )


def bin_page(request: HttpRequest, pk: UUID | None = None) -> HttpResponse:
    return _listing(request, "bin", binning.readable(request.user).filter(project=pk), pk)


def log_page(request: HttpRequest, pk: UUID | None = None) -> HttpResponse:
    rows = audit.readable(request.user).filter(action__startswith=request.GET.get("action", ""))
    return _listing(request, "log", rows.filter(project=pk) if pk else rows, pk)


def import_page(request: HttpRequest) -> HttpResponse:
    return render(request, "sharing/import.html")


@login_not_required
@transaction.atomic
def join(request: HttpRequest, token: str) -> HttpResponse:
    """Anyone may own a project, so only an administrator's link can also make an account."""
    invitation = invitations.find(token)
    context: dict[str, Any] = {"invitation": invitation, "token": token, "spent": invitations.SPENT}
    if invitation and invitation.user.is_superuser and not request.user.is_authenticated:
        form = context["form"] = NewAccountForm(request.POST or None)
        if form.is_valid():
            login(request, form.save(), "django.contrib.auth.backends.ModelBackend")
            return redirect("project", invitations.accept(request.user, token).project_id)
    return render(request, "sharing/join.html", context, status=200 if invitation else 404)
