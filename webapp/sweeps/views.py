"""Pages: a study, a project's sweeps, and a sweep."""

from typing import Any
from uuid import UUID

from django.core.paginator import Paginator
from django.db.models import Count, Exists, Max, OuterRef, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from ml.core.catalogue import find_operation
from ml.core.reproduction import Reproduction
from webapp.accounts import access
from webapp.accounts.models import Project, Role
from webapp.accounts.projects import project_page
from webapp.datasets.actions import learns
from webapp.datasets.models import Dataset, Item, Label
from webapp.experiments import parameters
from webapp.experiments.models import UNFINISHED, RunState, Sweep
from webapp.experiments.views import ROWS_ON_A_PAGE
from webapp.sweeps.api import named_study
from webapp.sweeps.overview import overview, paper_table

OFFERED_PLACES = 200
EARLIER = 10


def study(request: HttpRequest, study: str) -> HttpResponse:
    """`?dataset=ID` chooses that one in the form."""
    declared = named_study(study)
    earlier = access.readable(Sweep, request.user).filter(study=study).select_related("project")
    context = {"study": declared, "earlier": earlier.order_by("-created")[:EARLIER]}
    if paper := declared.reproduction:
        context |= {"paper": paper_table(paper), **_form(paper, request.user)}
    return render(request, "sweeps/study.html", context)


def _form(paper: Reproduction, user: Any) -> dict[str, Any]:
    operation = find_operation(paper.operation)
    places: Any = access.readable(Project, user)
    if operation.reads:
        usable = Item.objects.filter(dataset=OuterRef("pk"), kind=operation.reads[0])
        places = access.readable(Dataset, user).select_related("project")
        others = Item.objects.filter(dataset=OuterRef("pk"), kind__in=operation.reads)
        places = places.filter(Exists(others)).alias(usual=Exists(usable))
        places = places.alias(labelled=Exists(Label.objects.filter(dataset=OuterRef("pk"))))
    likeliest = ["-usual"] * bool(operation.reads) + ["-labelled"] * learns(operation)
    newest = places.order_by(*likeliest, "-created")[:OFFERED_PLACES]
    return {
        "operation": operation,
        "place": "dataset" if operation.reads else "project",
        "places": [place for place in newest if access.may(place, Role.EDITOR)],
        "fields": [parameters.plain_field(p) for p in operation.parameters if p.name in paper.asks],
    }


def sweeps(request: HttpRequest, pk: UUID) -> HttpResponse:
    project = access.fetch(Project, request.user, pk)
    rows = Sweep.objects.filter(project=project).annotate(
        run_count=Count("runs"),
        succeeded=Count("runs", filter=Q(runs__state=RunState.SUCCEEDED)),
        unfinished=Count("runs", filter=Q(runs__state__in=UNFINISHED)),
        dataset_name=Max("runs__dataset_name", default=""),
    )
    page = Paginator(rows.order_by("-created"), ROWS_ON_A_PAGE).get_page(request.GET.get("page"))
    return project_page(request, "sweeps/list.html", project, tab="sweeps", page=page)


def sweep(request: HttpRequest, pk: UUID) -> HttpResponse:
    row = access.fetch(Sweep, request.user, pk)
    shown = overview(row)
    failures = {run.error: run for run in reversed(shown["runs"]) if run.error}
    return project_page(
        request,
        "sweeps/sweep.html",
        row,
        tab="sweeps",
        **shown,
        done=sum(run.is_finished for run in shown["runs"]),
        synthetic={"synthetic": any(run.synthetic for run in shown["runs"])},
        failures=failures.values(),
    )
