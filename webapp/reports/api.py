"""REST: reports, spreadsheets, curves and the commands that repeat a run."""

from typing import Any

from django.http import Http404, HttpResponseBase
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from ml.core.errors import InputError
from webapp import downloads
from webapp.experiments import comparison, repeating, views
from webapp.experiments.curves import curves_of
from webapp.reports import documents, tables
from webapp.rest import BYTES, validated


class SpreadsheetQuery(serializers.Serializer):
    form = serializers.ChoiceField(["csv", "xlsx"], default="csv")


class RepeatSerializer(serializers.Serializer):
    command = serializers.CharField(help_text="Fetches its inputs, and calls `mercek run`.")
    again = serializers.CharField(help_text="Queues it with the very same files and labels.")
    submit = serializers.CharField(help_text="Queues its settings on the dataset as it is now.")


class CurveSerializer(serializers.Serializer):
    title = serializers.CharField()
    series = serializers.CharField()
    axes = serializers.ListField(child=serializers.CharField())
    x = serializers.ListField(child=serializers.FloatField())
    y = serializers.ListField(child=serializers.FloatField())


class CurvesSerializer(serializers.Serializer):
    curves = CurveSerializer(many=True)


class RunReports:
    """Actions for the view set of runs."""

    get_object: Any
    get_queryset: Any
    filter_queryset: Any

    @extend_schema(responses=BYTES)
    @action(detail=True)
    def report(self, request: Request, pk: str) -> HttpResponseBase:
        """Its page as one HTML file, which needs no server."""
        run = self.get_object()
        page = views.run(request._request, run.pk)
        name = f"run-{run.number}.html"
        return documents.report(request._request, page, name, **documents.run_extras(run))

    @extend_schema(responses=CurvesSerializer)
    @action(detail=True)
    def curves(self, request: Request, pk: str) -> Response:
        """Every point of its curves so far."""
        return Response({"curves": curves_of(self.get_object())})

    @extend_schema(responses=RepeatSerializer)
    @action(detail=True)
    def repeat(self, request: Request, pk: str) -> Response:
        """Shell commands that repeat it. They read an API token from `$MERCEK_TOKEN`."""
        return Response(repeating.commands(self.get_object(), request))

    @extend_schema(responses=BYTES)
    @action(detail=True)
    def inputs(self, request: Request, pk: str) -> HttpResponseBase:
        """The files, labels and models that it was given, as a zip."""
        run = self.get_object()
        return downloads.archive(repeating.pinned_files(run), f"run-{run.number}-inputs.zip")

    @extend_schema(responses=BYTES)
    @action(detail=True)
    def workbook(self, request: Request, pk: str) -> HttpResponseBase:
        """Its metrics and all its tables, as the sheets of an xlsx."""
        run = self.get_object()
        shown = run.result().get("tables", [])
        tables.check_size(sum(one["row_count"] * len(one["columns"]) for one in shown))
        sheets = [tables.metrics_of(run), *(tables.whole(run, one) for one in shown)]
        return tables.download(sheets, f"run-{run.number}", "xlsx")

    @extend_schema(
        parameters=[OpenApiParameter("number", int, "path"), SpreadsheetQuery], responses=BYTES
    )
    @action(detail=True, url_path="tables/(?P<number>[0-9]{1,6})")
    def table(self, request: Request, pk: str, number: str) -> HttpResponseBase:
        """One of its tables, whole. They are numbered from 1."""
        run = self.get_object()
        shown = run.result().get("tables", [])
        if not 1 <= int(number) <= len(shown):
            raise Http404(f"{run} has no such table.")
        table = tables.whole(run, shown[int(number) - 1])
        return tables.download([table], f"run-{run.number}-{table.name}", _form(request))

    @extend_schema(parameters=[SpreadsheetQuery], responses=BYTES, filters=True)
    @action(detail=False)
    def spreadsheet(self, request: Request) -> HttpResponseBase:
        """Every run that passes the filters, with its settings and metrics."""
        runs = self.filter_queryset(self.get_queryset()).prefetch_related(None)
        return tables.download([tables.of_runs(runs)], "runs", _form(request))


class ComparisonReports:
    """An action for the view set of comparisons."""

    @extend_schema(
        parameters=[OpenApiParameter("run", OpenApiTypes.UUID, required=True, many=True)],
        responses=BYTES,
    )
    @action(detail=False)
    def report(self, request: Request) -> HttpResponseBase:
        """The comparison's page as one HTML file, which needs no server."""
        comparison.chosen_runs(request.user, request.query_params.getlist("run"))
        page = views.comparison(request._request)
        if page.status_code != 200:
            raise InputError("The comparison has no such pair of runs.", "pair")
        return documents.report(request._request, page, "comparison.html")


def _form(request: Request) -> str:
    return validated(SpreadsheetQuery, request, query=True)["form"]
