"""A run's curves, whole."""

import json
from typing import Any

from django.db.models import TextField
from django.db.models.functions import Cast

from webapp.experiments.models import Event, Run


def curves_of(run: Run) -> list[dict[str, Any]]:
    """Each series so far, as its `title`, `series`, `axes`, `x` and `y`."""
    events = Event.objects.filter(run=run, kind="curve").order_by("id")
    # One call of the JSON parser for all the points is several times as fast as one for each.
    texts = events.values_list(Cast("data", TextField()), flat=True)
    lines: dict[tuple[str, str], dict[str, Any]] = {}
    for point in json.loads(f"[{','.join(texts)}]"):
        key = point["title"], point["series"]
        line = lines.get(key) or lines.setdefault(key, point | {"x": [], "y": []})
        line["x"].append(point["x"])
        line["y"].append(point["y"])
    return list(lines.values())
