"""Narrowing and sorting a list of runs, on the page and over REST."""

import django_filters
from django.db.models import F, OuterRef, Q, QuerySet, Subquery

from webapp.accounts.guarded_api import IdFilters
from webapp.experiments.models import Metric, Run


class RunFilters(IdFilters):
    q = django_filters.CharFilter(method="search", label="Text in the summary, names or settings.")
    sort = django_filters.CharFilter(
        method="by_metric", label="A metric's name: lowest first, or with a minus, highest first."
    )

    class Meta:
        model = Run
        fields = ["project", "experiment", "dataset", "sweep", "operation", "state"]

    def search(self, runs: QuerySet[Run], name: str, text: str) -> QuerySet[Run]:
        places = ("summary", "dataset_name", "experiment__name", "operation", "params")
        return runs.filter(Q(*((f"{p}__icontains", text) for p in places), _connector=Q.OR))

    def by_metric(self, runs: QuerySet[Run], name: str, metric: str) -> QuerySet[Run]:
        values = Metric.objects.filter(run=OuterRef("pk"), name=metric.removeprefix("-"))
        direction = F("score").desc if metric.startswith("-") else F("score").asc
        scored = runs.alias(score=Subquery(values.order_by().values("value")[:1]))
        return scored.order_by(direction(nulls_last=True), "-created")
