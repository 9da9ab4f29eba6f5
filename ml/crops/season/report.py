"""What a season run says and shows."""

from collections import Counter
from collections.abc import Sequence

from ml.core.result import Gallery, Metric, Result
from ml.crops.regions.photos import NO_NAME
from ml.crops.season import figures, tables
from ml.crops.season.frames import REASONS, Frame
from ml.crops.season.moves import Move
from ml.crops.season.params import SeasonParams
from ml.crops.season.series import SHORTEST_DAYS, Series, iso
from ml.crops.season.smoothing import FEWEST_VALUES
from ml.formats.text import counted, listed
from ml.learning import GALLERY_PICTURES


def report(
    all_series: Sequence[Series],
    frames: Sequence[Frame],
    moves: Sequence[Move],
    notes: Sequence[str],
    params: SeasonParams,
) -> Result:
    left_out = [frame for frame in frames if frame.reason]
    metrics = {
        "seasons": Metric(sum(len(series.seasons) for series in all_series), "Seasons"),
        "days": Metric(sum(len(series.days) for series in all_series), "Days with a value"),
    }
    if frames:
        metrics["photos_kept"] = Metric(len(frames) - len(left_out), "Photos used")
        metrics["photos_left_out"] = Metric(len(left_out), "Photos left out")
        metrics["camera_shifts"] = Metric(len(moves), "Camera shifts")
    gap = params.longest_gap_days
    return Result(
        _summary(all_series, params),
        metrics,
        [*_frame_notes(frames), *_move_notes(moves), *_curve_notes(all_series), *notes],
        [
            *(figures.greenness(series, moves) for series in all_series[: figures.DRAWN_SITES]),
            *figures.timeline(all_series, gap),
            *figures.overlay(all_series),
            *figures.cover(all_series),
        ],
        [gallery for gallery in _galleries(left_out, moves) if gallery.pictures],
        [
            tables.transitions(all_series),
            tables.seasons(all_series),
            *([tables.stages(all_series, gap)] if any(s.stages for s in all_series) else []),
            *([tables.shifts(moves), tables.frames(frames)] if frames else []),
            tables.days(all_series),
            tables.three_days(all_series),
        ],
    )


def _summary(all_series: Sequence[Series], params: SeasonParams) -> str:
    seasons = [(series.site, season) for series in all_series for season in series.seasons]
    if not all_series:
        return "There is no season: no photo could be used. The table of photos says why."
    if not any(series.band for series in all_series):
        days = max(len(series.days) for series in all_series)
        return (
            f"There is no season in {counted(days, 'day')} of values. A curve needs "
            f"{FEWEST_VALUES} days or more, spread over {SHORTEST_DAYS + 1}, with no long gap."
        )
    if not seasons:
        return (
            f"There is no season: greenness never rises or falls by {params.least_amplitude:g} "
            "and by more than its own scatter."
        )
    found = f"Found {counted(len(seasons), 'season')}" + (
        f" at {counted(len(all_series), 'site')}." if len(all_series) > 1 else "."
    )
    dated = [pair for pair in seasons if pair[1].day("rising") or pair[1].day("falling")]
    if not dated:
        return f"{found} The record shows no whole rise or fall, so there are no dates yet."
    site, season = max(dated, key=lambda pair: pair[1].peak_day)
    if len(seasons) > 1:
        where = _at(site) if len(all_series) > 1 else ""
        found += f" The latest with dates peaked on {iso(season.peak_day) + where}."
    rise, fall = (day and iso(day) for day in map(season.day, ("rising", "falling")))
    if rise and fall:
        return f"{found} It was half green on {rise} and had half faded on {fall}."
    return f"{found} It {f'was half green on {rise}' if rise else f'had half faded on {fall}'}."


def undated(names: Sequence[str]) -> str:
    return (
        f"No date is in the name, EXIF or folder of {listed(names)}. Name them like "
        "site_2024-03-21_1405.jpg, or add a labels.csv with the columns file and date. "
        "For names with two-digit years, set `date_order`."
    )


def _frame_notes(frames: Sequence[Frame]) -> list[str]:
    reasons = Counter(frame.reason for frame in frames if frame.reason)
    sentences = [f"Left out {reasons.total():,} of {counted(len(frames), 'photo')}."]
    sentences += [f"{REASONS[why]}: {counted(n, 'photo')}." for why, n in reasons.most_common()]
    notes = [" ".join(sentences)]
    if names := [frame.item.name for frame in frames if frame.reason == "no date"]:
        notes.append(undated(names))
    return notes if reasons else []


def _at(site: str) -> str:
    return f" ({site})" if site else ""


def _move_notes(moves: Sequence[Move]) -> list[str]:
    days = [iso(move.day) + _at(move.site) for move in moves if not move.new_region]
    note = (
        f"The camera moved on {listed(days)}. No new region follows, so later values may be of "
        "other ground. Draw one from then on."
    )
    return [note] if days else []


def _curve_notes(all_series: Sequence[Series]) -> list[str]:
    gaps = [f"{iso(a)} … {iso(b)}{_at(s.site)}" for s in all_series for a, b in s.gaps]
    peaks = [iso(one.peak_day) + _at(s.site) for s in all_series for one in s.seasons if one.note]
    flat = [s.site or NO_NAME for s in all_series if not s.seasons and len(all_series) > 1]
    undrawn = [s.site for s in all_series[figures.DRAWN_SITES :]]
    notes = {
        f"No curve is drawn, and no date is given, across these gaps: {listed(gaps)}.": gaps,
        f"The seasons that peak on {listed(peaks)} lack some dates. Their table says why.": peaks,
        f"Sites with no season: {listed(flat)}.": flat,
        f"Sites that are in the tables, but have no figure: {listed(undrawn)}.": undrawn,
    }
    return [note for note, found in notes.items() if found]


def _galleries(left_out: Sequence[Frame], moves: Sequence[Move]) -> list[Gallery]:
    pairs = [
        (frame.item.name, caption)
        for move in moves[: GALLERY_PICTURES // 2]
        for frame, caption in ((move.before, "Before"), (move.after, move.extent))
    ]
    seen: Counter[str] = Counter()
    turns = []
    for frame in left_out:  # each reason in turn, so that nights do not crowd out the rest
        seen[frame.reason] += 1
        turns.append((seen[frame.reason], frame.item.name, frame.reason))
    shown = [(name, REASONS[why]) for _, name, why in sorted(turns) if why != "unreadable"]
    return [Gallery("Camera shifts", pairs), Gallery("Left out", shown[:GALLERY_PICTURES])]
