"""Where a dataset's cameras moved."""

from collections.abc import Sequence
from typing import Any

from django.conf import settings

from ml.core import limits
from ml.core.context import Context
from ml.core.items import Item
from webapp import store
from webapp.crops.photos import daily_photos
from webapp.datasets.models import Dataset
from webapp.tiles import scan_preview


def shifts_at(dataset: Dataset, site: str) -> list[dict[str, Any]]:
    """Each with the days' photos before and after it, and how far the scene moved if known."""
    photos = [photo for photo in daily_photos(dataset, site) if photo["time"]]
    files = [store.stored_item(photo["name"], photo["sha256"]) for photo in photos]
    found = scan_preview.call(_detect, files, timeout_s=limits.SHIFT_SECONDS) if files else []
    return [
        {"before": photos[place - 1], "after": photos[place], "right": right, "down": down}
        for place, right, down in found
    ]


def _detect(files: Sequence[Item]) -> list[tuple[Any, ...]]:
    """Plain tuples, since the web process would load numpy to take a `Shift`."""
    from ml.crops.regions.shifts import detect_shifts, small_greys

    context = Context(settings.SCRATCH, cache=settings.FEATURE_CACHE)
    return [tuple(shift) for shift in detect_shifts(small_greys(files, context))]
