"""Pages: a project's datasets, one dataset's gallery, and its labeller."""

from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from ml.core.catalogue import operations
from ml.formats.kinds import SIDE
from ml.formats.labels import column_key
from webapp.accounts import access
from webapp.accounts.models import Project
from webapp.accounts.projects import project_page
from webapp.datasets import columns, suggesting, waiting
from webapp.datasets.actions import actions_for, learns
from webapp.datasets.api import ItemFilters, with_item_count
from webapp.datasets.models import DESCRIBING, LABEL_TABLE, Dataset, Item, Label, Rejection

PICTURES_ON_A_PAGE = 48
REJECTIONS_ON_A_PAGE = 50
OFFERED_RUNS = 20
# The page that opens a file of each kind. Others are downloaded.
EDITORS = {"radar": "radargram-page", "scene": "scene-page", "pdf": "sheet-page"}


def datasets(request: HttpRequest, pk: UUID) -> HttpResponse:
    project = access.fetch(Project, request.user, pk)
    rows = with_item_count(Dataset.objects.filter(project=project)).order_by("-created")
    makers = [op for op in operations().values() if not op.reads]
    return project_page(
        request, "datasets/list.html", project, tab="datasets", datasets=rows, makers=makers
    )


def dataset(request: HttpRequest, pk: UUID) -> HttpResponse:
    dataset = access.fetch(Dataset, request.user, pk)
    ready = dataset.is_ready()
    dataset.refresh_from_db()
    items = Item.objects.filter(dataset=dataset).order_by("name")
    pictures = items.exclude(kind__in=DESCRIBING)
    names = columns.column_names(dataset)
    column = request.GET.get("column") or dataset.default_label
    column = column or columns.last_edited(dataset) or columns.coarsest_column(dataset)
    value = request.GET.get("value", "")
    shown = ItemFilters({"column": column, "value": value}, pictures).qs if value else pictures
    page = Paginator(shown, PICTURES_ON_A_PAGE).get_page(request.GET.get("page"))
    labels = Label.objects.filter(item__in=[item.pk for item in page], column=column)
    values = dict(labels.values_list("item", "value"))
    rejections = Paginator(
        Rejection.objects.filter(dataset=dataset).order_by("name"), REJECTIONS_ON_A_PAGE
    )
    stalled = not ready and waiting.stalled(dataset.uploads.all())
    kinds = set(pictures.order_by().values_list("kind", flat=True).distinct())
    return project_page(
        request,
        "datasets/dataset.html",
        dataset,
        tab="datasets",
        dataset=dataset,
        ready=ready,
        count=pictures.count(),
        page=page,
        pictures=[(item, values.get(item.pk, ""), EDITORS.get(item.kind)) for item in page],
        columns=names,
        column=column,
        value=value,
        classes=[pair for pair in columns.classes_of(dataset, column).items() if pair[1]],
        tables=[
            *items.filter(kind=LABEL_TABLE),
            *items.filter(kind=SIDE, stem__in=[item.stem for item in page]),
        ],
        rejections=rejections.get_page(request.GET.get("unread")),
        actions=actions_for(
            dataset, kinds, labelled=bool(names or columns.table_column_names(dataset))
        ),
        first_image=pictures.filter(kind="image").first(),
        **({"disk_warning": stalled} if stalled else {}),
    )


def labeller(request: HttpRequest, pk: UUID) -> HttpResponse:
    """The frame. Its script reads the rest of the query, and the files, over REST."""
    dataset = access.fetch(Dataset, request.user, pk)
    column = column_key(request.GET.get("column", "")) or columns.working_column(dataset)
    runs = suggesting.predicting_runs(dataset)[:OFFERED_RUNS]
    applicable = set(dataset.project.models.values_list("applied_by", flat=True))
    kinds = set(dataset.items.order_by().values_list("kind", flat=True).distinct())
    offered = actions_for(dataset, kinds, labelled=True)
    return project_page(
        request,
        "datasets/labeller.html",
        dataset,
        tab="datasets",
        dataset=dataset,
        ready=dataset.is_ready(),
        column=column,
        columns=sorted({column, *columns.all_column_names(dataset)}),
        runs=[(run, suggesting.model_name(run)) for run in runs],
        trainer=next(filter(learns, offered.buttons), None),
        predictors=[op for op in (*offered.buttons, *offered.more) if op.name in applicable],
        editors={kind: reverse(page, args=[pk]) for kind, page in EDITORS.items()},
    )
