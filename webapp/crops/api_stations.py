"""REST: stations, where cameras post their photos."""

import shutil
import tempfile
from datetime import datetime
from pathlib import Path
from typing import IO, Any

from django.conf import settings
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import parsers, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from ml.core import limits
from ml.core.errors import InputError
from ml.formats.dates import date_readings
from webapp.accounts import access
from webapp.accounts.models import Role
from webapp.crops import arrivals
from webapp.crops.models import Station
from webapp.datasets import columns
from webapp.datasets.models import Dataset
from webapp.language.fields import Said
from webapp.rest import validated

_ONE_FILE = {"type": "object", "properties": {"file": {"type": "string", "format": "binary"}}}


class StationSerializer(serializers.ModelSerializer):
    model = serializers.UUIDField(
        source="model_id", allow_null=True, required=False, help_text="It labels each arrival."
    )
    last_news = Said(help_text="What became of the last photo.")

    class Meta:
        model = Station
        read_only_fields = ["dataset", "last_arrival", "last_news", "last_failed"]
        fields = ["model", "column", *read_only_fields]

    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, dict) and data.get("model") == "":  # a form's way to say none
            data = data | {"model": None}
        return super().to_internal_value(data)


class StationTokenSerializer(serializers.Serializer):
    token = serializers.CharField(help_text="It is not shown again.")


class PostedSerializer(serializers.Serializer):
    name = serializers.CharField(
        default="", allow_blank=True, max_length=200, help_text="The file's name on the camera."
    )
    site = serializers.RegexField(
        r"^[^/\\]*$",
        default="",
        allow_blank=True,
        max_length=100,
        help_text="By default that in the name, or else the dataset's only site.",
    )
    time = serializers.CharField(
        default="",
        allow_blank=True,
        max_length=100,
        help_text="On the camera's clock. By default from the name, EXIF, or else the arrival.",
    )

    def validate_time(self, text: str) -> datetime | None:
        readings = set(date_readings(text).values())
        if text and len(readings) != 1:
            raise serializers.ValidationError("Write it year first, as in 2024-03-01T14:30.")
        return next(iter(readings), None)


class ArrivalSerializer(serializers.Serializer):
    item = serializers.UUIDField(source="item.id")
    name = serializers.CharField(source="item.name", help_text="As the dataset holds it.")
    new = serializers.BooleanField(help_text="False if the dataset had these bytes already.")
    label = serializers.CharField(source="suggestion.value", allow_null=True)  # type: ignore[assignment]
    confidence = serializers.FloatField(source="suggestion.confidence", allow_null=True)
    label_error = Said(help_text="Why the model gave no label.")


def _photo_in(request: Request) -> tuple[IO[bytes], dict[str, Any]]:
    """The bytes, and the fields that came with them."""
    if not request.content_type.startswith("multipart/form-data"):
        # Whatever its stated type: curl calls raw bytes a form unless told otherwise.
        return request._request, {}  # type: ignore[return-value]
    if not request.META.get("CONTENT_LENGTH"):  # sent in chunks, which Django would take for empty
        request.META["CONTENT_LENGTH"] = str(limits.REQUEST_BYTES)
    files = [file for _, some in request.FILES.lists() for file in some]
    if len(files) != 1:
        raise InputError(f"Send one photo in a request, not {len(files)}.", "file")
    return files[0], {"name": files[0].name, **request.POST.dict()}


class Stations(viewsets.ViewSet):
    """Cameras that post their photos to a dataset, by that dataset's id."""

    queryset = Dataset.objects.none()  # tells the schema what an id is

    @extend_schema(responses=StationSerializer)
    def retrieve(self, request: Request, pk: str) -> Response:
        return Response(StationSerializer(Station.of(access.fetch(Dataset, request.user, pk))).data)

    @extend_schema(request=StationSerializer, responses=StationSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Choose the model that labels arriving photos, and the column for its suggestions."""
        dataset = access.fetch(Dataset, request.user, pk, Role.EDITOR)
        sent = validated(StationSerializer, request)
        usable = arrivals.usable_models(dataset)
        if sent.get("model_id") and not usable.filter(pk=sent["model_id"]).exists():
            raise InputError("Choose one of this project's crop stage models.", "model")
        if sent.get("column"):
            sent["column"] = columns.checked_column(dataset, sent["column"])
        return Response(StationSerializer(Station.change(dataset, **sent)).data)

    @extend_schema(request=None, responses=StationTokenSerializer)
    @action(["post"], detail=True)
    def token(self, request: Request, pk: str) -> Response:
        """A token that can only upload into this dataset. It replaces the last one."""
        dataset = access.fetch(Dataset, request.user, pk, Role.EDITOR)
        return Response({"token": Station.new_token(dataset, request.user)})

    @extend_schema(responses={204: None})
    @token.mapping.delete
    def revoke(self, request: Request, pk: str) -> Response:
        """End that token."""
        dataset = access.fetch(Dataset, request.user, pk, Role.EDITOR)
        Station.revoke_token(dataset)
        return Response(status=204)

    @extend_schema(
        request={"image/jpeg": OpenApiTypes.BINARY, "multipart/form-data": _ONE_FILE},
        parameters=[PostedSerializer],
        responses={200: ArrivalSerializer, 201: ArrivalSerializer},
    )
    @action(["post"], detail=True, parser_classes=[parsers.MultiPartParser])
    def photos(self, request: Request, pk: str) -> Response:
        """Keep one photo, as the body or as a form's file, and have the model suggest its label.

        The same bytes again make no second photo, so a camera may retry.
        """
        dataset = access.fetch(Dataset, request.user, pk, Role.EDITOR)
        photo, fields = _photo_in(request)
        form = PostedSerializer(data=fields | request.query_params.dict())
        form.is_valid(raise_exception=True)
        with tempfile.TemporaryDirectory(dir=settings.SCRATCH) as folder:
            path = Path(folder, "photo")
            with path.open("wb") as file:
                shutil.copyfileobj(photo, file, limits.MB)
            arrival = arrivals.receive(dataset, path, arrivals.Posted(**form.validated_data))
        return Response(ArrivalSerializer(arrival).data, 201 if arrival["new"] else 200)
