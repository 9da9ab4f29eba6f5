"""REST: a scan's sheet, its tiles, its fit and its exports."""

import tempfile
from pathlib import Path, PurePosixPath
from typing import Any
from uuid import UUID

from django.conf import settings
from django.http import Http404, HttpResponse
from django.utils.module_loading import import_string
from drf_spectacular.utils import extend_schema
from rest_framework import viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from ml.core import limits
from ml.core.context import usable_cores
from ml.core.errors import InputError
from ml.formats.pyramid import pyramid_folder
from ml.maps.editing import pyramid
from ml.maps.editing.document import SheetDocument
from ml.maps.files.kinds import POINT_KINDS, POINTS
from ml.maps.scanparams import SCAN_KINDS
from webapp import store
from webapp.accounts import access
from webapp.accounts.models import Role
from webapp.datasets import intake, labelling
from webapp.datasets.models import Dataset, Item
from webapp.downloads import attachment
from webapp.experiments import queue
from webapp.experiments.serializers import RunSerializer
from webapp.jobs.preview import preview
from webapp.maps import serializers
from webapp.maps.models import Sheet
from webapp.rest import BYTES, JPEG, validated
from webapp.tiles import TILE_PARAMETERS, TILE_PATH, PyramidSerializer, Tiles, scan_preview

EDITING = "ml.maps.editing"


def scan_of(user: Any, pk: Any, role: Role = Role.VIEWER) -> Item:
    item = access.fetch(Item, user, pk, role)
    if item.kind not in SCAN_KINDS.split():
        raise Http404(f"{item.name} is not a picture or a PDF.")
    return item


def _stem(item: Item) -> str:
    return PurePosixPath(item.name).stem


def _on_scan(function: Any, item: Item, *args: Any) -> Any:
    scan = store.stored_item(**item.pinned())
    return scan_preview.call(function, scan, *args, timeout_s=limits.SHEET_SCAN_SECONDS)


def _tiles_of(item: Item) -> Tiles:
    folder = pyramid_folder(settings.FEATURE_CACHE, pyramid.RECIPE, item.sha256)
    args = (store.stored_item(**item.pinned()), folder)
    return Tiles(folder, pyramid.FORM, pyramid.build_pyramid, args, limits.SHEET_SCAN_SECONDS)


def _exported(writer: str, item: Item, form: str) -> HttpResponse:
    with tempfile.TemporaryDirectory(dir=settings.SCRATCH) as folder:
        sheet = Sheet.of(item).sheet
        path = preview.call(f"{EDITING}.exports.{writer}", sheet, form, Path(folder))
        return attachment(f"{_stem(item)}-{path.name}", path.read_bytes())


def _keep_points(dataset_id: UUID, stem: str, sheet: SheetDocument) -> UUID:
    """In the preview process: the points as a file in the dataset, if they can be fitted."""
    import_string(f"{EDITING}.fits.fitted")(sheet)
    dataset = Dataset.objects.get(pk=dataset_id)
    with tempfile.TemporaryDirectory(dir=settings.SCRATCH) as folder:
        path = import_string(f"{EDITING}.exports.save_points")(sheet, "csv", Path(folder))
        file = store.stored_item(f"{stem}-{path.name}", store.keep_file(path))
    kept = intake.keep(dataset, file, POINTS.name, *POINTS.inspect(file))
    dataset.refresh_from_db()
    labelling.label(dataset)
    return kept.pk


