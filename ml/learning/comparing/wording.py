"""The verdict's sentences."""

from collections.abc import Sequence

from ml.formats.text import counted, listed
from ml.learning.comparing.entries import Side, Spread
from ml.learning.comparing.measures import Measure, shown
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
    values = " against ".join(measure.shown(_value(s, measure)) for s in (pair.ahead, pair.behind))
    scores = f"{_in_sentence(measure.title)} {values} on {_tested(pair)}"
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
    few = f", and {pair.groups} {_units(pair)}s are too few to tell" * (
        pair.outcome == "too_few_groups"
    )
    return (
        f"No difference is shown between {ahead} and {behind}{few}: {scores}, so the first may be "
        f"{_range(pair.interval, measure)} (95% interval)."
    )


def of_leader(pairs: Sequence[Pair], measure: Measure) -> str:
    """`pairs` set the side with the best score against each other one, the runner-up first."""
    if len(pairs) == 1:
        return of_pair(pairs[0], measure)
    leader = pairs[0].ahead
    score = f"{_in_sentence(measure.title)} {measure.shown(_value(leader, measure))}"
    beaten = [pair.behind.name for pair in pairs if pair.outcome == "better"]
    close = [pair for pair in pairs if pair.outcome != "better"]
    if not close:
        return (
            f"{leader.name} is better than each of the other {len(pairs)}, with {score}: over the "
            f"next, {pairs[0].behind.name}, it has {_gain(pairs[0], measure)}."
        )
    nearest = close[0]
    text = f"{leader.name} scores best, with {score}"
    text += f", and is better than {listed(beaten, 3)}" if beaten else ""
    text += f", but no difference is shown from {listed([pair.behind.name for pair in close], 3)}"
    if nearest.outcome == "too_few_groups":
        text += f", and there are too few {_units(nearest)}s ({nearest.groups}) to tell"
    if nearest.interval and nearest.outcome in ("not_shown", "too_few_groups"):
        span = _range(nearest.interval, measure)
        text += f": it may be {span} than {nearest.behind.name} (95% interval)"
    return f"{text}."


def of_repeats(side: Side, measure: Measure | None) -> str:
    text = f"These {len(side.entries)} runs are repeats that differ only in seed"
    metrics = side.entries[0].metrics
    name = measure.metric if measure and measure.metric in metrics else next(iter(metrics), "")
    spread = side.spread(name)
    if spread is None or spread.sd is None:
        return f"{text}."
    mean, sd = (shown(value, metrics[name].unit) for value in (spread.mean, spread.sd))
    title = _in_sentence(metrics[name].title)
    return f"{text}: {title} has a mean of {mean} and a standard deviation of {sd}."


def _value(side: Side, measure: Measure) -> float:
    return sum(measure.value(entry.mean_loss) for entry in side.entries) / len(side.entries)


def _in_sentence(title: str) -> str:
    return title[:1].lower() + title[1:] if title[1:2].islower() else title


def _units(pair: Pair) -> str:
    return "item" if pair.groups == pair.items else "group"


def _tested(pair: Pair) -> str:
    groups = f" in {counted(pair.groups, 'group')}" if pair.groups < pair.items else ""
    return counted(pair.items, "item") + groups


def _gain(pair: Pair, measure: Measure) -> str:
    where = " in the average group" if pair.groups < pair.items else ""
    interval = measure.shown_gain(*pair.interval or ())
    return f"a gain of {measure.shown_gain(pair.gain)}{where} (95% interval {interval})"


def _range(interval: tuple[float, float], measure: Measure) -> str:
    low, high = (measure.shown_gain(abs(end)) for end in interval)
    return f"anything from {low} worse to {high} better"
