"""REST: experiments, runs and comparisons."""

from functools import lru_cache
from typing import Any

from django.db import transaction
from django.http import Http404, HttpResponseBase
from drf_spectacular.openapi import AutoSchema
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from ml.core.errors import InputError
from ml.core.items import Item
from ml.formats.labels import is_label_table
from webapp import downloads, pictures, store
from webapp.accounts.guarded_api import ByProject, Deletes, GuardedViewSet
from webapp.datasets import uploads
from webapp.datasets.api import DatasetSerializer
from webapp.datasets.models import Dataset
from webapp.experiments import comparison, live, organising, queue, rows, serializers
from webapp.experiments.filters import RunFilters
from webapp.experiments.models import UNFINISHED, Experiment, Run
from webapp.experiments.serializers_verdicts import PartQuery
from webapp.integrations.idempotency import idempotent
from webapp.language.results import said_news
from webapp.language.speech import said
from webapp.reports.api import ComparisonReports, RunReports
from webapp.rest import BYTES, JPEG, WaitQuery, validated, wait_until
from webapp.restoration.pairs import count_pairs, dataset_files


class Experiments(mixins.CreateModelMixin, mixins.UpdateModelMixin, GuardedViewSet):
    """Named groups of runs."""

    model = Experiment
    serializer_class = serializers.ExperimentSerializer
    filterset_class = ByProject


