"""REST: looking at radar lines, picking on them, and editing scenes."""

import io
from typing import Any

import django_filters
from django.http import HttpResponse
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from ml.core.catalogue import find_operation
from ml.core.errors import InputError
from ml.core.result import Table
from ml.core.runner import write_rows
from ml.radar.processing.recipe import parse_steps, recipe_text
from ml.radar.simulation.scenefile import read_scene
from ml.radar.simulation.scenetext import scene_text
from webapp import store
from webapp.accounts import access
from webapp.accounts.guarded_api import GuardedViewSet, IdFilters
from webapp.accounts.models import Role
from webapp.datasets.api import ItemSerializer
from webapp.datasets.intake import save_text
from webapp.datasets.models import Item
from webapp.experiments import parameters, trained
from webapp.jobs.preview import preview
from webapp.language.results import said_result
from webapp.radar import serializers
from webapp.radar.models import Pick
from webapp.rest import validated

PROCESS, DETECT, SURVEY = "radar.process", "wires.predict", "wires.survey"


def with_series(item: Item) -> list[Item]:
    """The item; and if it is one numbered trace, as gprMax writes them, the others like it."""
    name = item.name.rpartition(".")[0].rstrip("0123456789")
    if item.info.get("traces") != 1 or not item.stem[-1].isdigit():
        return [item]
    alike = item.dataset.items.filter(name__startswith=name, info__traces=1).exclude(pk=item.pk)
    return [item, *(row for row in alike if row.name[len(name) :].rpartition(".")[0].isdigit())]


def _stored_series(item: Item) -> list[Any]:
    return [store.stored_item(**row.pinned()) for row in with_series(item)]


def ask(question: str, user: Any, item: Item, line: dict[str, Any], **asked: Any) -> Any:
    """Call a function of `ml.radar.viewing` on a line, in the preview process."""
    operation = find_operation(PROCESS)
    if item.kind not in operation.reads:
        raise InputError(f"{item.name} is not a radar line or a picture.", "item")
    values, files, _ = parameters.pin(operation, line, user, item.dataset.project_id)
    params = parameters.unpin(operation, values, files)
    return preview.call(f"ml.radar.viewing.{question}", _stored_series(item), params, **asked)


class Radargrams(viewsets.ViewSet):
    """A radar line or picture, by its item's id. Only a recipe is stored."""

    queryset = Item.objects.none()  # tells the schema what an id is

    def _answer(self, question: str, pk: str, form: Any, answer: Any) -> Response:
        item = access.fetch(Item, self.request.user, pk)
        found = ask(question, self.request.user, item, **validated(form, self.request))
        return Response(answer(found).data)

    @extend_schema(request=serializers.WindowSerializer, responses=serializers.ViewSerializer)
    @action(["post"], detail=True)
    def view(self, request: Request, pk: str) -> Response:
        """Part of the processed line, as grey levels."""
        return self._answer("view", pk, serializers.WindowSerializer, serializers.ViewSerializer)

    @extend_schema(request=serializers.PositionSerializer, responses=serializers.TraceSerializer)
    @action(["post"], detail=True, url_path="trace", url_name="trace")
    def one_trace(self, request: Request, pk: str) -> Response:
        """The trace nearest to a position, and its spectrum."""
        return self._answer(
            "trace", pk, serializers.PositionSerializer, serializers.TraceSerializer
        )

    @extend_schema(request=serializers.ApexSerializer, responses=serializers.FitSerializer)
    @action(["post"], detail=True)
    def hyperbola(self, request: Request, pk: str) -> Response:
        """Fit the hyperbola near a place, or the strongest."""
        return self._answer("hyperbola", pk, serializers.ApexSerializer, serializers.FitSerializer)

    @extend_schema(request=serializers.DetectSerializer, responses=serializers.DetectionsSerializer)
    @action(["post"], detail=True)
    def detections(self, request: Request, pk: str) -> Response:
        """What a wires model finds on the line as it was recorded, without any steps."""
        item = access.fetch(Item, request.user, pk)
        sent = validated(serializers.DetectSerializer, request)
        _, files, _ = parameters.pin(find_operation(DETECT), sent, request.user, item.project.pk)
        del sent["model"]
        axes = ask("view", request.user, item, sent, columns=1)["file_axes"]
        found = trained.apply_to(DETECT, files["model"], _stored_series(item), **sent)
        answer = said_result(found) | {"file_axes": axes}
        return Response(serializers.DetectionsSerializer(answer).data)

    @extend_schema(request=serializers.RecipeSerializer, responses={201: ItemSerializer})
    @action(["post"], detail=True)
    def recipe(self, request: Request, pk: str) -> Response:
        """Save steps in the line's dataset, for the parameter `recipe`."""
        item = access.fetch(Item, request.user, pk, Role.EDITOR)
        sent = validated(serializers.RecipeSerializer, request)
        text = recipe_text(parse_steps(sent["steps"]))
        return _saved(item.dataset_id, sent["name"], ".recipe", text)

    @extend_schema(responses={(200, "text/csv"): OpenApiTypes.STR})
    @action(detail=True)
    def picks(self, request: Request, pk: str) -> HttpResponse:
        """The line's picks, as CSV."""
        item = access.fetch(Item, request.user, pk)
        picks = item.picks.order_by("trace").values_list(*serializers.PICK_COLUMNS)
        rows = [(item.name, *pick) for pick in picks]
        text = io.StringIO()
        write_rows(Table("picks", "Picks", ("file", *serializers.PICK_COLUMNS), rows), text)
        name = f"{item.name.rpartition('/')[2].rpartition('.')[0]}-picks.csv"
        headers = {"Content-Disposition": content_disposition_header(True, name)}
        content = text.getvalue().encode("utf-8-sig")  # or Excel garbles the notes
        return HttpResponse(content, "text/csv; charset=utf-8", headers=headers)


