"""A run or a comparison as one HTML file: its own page, with everything that it needs inside."""

import base64
import hashlib
import re
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from django.contrib.staticfiles import finders
from django.http import Http404, HttpRequest, HttpResponse
from django.template.loader import render_to_string
from django.urls import resolve
from django.utils import timezone
from django.utils.safestring import mark_safe

from ml.core import limits
from ml.core.errors import InputError
from ml.core.result import Figure
from webapp import downloads, pictures
from webapp.experiments.curves import curves_of
from webapp.experiments.models import Run
from webapp.language import views as language
from webapp.language.results import said_event
from webapp.language.speech import is_english
from webapp.reports.freezing import frozen
from webapp.restoration.pairs import count_pairs, pair_of

_MODULES = ("dom", "words", "plots", "overlay", "report")  # each after those that it imports


def report(request: HttpRequest, page: HttpResponse, name: str, **extras: Any) -> HttpResponse:
    """The download of a `page` that was rendered for this request."""
    html = page.content.decode()
    title, content = frozen(html, _embedder(request))
    sheets = re.findall(r'<link rel="stylesheet" href="/static/(css/[\w.-]+)">', html)
    style = "\n".join(map(_static, [*sheets, "css/report.css"]))
    plotted = extras.get("curves") or re.search("data-plot=|data-pictured", content)
    scripts = [_words(request) + _static("plotly/plotly.min.js"), _bundle()] if plotted else []
    context = {
        "title": title,
        "content": mark_safe(content),
        # Plots are drawn once, and must suit paper.
        "style": mark_safe(style.replace("(prefers-color-scheme: dark)", "not all")),
        "scripts": map(mark_safe, scripts),
        "allowed": " ".join(map(_permit, scripts)) or "'none'",
        "made": timezone.now(),
    }
    document = render_to_string("reports/report.html", context | extras)
    return downloads.attachment(name, document.encode())


def run_extras(run: Run) -> dict[str, Any]:
    """What the run's page fetches after it has loaded."""
    plots = defaultdict(list)
    for line in map(said_event, curves_of(run)):
        plots[line["title"]].append(line)
    count = count_pairs(run)
    pairs = [pair_of(run, n + 1) for n in range(min(count, limits.REPORT_RESTORED_PICTURES))]
    return {
        "curves": [_figure(title, lines).to_json() for title, lines in plots.items()],
        "pair_count": count,
        "pairs": [
            (pair, [_data_url(pictures.shown(side)) for side in (pair.before, pair.after)])
            for pair in pairs
        ],
    }


def _figure(title: str, lines: list[dict[str, Any]]) -> Figure:
    traces = [{"name": line["series"], "x": line["x"], "y": line["y"]} for line in lines]
    x, y = ({"title": {"text": name}} for name in lines[0]["axes"])
    return Figure(title, traces, {"xaxis": x, "yaxis": y, "showlegend": True})


def _embedder(request: HttpRequest) -> Callable[[str], str | None]:
    """Asks our own views for the page's pictures, so the usual permission check applies."""
    room = limits.REPORT_PICTURE_BYTES

    def embed(address: str) -> str | None:
        nonlocal room
        if address.startswith("data:"):
            return address
        if room <= 0:
            return None
        try:
            route = resolve(unquote(urlsplit(address).path))
            answer = route.func(request, **route.kwargs)
        except (Http404, InputError):
            return None
        if answer.streaming or not answer.get("Content-Type", "").startswith("image/"):
            return None
        room -= len(answer.content)
        return _data_url(answer)

    return embed


def _data_url(picture: HttpResponse) -> str:
    return f"data:{picture['Content-Type']};base64,{base64.b64encode(picture.content).decode()}"


def _static(name: str) -> str:
    return Path(str(finders.find(str(Path(name))))).read_text(encoding="utf-8")


def _words(request: HttpRequest) -> str:
    """The scripts' catalogue, which a page fetches."""
    return "" if is_english() else language.script(request).content.decode()


def _bundle() -> str:
    """The modules as one, since a module in a file of its own cannot be imported from here."""
    source = "\n".join(_static(f"js/{name}.js") for name in _MODULES)
    return re.sub(r"^import .*;$|^export ", "", source, flags=re.MULTILINE)


def _permit(script: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()}'"
