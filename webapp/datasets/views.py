"""Pages: a project's datasets, and one dataset's gallery."""

from uuid import UUID

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse

from ml.core.catalogue import operations
from ml.formats.kinds import SIDE
from webapp.accounts import access
from webapp.accounts.models import Project
from webapp.accounts.projects import project_page
from webapp.datasets.actions import actions_for
from webapp.datasets.api import ItemFilters, with_item_count
from webapp.datasets.columns import class_counts, coarsest_column, column_names
from webapp.datasets.models import DESCRIBING, LABEL_TABLE, Dataset, Item, Rejection

PICTURES_ON_A_PAGE = 48
REJECTIONS_ON_A_PAGE = 50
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
    columns = column_names(dataset)
    column = request.GET.get("column") or dataset.default_label
    column = column or coarsest_column(dataset)
    value = request.GET.get("value", "")
    shown = ItemFilters({"column": column, "value": value}, pictures).qs if value else pictures
    page = Paginator(shown.prefetch_related("labels"), PICTURES_ON_A_PAGE).get_page(
        request.GET.get("page")
    )
    rejections = Paginator(
        Rejection.objects.filter(dataset=dataset).order_by("name"), REJECTIONS_ON_A_PAGE
    )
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
        pictures=[(item, item.columns.get(column, ""), EDITORS.get(item.kind)) for item in page],
        columns=columns,
        column=column,
        value=value,
        classes=class_counts(dataset, column).items(),
        tables=[
            *items.filter(kind=LABEL_TABLE),
            *items.filter(kind=SIDE, stem__in=[item.stem for item in page]),
        ],
        rejections=rejections.get_page(request.GET.get("unread")),
        actions=actions_for(dataset, kinds, labelled=bool(columns)),
        first_image=pictures.filter(kind="image").first(),
    )
