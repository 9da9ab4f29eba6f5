"""A sweep's standings from its runs' rows, and the mark on its winner."""

from collections.abc import Iterable

from django.db.models import Case, When

from ml.core import result
from ml.core.standings import Outcome, Standings, standings
from webapp.experiments.models import Run, Sweep


def runs_of(sweep: Sweep) -> list[Run]:
    return list(Run.objects.filter(sweep=sweep).order_by("number").prefetch_related("metrics"))


def metrics_of(run: Run) -> dict[str, result.Metric]:
    return {
        row.name: result.Metric(
            row.value,
            row.title,
            row.unit,
            row.better or None,  # type: ignore[arg-type]
            None if row.low is None or row.high is None else (row.low, row.high),
        )
        for row in run.metrics.all()
    }


def standings_of(sweep: Sweep, runs: Iterable[Run]) -> Standings:
    return standings((Outcome(run.variant, metrics_of(run)) for run in runs), sweep.metric)


def mark_winner(sweep: Sweep) -> None:
    """The leader so far, which is flattered no less. A paper's experiment selects nothing."""
    runs = runs_of(sweep)
    winner = None if sweep.study else standings_of(sweep, runs).winner
    won = [run.pk for run in runs if winner and run.variant == winner.variant and run.metrics.all()]
    Run.objects.filter(sweep=sweep).update(
        selected=Case(When(pk__in=won, then=True), default=False)
    )
