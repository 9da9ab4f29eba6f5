"""When and where a camera says that it took a picture. The web process loads this module."""

import contextlib
import math
from datetime import datetime

from ml.core.items import Item

Place = tuple[tuple[float, float] | None, str]


def exif_time(item: Item) -> datetime | None:
    """The time on the camera's clock, from the header alone. None if absent or damaged.

    The plain DateTime tag is passed over: editors set it to when they saved the file.
    """
    from PIL import ExifTags, Image

    from ml.formats.rasters import PILLOW_FORMATS

    path = item.path
    try:
        with Image.open(path, formats=PILLOW_FORMATS) as image:
            # PNG's own `getexif` decodes the whole picture in search of a late chunk.
            tags = Image.Image.getexif(image).get_ifd(ExifTags.IFD.Exif)
        text = tags.get(ExifTags.Base.DateTimeOriginal) or tags[ExifTags.Base.DateTimeDigitized]
        return datetime.strptime(text[:19].replace("-", ":"), "%Y:%m:%d %H:%M:%S")
    except Exception:  # Pillow raises many kinds of error on damaged tags
        return None


def exif_place(item: Item) -> Place:
    """Latitude and longitude in degrees or None, and the camera's serial number or ""."""
    from PIL import ExifTags, Image

    from ml.formats.rasters import PILLOW_FORMATS

    path, position, serial = item.path, None, ""
    with contextlib.suppress(Exception), Image.open(path, formats=PILLOW_FORMATS) as image:
        exif = Image.Image.getexif(image)
        serial = str(exif.get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.BodySerialNumber, ""))
        gps = exif.get_ifd(ExifTags.IFD.GPSInfo)
        lat, lon = (
            sum(float(part) / 60**place for place, part in enumerate(gps[tag]))
            * (-1 if gps[tag - 1] in ("S", "W") else 1)
            for tag in (ExifTags.GPS.GPSLatitude, ExifTags.GPS.GPSLongitude)
        )
        position = (lat, lon) if math.isfinite(lat + lon) and (lat or lon) else None
    return position, serial.strip("\0 ")
