"""A verdict as plain lists and dicts, the same over REST and on the command line."""

from typing import Any

from ml.core import limits
from ml.core.errors import InputError
from ml.learning.comparing import wording
from ml.learning.comparing.entries import Side
from ml.learning.comparing.items import confusion_of, disagreements
from ml.learning.comparing.measures import Measure
from ml.learning.comparing.pairs import Pair
from ml.learning.comparing.verdict import Verdict


def document(
    verdict: Verdict, pair: int = 0, start: int = 0, most: int = limits.SHOWN_DISAGREEMENTS
) -> dict[str, Any]:
    """With the disagreements of that one of its `pairs`, from the `start`th on."""
    if pair >= max(len(verdict.pairs), 1):
        raise InputError(f"There are {len(verdict.pairs)} pairs, numbered from 0.", "pair")
    measure, entries = verdict.measure, [e for side in verdict.sides for e in side.entries]
    items = disagreements(verdict.pairs[pair], measure) if measure else []
    confusions = ((entry.name, confusion_of(entry)) for entry in entries)
    return {
        "summary": verdict.sentence,
        "comparable": verdict.comparable,
        "notes": list(verdict.notes),
        "metric": measure and measure.metric,
        "winner": verdict.winner and verdict.winner.name,
        "sides": [_side(side) for side in verdict.sides],
        "pairs": [_pair(one, measure) for one in verdict.pairs] if measure else [],
        "disagreement_count": len(items),
        "disagreements": [one._asdict() for one in items[start : start + most]],
        "confusions": [{"name": name, **one._asdict()} for name, one in confusions if one],
    }


def _side(side: Side) -> dict[str, Any]:
    spreads = {name: side.spread(name) for entry in side.entries for name in entry.metrics}
    return {
        "name": side.name,
        "runs": [entry.name for entry in side.entries],
        "metrics": {name: spread._asdict() for name, spread in spreads.items() if spread},
    }


def _pair(pair: Pair, measure: Measure) -> dict[str, Any]:
    low, high = pair.interval or (None, None)
    counts = {name: getattr(pair, name) for name in ("items", "groups", "wins", "losses")}
    return {
        "ahead": pair.ahead.name,
        "behind": pair.behind.name,
        "outcome": pair.outcome,
        "sentence": wording.of_pair(pair, measure),
        "gain": pair.gain,
        "low": low,
        "high": high,
        "p": pair.p,
        **counts,
    }
