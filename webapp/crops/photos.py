"""A dataset's photos, as the regions editor offers them."""

from datetime import date, datetime, timedelta
from typing import Any

from django.db.models import Q, QuerySet

from ml.crops.regions.params import REGIONS_KIND
from webapp.datasets.models import Dataset, Item

UNDATED_PHOTOS = 200
# PhenoCam's masks lie among the photos, as harvard_DB_0001_01.tif.
_MASK = r"_[A-Z]{2}_[0-9]{4}_[0-9]{2}\.(tif|tiff|png|TIF|TIFF|PNG)$"


def photos_of(dataset: Dataset) -> QuerySet[Item]:
    return dataset.items.filter(kind="image").exclude(name__regex=_MASK)


def region_files(dataset: Dataset) -> QuerySet[Item]:
    """The masks, ROI lists and `.regions` files that were uploaded with the photos."""
    return dataset.items.filter(Q(kind=REGIONS_KIND.name) | Q(name__regex=_MASK)).order_by("name")


def sites_in(dataset: Dataset) -> list[str]:
    return list(photos_of(dataset).order_by("site").values_list("site", flat=True).distinct())


def daily_photos(dataset: Dataset, site: str) -> list[dict[str, Any]]:
    """Each day's photo from nearest to noon, in order. Without dates, the first by name."""
    rows: Any = photos_of(dataset).filter(site=site).values("id", "name", "sha256", "time")
    days: dict[date, Any] = {}
    for row in rows.exclude(time=None).order_by("time", "name"):
        best = days.setdefault(row["time"].date(), row)
        if _from_noon(row["time"]) < _from_noon(best["time"]):
            days[row["time"].date()] = row
    return list(days.values() or rows.order_by("name")[:UNDATED_PHOTOS])


def _from_noon(time: datetime) -> timedelta:
    return abs(time - time.replace(hour=12, minute=0, second=0))
