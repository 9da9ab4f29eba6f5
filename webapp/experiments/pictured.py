"""Figures whose points name input pictures. Pages show them with the chosen picture beside."""

from collections.abc import Iterable
from typing import Any

from django.urls import reverse

from webapp.experiments.models import Run


def is_pictured(figure: dict[str, Any]) -> bool:
    return any(any(trace.get("pictures", ())) for trace in figure["data"])


def overlays(figures: Iterable[tuple[Run, dict[str, Any]]]) -> list[list[dict[str, Any]]]:
    """The sources of each `parts/pictured.html`. Figures of one title share a plot."""
    by_title: dict[str, list[dict[str, Any]]] = {}
    for run, figure in figures:
        if is_pictured(figure):
            name, url = (
                f"{run.dataset_name}, run {run.number}",
                reverse("run-detail", args=[run.pk]),
            )
            source = {"name": name, "url": url, "figure": figure}
            by_title.setdefault(figure["title"], []).append(source)
    return list(by_title.values())
