"""A stored picture as a page shows it: upright, in sRGB, and no larger than a screen."""

import io

from django.http import HttpResponse

from ml.core.items import Item
from webapp.jobs.preview import preview

SHOWN_PX = 1600


def shown(picture: Item) -> HttpResponse:
    """A JPEG of our own making, so it may be shown inline."""
    headers = {"Cache-Control": "private, max-age=86400"}
    return HttpResponse(preview.call(_as_jpeg, picture), "image/jpeg", headers=headers)


def _as_jpeg(picture: Item) -> bytes:
    from ml.formats.images import read_srgb

    content = io.BytesIO()
    read_srgb(picture, SHOWN_PX).save(content, "JPEG", quality=88)
    return content.getvalue()
