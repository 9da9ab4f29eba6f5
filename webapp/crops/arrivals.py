"""A photo from a camera: kept first, and labelled afterwards, so that no fault there loses it."""

import logging
import tempfile
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path, PureWindowsPath
from typing import Any, cast
from uuid import UUID

from django.conf import settings
from django.db.models import QuerySet
from django.utils import timezone

from ml.core import items
from ml.core.catalogue import find_operation, studies
from ml.core.context import Context
from ml.core.errors import InputError
from ml.formats import kinds
from ml.formats.dates import DateOrder, find_stamp
from webapp import store
from webapp.crops.models import Drawing, Station
from webapp.crops.photos import photos_of, region_files, sites_in
from webapp.datasets import columns, editing, intake, labelling
from webapp.datasets.models import Dataset, Item, Source
from webapp.exclusion import one_at_a_time
from webapp.experiments.models import TrainedModel
from webapp.experiments.parameters import unpin
from webapp.jobs.preview import Preview, preview
from webapp.storage.faults import StorageFault

log = logging.getLogger(__name__)

PREDICT = "crops.predict"
# A model that knows the order of stages is shown these too, so that one odd day does not flicker.
EARLIER_PHOTOS = 14

# A pretrained network takes seconds to load, which sliders and arriving photos must not wait for.
station_preview = Preview(with_torch=studies()["crops"].uses_torch)


@dataclass(frozen=True)
class Posted:
    """What came with a photo's bytes. Each part may be empty."""

    name: str = ""
    site: str = ""
    time: datetime | None = None


def usable_models(dataset: Dataset) -> QuerySet[TrainedModel]:
    return TrainedModel.objects.filter(project=dataset.project_id, applied_by=PREDICT)


def receive(dataset: Dataset, path: Path, posted: Posted) -> dict[str, Any]:
    """Keep the photo unless the dataset has it, and have the station's model suggest its label."""
    arrived = timezone.now()
    try:
        with one_at_a_time(f"arrivals {dataset.pk}"):  # a camera's retry may reach another process
            pk, is_new = preview.call(_keep, dataset.pk, path, posted, arrived)
    except InputError as error:
        Station.change(dataset, last_arrival=arrived, last_news=str(error), last_failed=True)
        raise
    item, station = Item.objects.get(pk=pk), Station.of(dataset)
    column = station.column or columns.working_column(dataset)
    suggestions = item.suggestions.filter(column=column)
    fault = ""
    if station.model and not suggestions.exists():
        fault = _label(item, station.model, column)
    suggestion = suggestions.first()
    news = f"{item.name} was {'kept' if is_new else 'there already'}."
    if fault:
        news += f" It could not be labelled. {fault}"
    elif suggestion:
        news += f" Its suggested label is {suggestion.value}."
    Station.change(dataset, last_arrival=arrived, last_news=news, last_failed=bool(fault))
    return {"item": item, "new": is_new, "suggestion": suggestion, "label_error": fault}


def _keep(dataset_id: UUID, path: Path, posted: Posted, arrived: datetime) -> tuple[UUID, bool]:
    """In the preview process. Returns the item's id, and whether it is new."""
    from ml.formats.images import inspect_image

    dataset = Dataset.objects.get(pk=dataset_id)
    file = items.Item.from_path(path, posted.name or "The photo")
    if same := dataset.items.filter(kind="image", sha256=file.sha256).first():
        return same.pk, False
    info, thumbnail = inspect_image(file)
    name = kinds.clean_name(_stem(dataset, file, posted, arrived) + _suffix(path))
    kept = intake.keep(dataset, replace(file, name=name), "image", info, thumbnail)
    dataset.refresh_from_db()
    labelling.label(dataset)  # which gives it its time and site
    return kept.pk, True


def _stem(dataset: Dataset, file: items.Item, posted: Posted, arrived: datetime) -> str:
    """Cameras reuse names. One that holds the site and the time tells every later reader both."""
    from ml.crops.regions.files import mask_site
    from ml.formats.exif import exif_time
    from ml.formats.sites import sites_of
    from ml.formats.times import capture_times

    own = PureWindowsPath(posted.name).stem or "photo"  # a folder of either slash would be a label
    stamp = find_stamp(own)
    named = replace(file, name=f"{own}.jpg")
    clock = exif_time(file)
    try:
        time = capture_times([named], cast(DateOrder, dataset.date_order or "auto"))[0]
    except InputError:  # such as 03-04-2024, which nobody is there to be asked about
        time = clock
    if time and clock and time == datetime.combine(clock, datetime.min.time()):
        time = clock  # the name gave the day alone
    site = posted.site or sites_of([named], [time], read_place=lambda _: (None, ""))[0]
    is_plain = stamp and not stamp[1] and time and stamp[0].date() == time.date()
    is_special = kinds.is_litter(own) or mask_site(f"{own}.png")
    if site and is_plain and not (posted.site or posted.time or is_special):
        return own
    if not site:
        known = sites_in(dataset)
        site = known[0] if len(known) == 1 else ""
    prefix = site.replace("/", "-").lstrip(".~") or "photo"
    return f"{prefix}_{posted.time or time or arrived:%Y_%m_%d_%H%M%S}"


def _suffix(path: Path) -> str:
    """By its content, since a raw body has no name and a camera's may be snapshot.cgi."""
    from PIL import Image, UnidentifiedImageError

    from ml.formats.rasters import PILLOW_FORMATS

    try:
        with Image.open(path, formats=PILLOW_FORMATS) as image:
            form = str(image.format).lower()
    except UnidentifiedImageError:  # of what is read, only some TIFFs are beyond Pillow
        form = "tiff"
    return {"jpeg": ".jpg", "mpo": ".jpg", "tiff": ".tif"}.get(form, f".{form}")


def _label(item: Item, model: TrainedModel, column: str) -> str:
    """Why it failed, or nothing."""
    dataset = item.dataset
    photos = photos_of(dataset).filter(site=item.site)
    earlier = photos.filter(time__lt=item.time) if item.time else photos.none()
    ids = [item.pk, *earlier.order_by("-time").values_list("id", flat=True)[:EARLIER_PHOTOS]]
    ids += region_files(dataset).values_list("id", flat=True)
    files = {"model": model.pinned(), **Drawing.of(dataset).pinned_for(find_operation(PREDICT))}
    try:
        inputs = labelling.snapshot(dataset, dataset.items.filter(id__in=ids), dated=True)
        value, confidence = station_preview.call(_predict, inputs, files, item.name)
        editing.set_labels(
            dataset, [item], column, value, Source.MODEL, confidence=confidence, model=model.name
        )
    except (InputError, StorageFault) as error:
        return str(error)
    except Exception:
        log.exception("A station's model could not label a photo")
        return "Mercek itself failed. Its log says why."
    return ""


def _predict(inputs: list[dict[str, Any]], files: dict[str, Any], name: str) -> tuple[str, float]:
    from ml.core.runner import execute

    operation = find_operation(PREDICT)
    photos = [store.stored_item(**entry) for entry in inputs]
    with tempfile.TemporaryDirectory(dir=settings.SCRATCH) as out:
        context = Context(Path(out), 1, settings.FEATURE_CACHE)
        result = execute(operation, photos, unpin(operation, {}, files), context)
    table = next(table for table in result["tables"] if table["name"] == "predictions")
    rows = (dict(zip(table["columns"], row, strict=True)) for row in table["rows"])
    row = next((row for row in rows if row["file"] == name), None)
    if row is None:
        raise InputError(f"The model passed over {name}.")
    return row["label"], row["confidence"]
