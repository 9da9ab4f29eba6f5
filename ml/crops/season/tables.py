"""The tables of a season run. docs/crops-season.md describes their columns."""

from collections.abc import Iterator, Sequence

from ml.core.result import Cell, Table
from ml.crops.season.frames import Frame
from ml.crops.season.moves import Move
from ml.crops.season.series import Day, Series, iso
from ml.crops.season.timeline import spans

Rows = Iterator[tuple[Cell, ...]]


def _table(name: str, title: str, columns: str, rows: Rows) -> Table:
    return Table(name, title, columns.split(), list(rows))


def _rounded(value: float | None, digits: int = 5) -> float | None:
    return None if value is None else round(value, digits)


def transitions(all_series: Sequence[Series]) -> Table:
    def rows() -> Rows:
        for series in all_series:
            for number, season in enumerate(series.seasons, 1):
                for t in season.transitions:
                    dates = map(iso, (t.day, t.earliest, t.latest))
                    note = f"between values {t.gap_days} days apart" if t.gap_days else ""
                    yield t.direction, t.level, *dates, series.site, number, round(t.gcc, 5), note

    columns = "direction level date earliest latest site season gcc note"
    return _table("transitions", "Transition dates, with 95% intervals", columns, rows())


def seasons(all_series: Sequence[Series]) -> Table:
    def rows() -> Rows:
        for series in all_series:
            for number, season in enumerate(series.seasons, 1):
                rise, fall = season.day("rising"), season.day("falling")
                dates = (day and iso(day) for day in (rise, season.peak_day, fall))
                sizes = round(season.peak_gcc, 5), round(season.amplitude, 5)
                length = rise and fall and fall - rise
                yield series.site, number, *dates, length, *sizes, season.note

    columns = "site season rising_50 peak falling_50 length_days peak_gcc amplitude note"
    return _table("seasons", "Seasons", columns, rows())


def stages(all_series: Sequence[Series], longest_gap_days: int) -> Table:
    rows = (
        (series.site, span.stage, iso(span.first), iso(span.last), span.days_seen)
        for series in all_series
        for span in spans(series, longest_gap_days)
    )
    return _table("stages", "Stage timeline", "site stage start end days_seen", rows)


def days(all_series: Sequence[Series]) -> Table:
    def rows() -> Rows:
        for series in all_series:
            for number in sorted(series.days.keys() | series.band.keys()):
                day: Day | None = series.days.get(number)
                photo = day.frames[0].item if day and day.frames else None
                yield (
                    *(series.site, iso(number), (day and len(day.frames)) or None),
                    *((_rounded(day.gcc_90), _rounded(day.cover, 4)) if day else (None, None)),
                    *series.band.get(number, (None, None, None)),
                    *(int(number in series.spikes), series.stages.get(number)),
                    *((photo.name, photo.sha256) if photo else (None, None)),
                )

    columns = (
        "site date photos gcc_90 cover smooth smooth_low smooth_high outlier stage file sha256"
    )
    return _table("days", "Each day", columns, rows())


def three_days(all_series: Sequence[Series]) -> Table:
    rows = (
        (series.site, iso(middle), round(series.gcc_90(numbers), 5))
        for series in all_series
        for middle, numbers in series.windows(3).items()
    )
    return _table("three_days", "Each three days", "site date gcc_90", rows)


def frames(all_frames: Sequence[Frame]) -> Table:
    def rows() -> Rows:
        for frame in all_frames:
            c = frame.colour
            values = (*c[:3], c.gcc, c.rcc, c.exg, c.cover) if c else (None,) * 7
            taken = frame.time.isoformat() if frame.time else None
            facts = frame.item.name, frame.site, taken, int(not frame.reason), frame.reason
            yield *facts, *map(_rounded, values)

    columns = "file site time kept reason red green blue gcc rcc exg cover"
    return _table("frames", "Each photo, and why it was left out", columns, rows())


def shifts(moves: Sequence[Move]) -> Table:
    rows = (
        (
            *(move.site, iso(move.day), _rounded(move.right, 3), _rounded(move.down, 3)),
            *(int(move.new_region), move.before.item.name, move.after.item.name),
        )
        for move in moves
    )
    return _table("shifts", "Camera shifts", "site date right down new_region before after", rows)
