"""Pages: the regions editor."""

from uuid import UUID

from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from webapp.accounts import access
from webapp.accounts.models import Role
from webapp.accounts.projects import project_page
from webapp.crops import photos
from webapp.crops.api_regions import DrawingSerializer
from webapp.crops.models import Drawing
from webapp.datasets.models import Dataset


def editor(request: HttpRequest, pk: UUID) -> HttpResponse:
    """`?site=` and `?day=` choose the photo."""
    dataset = access.fetch(Dataset, request.user, pk)
    data = {
        **DrawingSerializer(Drawing.of(dataset)).data,
        "url": reverse("drawing-detail", args=[dataset.pk]),
        "editable": access.may(dataset, Role.EDITOR),
    }
    return project_page(
        request,
        "crops/regions.html",
        dataset,
        tab="datasets",
        dataset=dataset,
        data=data,
        sites=photos.sites_in(dataset),
        region_files=photos.region_files(dataset),
    )
