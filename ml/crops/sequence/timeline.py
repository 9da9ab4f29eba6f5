"""The stage timeline: a band for each site, coloured by stage."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ml.core.result import Figure
from ml.crops.sequence.chain import day_numbers, each_series

SHOWN_SITES = 40
# A stage is drawn across a gap of this many days, or of three usual gaps if that is more.
BRIDGED_DAYS = 21
DAY_MS = 86_400_000


class Spell(NamedTuple):
    """An unbroken run of one label. It is drawn for `days`, up to the next spell if one follows."""

    site: str
    label: str
    first: str
    last: str
    days: int


def spells(labels: Sequence[str], times: np.ndarray, sites: np.ndarray | None) -> list[Spell]:
    """By site and date, from n labels. A day takes its commonest label."""
    names, codes = np.unique(labels, return_inverse=True)
    found = []
    for rows in each_series(times, sites):
        site = "" if sites is None else str(sites[rows[0]])
        days, day_of = np.unique(day_numbers(times[rows]), return_inverse=True)
        votes = np.zeros((len(days), len(names)), int)
        np.add.at(votes, (day_of, codes[rows]), 1)
        winners, gaps = votes.argmax(axis=1), np.diff(days)
        usual = int(np.median(gaps)) if len(gaps) else 1
        broken = gaps > max(BRIDGED_DAYS, 3 * usual)
        until = days + np.append(np.where(broken, usual, gaps), usual)
        starts = np.flatnonzero(np.append(True, broken | (np.diff(winners) != 0)))
        dates = days.astype("datetime64[D]").astype(str).tolist()
        found += [
            Spell(site, str(names[winners[a]]), dates[a], dates[b], int(until[b] - days[a]))
            for a, b in zip(starts, np.append(starts[1:], len(days)) - 1, strict=True)
        ]
    return found


def timeline_figure(found: Sequence[Spell], classes: Sequence[str]) -> Figure:
    """`classes` orders the legend and the colours."""
    sites = list(dict.fromkeys(spell.site for spell in found))
    shown = sites[:SHOWN_SITES]
    by_label = defaultdict(list)
    for spell in found:
        if spell.site in shown:
            by_label[spell.label].append(spell)
    bars = [
        {
            "type": "bar",
            "orientation": "h",
            "name": label,
            "y": [spell.site or " " for spell in by_label[label]],
            "base": [spell.first for spell in by_label[label]],
            "x": [spell.days * DAY_MS for spell in by_label[label]],
            "hovertext": [f"{label}: {s.first} … {s.last}" for s in by_label[label]],
            "hoverinfo": "text",
            "marker": {"line": {"width": 0}},
        }
        for label in classes
    ]
    site_axis = {"type": "category", "categoryarray": shown, "autorange": "reversed", "dtick": 1}
    layout = {
        "barmode": "overlay",
        "showlegend": True,
        "height": 200 + 22 * len(shown),
        "xaxis": {"type": "date", "title": {"text": "Date"}},
        "yaxis": site_axis | {"automargin": True, "showgrid": False},
    }
    title = "Stage timeline" + f" of the first {SHOWN_SITES} sites" * (len(sites) > SHOWN_SITES)
    return Figure(title, bars, layout)
