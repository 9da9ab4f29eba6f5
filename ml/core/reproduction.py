"""How a study declares its paper's experiment, and the table that the paper printed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ml.core.result import Metric

DIFFERENT_DATA = (
    "The published figures come from the paper's own data, which is not public. They are context, "
    "not results to match: compare only the two columns that were measured here."
)
UNPUBLISHED = "not in the paper"


class Row(NamedTuple):
    """A line of the table. `published` is text, to keep the paper's own digits.

    `paper` and `default` name runs, whose figure is the first of `metrics` that they have.
    """

    title: str
    published: str
    paper: str
    default: str = ""
    metrics: Sequence[str] = ("accuracy",)


class Filled(NamedTuple):
    row: Row
    paper: Metric | None
    default: Metric | None


@dataclass(frozen=True)
class Reproduction:
    """`runs` are the named settings of one `operation`.

    `contest` names the paper's run and the default's that are tested against each other, if they
    score items. Its form `asks` for these parameters, though any that no run sets may be given.
    """

    citation: str
    caption: str
    operation: str
    runs: Mapping[str, Mapping[str, Any]]
    rows: Sequence[Row]
    contest: Sequence[str] = ()
    asks: Sequence[str] = ()
    notes: Sequence[str] = ()

    def filled(self, metrics: Mapping[str, Mapping[str, Metric]]) -> list[Filled]:
        """The table, given the metrics of each run that has succeeded."""

        def figure(run: str, row: Row) -> Metric | None:
            found = metrics.get(run, {})
            return next((found[name] for name in row.metrics if name in found), None)

        return [Filled(row, figure(row.paper, row), figure(row.default, row)) for row in self.rows]
