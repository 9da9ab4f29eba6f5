"""Figures whose points name input pictures. Pages show them with the chosen picture beside."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

from django.urls import reverse

from webapp.experiments.models import Run
from webapp.language.speech import said


def is_pictured(figure: dict[str, Any]) -> bool:
    return any(any(trace.get("pictures", ())) for trace in figure["data"])


def pictured_plots(figures: Iterable[dict[str, Any]], run: Run) -> list[dict[str, Any]]:
    """For `parts/pictured.html`: a plot of each."""
    return [
        {"title": figure["title"], "sources": [_source(figure, run)]}
        for figure in filter(is_pictured, figures)
    ]


def overlaid_plots(runs: Iterable[tuple[Run, list[dict[str, Any]]]]) -> list[dict[str, Any]]:
    """As `pictured_plots`, with all the figures of one operation's runs in one plot."""
    sources: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for run, figures in runs:
        sources[run.operation] += (_source(one, run) for one in filter(is_pictured, figures))
    title = said("The runs, overlaid")
    return [{"title": title, "sources": some} for some in sources.values() if some]


def _source(figure: dict[str, Any], run: Run) -> dict[str, Any]:
    url = reverse("run-detail", args=[run.pk])
    return {"name": f"{said(str(run))}: {figure['title']}", "url": url, "figure": figure}
