"""REST: trained models."""

from django.http import HttpResponseBase
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, parsers, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from ml.core.runner import MODEL_NAME
from webapp import downloads
from webapp.accounts.guarded_api import ByProject, Deletes, GuardedField, GuardedViewSet
from webapp.accounts.models import Project, Role
from webapp.experiments import trained
from webapp.experiments.models import TrainedModel
from webapp.language.fields import Said
from webapp.language.results import said_result
from webapp.rest import BYTES, JsonBody, validated


class TrainedModelSerializer(serializers.ModelSerializer):
    description = Said()

    class Meta:
        model = TrainedModel
        read_only_fields = [
            *("id", "project", "run", "applied_by", "description"),
            *("synthetic", "simulated_only", "sha256", "size", "created"),
        ]
        fields = ["name", *read_only_fields]


class FileWithSidesSerializer(serializers.Serializer):
    file = serializers.ListField(
        child=serializers.FileField(),
        min_length=1,
        help_text="One file, and any side files of it, such as a radar line's header.",
    )


class ModelUploadSerializer(serializers.Serializer):
    file = serializers.FileField()
    project = GuardedField(Project)
    name = serializers.CharField(default="", allow_blank=True, max_length=200)


class MadePictureSerializer(serializers.Serializer):
    name = serializers.CharField()
    shown = serializers.CharField(help_text="A reduced sRGB PNG, in base64.")
    content = serializers.CharField(allow_null=True, help_text="The file in base64, unless large.")


class PredictionSerializer(serializers.Serializer):
    summary = serializers.CharField()
    notes = serializers.ListField(child=serializers.CharField())
    synthetic = serializers.BooleanField(help_text="The model was trained on generated data.")
    metrics = serializers.DictField(child=serializers.FloatField())
    figures = serializers.ListField(child=serializers.DictField())
    tables = serializers.ListField(child=serializers.DictField())
    pictures = MadePictureSerializer(many=True)


class Models(mixins.UpdateModelMixin, Deletes, GuardedViewSet):
    """Models that runs trained, or that were uploaded."""

    model = TrainedModel
    serializer_class = TrainedModelSerializer
    filterset_class = ByProject
    parser_classes = [JsonBody, parsers.MultiPartParser]

    @extend_schema(
        request={"multipart/form-data": ModelUploadSerializer}, responses={201: serializer_class}
    )
    def create(self, request: Request) -> Response:
        """Upload a `model.mercek` file."""
        sent = validated(ModelUploadSerializer, request)
        model = trained.from_upload(sent["project"], sent["file"], sent["name"])
        return Response(self.get_serializer(model).data, 201)

    @extend_schema(responses=BYTES)
    @action(detail=True)
    def file(self, request: Request, pk: str) -> HttpResponseBase:
        """The model, for `mercek run` or another server."""
        return downloads.download(request, self.get_object().sha256, MODEL_NAME)

    @extend_schema(
        request={"multipart/form-data": FileWithSidesSerializer}, responses=PredictionSerializer
    )
    @action(["post"], detail=True, write_role=Role.VIEWER)
    def predict(self, request: Request, pk: str) -> Response:
        """Apply it to one file at once. Nothing is stored; for many files, queue a run."""
        model = self.get_object()
        sent = validated(FileWithSidesSerializer, request)
        result = trained.predict(model, sent["file"])
        return Response(PredictionSerializer(said_result(result)).data)
