"""Made-up runs by the thousand, written straight into the database."""

import random

from django.db import connection, transaction
from django.utils import timezone

from webapp import store
from webapp.experiments.models import Event, Experiment, Metric, Run

COLUMNS = 10


def settings_of(number):
    return {f"p{column}": number * (column + 1) % 97 for column in range(COLUMNS)}


def scores_of(number):
    draw = random.Random(number)
    return {f"m{column}": draw.random() for column in range(COLUMNS)}


def curve(points):
    draw = random.Random(0)
    return [draw.random() / (1 + step) for step in range(points)]


@transaction.atomic
def add_runs(project_id, numbers, **fields):
    experiment = Experiment.objects.get_or_create(project_id=project_id, name="Many")[0]
    now = timezone.now()
    shared = {"project_id": project_id, "experiment": experiment, "operation": "lab.count"}
    shared |= {"state": "succeeded", "started": now, "finished": now, "synthetic": True}
    shared |= {"inputs": store.keep_json([]), "summary": "A made-up run.", **fields}
    runs = Run.objects.bulk_create(Run(number=n, params=settings_of(n), **shared) for n in numbers)
    rows = [(r.pk.hex, m, m, value) for r in runs for m, value in scores_of(r.number).items()]
    with connection.cursor() as cursor:
        cursor.executemany(
            f"INSERT INTO {Metric._meta.db_table} (run_id, name, title, value, unit, better) "
            "VALUES (%s, %s, %s, %s, '', 'higher')",
            rows,
        )
    return runs


def add_curve(run, values, series="training"):
    shared = {"title": "Loss", "series": series, "axes": ["step", "loss"]}
    points = (shared | {"x": float(step), "y": value} for step, value in enumerate(values))
    Event.objects.bulk_create(Event(run=run, kind="curve", data=point) for point in points)


def listing_pages(project_id, run_id):
    """The addresses whose number of queries must not grow with the number of runs."""
    runs = f"/projects/{project_id}/runs/"
    return {
        "home": "/",
        "run list": runs,
        "run list, by a metric": f"{runs}?sort=-m0",
        "search": "/search/?q=made-up",
        "run": f"/runs/{run_id}/",
        "REST, top 100": f"/api/v1/runs/?project={project_id}&sort=-m0",
    }
