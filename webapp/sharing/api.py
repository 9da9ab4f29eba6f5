"""REST: the bin, and imports."""

from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from ml.core import limits
from webapp.accounts import access
from webapp.accounts.guarded_api import ByProject, GuardedField
from webapp.accounts.models import Project, Role
from webapp.datasets import waiting
from webapp.datasets.api import TakesParts
from webapp.language.fields import Said
from webapp.language.speech import said
from webapp.rest import WaitQuery, validated, wait_until
from webapp.sharing import binning, imports
from webapp.sharing.models import Binned, Import


class BinnedSerializer(serializers.ModelSerializer):
    class Meta:
        model = Binned
        fields = ["id", "project", "kind", "name", "original", "username", "created"]


class EmptyingSerializer(serializers.Serializer):
    project = GuardedField(
        Project, Role.OWNER, required=False, help_text="Without it: the caller's deleted projects."
    )


class FreedSerializer(serializers.Serializer):
    freed_bytes = serializers.IntegerField(help_text="Some may go only after work under way.")


class Bin(
    mixins.ListModelMixin,
    mixins.RetrieveModelMixin,
    mixins.DestroyModelMixin,
    viewsets.GenericViewSet,
):
    """Deleted projects, datasets, runs and models. Editors restore; owners delete for good."""

    queryset = Binned.objects.none()
    serializer_class = BinnedSerializer
    filterset_class = ByProject

    def get_queryset(self) -> QuerySet:
        return binning.readable(self.request.user)

    def check_object_permissions(self, request: Request, obj: Binned) -> None:
        role = {"restore": Role.EDITOR, "destroy": Role.OWNER}.get(self.action)
        if role and obj.project_id:
            access.fetch(Project, request.user, obj.project_id, role)

    def perform_destroy(self, instance: Binned) -> None:
        binning.empty(self.request.user, Binned.objects.filter(pk=instance.pk))

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def restore(self, request: Request, pk: str) -> Response:
        """Put it back, under its `original` id."""
        binned = self.get_object()
        binning.restore(request.user, binned)
        return Response(self.get_serializer(binned).data)

    @extend_schema(request=EmptyingSerializer, responses=FreedSerializer)
    @action(["post"], detail=False)
    def empty(self, request: Request) -> Response:
        """Delete all in one bin for good, and free the disk of what nothing needs any more."""
        project = validated(EmptyingSerializer, request).get("project")
        freed = binning.empty(request.user, self.get_queryset().filter(project=project))
        return Response({"freed_bytes": freed})


class ImportSerializer(serializers.ModelSerializer):
    part_size = serializers.SerializerMethodField(help_text="A good size for a part, in bytes.")
    error = Said()
    stalled = serializers.SerializerMethodField(help_text="Why no worker can read it.")

    class Meta:
        model = Import
        read_only_fields = ["received", "state", "error", "project"]
        fields = ["id", "name", "size", "tag", "part_size", "stalled", *read_only_fields]

    def get_stalled(self, row: Import) -> str:
        return said(waiting.stalled(Import.objects.filter(pk=row.pk)))

    def get_part_size(self, row: Import) -> int:
        return limits.PART_BYTES

    def create(self, validated_data: dict[str, Any]) -> Import:
        return imports.begin(self.context["request"].user, **validated_data)


class Imports(
    mixins.CreateModelMixin, mixins.RetrieveModelMixin, mixins.DestroyModelMixin, TakesParts
):
    """The caller's uploads of project archives. Each becomes a new project, whole or not at all."""

    queryset = Import.objects.none()
    serializer_class = ImportSerializer

    def get_queryset(self) -> QuerySet:
        return Import.objects.filter(user=self.request.user.pk)

    @extend_schema(parameters=[WaitQuery])
    @action(detail=True)
    def wait(self, request: Request, pk: str) -> Response:
        """Answer as soon as it is done or has failed, or after `timeout` seconds."""
        busy = Import.objects.filter(pk=self.get_object().pk, state__in=imports.BUSY)
        wait_until(lambda: not busy.exists(), request)
        return self.retrieve(request)
