"""Narrowing and sorting a list of runs, on the page and over REST."""

import django_filters
from django.db.models import F, OuterRef, QuerySet, Subquery

from webapp.accounts.guarded_api import IdFilters
from webapp.experiments import search
from webapp.experiments.models import Metric, Run


class _Ids(django_filters.BaseInFilter, django_filters.UUIDFilter):
    pass


class RunFilters(IdFilters):
    q = django_filters.CharFilter(
        method="with_words", label="Words in the tags, note, summary, names or settings."
    )
    tag = django_filters.CharFilter(method="with_tag", label="One of its tags.")
    ids = _Ids(field_name="id", label="Only these runs, with commas between.")
    sort = django_filters.CharFilter(
        method="by_metric", label="A metric's name: lowest first, or with a minus, highest first."
    )

    class Meta:
        model = Run
        fields = ["project", "experiment", "dataset", "sweep", "operation", "state"]

    def with_words(self, runs: QuerySet[Run], name: str, text: str) -> QuerySet[Run]:
        return search.matching(runs, text, search.RUN_TEXTS, search.RUN_DOCUMENTS)

    def with_tag(self, runs: QuerySet[Run], name: str, tag: str) -> QuerySet[Run]:
        return search.tagged(runs, tag)

    def by_metric(self, runs: QuerySet[Run], name: str, metric: str) -> QuerySet[Run]:
        values = Metric.objects.filter(run=OuterRef("pk"), name=metric.removeprefix("-"))
        direction = F("score").desc if metric.startswith("-") else F("score").asc
        scored = runs.alias(score=Subquery(values.order_by().values("value")[:1]))
        return scored.order_by(direction(nulls_last=True), "-created")
