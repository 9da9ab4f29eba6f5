"""Pages that list runs: home, search and a project's runs. Each makes a fixed number of queries."""

from typing import Any
from uuid import UUID

from django.core.paginator import Page, Paginator
from django.db.models import Max, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from ml.core.catalogue import studies
from ml.formats.text import fold
from webapp.accounts import access
from webapp.accounts.models import Project
from webapp.accounts.projects import project_page
from webapp.datasets.models import Dataset
from webapp.experiments.comparison import shown_settings
from webapp.experiments.filters import RunFilters
from webapp.experiments.models import (
    UNFINISHED,
    Event,
    Experiment,
    Metric,
    Run,
    RunState,
    TrainedModel,
)
from webapp.experiments.repeating import changed_settings
from webapp.experiments.search import matching
from webapp.experiments.views import ROWS_ON_A_PAGE
from webapp.rigs import hub
from webapp.rigs.models import Rig

SHOWN = 8


def home(request: HttpRequest) -> HttpResponse:
    mine = access.readable(Run, request.user).select_related("project")
    unfinished = mine.filter(state__in=UNFINISHED)
    jobs = list(unfinished.order_by("-state", "created")[:SHOWN])  # the running ones first
    events = Event.objects.filter(run__in=jobs, kind="progress").order_by("id")
    progress = dict(events.values_list("run", "data"))
    recent = mine.filter(state__in=(RunState.SUCCEEDED, RunState.FAILED)).order_by("-finished")
    rigs = access.readable(Rig, request.user).select_related("project").order_by("name")
    context = {
        "studies": studies().values(),
        "projects": access.readable(Project, request.user).order_by("name"),
        "rigs": [(rig, hub.room(rig).state) for rig in rigs],
        "jobs": [(run, progress.get(run.pk)) for run in jobs],
        "more_jobs": unfinished.count() - len(jobs),
        "runs": recent.prefetch_related("metrics")[:SHOWN],
    }
    return render(request, "home.html", context)


def search(request: HttpRequest) -> HttpResponse:
    query = request.GET.get("q", "").strip()

    def named(model: type[Any], *joined: str) -> list[Any]:
        rows = access.readable(model, request.user).select_related(*joined).order_by("-created")
        return list(matching(rows, query, ("name",))[:ROWS_ON_A_PAGE]) if query else []

    mine = access.readable(Run, request.user).select_related("project").order_by("-created")
    context = {
        "query": query,
        "projects": named(Project),
        "datasets": named(Dataset, "project"),
        "models": named(TrainedModel, "project"),
        **_listed(request, mine),
    }
    return render(request, "search.html", context)


def runs(request: HttpRequest, pk: UUID) -> HttpResponse:
    project = access.fetch(Project, request.user, pk)
    every = Run.objects.filter(project=project)
    listed = _listed(request, every.order_by("-number"))
    # Reading every run's metrics would take long, and one operation's runs have the same ones.
    kinds = every.values("operation", "state").annotate(newest=Max("number"))
    newest = list(kinds.values_list("operation", "newest"))
    samples = [*(number for _, number in newest), *(run.number for run in listed["page"])]
    metrics = Metric.objects.filter(run__in=every.filter(number__in=samples)).exclude(better="")
    tags = {tag for tags in every.values_list("tags", flat=True).distinct() for tag in tags}
    return project_page(
        request,
        "runs/list.html",
        project,
        tab="runs",
        **listed,
        states=RunState.values,
        operations=sorted({operation for operation, _ in newest}),
        experiments=Experiment.objects.filter(project=project).order_by("name"),
        tags=sorted(tags, key=fold),
        sorts=[
            (f"-{name}" if better == "higher" else name, title)
            for name, better, title in sorted(set(metrics.values_list("name", "better", "title")))
        ],
    )


def _listed(request: HttpRequest, runs: QuerySet[Run]) -> dict[str, Any]:
    """For `runs/table.html`. Each row shows the metric that it is sorted by, or its first."""
    rows = RunFilters(request.GET, runs).qs.select_related("experiment").prefetch_related("metrics")
    page: Page[Run] = Paginator(rows, ROWS_ON_A_PAGE).get_page(request.GET.get("page"))
    sorted_by = request.GET.get("sort", "").removeprefix("-")

    def row(run: Run) -> tuple[Run, Metric | None, list[tuple[str, Any]]]:
        metric = min(run.metrics.all(), key=lambda one: one.name != sorted_by, default=None)
        shown = shown_settings(run)
        return (
            run,
            metric,
            [(name, shown[name]) for name in changed_settings(run) | run.param_files],
        )

    busy = any(not run.is_finished for run in page)
    return {"page": page, "rows": list(map(row, page)), "busy": busy}
