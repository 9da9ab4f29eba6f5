"""The part of a dataset's page that is about its cameras."""

from typing import Any

from django import template

from webapp.crops.arrivals import usable_models
from webapp.crops.models import Station
from webapp.crops.photos import photos_of
from webapp.datasets import columns
from webapp.datasets.models import Dataset

register = template.Library()


@register.inclusion_tag("crops/cameras.html", takes_context=True)
def field_cameras(context: template.Context, dataset: Dataset) -> dict[str, Any]:
    return {
        "request": context["request"],
        "may_edit": context["may_edit"],
        "dataset": dataset,
        "suits_cameras": photos_of(dataset).exists() or not dataset.items.exists(),
        "station": Station.of(dataset),
        "models": usable_models(dataset).order_by("-created"),
        "usual_column": columns.working_column(dataset),
    }
