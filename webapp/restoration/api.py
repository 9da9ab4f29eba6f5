"""REST: a picture's tiles, diagnosis and live crop, and a run's pictures before and after."""

from typing import Any

from django.conf import settings
from django.http import Http404, HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from ml.core import items, limits
from ml.core.catalogue import find_operation
from ml.core.context import usable_cores
from ml.formats.pyramid import pyramid_folder
from webapp import store
from webapp.accounts import access
from webapp.datasets.models import Item
from webapp.experiments import parameters
from webapp.experiments.models import Run
from webapp.jobs.preview import Preview
from webapp.rest import validated
from webapp.restoration import serializers
from webapp.restoration.pairs import RESTORE, Pair, count_pairs, pair_of
from webapp.tiles import TILE_PARAMETERS, TILE_PATH, PyramidSerializer, Tiles, scan_preview

VIEWING = "ml.restoration.viewing"
RECIPE, FORM = "picture-tiles-1", "png"  # JPEG would hide noise, and add its own
PNG = {(200, "image/png"): OpenApiTypes.BINARY}
SIDES = ("before", "after", "difference")
PICTURE_PATH = "pictures/(?P<number>[0-9]{1,9})"
SIDE_PATH = f"{PICTURE_PATH}/(?P<side>[a-z]+)"
NUMBER = OpenApiParameter("number", OpenApiTypes.INT, OpenApiParameter.PATH)
SIDE = OpenApiParameter("side", OpenApiTypes.STR, OpenApiParameter.PATH, enum=SIDES)

# It holds torch and a decoded picture, and a diagnosis takes seconds.
restoring_preview = Preview(with_torch=True)


def picture_of(user: Any, pk: Any) -> Item:
    item = access.fetch(Item, user, pk)
    if item.kind != "image":
        raise Http404(f"{item.name} is not a picture.")
    return item


def _tiles_of(*files: items.Item) -> Tiles:
    """Of one picture, or of the difference of two."""
    folder = pyramid_folder(settings.FEATURE_CACHE, RECIPE, "-".join(f.sha256 for f in files))
    builder = f"{VIEWING}.{'picture' if len(files) == 1 else 'difference'}_tiles"
    return Tiles(folder, FORM, builder, (*files, folder, FORM), limits.VIEWED_PICTURE_SECONDS)


def _ask(question: str, item: Item, *args: Any) -> Any:
    return restoring_preview.call(
        f"ml.restoration.previewing.{question}",
        store.stored_item(**item.pinned()),
        *args,
        timeout_s=limits.VIEWED_PICTURE_SECONDS,
    )


class Pictures(viewsets.ViewSet):
    """A picture of a dataset, by its item's id. Nothing is stored."""

    queryset = Item.objects.none()  # tells the schema what an id is

    def _file(self, pk: str) -> items.Item:
        return store.stored_item(**picture_of(self.request.user, pk).pinned())

    @extend_schema(responses=PyramidSerializer)
    @action(detail=True)
    def tiles(self, request: Request, pk: str) -> Response:
        """Its upright size and levels. The first call builds its tiles."""
        return Response(_tiles_of(self._file(pk)).facts())

    @extend_schema(operation_id="pictures_tile", parameters=TILE_PARAMETERS, responses=PNG)
    @action(detail=True, url_path=TILE_PATH)
    def tile(self, request: Request, pk: str, **place: str) -> HttpResponse:
        """One tile in 8-bit sRGB."""
        return _tiles_of(self._file(pk)).response(place)

    @extend_schema(responses=serializers.DiagnosisSerializer)
    @action(detail=True)
    def diagnosis(self, request: Request, pk: str) -> Response:
        """Its damage, judged from the picture alone."""
        found = _ask("diagnosis", picture_of(request.user, pk))
        return Response(serializers.DiagnosisSerializer(found).data)

    @extend_schema(request=serializers.CropSerializer, responses=serializers.RestoredCropSerializer)
    @action(["post"], detail=True)
    def crop(self, request: Request, pk: str) -> Response:
        """A part of it at full resolution, as restoration.restore would make it."""
        item, operation = picture_of(request.user, pk), find_operation(RESTORE)
        sent = validated(serializers.CropSerializer, request)
        values, files, _ = parameters.pin(operation, sent["params"], request.user, item.project.pk)
        params = parameters.unpin(operation, values, files)
        crop = tuple(sent[name] for name in ("left", "top", "width", "height"))
        found = _ask("crop_preview", item, params, crop, max(usable_cores() // 2, 1))
        return Response(serializers.RestoredCropSerializer(found).data)


class Restorations(viewsets.ViewSet):
    """The pictures of a run of restoration.restore, by the run's id."""

    queryset = Run.objects.none()

    def _side(self, pk: str, number: str, side: str) -> list[items.Item]:
        pair: Pair = pair_of(access.fetch(Run, self.request.user, pk), int(number))
        if side not in SIDES:
            raise Http404(f"The sides are {', '.join(SIDES)}.")
        return [pair.before, pair.after] if side == "difference" else [getattr(pair, side)]

    @extend_schema(parameters=[NUMBER], responses=serializers.RestoredPictureSerializer)
    @action(detail=True, url_path=PICTURE_PATH)
    def picture(self, request: Request, pk: str, number: str) -> Response:
        """What was found in one picture, and what was done to it."""
        run = access.fetch(Run, request.user, pk)
        pair = pair_of(run, int(number))
        kernel = pair.kernel and scan_preview.call(f"{VIEWING}.stored_kernel", pair.kernel)
        names = {"file": pair.before.name, "restored": pair.after.name, "count": count_pairs(run)}
        outcome = {"found": pair.found, "done": pair.done, "kernel": kernel}
        return Response(serializers.RestoredPictureSerializer(names | outcome).data)

    @extend_schema(parameters=[NUMBER, SIDE], responses=PyramidSerializer)
    @action(detail=True, url_path=f"{SIDE_PATH}/tiles")
    def tiles(self, request: Request, pk: str, number: str, side: str) -> Response:
        """That side's size and levels. The first call builds its tiles."""
        return Response(_tiles_of(*self._side(pk, number, side)).facts())

    @extend_schema(
        operation_id="restorations_tile", parameters=[NUMBER, SIDE, *TILE_PARAMETERS], responses=PNG
    )
    @action(detail=True, url_path=f"{SIDE_PATH}/{TILE_PATH}")
    def tile(self, request: Request, pk: str, number: str, side: str, **place: str) -> HttpResponse:
        """One tile in 8-bit sRGB."""
        return _tiles_of(*self._side(pk, number, side)).response(place)
