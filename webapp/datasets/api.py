"""REST: datasets, their items, and uploads."""

from typing import IO, Any

import django_filters
from django.db import transaction
from django.db.models import Count, Q, QuerySet
from django.http import Http404, HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins, parsers, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from ml.core import limits
from ml.core.errors import InputError
from webapp import downloads, pictures, store
from webapp.accounts.guarded_api import ByProject, Deletes, GuardedField, GuardedViewSet, IdFilters
from webapp.accounts.models import Project
from webapp.datasets import columns, uploads, waiting
from webapp.datasets.api_labels import LabelActions
from webapp.datasets.models import DESCRIBING, Dataset, Item, Rejection, Upload
from webapp.datasets.serializers_labels import ClockField
from webapp.language.fields import Said
from webapp.language.speech import said
from webapp.rest import BYTES, JPEG, WaitQuery, save_changes, timeout_of, validated, wait_until
from webapp.sharing import audit


def with_item_count(datasets: QuerySet[Dataset]) -> QuerySet[Dataset]:
    return datasets.annotate(item_count=Count("items", filter=~Q(items__kind__in=DESCRIBING)))


class DatasetSerializer(serializers.ModelSerializer):
    project = GuardedField(Project)

    class Meta:
        model = Dataset
        fields = ["id", "project", "name", "synthetic", "created", "date_order"]
        read_only_fields = ["synthetic"]

    def update(self, instance: Dataset, validated_data: dict[str, Any]) -> Dataset:
        save_changes(instance, validated_data)
        if "date_order" in validated_data:
            instance.mark_changed()
        return instance


class DatasetDetailSerializer(DatasetSerializer):
    ready = serializers.BooleanField(source="is_ready", help_text="All that arrived is read.")
    item_count = serializers.IntegerField()
    rejection_count = serializers.IntegerField(source="rejections.count")
    label_notes = serializers.ListField(child=Said())
    label_error = Said(help_text="Why the label tables cannot be used.")
    columns = serializers.SerializerMethodField(help_text="Items by value, for each label column.")
    stalled = serializers.SerializerMethodField(help_text="Why no worker can read a file of it.")

    class Meta(DatasetSerializer.Meta):
        fields = [
            *DatasetSerializer.Meta.fields,
            *("ready", "item_count", "rejection_count", "columns"),
            *("default_label", "label_notes", "label_error", "date_question", "stalled"),
        ]

    def get_stalled(self, dataset: Dataset) -> str:
        return said(waiting.stalled(dataset.uploads.all()))

    def get_columns(self, dataset: Dataset) -> dict[str, dict[str, int]]:
        names = columns.column_names(dataset)
        return {name: columns.class_counts(dataset, name) for name in names}


class FilesSerializer(serializers.Serializer):
    file = serializers.ListField(child=serializers.FileField(allow_empty_file=True), min_length=1)
    name = serializers.ListField(
        child=serializers.CharField(trim_whitespace=False),
        default=list,
        help_text="A path for each file, such as bare/1.jpg. By default, the files' own names.",
    )


class RejectionSerializer(serializers.ModelSerializer):
    reason = Said()

    class Meta:
        model = Rejection
        fields = ["name", "reason"]


