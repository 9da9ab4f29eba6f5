"""Sending the tiles of a large picture, for every page that pans and zooms one."""

import mimetypes
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from django.http import Http404, HttpResponse
from django.utils.module_loading import import_string
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter
from rest_framework import serializers

from ml.formats.pyramid import read_pyramid, tile_path
from webapp.jobs.preview import Preview
from webapp.language.fields import Said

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
    notes = serializers.ListField(child=Said(), read_only=True)


@dataclass(frozen=True)
class Tiles:
    """Each web process builds its own, when it is first asked for their facts or for any tile."""

    folder: Path
    form: str
    build: Callable[..., dict[str, Any]] | str  # as `Preview.call` takes it
    args: tuple[Any, ...]
    timeout_s: float

    def facts(self) -> dict[str, Any]:
        found = read_pyramid(self.folder) or scan_preview.call(self._once, timeout_s=self.timeout_s)
        return dict(PyramidSerializer(found).data)

    def _once(self) -> dict[str, Any]:
        """A page asks for many tiles at a time, and all of them find the pyramid missing."""
        build = import_string(self.build) if isinstance(self.build, str) else self.build
        return read_pyramid(self.folder) or build(*self.args)

    def response(self, place: dict[str, str]) -> HttpResponse:
        path = tile_path(self.folder, self.form, *(int(place[name]) for name in _PLACE))
        if not path.exists():
            self.facts()
        try:
            content = path.read_bytes()
        except FileNotFoundError as error:
            raise Http404("There is no such tile. The picture's tiles/ gives its size.") from error
        headers = {"Cache-Control": "private, max-age=86400"}
        return HttpResponse(content, mimetypes.guess_type(path)[0], headers=headers)
