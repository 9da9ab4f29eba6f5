"""Pages: the form of an operation, runs, comparisons and models."""

from typing import Any
from uuid import UUID

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from ml.core.catalogue import file_kinds, operations
from ml.core.errors import InputError
from webapp.accounts import access
from webapp.accounts.models import Project, Role
from webapp.accounts.projects import project_page
from webapp.datasets.models import Dataset, Item
from webapp.datasets.views import EDITORS
from webapp.experiments import parameters, repeating, turns
from webapp.experiments.comparison import chosen_runs, compare, newest_progress, shown_settings
from webapp.experiments.models import Experiment, Run, RunState, TrainedModel
from webapp.experiments.pictured import is_pictured, overlaid_plots, pictured_plots
from webapp.experiments.serializers_verdicts import PartQuery
from webapp.experiments.slots import expected
from webapp.experiments.verdicts import tables_of
from webapp.language.results import said_result
from webapp.maps.views import scan_of_run
from webapp.restoration.pairs import RESTORE, count_pairs

ROWS_ON_A_PAGE = 50
SHOWN_FILES = 12


def new_run(request: HttpRequest, pk: UUID, operation: str, on: type[Any]) -> HttpResponse:
    """The form, `on` a dataset, or on a project for an operation that reads no files.

    `?like=RUN` fills it in as that run had it; `?item=ID` takes only that file of the dataset;
    other query values set one field.
    """
    place = access.fetch(on, request.user, pk, Role.EDITOR)
    if operation not in operations():
        raise Http404("There is no such operation.")
    expected.send(None, operation=operation)
    dataset = place if on is Dataset else None
    project_id = dataset.project_id if dataset else place.pk
    values: dict[str, Any] = (
        {"label": parameters.usual_label(operations()[operation], dataset)} if dataset else {}
    )
    like = access.fetch(Run, request.user, request.GET["like"]) if "like" in request.GET else None
    values |= (like.params if like else {}) | request.GET.dict()
    orders = parameters.stage_orders(operations()[operation], dataset) if dataset else {}
    if values.get("label") in orders:
        values.setdefault("order", orders[values["label"]])
    fields = parameters.form_fields(operations()[operation], project_id, dataset, values)
    items = [access.fetch(Item, request.user, pk) for pk in request.GET.getlist("item")]
    advanced = [field for field in fields if field["parameter"].advanced]
    return project_page(
        request,
        "runs/new.html",
        place,
        tab="runs",
        dataset=dataset,
        operation=operations()[operation],
        main=[field for field in fields if field not in advanced],
        advanced=advanced,
        like=like,
        orders=orders,
        items=items,
        item_ids=[item.pk for item in items] or (like.chosen_items if like else []),
        experiment=like.experiment.name if like else getattr(dataset, "name", ""),
        experiments=Experiment.objects.filter(project=project_id).order_by("name"),
    )


def run(request: HttpRequest, pk: UUID) -> HttpResponse:
    run = access.fetch(Run, request.user, pk)
    result = said_result(run.result())
    figures = result.get("figures", [])
    others = Run.objects.filter(experiment=run.experiment_id, operation=run.operation)
    earlier = others.filter(number__lt=run.number).exclude(split="").order_by("-number").first()
    return project_page(
        request,
        "runs/run.html",
        run,
        tab="runs",
        run=run,
        operation=run.declared,
        result=result,
        stalled=turns.explainer()(run.state, run.operation),
        pictured=pictured_plots(figures, run),
        figures=[figure for figure in figures if not is_pictured(figure)],
        galleries=_galleries(run, result),
        downloads=sorted(run.outputs.items(), key=lambda pair: pair[0].count("/"))[:SHOWN_FILES],
        settings=shown_settings(run).items(),
        earlier=earlier if run.split else None,
        repeat=repeating.commands(run, request),
        scan=scan_of_run(run),
        restores=run.operation == RESTORE,
        restored_pictures=count_pairs(run),
    )


def _reads(operation: str) -> tuple[str, ...]:
    """Nothing, if its study has since been taken away."""
    return operations()[operation].reads if operation in operations() else ()


def _galleries(run: Run, result: dict[str, Any]) -> list[dict[str, Any]]:
    """A picture links to its file's own page, while the dataset still holds that file."""
    galleries = result.get("galleries", [])
    pictures = [picture for gallery in galleries for picture in gallery["pictures"]]
    kind = next(iter(_reads(run.operation)), "")
    for picture in pictures:
        picture["link"] = ""  # an imported result could bring its own
    if kind in EDITORS:
        hashes = {picture["sha256"] for picture in pictures}
        rows = Item.objects.filter(dataset=run.dataset_id, sha256__in=hashes)
        ids = {(row.name, row.sha256): row.pk for row in rows}
        for picture in pictures:
            if pk := ids.get((picture["file"], picture["sha256"])):
                picture["link"] = reverse(EDITORS[kind], args=[pk])
    return galleries


def comparison(request: HttpRequest) -> HttpResponse:
    part = PartQuery(data=request.GET)
    pair, start = part.validated_data.values() if part.is_valid() else (0, 0)
    try:
        chosen = chosen_runs(request.user, request.GET.getlist("run"))
        compared = compare(chosen, pair, start)
    except InputError as error:
        return render(request, "400.html", {"exception": error}, status=400)
    named = list(zip(compared["names"], chosen, strict=True))
    ended = named if compared["finished"] else []
    figures = {run: said_result(run.result()).get("figures", []) for _, run in ended}
    return project_page(
        request,
        "runs/compare.html",
        chosen[0],
        tab="runs",
        **compared,
        **tables_of(compared["verdict"], pair, start, compared["disagreement_count"]),
        chosen_pair=compared["pairs"][pair] if compared["pairs"] else None,
        differences=compared["params"].items(),
        scores=[(next(m.title for m in row if m), row) for row in compared["metrics"].values()],
        unscored=[
            (name, run, newest_progress(run))
            for name, run in named
            if run.state != RunState.SUCCEEDED
        ],
        pictured=overlaid_plots(figures.items()),
        firsts=[
            (name, one) for name, run in ended for one in figures[run][:1] if not is_pictured(one)
        ],
    )


def models(request: HttpRequest, pk: UUID) -> HttpResponse:
    project = access.fetch(Project, request.user, pk)
    rows = TrainedModel.objects.filter(project=project).order_by("-created")
    rows = rows.select_related("run").prefetch_related("run__metrics")
    page = Paginator(rows, ROWS_ON_A_PAGE).get_page(request.GET.get("page"))
    return project_page(request, "models/list.html", project, tab="models", page=page)


def model(request: HttpRequest, pk: UUID) -> HttpResponse:
    model = access.fetch(TrainedModel, request.user, pk)
    datasets = Dataset.objects.filter(project=model.project_id).order_by("-created")
    kinds = [kind for name, kind in file_kinds().items() if name in _reads(model.applied_by)]
    return project_page(
        request,
        "models/model.html",
        model,
        tab="models",
        model=model,
        datasets=datasets,
        side_suffixes=[suffix for kind in kinds for suffix in kind.side_suffixes],
    )
