"""The verdict's sentences."""

from collections.abc import Sequence

from ml.formats.text import counted, listed
from ml.learning.comparing.entries import Side, Spread
from ml.learning.comparing.measures import Measure, rounded, shown, suffix
from ml.learning.comparing.pairs import Outcome, Pair

OUTCOMES: dict[Outcome, str] = {
    "better": "better",
    "not_shown": "no difference shown",
    "too_few_groups": "too few groups to tell",
    "same_answers": "same on every item",
    "uneven": "depends on the group",
}
PAIR_COLUMNS = ("Ahead", "Behind", "Verdict", "Gain", "95% interval", "p", "Items", "Groups")


def pair_cells(pair: Pair, measure: Measure) -> list[str]:
    """A table's row, under `PAIR_COLUMNS`."""
    interval = measure.shown_gain(*pair.interval, sign="+") if pair.interval else "-"
    p = "-" if pair.p is None else "under 0.001" if pair.p < 0.001 else f"{pair.p:.3f}"
    tested = [measure.shown_gain(pair.gain, sign="+"), interval, p]
    counts = [f"{pair.items:,}", f"{pair.groups:,}"]
    return [pair.ahead.name, pair.behind.name, OUTCOMES[pair.outcome], *tested, *counts]


def spread_cell(spread: Spread | None, unit: str) -> str:
    return " ± ".join(shown(value, unit) for value in spread or () if value is not None) or "-"


def of_pair(pair: Pair, measure: Measure) -> str:
    ahead, behind = pair.ahead.name, pair.behind.name
    scores = _scores(pair, measure)
    if pair.outcome == "same_answers":
        return (
            f"No difference is shown between {ahead} and {behind}: they scored the same on each "
            f"of {counted(pair.items, 'item')}, though other items may part them."
        )
    if pair.interval is None:
        return (
            f"There are too few groups to tell whether {ahead} is better than {behind}: {scores}."
        )
    if pair.outcome == "better":
        return f"{ahead} is better than {behind}: {scores}, {_gain(pair, measure)}."
    if pair.outcome == "uneven":
        return (
            f"Neither {ahead} nor {behind} is better throughout: {scores}, but "
            f"{_gain(pair, measure)}."
        )
    span = _range(pair.interval, measure)
    if pair.outcome == "too_few_groups":
        return (
            f"No difference is shown between {ahead} and {behind}, and {pair.groups} "
            f"{'items' if pair.groups == pair.items else 'groups'} are too few to tell: {scores}, "
            f"so the first may be {span} (95% interval)."
        )
    return (
        f"No difference is shown between {ahead} and {behind}: {scores}, so the first may be "
        f"{span} (95% interval)."
    )


def of_leader(pairs: Sequence[Pair], measure: Measure) -> str:
    """`pairs` set the side with the best score against each other one, the runner-up first."""
    if len(pairs) == 1:
        return of_pair(pairs[0], measure)
    leader, unit = pairs[0].ahead, measure.unit
    title, best = _in_sentence(measure.title), _value(leader, measure)
    beaten = [pair.behind.name for pair in pairs if pair.outcome == "better"]
    close = [pair for pair in pairs if pair.outcome != "better"]
    if not close:
        return (
            f"{leader.name} is better than each of the other {len(pairs)}, with {title} "
            f"{rounded(best, unit)}{suffix(unit)}: over the next, {pairs[0].behind.name}, it has "
            f"{_gain(pairs[0], measure)}."
        )
    nearest = close[0]
    said = [
        f"{leader.name} scores best, with {title} {rounded(best, unit)}{suffix(unit)}"
        + (f", and is better than {listed(beaten, 3)}" if beaten else "")
        + f", but no difference is shown from {listed([pair.behind.name for pair in close], 3)}."
    ]
    if nearest.outcome == "too_few_groups":
        said.append(
            f"There are too few {'items' if nearest.groups == nearest.items else 'groups'} "
            f"({nearest.groups}) to tell."
        )
    if nearest.interval and nearest.outcome in ("not_shown", "too_few_groups"):
        span = _range(nearest.interval, measure)
        said.append(f"It may be {span} than {nearest.behind.name} (95% interval).")
    return " ".join(said)


def of_repeats(side: Side, measure: Measure | None) -> str:
    metrics = side.entries[0].metrics
    name = measure.metric if measure and measure.metric in metrics else next(iter(metrics), "")
    spread = side.spread(name)
    if spread is None or spread.sd is None:
        return f"These {len(side.entries)} runs are repeats that differ only in seed."
    title, unit = _in_sentence(metrics[name].title), metrics[name].unit
    return (
        f"These {len(side.entries)} runs are repeats that differ only in seed: {title} has a mean "
        f"of {rounded(spread.mean, unit)}{suffix(unit)} and a standard deviation of "
        f"{rounded(spread.sd, unit)}{suffix(unit)}."
    )


def _value(side: Side, measure: Measure) -> float:
    return sum(measure.value(entry.mean_loss) for entry in side.entries) / len(side.entries)


def _in_sentence(title: str) -> str:
    return title[:1].lower() + title[1:] if title[1:2].islower() else title


def _scores(pair: Pair, measure: Measure) -> str:
    first, second, unit = _value(pair.ahead, measure), _value(pair.behind, measure), measure.unit
    return (
        f"{_in_sentence(measure.title)} {rounded(first, unit)}{suffix(unit)} against "
        f"{rounded(second, unit)}{suffix(unit)} on {counted(pair.items, 'item')}"
        + (f" in {counted(pair.groups, 'group')}" if pair.groups < pair.items else "")
    )


def _gain(pair: Pair, measure: Measure) -> str:
    return (
        f"a gain of {measure.shown_gain(pair.gain)}"
        f"{' in the average group' * (pair.groups < pair.items)} "
        f"(95% interval {measure.shown_gain(*pair.interval or ())})"
    )


def _range(interval: tuple[float, float], measure: Measure) -> str:
    low, high = (measure.shown_gain(abs(end)) for end in interval)
    return f"anything from {low} worse to {high} better"
