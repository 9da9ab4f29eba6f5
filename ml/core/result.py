"""What an operation gives back."""

import html
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

Cell = str | int | float | None


@dataclass(frozen=True)
class Metric:
    """One number. The unit "share" means 0 to 1, and is shown as a percentage."""

    value: float
    title: str
    unit: str = ""
    better: Literal["higher", "lower"] | None = None
    interval: tuple[float, float] | None = None  # 95%


@dataclass(frozen=True)
class Table:
    """Rows that are shown on the run's page and written to `NAME.csv`."""

    name: str
    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]


@dataclass(frozen=True)
class Figure:
    """A Plotly figure as plain lists and dicts. Its strings are text, never markup.

    A trace may have "pictures": for each point, the name of an input picture or None. The run's
    page shows that picture when the point is chosen.
    """

    title: str
    data: list[dict[str, Any]]
    layout: dict[str, Any] = field(default_factory=dict)

    def to_json(self, hashes: Mapping[str, str] | None = None) -> dict[str, Any]:
        """`hashes` are the inputs', by name."""
        data = _as_text(self.data)
        for shown, trace in zip(data, self.data, strict=True):
            if hashes and "pictures" in trace:
                shown["pictures"] = [
                    name and {"file": name, "sha256": hashes[name]} for name in trace["pictures"]
                ]
        return {"title": self.title, "data": data, "layout": _as_text(self.layout)}


def _as_text(value: Any) -> Any:
    """Escape what Plotly would render as markup. Templates are code: keep users' text out."""
    if isinstance(value, str):
        return html.escape(value, quote=False)
    if isinstance(value, dict):
        return {k: v if k.endswith("template") else _as_text(v) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [_as_text(part) for part in value]
    return value


@dataclass(frozen=True)
class Gallery:
    """Input pictures worth a look, as (item name, caption)."""

    title: str
    pictures: Sequence[tuple[str, str]]


class ScoredRow(NamedTuple):
    """How one held-out item fared. `key` is its hash, which pairs it across runs."""

    file: str
    key: str
    group: str
    fold: int
    truth: str
    prediction: str
    loss: float


@dataclass(frozen=True)
class Scored:
    """The rows behind a score. Runs with the same `split` fingerprint are comparable."""

    split: str
    rows: Sequence[ScoredRow]


@dataclass(frozen=True)
class Result:
    """`summary` is a sentence that a field scientist can act on; `notes` qualify it.

    The first metric is the headline. Files, a model among them, are whatever the operation
    wrote into `context.out`.
    """

    summary: str
    metrics: dict[str, Metric] = field(default_factory=dict)
    notes: Sequence[str] = ()
    figures: Sequence[Figure] = ()
    galleries: Sequence[Gallery] = ()
    tables: Sequence[Table] = ()
    scored: Scored | None = None
    synthetic: bool = False  # it was simulated or generated
