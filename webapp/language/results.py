"""Results, figures and a run's events in the language of the request.

They hold the user's text beside ours. Whatever a result's tables list, other than in the columns
that hold our sentences, is taken for the user's, and is left as it is in the figures too.
"""

import html
import re
from collections.abc import Callable, Container
from typing import Any

from webapp.language.speech import is_english, said, term

Json = dict[str, Any]

_OUR_COLUMNS = {
    *("note", "notes", "reason", "found", "done", "remedy", "message"),
    *("parameter", "unit", "used", "kept", "direction"),
}
_THEIR_TABLES = ("labels", "confusion")  # whose headings are label columns, or classes
_TAG = re.compile(r"(</?\w+>)")
_MOST_TEXTS = 200  # more than these are the names of files


def said_result(result: Json) -> Json:
    """What `result.json` holds. Each table gains `headings`, and its `columns` stay the keys."""
    if is_english() or not result:
        return result
    theirs = _their_words(result["tables"])

    def gallery(one: Json) -> Json:
        shown = [p | {"caption": _unless(theirs, p["caption"])} for p in one["pictures"]]
        return {"title": said(one["title"]), "pictures": shown}

    return result | {
        "summary": said(result["summary"]),
        "notes": list(map(said, result["notes"])),
        "figures": [said_figure(figure, theirs) for figure in result["figures"]],
        "galleries": list(map(gallery, result["galleries"])),
        "tables": list(map(_table, result["tables"])),
    }


def said_figure(figure: Json, theirs: Container[str] = ()) -> Json:
    """A figure as `Figure.to_json` gives it. Names and texts that are among `theirs` stay."""
    if is_english():
        return figure

    def say(text: Any) -> Any:
        if isinstance(text, list):
            return list(map(say, text)) if len(text) <= _MOST_TEXTS else text
        if not isinstance(text, str):
            return text
        return html.escape(_unless(theirs, html.unescape(text)), quote=False)

    layout = figure["layout"]
    data = [_trace(trace, layout, say) for trace in figure["data"]]
    return {"title": said(figure["title"]), "data": data, "layout": _titles(layout, say)}


def said_news(news: Json) -> Json:
    """A run's events, as REST and the websocket give them."""
    if is_english():
        return news
    return news | {"events": [one | {"data": said_event(one["data"])} for one in news["events"]]}


def said_event(data: Json) -> Json:
    """Progress, a line of the log, or a curve or one of its points."""
    words = {key: said(data[key]) for key in ("message", "title", "series") if key in data}
    return data | words | ({"axes": list(map(said, data["axes"]))} if "axes" in data else {})


def _unless(theirs: Container[str], text: str) -> str:
    return text if text in theirs else said(text)


def _ours(table: Json) -> list[bool]:
    return [
        name in _OUR_COLUMNS and table["name"] not in _THEIR_TABLES for name in table["columns"]
    ]


def _their_words(tables: list[Json]) -> set[str]:
    words: set[str] = set()
    for table in tables:
        ours = _ours(table)
        for row in table["rows"]:
            words |= {c for c, own in zip(row, ours, strict=False) if type(c) is str and not own}
    return words


def _table(table: Json) -> Json:
    ours, (first, *others) = _ours(table), table["columns"] or [""]
    if table["name"] not in _THEIR_TABLES:
        others = [term(name, "column") for name in others]
    rows = [[said(c) if own else c for c, own in zip(r, ours, strict=False)] for r in table["rows"]]
    corner = said(first) if table["name"] == "confusion" else term(first, "column")
    return table | {"title": said(table["title"]), "headings": [corner, *others], "rows": rows}


def _trace(trace: Json, layout: Json, say: Callable[[Any], Any]) -> Json:
    keys = ["name", "legendgroup", "text", "hovertext"]
    if trace.get("type") == "bar":  # an axis of the user's classes says so in its title
        keys += [k for k in "xy" if not {"title", "categoryarray"} & {*layout.get(f"{k}axis", ())}]
    changed = {key: say(trace[key]) for key in keys if key in trace}
    changed |= {key: _titles(trace[key], say) for key in ("colorbar", "marker") if key in trace}
    if isinstance(template := trace.get("hovertemplate"), str):
        changed["hovertemplate"] = "".join(map(said, _TAG.split(template)))
    return trace | changed


def _titles(part: Any, say: Callable[[Any], Any]) -> Any:
    """The titles of axes, legends and colour bars, and annotations: all hold theirs as "text"."""
    if isinstance(part, list):
        return [_titles(one, say) for one in part]
    if isinstance(part, dict):
        return {k: say(v) if k == "text" else _titles(v, say) for k, v in part.items()}
    return part
