"""A dataset's photos, as the regions editor offers them."""

import re
from datetime import date, datetime, timedelta
from typing import Any

from django.db.models import Q, QuerySet

from ml.crops.regions.form import MASK_ENDING
from ml.crops.regions.params import REGIONS_KIND
from webapp.datasets.models import Dataset, Item

UNDATED_PHOTOS = 200


def _masks(dataset: Dataset) -> Q:
    """They lie among the photos, named as PhenoCam does or else in an ROI list."""
    lists = dataset.items.filter(kind=REGIONS_KIND.name).values_list("info__masks", flat=True)
    names = "|".join(_any_case(name) for names in lists for name in names or [])
    return Q(name__regex=MASK_ENDING) | (Q(name__regex=f"(^|/)({names})$") if names else Q())


def _any_case(name: str) -> str:
    """Spelt out, since the databases do not agree on the case of letters such as ş."""
    cases = (sorted({one, one.lower(), one.upper()}) for one in name)
    return "".join(f"(?:{'|'.join(map(re.escape, some))})" for some in cases)


def photos_of(dataset: Dataset) -> QuerySet[Item]:
    return dataset.items.filter(kind="image").exclude(_masks(dataset))


def region_files(dataset: Dataset) -> QuerySet[Item]:
    """The masks, ROI lists and `.regions` files that were uploaded with the photos."""
    return dataset.items.filter(Q(kind=REGIONS_KIND.name) | _masks(dataset)).order_by("name")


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
