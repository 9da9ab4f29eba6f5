"""Pages: the sheet editor, and its printable report."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone

from ml.core import limits
from ml.maps.choices import TRANSFORM_TITLES
from ml.maps.editing.params import PARCEL_FORMS, POINT_FORM_TITLES
from ml.maps.files.kinds import POINTS
from ml.maps.scanparams import SCAN_KINDS
from webapp.accounts import access
from webapp.accounts.models import Role
from webapp.accounts.projects import project_page
from webapp.datasets.models import Item
from webapp.experiments.models import Run
from webapp.experiments.parameters import OFFERED_FILES
from webapp.jobs.preview import preview
from webapp.maps.api import EDITING, scan_of
from webapp.maps.models import Sheet
from webapp.maps.serializers import SheetSerializer


def scan_of_run(run: Run) -> Item | None:
    """The scan that a maps run leads to: the one that it was given, or its dataset's first."""
    if not run.operation.startswith("maps."):
        return None
    scans = Item.objects.filter(dataset=run.dataset_id, kind__in=SCAN_KINDS.split())
    return scans.filter(pk__in=run.chosen_items).first() or scans.order_by("name").first()


def editor(request: HttpRequest, pk: UUID) -> HttpResponse:
    item = scan_of(request.user, pk)
    scans = item.dataset.items.filter(kind__in=SCAN_KINDS.split()).order_by("name")
    files = Item.objects.filter(dataset__project=item.dataset.project_id, kind=POINTS.name)
    data = {
        **SheetSerializer(Sheet.of(item)).data,
        "url": reverse("sheet-detail", args=[item.pk]),
        "report": reverse("sheet-report", args=[item.pk]),
        "editable": access.may(item, Role.EDITOR),
    }
    return project_page(
        request,
        "maps/editor.html",
        item,
        tab="datasets",
        item=item,
        data=data,
        transforms=TRANSFORM_TITLES.items(),
        parcel_forms=PARCEL_FORMS.items(),
        point_forms=POINT_FORM_TITLES.items(),
        point_files=files.order_by("-created")[:OFFERED_FILES],
        name_chars=limits.SHEET_NAME_CHARS,
        value_chars=limits.SHEET_VALUE_CHARS,
        previous=scans.filter(name__lt=item.name).last(),
        next=scans.filter(name__gt=item.name).first(),
    )


def report(request: HttpRequest, pk: UUID) -> HttpResponse:
    item = scan_of(request.user, pk)
    stored = Sheet.of(item)
    found = preview.call(f"{EDITING}.report.report_of", stored.sheet)
    found |= {
        "now": timezone.now(),
        "transform_title": TRANSFORM_TITLES.get(found["fit"]["transform"]),
    }
    return project_page(
        request, "maps/report.html", item, tab="datasets", item=item, stored=stored, **found
    )
