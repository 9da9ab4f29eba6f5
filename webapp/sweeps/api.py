"""REST: sweeps, studies, and reproducing their papers."""

from typing import Any

from django.http import Http404
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from ml.core.catalogue import studies
from ml.core.operation import Study
from webapp.accounts.guarded_api import ByProject, GuardedViewSet
from webapp.experiments import queue
from webapp.experiments.models import UNFINISHED, Sweep
from webapp.integrations.idempotency import idempotent
from webapp.rest import WaitQuery, validated, wait_until
from webapp.sweeps import serializers
from webapp.sweeps.overview import overview, paper_table
from webapp.sweeps.serializers import SweepSerializer


def _answer(sweep: Sweep, status: int = 200) -> Response:
    return Response(SweepSerializer(overview(sweep)).data, status)


class Sweeps(GuardedViewSet):
    """Runs that were queued together: settings varied, or a paper reproduced."""

    model = Sweep
    serializer_class = serializers.SweepListSerializer
    filterset_class = ByProject

    @idempotent
    @extend_schema(request=serializers.SweepSubmissionSerializer, responses={201: SweepSerializer})
    def create(self, request: Request) -> Response:
        """Check every combination, then queue a run for each: all of them, or none."""
        sent = validated(serializers.SweepSubmissionSerializer, request)
        return _answer(queue.submit_sweep(request.user, **sent), 201)

    @extend_schema(responses=SweepSerializer)
    def retrieve(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        """Its runs, how they stand, and the plots or the paper's table."""
        return _answer(self.get_object())

    @extend_schema(parameters=[WaitQuery], responses=SweepSerializer)
    @action(detail=True)
    def wait(self, request: Request, pk: str) -> Response:
        """Answer as soon as all its runs have finished, or after `timeout` seconds."""
        unfinished = self.get_object().runs.filter(state__in=UNFINISHED)
        wait_until(lambda: not unfinished.exists(), request)
        return self.retrieve(request)

    @extend_schema(request=None, responses=SweepSerializer)
    @action(["post"], detail=True)
    def cancel(self, request: Request, pk: str) -> Response:
        """Stop all its runs. Those that have finished stay as they are."""
        queue.cancel_sweep(self.get_object())
        return self.retrieve(request)


class Reproductions(viewsets.ViewSet):
    @idempotent
    @extend_schema(
        request=serializers.ReproductionSubmissionSerializer, responses={201: SweepSerializer}
    )
    def create(self, request: Request) -> Response:
        """Queue a study's published experiment and its default, as a sweep."""
        sent = validated(serializers.ReproductionSubmissionSerializer, request)
        return _answer(queue.submit_reproduction(request.user, **sent), 201)


def named_study(name: str) -> Study:
    if name not in studies():
        raise Http404("There is no such study.")
    return studies()[name]


def _described(study: Study) -> dict[str, Any]:
    return vars(study) | {
        "operations": [operation.name for operation in study.operations],
        "paper": study.reproduction and paper_table(study.reproduction),
    }


class Studies(viewsets.ViewSet):
    """The studies, each with its paper's published table."""

    serializer_class = serializers.StudySerializer
    lookup_field = "study"

    def list(self, request: Request) -> Response:
        return Response(self.serializer_class(map(_described, studies().values()), many=True).data)

    @extend_schema(parameters=[OpenApiParameter("study", str, "path")])
    def retrieve(self, request: Request, study: str) -> Response:
        return Response(self.serializer_class(_described(named_study(study))).data)