class Datasets(mixins.CreateModelMixin, mixins.UpdateModelMixin, Deletes, LabelActions):
    """Files and their labels. Runs keep their inputs when a dataset changes or goes."""

    model = Dataset
    serializer_class = DatasetSerializer
    filterset_class = ByProject

    @extend_schema(responses=DatasetDetailSerializer)
    def retrieve(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        dataset = self.get_object()
        ready = dataset.is_ready()  # asked first, so that the figures are no older than the claim
        counted = with_item_count(Dataset.objects.filter(pk=dataset.pk)).get()
        return Response(DatasetDetailSerializer(counted).data | {"ready": ready})

    @extend_schema(parameters=[WaitQuery], responses=DatasetDetailSerializer)
    @action(detail=True)
    def wait(self, request: Request, pk: str) -> Response:
        """Answer as soon as the dataset is `ready`, or after `timeout` seconds."""
        wait_until(self.get_object().is_ready, request)
        return self.retrieve(request)

    @extend_schema(
        request=FilesSerializer, parameters=[WaitQuery], responses=DatasetDetailSerializer
    )
    @action(["post"], detail=True, parser_classes=[parsers.MultiPartParser])
    def files(self, request: Request, pk: str) -> Response:
        """Add files or zips that fit in one request, and wait until they are read."""
        dataset = self.get_object()
        timeout_of(request)  # a wrong one is refused before anything is stored
        sent = validated(FilesSerializer, request)
        files = sent["file"]
        names = sent["name"] or [file.name for file in files]
        if len(names) != len(files):
            raise InputError("Give a name for each file, or none.", "name")
        uploads.receive(dataset, request.user, names, files)
        return self.wait(request, pk)

    @extend_schema(responses=RejectionSerializer(many=True), filters=False)
    @action(detail=True)
    def rejections(self, request: Request, pk: str) -> Response:
        """The files that could not be read, each with its reason."""
        page = self.paginate_queryset(self.get_object().rejections.order_by("name"))
        return self.get_paginated_response(RejectionSerializer(page, many=True).data)

    @extend_schema(responses={204: None})
    @rejections.mapping.delete
    def clear_rejections(self, request: Request, pk: str) -> Response:
        """Empty that list."""
        dataset = self.get_object()
        dataset.rejections.all().delete()
        uploads.forget_done(dataset)
        return Response(status=204)


class ItemSerializer(serializers.ModelSerializer):
    columns = serializers.DictField(child=serializers.CharField())
    time = ClockField()

    class Meta:
        model = Item
        fields = [
            "id",
            "dataset",
            "name",
            "kind",
            "sha256",
            "size",
            "info",
            "columns",
            "time",
            "site",
        ]


class ItemFilters(IdFilters):
    column = django_filters.CharFilter(method="labelled", label="Items that have this column.")
    value = django_filters.CharFilter(method="labelled", label="Items with this value in it.")

    class Meta:
        model = Item
        fields = ["dataset", "kind"]

    def labelled(self, items: QuerySet[Item], name: str, _: str) -> QuerySet[Item]:
        asked = self.form.cleaned_data
        wanted = {f"labels__{key}": asked[key] for key in ("column", "value") if asked[key]}
        return items.filter(**wanted).distinct()


class Items(mixins.DestroyModelMixin, GuardedViewSet):
    """The files of datasets."""

    model = Item
    serializer_class = ItemSerializer
    filterset_class = ItemFilters
    order = ("dataset", "name")
    prefetched = ("labels",)

    @transaction.atomic
    def perform_destroy(self, instance: Item) -> None:
        subject = f"{instance} from {instance.dataset}"
        audit.record(self.request.user, "item.delete", subject, instance.project)
        store.renew([instance.sha256, *(side["sha256"] for side in instance.sides.values())])
        instance.remove()
        uploads.forget_done(instance.dataset)

    @extend_schema(responses=BYTES)
    @action(detail=True)
    def file(self, request: Request, pk: str) -> HttpResponseBase:
        """The file as it was uploaded. `Range` is honoured."""
        item = self.get_object()
        return downloads.download(request, item.sha256, item.name)

    @extend_schema(responses=JPEG)
    @action(detail=True)
    def thumbnail(self, request: Request, pk: str) -> HttpResponseBase:
        return downloads.thumbnail(self.get_object().sha256)

    @extend_schema(responses=JPEG)
    @action(detail=True)
    def large(self, request: Request, pk: str) -> HttpResponseBase:
        """A picture at the size of a screen."""
        item = self.get_object()
        if item.kind != "image":
            raise Http404(f"{item.name} is not a picture.")
        return pictures.shown(store.stored_item(**item.pinned()))


class UploadSerializer(serializers.ModelSerializer):
    dataset = GuardedField(Dataset)
    part_size = serializers.SerializerMethodField(help_text="A good size for a part, in bytes.")

    class Meta:
        model = Upload
        fields = ["id", "dataset", "name", "size", "tag", "received", "state", "part_size"]
        read_only_fields = ["received", "state"]

    def get_part_size(self, upload: Upload) -> int:
        return limits.PART_BYTES

    def create(self, validated_data: dict[str, Any]) -> Upload:
        return uploads.begin(user=self.context["request"].user, **validated_data)


class UploadFilters(IdFilters):
    class Meta:
        model = Upload
        fields = ["dataset", "state"]


class PartParser(parsers.BaseParser):
    media_type = "*/*"  # curl calls raw bytes a form unless told otherwise

    def parse(self, stream: IO[bytes], *args: Any, **kwargs: Any) -> dict[str, IO[bytes]]:
        return {"part": stream}


class TakesParts(viewsets.GenericViewSet):
    @extend_schema(
        request={"application/octet-stream": OpenApiTypes.BINARY},
        parameters=[OpenApiParameter("offset", int, required=True)],
    )
    @action(["post"], detail=True, parser_classes=[PartParser])
    def parts(self, request: Request, pk: str) -> Response:
        """Send the bytes from `offset`, which must equal the upload's `received`."""
        upload = self.get_object()
        offset = request.query_params.get("offset", "")
        if not offset.isdecimal() or len(offset) > 18:
            raise InputError("Say where the part starts, as ?offset=BYTES.", "offset")
        sent: Any = request.data
        uploads.append(
            upload, int(offset), int(request.META.get("CONTENT_LENGTH") or 0), sent.get("part")
        )
        return Response(self.get_serializer(upload).data)


class Uploads(mixins.CreateModelMixin, mixins.DestroyModelMixin, TakesParts, GuardedViewSet):
    """Resumable uploads: announce a file, then send its bytes in parts."""

    model = Upload
    serializer_class = UploadSerializer
    filterset_class = UploadFilters
