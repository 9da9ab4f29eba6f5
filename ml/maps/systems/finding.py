"""From what a person typed or a file stated to a coordinate system.

PROJ opens the files and addresses that a definition names. So codes and names are looked up here,
and a definition is passed on only if it has no way to name one.
"""

import re
from contextlib import suppress
from functools import cache, lru_cache
from typing import NamedTuple

from pyproj import CRS
from pyproj.database import query_crs_info
from pyproj.enums import PJType
from pyproj.exceptions import CRSError

from ml.core import limits
from ml.core.errors import InputError
from ml.formats.text import bare, listed

# TUREF's and ED50's 3° zones, then the 6° zones of the 1:25 000 series, then WGS 84.
AT_HAND = (*range(5253, 5260), *range(2319, 2326), *range(23035, 23039), 4326)

_CODE = re.compile(r"(?:(epsg|esri)[\s:_-]*)?(\d{4,6})", re.IGNORECASE)
_CODE_IN_TEXT = re.compile(r"\b(epsg|esri)(?:/0/|[\s:_-]*)(\d{4,6})\b", re.IGNORECASE)
_WKT = re.compile(r"[A-Za-z_]+\s*\[")
_WKT_ID = re.compile(r'(?:ID|AUTHORITY)\["*(EPSG|ESRI)[",;\s]+(\d+)"*\]"*\][",;\s]*$')
_WKT_REACHING_OUT = re.compile(
    r"(?<!using towgs84)=(?!@null\")|\{"  # PROJ itself puts those two in a datum's name
    r'|"\s*PROJ\b|(?:FILE|EXTENSION|MODEL|GRID)\s*[\[(]|PARAMETER\s*[\[(]\s*"[^"]*"\s*,\s*"',
    re.IGNORECASE,
)
_PROJ_TERM = re.compile(
    r"\+?(?:(?:proj|datum|ellps|units|pm|axis|type|vunits)=[\w-]+"
    r"|(?:zone|lat_(?:[012]|ts)|lon_[012]|lonc|[xyk]_0|k|a|b|rf|f|R|alpha|gamma|to_meter|towgs84)"
    r"=[-+\d.,eE]+|south|no_defs|no_uoff|wktext|nadgrids=@null)"
)
_SYNONYMS = {"itrf96": "turef", "crs84": "wgs 84", "ogc": ""}  # TUREF is ITRF96 at epoch 2005.0


class System(NamedTuple):
    code: str  # "EPSG:5254"
    name: str
    area: str


def find_crs(text: str | CRS | None) -> CRS | None:
    """The system of a code, a name, WKT or a PROJ string. None for "" and "none"."""
    return text if text is None or isinstance(text, CRS) else _find(text.strip())


@lru_cache(maxsize=64)
def _find(text: str) -> CRS | None:
    if text.lower() in ("", "none", "yok", "local"):
        return None
    if len(text) > limits.CRS_CHARS:
        raise InputError(f"The coordinate system is over {limits.CRS_CHARS:,} characters.", "crs")
    try:
        crs = _parse(text)
    except CRSError as error:
        raise InputError(
            f"{text[:60]!r} is not a known coordinate system. Give an EPSG code, such as 5254.",
            "crs",
        ) from error
    crs = crs.sub_crs_list[0] if crs.is_compound else crs
    in_degrees = crs.is_geographic and crs.axis_info[0].unit_name.lower().startswith("degree")
    if not (crs.is_projected or in_degrees):
        raise InputError(
            f"{crs.name} is neither a map projection nor longitude and latitude in degrees. "
            "Choose the system in which the sheet's coordinates are given.",
            "crs",
        )
    return crs.to_2d() if len(crs.axis_info) > 2 else crs


def _parse(text: str) -> CRS:
    if _WKT.match(text):
        return _from_wkt(text)
    if "=" in text:
        terms = text.split()
        if refused := [term[:40] for term in terms if not _PROJ_TERM.fullmatch(term)]:
            raise InputError(
                f"A PROJ string may not hold {listed(refused)}: only a projection's own numbers "
                "are read, and no grid or other file. Give the EPSG code instead.",
                "crs",
            )
        return CRS.from_proj4(" ".join("+" + term.lstrip("+") for term in terms))
    if code := _CODE.fullmatch(text) or _CODE_IN_TEXT.search(text):
        return CRS.from_authority((code[1] or "EPSG").upper(), code[2])
    found = search_crs(text)
    exact = [system for system in found if _words(system.name) == _words(_spelled(text))]
    if len(exact or found) == 1:
        return CRS.from_authority(*(exact or found)[0].code.split(":"))
    if not found:
        raise CRSError(text)
    choices = listed([f"{system.name} ({system.code})" for system in found[:7]], 7)
    raise InputError(f"{text!r} fits several systems. Give a code, such as of {choices}.", "crs")


