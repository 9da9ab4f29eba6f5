"""Template filters for numbers and times."""

import re
from datetime import datetime, timedelta
from typing import Any

from django import template
from django.db.models import Model
from django.utils.html import format_html, format_html_join
from django.utils.translation import gettext

from ml.core.operation import Parameter
from webapp.language.speech import is_english, localised, lowered, said, term
from webapp.proxy import public_origin

register = template.Library()
register.filter(public_origin)
register.filter(localised)
register.filter(lowered)
register.filter(term)


@register.filter("said")
def said_of(thing: Any) -> Any:
    """An error or a run is said as it would be printed."""
    return said(str(thing) if isinstance(thing, Exception | Model) else thing)


@register.filter
def naming(phrase: str, name: Any) -> str:
    """Fills the {} of a phrase that was translated before a loop, as it is slow to do in one."""
    return phrase.replace("{}", str(name))


@register.filter
def quantity(value: float, unit: str) -> str:
    if unit == "share":
        return localised(f"{value:.1%}")
    return f"{cell(value)} {said(unit)}".strip()


@register.filter
def cell(value: Any) -> str:
    if isinstance(value, float):
        text = f"{value:.4g}" if abs(value) < 1000 else f"{value:.3f}".rstrip("0").rstrip(".")
        return localised(text)
    return "" if value is None else str(value)


@register.filter
def cells(row: list[Any]) -> str:
    """A table's row in one call: a template loop over thousands of cells is slow."""
    parts = (("number" if isinstance(v, int | float) else "", cell(v)) for v in row)
    return format_html_join("", '<td class="{}">{}</td>', parts)


@register.filter
def headings(table: dict[str, Any]) -> list[tuple[str, bool]]:
    """Each column's name, and whether it holds numbers."""
    return [
        (name, any(isinstance(row[index], int | float) for row in table["rows"]))
        for index, name in enumerate(table.get("headings", table["columns"]))
    ]


@register.filter
def figures(text: str) -> str:
    """Our own words round some numbers, or only numbers: "91.2% ± 0.4%"."""
    if (words := said(text)) != text:
        return words
    return re.sub(r"\d+(?:,\d{3})*(?:\.\d+)?%?", lambda number: localised(number[0]), text)


@register.filter
def accepted(parameter: Parameter) -> str:
    if is_english():
        return parameter.accepts
    ends = (cell(end) for end in (parameter.minimum, parameter.maximum))
    return " … ".join(ends).strip() if parameter.kind in ("number", "integer") else ""


@register.filter
def duration(seconds: float | None) -> str:
    if seconds is None:
        return ""
    if seconds < 60:
        return localised(f"{seconds:.1f}") + " s"
    if seconds < 7200:
        return f"{seconds / 60:.0f} {said('min')}"
    return localised(f"{seconds / 3600:.1f}") + f" {said('h')}"


@register.filter
def percent(share: float) -> str:
    return localised(f"{share:.0%}")


@register.filter
def moment(when: datetime) -> str:
    """A time that the page's script turns into the reader's own zone."""
    text = when.strftime(said("%Y-%m-%d %H:%M UTC"))
    return format_html('<time datetime="{}">{}</time>', when.isoformat(), text)


@register.filter
def minutes(span: timedelta) -> int:
    return round(span.total_seconds() / 60)


@register.filter
def base_name(name: str) -> str:
    return name.rpartition("/")[2]


@register.filter
def fixed(value: float | None, digits: int) -> str:
    """As `floatformat`, which is too slow for a table of a thousand coordinates."""
    return localised(f"{value:z.{digits}f}") if isinstance(value, int | float) else ""


@register.simple_tag
def corner_rows(rings: list[list[list[float]]], digits: int) -> str:
    """A parcel's corners in one call, as `cells`. Rings after the first are its holes."""
    rows = []
    for hole, ring in enumerate(rings):
        prefix = gettext("hole %(number)s") % {"number": hole} + ", " if hole else ""
        rows += [
            (f"{prefix}{number}", fixed(easting, digits), fixed(northing, digits))
            for number, (easting, northing) in enumerate(ring, 1)
        ]
    row = '<tr><td>{}</td><td class="number">{}</td><td class="number">{}</td></tr>'
    return format_html_join("\n", row, rows)