class Runs(RunReports, Deletes, GuardedViewSet):
    """An operation, applied to a dataset as it was at that moment."""

    model = Run
    serializer_class = serializers.RunSerializer
    filterset_class = RunFilters
    joined = ("model",)
    prefetched = ("metrics",)

    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        page = self.paginate_queryset(rows.plain(self.filter_queryset(self.get_queryset())))
        return self.get_paginated_response(rows.completed(page or []))

    @idempotent
    @extend_schema(request=serializers.SubmissionSerializer, responses={201: serializer_class})
    def create(self, request: Request) -> Response:
        """Queue a run."""
        sent = validated(serializers.SubmissionSerializer, request)
        run = queue.submit(request.user, **sent)
        return Response(self.get_serializer(run).data, 201)

    @extend_schema(request=serializers.RunChangeSerializer)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Set its tags or its note, or move it to another experiment."""
        organising.change(self.get_object(), validated(serializers.RunChangeSerializer, request))
        return self.retrieve(request)

    @extend_schema(request=serializers.OrganisingSerializer, responses={204: None})
    @action(["post"], detail=False)
    def organise(self, request: Request) -> Response:
        """Move several runs to an experiment, or add tags to them: to all, or to none."""
        organising.organise(request.user, **validated(serializers.OrganisingSerializer, request))
        return Response(status=204)

    @extend_schema(parameters=[WaitQuery])
    @action(detail=True)
    def wait(self, request: Request, pk: str) -> Response:
        """Answer as soon as the run has finished, or after `timeout` seconds."""
        unfinished = Run.objects.filter(pk=self.get_object().pk, state__in=UNFINISHED)
        wait_until(lambda: not unfinished.exists(), request)
        return self.retrieve(request)

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def cancel(self, request: Request, pk: str) -> Response:
        """Stop it. A run that has finished stays as it is."""
        queue.cancel(self.get_object())
        return self.retrieve(request)

    @idempotent
    @extend_schema(request=None, responses={201: serializer_class})
    @action(["post"], detail=True)
    def again(self, request: Request, pk: str) -> Response:
        """Queue a new run with the same files, labels and settings."""
        run = queue.submit_again(request.user, self.get_object())
        return Response(self.get_serializer(run).data, 201)

    @extend_schema(parameters=[serializers.NewsQuery], responses=serializers.NewsSerializer)
    @action(detail=True)
    def events(self, request: Request, pk: str) -> Response:
        """Progress, log and curves. The websocket `/ws/runs/{id}/` sends the same as it happens."""
        after = validated(serializers.NewsQuery, request, query=True)["after"]
        return Response(said_news(live.news(request.user, pk, after)))

    @extend_schema(parameters=[OpenApiParameter("name", str, "path")], responses=BYTES)
    @action(detail=True, url_path="files/(?P<name>.+)")
    def file(self, request: Request, pk: str, name: str) -> HttpResponseBase:
        """One of its `files`. `result.json` holds the figures, tables and notes."""
        stored = self.get_object().outputs.get(name)
        if stored is None:
            raise Http404("The run wrote no such file.")
        return downloads.download(request, stored["sha256"], name)

    @extend_schema(responses=BYTES)
    @action(detail=True)
    def archive(self, request: Request, pk: str) -> HttpResponseBase:
        """All of its `files`, as a zip."""
        run = self.get_object()
        hashes = {name: file["sha256"] for name, file in run.outputs.items()}
        return downloads.archive(hashes, f"run-{run.number}.zip")

    @extend_schema(request=None, responses={201: DatasetSerializer})
    @action(["post"], detail=True)
    def dataset(self, request: Request, pk: str) -> Response:
        """Make a dataset of the data files and labels that it wrote."""
        run = self.get_object()
        if not run.data_outputs():
            raise InputError(f"{run} wrote no files that a dataset can hold.")
        name = said(f"{run.experiment.name[:180]}, run {run.number}")
        labels = {name: file for name, file in run.outputs.items() if is_label_table(name)}
        files = dataset_files(run) if count_pairs(run) else run.data_outputs() | labels
        with transaction.atomic():
            made = Dataset.objects.create(project=run.project, name=name, synthetic=run.synthetic)
            uploads.receive_stored(made, request.user, files)
        return Response(DatasetSerializer(made).data, 201)

    @extend_schema(parameters=[OpenApiParameter("sha256", str, "path")], responses=JPEG)
    @action(detail=True, url_path="thumbnails/(?P<sha256>[0-9a-f]{64})")
    def thumbnail(self, request: Request, pk: str, sha256: str) -> HttpResponseBase:
        """The thumbnail of one of its inputs."""
        return downloads.thumbnail(_input_of(self.get_object(), sha256).sha256)

    @extend_schema(parameters=[OpenApiParameter("sha256", str, "path")], responses=JPEG)
    @action(detail=True, url_path="pictures/(?P<sha256>[0-9a-f]{64})")
    def picture(self, request: Request, pk: str, sha256: str) -> HttpResponseBase:
        """A picture that it read or wrote, at the size of a screen."""
        run = self.get_object()
        name = next((name for name, file in run.outputs.items() if file["sha256"] == sha256), "")
        return pictures.shown(store.stored_item(name, sha256) if name else _input_of(run, sha256))


def _input_of(run: Run, sha256: str) -> Item:
    name = _input_names(run.inputs).get(sha256)
    if name is None:
        raise Http404("The run had no such input.")
    return store.stored_item(name, sha256)


@lru_cache(maxsize=4)
def _input_names(inputs: str) -> dict[str, str]:
    return {entry["sha256"]: entry["name"] for entry in store.read_json(inputs)}


class _OneObject(AutoSchema):
    def _is_list_view(self, serializer: object = None) -> bool:
        return False


class Comparisons(ComparisonReports, viewsets.ViewSet):
    schema = _OneObject()

    @extend_schema(
        parameters=[
            OpenApiParameter("run", OpenApiTypes.UUID, required=True, many=True),
            PartQuery,
        ],
        responses=serializers.ComparisonSerializer,
    )
    def list(self, request: Request) -> Response:
        """Runs side by side: the verdict, the tests behind it, and what differs."""
        runs = comparison.chosen_runs(request.user, request.query_params.getlist("run"))
        compared = comparison.compare(runs, **validated(PartQuery, request, query=True))
        return Response(serializers.ComparisonSerializer(compared).data)

    @idempotent
    @extend_schema(
        request=serializers.SubmissionSerializer, responses={201: serializers.ComparisonSerializer}
    )
    def create(self, request: Request) -> Response:
        """Queue a run for each of the operation's methods, all or none, and compare them."""
        sent = validated(serializers.SubmissionSerializer, request)
        runs = queue.submit_methods(request.user, **sent)
        return Response(serializers.ComparisonSerializer(comparison.compare(runs)).data, 201)
