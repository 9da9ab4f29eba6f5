"""Sending the tiles of a large picture, for every page that pans and zooms one."""

import mimetypes
from pathlib import Path

from django.http import Http404, HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers

from ml.formats.pyramid import tile_path
from webapp.jobs.preview import Preview

_PLACE = ("level", "column", "row")
TILE_PATH = "/".join(["tiles", *(f"(?P<{name}>[0-9]{{1,6}})" for name in _PLACE)])
TILE_PARAMETERS = [OpenApiParameter(n, OpenApiTypes.INT, OpenApiParameter.PATH) for n in _PLACE]

# Work on a whole picture takes seconds, which sliders and quick answers must not wait for.
scan_preview = Preview()


class PyramidSerializer(serializers.Serializer):
    width = serializers.IntegerField()
    height = serializers.IntegerField()
    levels = serializers.IntegerField(help_text="Level 0 is whole; each next is half the size.")
    tile = serializers.IntegerField(help_text="A tile's side.")
    notes = serializers.ListField(child=serializers.CharField())


def tile_response(folder: Path, form: str, place: dict[str, str]) -> HttpResponse:
    path = tile_path(folder, form, *(int(place[name]) for name in _PLACE))
    try:
        content = path.read_bytes()
    except FileNotFoundError as error:
        raise Http404("There is no such tile. Ask for the picture's tiles/ first.") from error
    headers = {"Cache-Control": "private, max-age=86400"}
    return HttpResponse(content, mimetypes.guess_type(path)[0], headers=headers)
