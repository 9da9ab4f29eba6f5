"""What a column's name says, in English or Turkish, and which columns make a pair."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from ml.formats.text import bare

Side = Literal["source", "target", ""]
Family = Literal["xy", "grid", "degrees", "raster"]


def _meaning(**words: str) -> dict[str, str]:
    return {word: meaning for meaning, text in words.items() for word in text.split()}


_AXIS_WORDS: dict[tuple[Family, int], str] = {
    ("grid", 0): "easting eastings east e dogu saga",
    ("grid", 1): "northing northings north n kuzey yukari yukariya",
    ("degrees", 0): "longitude lon long lng boylam",
    ("degrees", 1): "latitude lat enlem",
    ("raster", 0): "column col sample sutun kolon u",
    ("raster", 1): "row line satir v",
}
_AXES = {word: axis for axis, words in _AXIS_WORDS.items() for word in words.split()}
_QUALIFIERS = _meaning(
    pixel="pixel pixels piksel px pix image img goruntu resim raster scan resource",
    source="source src sheet pafta from old eski kaynak local yerel lokal paper kagit tablet "
    "digitiser digitizer sayisallastirici",
    up="up",
    down="down",
    map="map geo world",
    target="target dst dest destination to new yeni hedef ground arazi zemin ulke memleket real "
    "gercek true ref reference",
    filler="m metre metres meter meters mm cm in inch inches ft deg degree degrees derece dd dms "
    "deger degeri koordinat koordinati coord coordinate coordinates right",
    error="d delta residual res error err hata fark duzeltme sigma std rms rmse",
)
_AXIS = "|".join(["x", "y", *(word for word in _AXES if len(word) > 1)])
_QUALIFIER = "|".join(_QUALIFIERS)
_RUN_TOGETHER = re.compile(f"({_QUALIFIER})({_AXIS})|({_AXIS})({_QUALIFIER}|x|y)")

NAMES = (
    *("name", "pointname", "noktaadi", "noktano", "noktanumarasi", "nokta", "point", "pointid"),
    *("pointno", "ad", "adi", "isim", "nn", "id", "no", "number", "gcp", "link", "label"),
)
ENABLED = ("enable", "enabled", "use", "used", "active", "on", "etkin", "aktif", "kullan")
SYSTEMS = ("crs", "epsg", "srs", "srid", "koordinatsistemi")


class _Heading(NamedTuple):
    family: Family
    axis: int
    marks: frozenset[str]  # the meanings of its qualifiers
    rest: tuple[str, ...]  # such as a datum's name


@dataclass(frozen=True)
class Pair:
    """The places of two columns: x or east first, as far as their names tell."""

    places: tuple[int, int]
    family: Family = "xy"
    marks: frozenset[str] = frozenset()

    @property
    def side(self) -> Side:
        if self.family == "raster" or self.marks & {"pixel", "source", "up", "down"}:
            return "source"
        return "target" if self.family != "xy" or self.marks else ""

    @property
    def is_directed(self) -> bool:
        """Whether the names say which is east. QGIS's and ArcGIS's map X always is."""
        return self.family in ("grid", "degrees") or "map" in self.marks

    @property
    def y_down(self) -> bool | None:
        if self.family == "raster" or self.marks & {"pixel", "down"}:
            return True
        return False if "up" in self.marks or self.is_directed else None


def _parse(text: str) -> _Heading | None:
    alone = {"px": "pixel x", "py": "pixel y", "pixel": "column", "piksel": "column"}
    words: list[str] = []
    for word in re.findall(r"[^\W\d_]+|\d+", alone.get(bare(text), bare(text))):
        joined = word not in _AXES and word not in _QUALIFIERS and _RUN_TOGETHER.fullmatch(word)
        words += filter(None, joined.groups()) if joined else [word]
    marks = {_QUALIFIERS[word] for word in words if word in _QUALIFIERS} - {"filler"}
    axes = {_AXES[word] for word in words if word in _AXES}
    letters = {word for word in words if word in ("x", "y")}
    if "error" in marks or len(axes or letters) != 1:
        return None
    # In "Sağa (Y)" the direction counts, and the letter does not.
    family, axis = axes.pop() if axes else ("xy", int("y" in letters))
    if letters and family == "raster" and {"u", "v"} & set(words):
        return None  # vx and vy are residuals
    rest = tuple(w for w in words if w not in _AXES and w not in _QUALIFIERS and w not in letters)
    return _Heading(family, axis, frozenset(marks), rest)


def is_coordinate(text: str) -> bool:
    return len(text) < 60 and _parse(text) is not None


def find_pairs(header: Sequence[str]) -> list[Pair]:
    """From left to right. Of x, y, X and Y, those of one case go together."""
    groups: dict[tuple, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    parsed = {place: heading for place, heading in enumerate(map(_parse, header)) if heading}
    for place, (family, axis, marks, rest) in parsed.items():
        groups[family, marks - {"up", "down"}, rest][axis].append(place)
    pairs = []
    for (family, _, _), axes in groups.items():
        by_case = [sorted(places, key=lambda place: header[place].islower()) for places in axes]
        pairs += [Pair((x, y), family, parsed[y].marks) for x, y in zip(*by_case, strict=False)]
    return sorted(pairs, key=lambda pair: min(pair.places))


def find_column(header: Sequence[str], names: Sequence[str]) -> int | None:
    """The place of the first of `names` that is there."""
    keys = [re.sub(r"[\W_]", "", bare(text)) for text in header]
    return next((keys.index(name) for name in names if name in keys), None)
