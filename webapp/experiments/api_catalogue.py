"""REST: what can be run, and the examples."""

from django.http import Http404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers, viewsets
from rest_framework.request import Request
from rest_framework.response import Response

from ml.core.catalogue import operations
from ml.core.errors import InputError
from webapp.accounts.guarded_api import GuardedField
from webapp.accounts.models import Project
from webapp.experiments.examples import examples, run_example
from webapp.experiments.serializers import RunSerializer
from webapp.language.fields import Said
from webapp.rest import validated


class OperationSerializer(serializers.Serializer):
    name = serializers.CharField()
    title = Said()
    description = Said()
    reads = serializers.ListField(
        child=serializers.CharField(), help_text="The kinds of item that it takes from a dataset."
    )
    params = serializers.DictField(source="schema", help_text="A JSON Schema.")


class Operations(viewsets.ViewSet):
    """What this server can run."""

    serializer_class = OperationSerializer
    lookup_field = "name"
    lookup_value_regex = "[^/]+"

    def list(self, request: Request) -> Response:
        return Response(OperationSerializer(operations().values(), many=True).data)

    @extend_schema(parameters=[OpenApiParameter("name", str, "path")])
    def retrieve(self, request: Request, name: str) -> Response:
        if name not in operations():
            raise Http404("There is no such operation.")
        return Response(OperationSerializer(operations()[name]).data)


class ExampleSerializer(serializers.Serializer):
    study = serializers.CharField()
    project = GuardedField(Project, required=False, help_text="By default, one named Examples.")


class Examples(viewsets.ViewSet):
    @extend_schema(request=ExampleSerializer, responses={201: RunSerializer})
    def create(self, request: Request) -> Response:
        """Generate a study's synthetic dataset, and queue a first run on it."""
        sent = validated(ExampleSerializer, request)
        if sent["study"] not in examples():
            raise InputError(f"These studies have an example: {', '.join(examples())}.", "study")
        return Response(RunSerializer(run_example(request.user, **sent)).data, 201)