class Sheets(viewsets.ViewSet):
    """Control points and parcels on a picture or a PDF, by its item's id."""

    queryset = Item.objects.none()  # tells the schema what an id is

    @extend_schema(responses=serializers.SheetSerializer)
    def retrieve(self, request: Request, pk: str) -> Response:
        return Response(serializers.SheetSerializer(Sheet.of(scan_of(request.user, pk))).data)

    @extend_schema(request=serializers.SheetSerializer, responses=serializers.SheetSerializer)
    def update(self, request: Request, pk: str) -> Response:
        """Replace the sheet. It is refused with 409 unless `revision` is the stored one."""
        item = scan_of(request.user, pk, Role.EDITOR)
        sent = validated(serializers.SheetSerializer, request)
        saved = Sheet.replace(item, sent["revision"], sent["sheet"])
        return Response(serializers.SheetSerializer(saved).data)

    @extend_schema(responses=PyramidSerializer)
    @action(detail=True)
    def tiles(self, request: Request, pk: str) -> Response:
        """The scan's size and levels. The first call builds its tiles."""
        return Response(_tiles_of(scan_of(request.user, pk)).facts())

    @extend_schema(operation_id="sheets_tile", parameters=TILE_PARAMETERS, responses=JPEG)
    @action(detail=True, url_path=TILE_PATH)
    def tile(self, request: Request, pk: str, **place: str) -> HttpResponse:
        """One tile."""
        return _tiles_of(scan_of(request.user, pk)).response(place)

    @extend_schema(request=None, responses=serializers.FoundCrossesSerializer)
    @action(["post"], detail=True)
    def crosses(self, request: Request, pk: str) -> Response:
        """Find the grid's crosses. Nothing is stored."""
        item = scan_of(request.user, pk, Role.EDITOR)
        return Response({"crosses": _on_scan(f"{EDITING}.grids.crosses_of", item, usable_cores())})

    @extend_schema(
        request=serializers.DraftSerializer, responses=serializers.FilledPointsSerializer
    )
    @action(["post"], detail=True)
    def fill(self, request: Request, pk: str) -> Response:
        """That sheet's points, with every cross filled in from three or more. Nothing is stored."""
        scan_of(request.user, pk)
        sent = validated(serializers.DraftSerializer, request)
        return Response({"points": preview.call(f"{EDITING}.grids.filled_points", **sent)})

    @extend_schema(request=serializers.DraftSerializer, responses=serializers.SheetFitSerializer)
    @action(["post"], detail=True)
    def fit(self, request: Request, pk: str) -> Response:
        """That sheet's residuals and areas, or why it has no fit. Nothing is stored."""
        scan_of(request.user, pk)
        found = preview.call(
            f"{EDITING}.status.describe", **validated(serializers.DraftSerializer, request)
        )
        return Response(serializers.SheetFitSerializer(found).data)

    @extend_schema(
        request=serializers.PointFileSerializer, responses=serializers.ImportedPointsSerializer
    )
    @action(["post"], detail=True, url_path="import", url_name="import")
    def read_points(self, request: Request, pk: str) -> Response:
        """A point file's points, as a sheet holds them. Nothing is stored."""
        item = scan_of(request.user, pk)
        file = validated(serializers.PointFileSerializer, request)["file"]
        if file.project != item.project or file.kind not in POINT_KINDS.split():
            raise InputError(f"{file.name} is in another project, or is no point file.", "file")
        stored = store.stored_item(**file.pinned())
        found = preview.call(f"{EDITING}.exports.imported_points", stored)
        return Response(serializers.ImportedPointsSerializer(found).data)

    @extend_schema(parameters=[serializers.PointFormQuery], responses=BYTES)
    @action(detail=True)
    def points(self, request: Request, pk: str) -> HttpResponse:
        """The stored control points, as a file."""
        item = scan_of(request.user, pk)
        form = validated(serializers.PointFormQuery, request, query=True)["form"]
        return _exported("save_points", item, form)

    @extend_schema(parameters=[serializers.ParcelFormQuery], responses=BYTES)
    @action(detail=True)
    def parcels(self, request: Request, pk: str) -> HttpResponse:
        """The stored parcels on the ground, as a file."""
        item = scan_of(request.user, pk)
        form = validated(serializers.ParcelFormQuery, request, query=True)["form"]
        return _exported("save_parcels", item, form)

    @extend_schema(responses=BYTES)
    @action(detail=True)
    def document(self, request: Request, pk: str) -> HttpResponse:
        """The stored sheet as a file, which maps.export reads."""
        item = scan_of(request.user, pk)
        return attachment(f"{_stem(item)}.sheet", Sheet.of(item).sheet.model_dump_json().encode())

    @extend_schema(request=serializers.GeoTiffSerializer, responses={201: RunSerializer})
    @action(["post"], detail=True)
    def geotiff(self, request: Request, pk: str) -> Response:
        """Keep the stored points as a file in the dataset, and queue maps.warp with it."""
        item = scan_of(request.user, pk, Role.EDITOR)
        sent, stored = validated(serializers.GeoTiffSerializer, request), Sheet.of(item)
        stored.expect(sent.get("revision", stored.revision))
        sheet, stem = stored.sheet, str(PurePosixPath(item.name).with_suffix(""))
        points = preview.call(_keep_points, item.dataset_id, stem, sheet)
        params = sent["params"] | {"points": points, "transform": sheet.transform, "crs": sheet.crs}
        run = queue.submit(request.user, "maps.warp", params, dataset=item.dataset, items=[item.pk])
        return Response(RunSerializer(run).data, 201)


class Systems(viewsets.ViewSet):
    """Coordinate systems."""

    @extend_schema(
        parameters=[serializers.SystemQuery], responses=serializers.SystemSerializer(many=True)
    )
    def list(self, request: Request) -> Response:
        """The best matches of a code, or of words in a system's name and area."""
        search = validated(serializers.SystemQuery, request, query=True)["search"]
        return Response(preview.call(f"{EDITING}.fits.systems_like", search))
