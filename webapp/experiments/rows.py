"""Many runs as `RunSerializer` gives one. Building a model for each run and metric takes longer
than all the rest of a request, so lists are made from plain rows."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from django.db.models import CharField, QuerySet
from django.db.models.functions import Cast

from webapp.experiments import turns
from webapp.experiments.models import Metric, Run
from webapp.experiments.serializers import RunSerializer
from webapp.language.speech import is_english, said

_COLUMNS = [
    name for name in RunSerializer.Meta.fields if name not in ("metrics", "files", "stalled")
]


def plain(runs: QuerySet[Run]) -> QuerySet[Run, dict[str, Any]]:
    return runs.prefetch_related(None).values(*_COLUMNS, "outputs")


def completed(rows: Sequence[dict[str, Any]]) -> Sequence[dict[str, Any]]:
    """A page of `plain` rows, with their metrics and files."""
    metrics: dict[str, dict[str, float]] = defaultdict(dict)
    scores = Metric.objects.filter(run__in=[row["id"] for row in rows])
    for run, name, value in scores.values_list(Cast("run", CharField()), "name", "value"):
        metrics[run.replace("-", "")][name] = value
    explain = turns.explainer()
    for row in rows:
        row["stalled"] = explain(row["state"], row["operation"])
        row["metrics"] = metrics[row["id"].hex]
        row["files"] = list(row.pop("outputs"))
    for row in () if is_english() else rows:
        row |= {name: said(row[name]) for name in ("error", "summary", "stalled")}
    return rows
