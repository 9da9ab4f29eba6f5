"""Pages: the radargram viewer and the scene editor."""

import contextlib
import json
from typing import Any, get_args
from uuid import UUID

from django.http import Http404, HttpRequest, HttpResponse

from ml.core.catalogue import find_operation, operations
from ml.core.operation import Parameter
from ml.radar.example import FIRST_SCENE
from ml.radar.processing.recipe import parse_steps
from ml.radar.processing.step_params import STEPS, Step
from ml.radar.simulation.scene import WaveformKind
from ml.radar.simulation.scenefile import read_scene
from webapp import store
from webapp.accounts import access
from webapp.accounts.models import Role
from webapp.accounts.projects import project_page
from webapp.datasets.models import Dataset, Item
from webapp.experiments.parameters import OFFERED_FILES
from webapp.language.speech import said
from webapp.radar.api import DETECT, PROCESS, SURVEY, with_series

USUAL_RECIPE = "time_zero, dewow, bandpass, background, gain"
READING = ("channel", "step_m", "length_m", "window_ns", "separation_m")


def _setting(parameter: Parameter) -> dict[str, Any]:
    words = {"title": said(parameter.title), "help": said(parameter.help)}
    return vars(parameter) | words | {"optional": parameter.default is None}


def _described(step: type[Step]) -> dict[str, Any]:
    schema = step.model_json_schema()
    settings = {
        key: _setting(Parameter.from_schema(key, declared))
        for key, declared in schema["properties"].items()
        if key not in ("step", "enabled")
    }
    for name, kind in step.kinds.items():
        settings["kind"].setdefault("names", {})[name] = said(kind.title)
        for key in kind.uses:
            settings[key].setdefault("kinds", []).append(name)
    return {
        "title": said(schema["title"]),
        "help": said(step.help),
        "defaults": step().model_dump(),
        "settings": list(settings.values()),
    }


def _steps(given: Any) -> list[dict[str, Any]]:
    return [step.model_dump() for step in parse_steps(given)]


def _line(query: str) -> dict[str, Any]:
    """The settings that the page keeps in its address, or fresh ones."""
    with contextlib.suppress(ValueError, KeyError, TypeError, RecursionError):
        kept = json.loads(query)
        return kept | {"steps": _steps(kept["steps"])}
    return {"channel": 0, "steps": []}


def viewer(request: HttpRequest, pk: UUID) -> HttpResponse:
    item, operation = access.fetch(Item, request.user, pk), find_operation(PROCESS)
    if item.kind not in operation.reads:
        raise Http404("This is not a radar line.")
    lines = Item.objects.filter(dataset=item.dataset_id, kind=item.kind).order_by("name")
    nearby = Item.objects.filter(dataset__project=item.dataset.project_id).order_by("-created")
    saved = nearby.filter(kind="recipe")[:OFFERED_FILES]
    recipes = {said("The usual steps"): _steps(USUAL_RECIPE), said("No steps"): []}
    recipes |= {recipe.name: recipe.info["steps"] for recipe in reversed(saved)}
    data: dict[str, Any] = {
        "item": item.pk,
        "series": [row.pk for row in with_series(item)],
        "dataset": item.dataset_id,
        "catalogue": {name: _described(step) for name, step in STEPS.items()},
        "recipes": recipes,
        "reading": [_setting(p) for p in operation.parameters if p.name in READING],
        "line": _line(request.GET.get("line", "")),
    }
    return project_page(
        request,
        "radar/viewer.html",
        item,
        tab="datasets",
        item=item,
        data=data,
        catalogue=data["catalogue"].items(),
        recipes=recipes.items(),
        empties=nearby.filter(kind="radar").exclude(pk=item.pk)[:OFFERED_FILES],
        detectors=item.project.models.filter(applied_by=DETECT).order_by("-created"),
        survey=operations().get(SURVEY) if item.kind == "radar" else None,
        previous=lines.filter(name__lt=item.name).last(),
        next=lines.filter(name__gt=item.name).first(),
    )


def editor(request: HttpRequest, pk: UUID) -> HttpResponse:
    item = access.fetch(Item, request.user, pk)
    if item.kind != "scene":
        raise Http404("This is not a scene.")
    scene, _ = read_scene(store.stored_item(**item.pinned()))
    return _editor(request, access.fetch(Dataset, request.user, item.dataset_id), scene, item)


def new_scene(request: HttpRequest, pk: UUID) -> HttpResponse:
    return _editor(request, access.fetch(Dataset, request.user, pk, Role.EDITOR), FIRST_SCENE)


def _editor(
    request: HttpRequest, dataset: Dataset, scene: Any, item: Item | None = None
) -> HttpResponse:
    data = {
        "scene": scene.model_dump(mode="json"),
        "dataset": dataset.pk,
        "item": item and item.pk,
        "pulses": get_args(WaveformKind),
    }
    name = item.name if item else "scene.in"
    return project_page(
        request, "radar/editor.html", dataset, tab="datasets", dataset=dataset, data=data, name=name
    )
