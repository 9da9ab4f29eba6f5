"""REST: the regions of interest of a dataset's photos, and its cameras' shifts."""

import contextlib
import json
from collections.abc import Sequence
from typing import Any

from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import parsers, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from ml.core import items, limits
from ml.core.errors import InputError
from ml.crops.regions.form import Regions, parse_regions
from ml.formats.text import fold, listed
from webapp import downloads, store
from webapp.accounts import access
from webapp.accounts.models import Role
from webapp.crops import photos, shifts
from webapp.crops.models import REGIONS_FILE, Drawing
from webapp.datasets.models import Dataset
from webapp.datasets.serializers_labels import ClockField
from webapp.experiments.trained import on_disk
from webapp.jobs.preview import preview
from webapp.rest import BYTES, validated


@extend_schema_field({"$ref": "#/components/schemas/Regions"})
class RegionsField(serializers.Field):
    def to_internal_value(self, data: Any) -> Regions:
        return parse_regions(json.dumps(data), REGIONS_FILE)

    def to_representation(self, value: Regions) -> dict[str, Any]:
        return value.model_dump(mode="json")


def document_regions(result: dict[str, Any], **kwargs: Any) -> dict[str, Any]:
    """Put the document's own schema into the OpenAPI one."""
    regions = Regions.model_json_schema(ref_template="#/components/schemas/{model}")
    result["components"]["schemas"] |= regions.pop("$defs") | {"Regions": regions}
    return result


class ImportedRegionsSerializer(serializers.Serializer):
    document = RegionsField(source="regions")


class DrawingSerializer(ImportedRegionsSerializer):
    revision = serializers.IntegerField(min_value=0, help_text="The one that was last read.")


class SiteQuery(serializers.Serializer):
    site = serializers.CharField(default="", allow_blank=True, max_length=limits.NAME_CHARS)


class MasksSerializer(SiteQuery):
    file = serializers.ListField(
        child=serializers.FileField(),
        default=list,
        help_text="A mask, an ROI list with its masks, or a .regions file. "
        "By default, those among the dataset's files.",
    )


class PhotoSerializer(serializers.Serializer):
    id = serializers.UUIDField()
    name = serializers.CharField()
    time = ClockField()


class ShiftSerializer(serializers.Serializer):
    before = PhotoSerializer()
    after = PhotoSerializer()
    right = serializers.FloatField(
        allow_null=True,
        help_text="How far the scene moved, as a share of the width. Null for a whole new view.",
    )
    down = serializers.FloatField(allow_null=True, help_text="As a share of the height.")


def _read(files: Sequence[items.Item], site: str, known: Sequence[str]) -> Regions:
    """In the preview process. Regions of one site that the dataset lacks are meant for `site`."""
    from ml.crops.regions.files import split_regions

    found = split_regions(files, files[0] if len(files) == 1 else None, "auto")[1].regions
    if not found:
        raise InputError(
            f"There are no regions in {listed([file.name for file in files])}. "
            "Choose one mask, or an ROI list together with its masks.",
            "file",
        )
    spelt = {fold(name): name for name in known}
    only = site if len({fold(region.site) for region in found}) == 1 else None
    sites = (spelt.get(fold(r.site), r.site if only is None else only) for r in found)
    renamed = [r.model_copy(update={"site": s}) for r, s in zip(found, sites, strict=True)]
    return Regions.model_construct(regions=renamed)


class Drawings(viewsets.ViewSet):
    """A dataset's regions of interest, by its id. Its crops runs take them unless given others."""

    queryset = Dataset.objects.none()  # tells the schema what an id is

    @extend_schema(responses=DrawingSerializer)
    def retrieve(self, request: Request, pk: str) -> Response:
        return Response(DrawingSerializer(Drawing.of(access.fetch(Dataset, request.user, pk))).data)

    @extend_schema(request=DrawingSerializer, responses=DrawingSerializer)
    def update(self, request: Request, pk: str) -> Response:
        """Replace the regions. It is refused with 409 unless `revision` is the stored one."""
        dataset = access.fetch(Dataset, request.user, pk, Role.EDITOR)
        sent = validated(DrawingSerializer, request)
        saved = Drawing.replace(dataset, sent["revision"], sent["regions"])
        return Response(DrawingSerializer(saved).data)

    @extend_schema(responses=BYTES)
    @action(detail=True)
    def file(self, request: Request, pk: str) -> HttpResponseBase:
        """The regions, as the file that `mercek run` takes for `regions`."""
        regions = Drawing.of(access.fetch(Dataset, request.user, pk)).regions
        return downloads.attachment(REGIONS_FILE, regions.to_text().encode())

    @extend_schema(parameters=[SiteQuery], responses=PhotoSerializer(many=True))
    @action(detail=True)
    def photos(self, request: Request, pk: str) -> Response:
        """One site's photo of each day, from nearest to noon."""
        dataset = access.fetch(Dataset, request.user, pk)
        site = validated(SiteQuery, request, query=True)["site"]
        return Response(PhotoSerializer(photos.daily_photos(dataset, site), many=True).data)

    @extend_schema(parameters=[SiteQuery], responses=ShiftSerializer(many=True))
    @action(detail=True)
    def shifts(self, request: Request, pk: str) -> Response:
        """Where one site's camera moved, with the photos before and after."""
        dataset = access.fetch(Dataset, request.user, pk)
        site = validated(SiteQuery, request, query=True)["site"]
        return Response(ShiftSerializer(shifts.shifts_at(dataset, site), many=True).data)

    @extend_schema(request=MasksSerializer, responses=ImportedRegionsSerializer)
    @action(["post"], detail=True, parser_classes=[parsers.MultiPartParser])
    def masks(self, request: Request, pk: str) -> Response:
        """The regions in PhenoCam's files, or in a .regions file. Nothing is stored."""
        dataset = access.fetch(Dataset, request.user, pk)
        sent = validated(MasksSerializer, request)
        with contextlib.ExitStack() as stack:
            files = [stack.enter_context(on_disk(upload)) for upload in sent["file"]]
            own = photos.region_files(dataset)
            files = files or [store.stored_item(**item.pinned()) for item in own]
            if not files:
                raise InputError("Send a mask: the dataset has none among its files.", "file")
            known = [site for site in photos.sites_in(dataset) if site]
            regions = preview.call(_read, files, sent["site"], known)
        return Response(ImportedRegionsSerializer({"regions": regions}).data)