def _saved(dataset_id: Any, name: str, suffix: str, text: str, replaces: Any = None) -> Response:
    name = name if name.lower().endswith(suffix) else name + suffix
    saved = preview.call(save_text, dataset_id, name, text, replaces)
    return Response(ItemSerializer(Item.objects.get(pk=saved)).data, 201)


class PickFilters(IdFilters):
    item = django_filters.UUIDFilter()
    dataset = django_filters.UUIDFilter("item__dataset")


class Picks(mixins.UpdateModelMixin, mixins.DestroyModelMixin, GuardedViewSet):
    """Marked places on radar lines, with coordinates where the line has a GPS file."""

    model = Pick
    serializer_class = serializers.PickSerializer
    filterset_class = PickFilters
    order = ("item", "trace")

    @extend_schema(request=serializers.NewPickSerializer, responses={201: serializer_class})
    def create(self, request: Request) -> Response:
        sent = validated(serializers.NewPickSerializer, request)
        note = sent.pop("note")
        pick = Pick.objects.create(
            item=sent["item"], note=note, **ask("pick", request.user, **sent)
        )
        return Response(self.get_serializer(pick).data, 201)


class Scenes(viewsets.ViewSet):
    """gprMax scene files as JSON, by their item's id."""

    queryset = Item.objects.none()

    @extend_schema(responses=serializers.SceneFileSerializer)
    def retrieve(self, request: Request, pk: str) -> Response:
        item = access.fetch(Item, request.user, pk)
        scene, _ = read_scene(store.stored_item(**item.pinned()))
        return Response(serializers.SceneFileSerializer({"scene": scene}).data)

    @extend_schema(request=serializers.SaveSceneSerializer, responses={201: ItemSerializer})
    def create(self, request: Request) -> Response:
        """Save a scene in a dataset, as a `.in` file."""
        sent = validated(serializers.SaveSceneSerializer, request)
        text = scene_text(sent["scene"])
        return _saved(sent["dataset"].pk, sent["name"], ".in", text, sent["replaces"])

    @extend_schema(
        request=serializers.SimulateSceneSerializer, responses=serializers.ViewSerializer
    )
    @action(["post"], detail=False)
    def simulate(self, request: Request) -> Response:
        """A small scene's B-scan at once, as grey levels. For its samples, queue radar.simulate."""
        sent = validated(serializers.SimulateSceneSerializer, request)
        view = preview.call("ml.radar.viewing.scene_view", **sent)
        return Response(serializers.ViewSerializer(view).data)
