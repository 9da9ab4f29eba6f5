"""REST: a dataset's labels, suggestions, timeline and undo."""

from typing import Any

from django.http import HttpResponse
from django.utils.http import content_disposition_header
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from ml.formats.text import counted
from webapp.accounts.guarded_api import GuardedViewSet
from webapp.datasets import columns, editing, selection, suggesting
from webapp.datasets import serializers_labels as forms
from webapp.datasets.models import Dataset, Edit
from webapp.rest import validated


def _query(form: Any, request: Request, dataset: Dataset) -> dict[str, Any]:
    asked = validated(form, request, query=True)
    return asked | {"column": asked.get("column") or columns.working_column(dataset)}


def _changed(count: int, summary: str, **more: Any) -> Response:
    return Response(forms.OutcomeSerializer({"count": count, "summary": summary, **more}).data)


def _outcome(edit: Edit | None) -> Response:
    if edit is None:
        return _changed(0, "No file fits, so nothing changed.")
    return _changed(edit.count, f"{edit}.", edit=edit.public_id)


def _described(dataset: Dataset, column: str) -> Response:
    labelled = columns.classes_of(dataset, column)
    ordered = dataset.arranged.filter(name=column, ordered=True).exists()
    facts = {"column": column, "classes": list(labelled), "ordered": ordered, "labelled": labelled}
    return Response(facts | {"counts": selection.view_counts(dataset, column)})


class LabelActions(GuardedViewSet):
    """The part of the datasets' endpoint that labels."""

    @extend_schema(parameters=[forms.CellsQuery], responses=forms.CellsSerializer)
    @action(detail=True)
    def labels(self, request: Request, pk: str) -> Response:
        """Its files by site and time, each with its label and suggestion in one column."""
        dataset = self.get_object()
        asked = _query(forms.CellsQuery, request, dataset)
        offset, limit = asked.pop("offset"), asked.pop("limit")
        chosen = selection.select(dataset, **asked)
        page = {"count": chosen.count(), "results": selection.cells(chosen)[offset:][:limit]}
        return Response(forms.CellsSerializer(page).data)

    @extend_schema(request=forms.LabellingSerializer, responses=forms.OutcomeSerializer)
    @labels.mapping.post
    def label(self, request: Request, pk: str) -> Response:
        """Give one label to the files that meet every condition given."""
        dataset, sent = self.get_object(), validated(forms.LabellingSerializer, request)
        value, column = sent.pop("value"), sent["column"]
        chosen = selection.select(dataset, **sent)
        return _outcome(editing.set_labels(dataset, chosen, column, value, user=request.user))

    @extend_schema(responses={(200, "text/csv"): OpenApiTypes.STR})
    @action(detail=True, url_path="labels/csv")
    def csv(self, request: Request, pk: str) -> HttpResponse:
        """A labels.csv for `mercek run`, with the origin of each label."""
        text = selection.labels_csv(self.get_object())
        headers = {"Content-Disposition": content_disposition_header(True, "labels.csv")}
        # Without the byte order mark, Excel reads UTF-8 as the system's code page.
        return HttpResponse(text.encode("utf-8-sig"), "text/csv; charset=utf-8", headers=headers)

    @extend_schema(parameters=[forms.ColumnQuery], responses=forms.ColumnSerializer)
    @action(detail=True)
    def classes(self, request: Request, pk: str) -> Response:
        """A column's classes in their order, and how far its labelling has come."""
        dataset = self.get_object()
        return _described(dataset, **_query(forms.ColumnQuery, request, dataset))

    @extend_schema(request=forms.ArrangingSerializer, responses=forms.ColumnSerializer)
    @classes.mapping.post
    def arrange(self, request: Request, pk: str) -> Response:
        """Make a column, add classes or set their order. A class that is in use stays."""
        dataset, sent = self.get_object(), validated(forms.ArrangingSerializer, request)
        return _described(dataset, columns.arrange(dataset, **sent))

    @extend_schema(parameters=[forms.ColumnQuery], responses=forms.TimelineSerializer)
    @action(detail=True)
    def timeline(self, request: Request, pk: str) -> Response:
        """The labels of the dated files, by site and day."""
        dataset = self.get_object()
        asked = _query(forms.ColumnQuery, request, dataset)
        return Response({"lanes": selection.timeline(dataset, **asked)})

    @extend_schema(request=forms.SuggestingSerializer, responses=forms.OutcomeSerializer)
    @action(["post"], detail=True)
    def suggest(self, request: Request, pk: str) -> Response:
        """Take a prediction's answers as suggestions. No label changes."""
        dataset, sent = self.get_object(), validated(forms.SuggestingSerializer, request)
        count = suggesting.take_suggestions(dataset, **sent)
        summary = f"Took {counted(count, 'suggestion')} from run {sent['run'].number}."
        return _changed(count, summary)

    @extend_schema(request=forms.WithdrawingSerializer, responses=forms.OutcomeSerializer)
    @action(["post"], detail=True)
    def discard(self, request: Request, pk: str) -> Response:
        """Drop a column's suggestions. The labels that were accepted from them stay."""
        dataset, sent = self.get_object(), validated(forms.WithdrawingSerializer, request)
        count, _ = dataset.suggestions.filter(**sent).delete()
        return _changed(count, f"Discarded {counted(count, 'suggestion')}.")

    @extend_schema(request=forms.AcceptingSerializer, responses=forms.OutcomeSerializer)
    @action(["post"], detail=True)
    def accept(self, request: Request, pk: str) -> Response:
        """Make labels of the suggestions for the files that meet every condition given."""
        dataset, sent = self.get_object(), validated(forms.AcceptingSerializer, request)
        replace = sent.pop("replace")
        chosen = selection.select(dataset, **sent)
        return _outcome(editing.accept(dataset, chosen, sent["column"], request.user, replace))

    @extend_schema(responses=forms.EditSerializer(many=True), filters=False)
    @action(detail=True)
    def edits(self, request: Request, pk: str) -> Response:
        """Who labelled what, newest first."""
        edits = self.get_object().edits.select_related("user").order_by("-id")
        page = self.paginate_queryset(edits)
        return self.get_paginated_response(forms.EditSerializer(page, many=True).data)

    @extend_schema(request=forms.UndoingSerializer, responses=forms.OutcomeSerializer)
    @action(["post"], detail=True)
    def undo(self, request: Request, pk: str) -> Response:
        """Take back one of your own edits. Labels that were given after it stay."""
        dataset, sent = self.get_object(), validated(forms.UndoingSerializer, request)
        edit, kept = editing.undo(dataset, request.user, sent.get("edit"))
        summary = f"Undone in {edit.column}: {edit}."
        if kept:
            summary += f" Later labels of {counted(kept, 'file')} stay."
        return _changed(edit.count - kept, summary)
