"""One sentence on a set of runs, and the tests behind it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import combinations

from ml.learning.comparing import wording
from ml.learning.comparing.entries import SEED, Entry, Side, sides_of
from ml.learning.comparing.measures import Measure, measure_of
from ml.learning.comparing.obstacles import mismatch, obstacle
from ml.learning.comparing.pairs import Pair, mean_loss, pair_of

EVERY_PAIR_UP_TO = 6  # with more sides, only the best is set against the others


@dataclass(frozen=True)
class Verdict:
    """`pairs` start with those of the best score, `leader`. `winner` is it, if it beat them all."""

    sentence: str
    comparable: bool
    sides: Sequence[Side]
    notes: Sequence[str] = ()
    measure: Measure | None = None
    pairs: Sequence[Pair] = ()
    leader: Side | None = None
    winner: Side | None = None


def judge(entries: Sequence[Entry]) -> Verdict:
    """Compare two or more finished runs."""
    sides = sides_of(entries)
    unscored = [entry for entry in entries if not entry.rows]
    if len(sides) == 1:
        sentence = wording.of_repeats(sides[0], None if unscored else measure_of(entries))
        reasons = [] if unscored else [mismatch(entries[0], entry) for entry in entries]
        notes = [f"Item by item they are not comparable: they {why}." for why in reasons if why]
        return Verdict(sentence, not unscored and not notes, sides, notes[:1])
    families = _families([side for side in sides if all(entry.rows for entry in side.entries)])
    if unscored:
        sentence = f"{unscored[0].name} has no score to compare item by item, so nothing tests it."
    elif len(families) > 1:
        first, second = families[0][0], families[1][0]
        reason = obstacle(first, second)
        sentence = (
            f"The scores of {first.name} and {second.name} are not comparable: they {reason}."
        )
    else:
        return _tested(sides)
    largest = max(families, key=len, default=[])
    if len(largest) < 2:
        return Verdict(sentence, False, sides)
    part = _tested(largest)
    notes = [f"Among those that are comparable: {part.sentence}", *part.notes]
    return replace(part, sentence=sentence, comparable=False, sides=sides, notes=notes, winner=None)


def _families(sides: Sequence[Side]) -> list[list[Side]]:
    """Sides that took the same test."""
    families: list[list[Side]] = []
    for side in sides:
        if family := next((one for one in families if not obstacle(one[0], side)), None):
            family.append(side)
        else:
            families.append([side])
    return families


def _tested(sides: Sequence[Side]) -> Verdict:
    measure = measure_of([entry for side in sides for entry in side.entries])
    leader, *others = ranked = sorted(sides, key=mean_loss)
    # The leader was picked by its score, so every pair counts, whether it is listed or not.
    comparisons = len(sides) * len(others) // 2
    listed = combinations(ranked, 2) if len(sides) <= EVERY_PAIR_UP_TO else None
    pairs = [pair_of(*two, measure, comparisons) for two in listed or ((leader, o) for o in others)]
    leading = pairs[: len(others)]
    won = all(pair.outcome == "better" for pair in leading)
    sentence, notes = wording.of_leader(leading, measure), _notes(sides, leading, comparisons)
    return Verdict(sentence, True, sides, notes, measure, pairs, leader, leader if won else None)


def _notes(sides: Sequence[Side], leading: Sequence[Pair], comparisons: int) -> list[str]:
    notes = []
    if any(pair.outcome in ("not_shown", "too_few_groups") for pair in leading):
        notes.append(
            "A difference that is not shown may still exist. More groups narrow the interval; "
            "more items in the same groups help less."
        )
    if comparisons > 1:
        notes.append(f"Intervals and p-values are corrected for {comparisons:,} comparisons.")
    if len({frozenset(entry.split for entry in side.entries) for side in sides}) == 1:
        folded = len({row.fold for row in sides[0].entries[0].rows}) > 1
        notes.append(f"These runs were scored on the same items{', in the same folds' * folded}.")
    else:
        notes.append("The folds differ, but the same items were held out in the same groups.")
    if any(len(side.entries) == 1 and SEED in side.entries[0].params for side in sides):
        notes.append("The test sees luck in the seed only where a run is repeated with others.")
    return notes