def _from_wkt(text: str) -> CRS:
    """Its own code stands in for WKT that names a grid, or that a spreadsheet has cut up."""
    code = _WKT_ID.search(text)
    if _WKT_REACHING_OUT.search(text) and not code:
        raise InputError(
            "This WKT names a grid, a file or a PROJ string, which are not read. "
            "Give the EPSG code instead.",
            "crs",
        )
    if not code:
        return CRS.from_wkt(text)
    spelled = None
    if not _WKT_REACHING_OUT.search(text):
        with suppress(CRSError):
            spelled = CRS.from_wkt(text)
    try:
        coded = CRS.from_authority(code[1], code[2])
    except CRSError:
        if spelled is None:
            raise
        return spelled
    # Unlike WKT 1, the register has an area of use, and datum steps of stated accuracy.
    return coded if spelled is None or _essence(spelled) == _essence(coded) else spelled


def _essence(crs: CRS) -> tuple[object, ...]:
    """What tells an edited definition that kept its code from the original."""
    crs = crs.source_crs if crs.is_bound and crs.source_crs else crs
    return crs.coordinate_operation, crs.ellipsoid, [axis.unit_name for axis in crs.axis_info]


def search_crs(query: str, most: int = 20) -> list[System]:
    """EPSG's systems by code, or by words of their name and area. Turkey's zones come first."""
    query = query.strip()[: limits.NAME_CHARS]
    if code := re.fullmatch(r"(?:epsg[\s:]*)?(\d{3,6})", query, re.IGNORECASE):
        start = f"EPSG:{code[1]}"
        found = [system for system, _, _ in _register() if system.code.startswith(start)]
        return sorted(found, key=lambda system: system.code != start)[:most]
    wanted = _words(_spelled(query))
    if not wanted:
        return [system for system, _, _ in _register()[: len(AT_HAND)]][:most]

    def holds(words: list[str]) -> bool:
        return all(
            part in words if part.isdigit() else any(word.startswith(part) for word in words)
            for part in wanted
        )

    ranked = [
        ((name != wanted, not holds(name)), system)
        for system, name, area in _register()
        if holds(name + area)
    ]
    return [system for _, system in sorted(ranked, key=lambda pair: pair[0])[:most]]


def _spelled(query: str) -> str:
    return re.sub(r"\w+", lambda word: _SYNONYMS.get(word[0], word[0]), bare(query))


def _words(text: str) -> list[str]:
    """ "TUREF / TM30" and "turef tm 30" have the same words."""
    return re.findall(r"[a-z]+|\d+", bare(text))


@cache
def _register() -> list[tuple[System, list[str], list[str]]]:
    """Each system, with the words of its name and of its area."""
    first = {str(code): place for place, code in enumerate(AT_HAND)}
    infos = query_crs_info("EPSG", [PJType.PROJECTED_CRS, PJType.GEOGRAPHIC_2D_CRS])
    infos.sort(key=lambda info: (first.get(info.code, len(first)), int(info.code)))
    systems = (
        System(f"EPSG:{info.code}", info.name, getattr(info.area_of_use, "name", ""))
        for info in infos
    )
    return [
        (system, _words(system.name), [word for word in _words(system.area) if word.isalpha()])
        for system in systems
    ]


def crs_text(crs: CRS | None) -> str:
    """The shortest form that `find_crs` reads back: the code, or else WKT."""
    if crs is None:
        return ""
    # 70 is a match in all but name, which for a datum known only by its ellipsoid is a guess.
    datum_known = crs.datum and not crs.is_bound and "unknown" not in crs.datum.name.lower()
    code = crs.to_authority(min_confidence=70 if datum_known else 90)
    return ":".join(code) if code and code[0] in ("EPSG", "ESRI") else crs.to_wkt()


def crs_label(crs: CRS | None) -> str:
    """For people: "TUREF / TM30 (EPSG:5254)"."""
    if crs is None:
        return "no coordinate system"
    text = crs_text(crs)
    if _WKT.match(text):
        return "a system without a name" if crs.name == "unknown" else crs.name
    return f"{CRS.from_authority(*text.split(':')).name} ({text})"
