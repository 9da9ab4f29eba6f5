"""wires.predict and soil.predict: each line's verdict, as tables, figures and a sentence."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ml.core.context import Context
from ml.core.errors import InputError
from ml.core.items import Item
from ml.core.result import Cell, Figure, Metric, Result, Table
from ml.formats.text import counted, listed
from ml.radar.files.line import UNTIMED, Line
from ml.radar.files.reading import rescaled
from ml.radar.files.series import group_lines, read_line, reading_notes
from ml.radar.recognition.coverage import OutOfRange, conformed
from ml.radar.recognition.marked import marked_figure, percent
from ml.radar.recognition.predict_params import PredictParams
from ml.radar.recognition.sampling import noted
from ml.radar.recognition.stored import StudyName, Trained, open_model
from ml.radar.recognition.verdicts import OUT_OF_RANGE, UNREADABLE, Verdict, judge

SIMULATED_ONLY = (
    "This model was trained on simulation only, and its confidence is unchecked on real ground."
)
_NO_PROOF = (
    "Finding nothing does not show that nothing is there: radar misses objects that are deep, "
    "thin, in wet ground or along the line. Do not dig on this result alone."
)
_FIGURES, _REMARKS = 4, 10


class _Judged(NamedTuple):
    """All that is kept of a line, so that only one is in memory at a time."""

    name: str
    verdict: Verdict
    notes: Sequence[str] = ()
    in_metres: bool = True


def predict(
    items: Sequence[Item], params: PredictParams, study: StudyName, context: Context
) -> Result:
    trained, lines = open_model(params.model, study), group_lines(items)
    judged: list[_Judged] = []
    figures: list[Figure] = []
    errors: list[InputError] = []
    simulated = trained.simulated_only
    for done, files in enumerate(lines):
        name = files[0].name

        def progress(share: float, done: int = done, name: str = name) -> None:
            context.progress((done + share) / len(lines), f"Examining {name}")

        progress(0)
        try:
            line = _read(files, params)
            simulated |= line.simulated
            line = conformed(line, trained.coverage)
        except InputError as error:
            errors.append(error)
            judged.append(_Judged(name, Verdict(UNREADABLE, note=str(error))))
        except OutOfRange as reason:
            judged.append(_Judged(name, Verdict(OUT_OF_RANGE, note=str(reason))))
        else:
            verdict = judge(line, trained, params.threshold, progress)
            notes = [note for note in line.notes if note != UNTIMED]
            judged.append(_Judged(name, verdict, notes, bool(line.step_m)))
            if len(figures) < _FIGURES:
                figures.append(marked_figure(name, line, verdict, trained.coverage))
    if errors and len(errors) == len(lines):
        raise errors[0]
    context.progress(1, "Done")
    return Result(
        " ".join([_summary(judged), *[SIMULATED_ONLY] * trained.simulated_only]),
        _metrics(judged),
        _notes(judged, trained, study),
        figures,
        tables=_tables(judged, trained),
        synthetic=simulated,
    )


def _read(files: Sequence[Item], params: PredictParams) -> Line:
    line = rescaled(read_line(files, params.channel), params.step_m)
    for note in reading_notes(files, line, params.channel):
        line = noted(line, note)
    return line


def _unexamined(judged: Sequence[_Judged], label: str) -> list[_Judged]:
    """A class of the user's may have the same name, but comes with a confidence."""
    return [one for one in judged if one.verdict.label == label and one.verdict.confidence is None]


def _summary(judged: Sequence[_Judged]) -> str:
    outside, unread = _unexamined(judged, OUT_OF_RANGE), _unexamined(judged, UNREADABLE)
    if len(judged) == 1:
        return _sentence(judged[0], bool(outside))
    left_out = {one.name for one in (*outside, *unread)}
    verdicts = [one.verdict for one in judged if one.name not in left_out]
    counts = Counter(verdict.label for verdict in verdicts).most_common()
    shares = [f"{label} ({count})" for label, count in counts]
    parts = [
        f"Labelled {len(verdicts):,} of {len(judged):,} scans"
        + (f": {listed(shares, 6)}." if shares else ".")
    ]
    if searched := [verdict for verdict in verdicts if verdict.searched]:
        lines, found = len(searched), sum(len(verdict.detections) for verdict in searched)
        parts.append(
            f"The search of {counted(lines, 'long line')} gave {counted(found, 'detection')}."
        )
    if outside:
        parts.append(f"Outside the model's range, and so not examined: {len(outside):,}.")
    if partly := sum(any(span.confidence is None for span in v.spans) for v in verdicts):
        parts.append(f"Examined only in part: {partly:,}.")
    if unread:
        parts.append(f"Unreadable, and so not examined: {len(unread):,}.")
    return " ".join(parts)


def _sentence(one: _Judged, outside: bool) -> str:
    name, verdict = one.name, one.verdict
    if outside:
        return f"{name} is outside the model's range, and was not examined. {verdict.note}"
    if verdict.searched or verdict.windowed or verdict.confidence is None:
        return f"{name}: {verdict.note}"
    x_m, depth_m = (verdict.place.x_m, verdict.place.depth_m) if verdict.place else (None, None)
    sentence = (
        f"{name} is labelled {verdict.label}, with {percent(verdict.confidence)} confidence"
        + ("" if x_m is None else f", at {x_m:.2f} m along the line")
        + ("." if depth_m is None else f", {depth_m:.2f} m deep.")
    )
    return f"{sentence} {verdict.note}".strip()


def _metrics(judged: Sequence[_Judged]) -> dict[str, Metric]:
    verdicts, metrics = [one.verdict for one in judged], {}
    if any(verdict.searched for verdict in verdicts):
        metrics["detections"] = Metric(sum(len(v.detections) for v in verdicts), "Detections")
        metrics["candidates"] = Metric(sum(len(v.candidates) for v in verdicts), "Other candidates")
    if sure := [verdict.confidence for verdict in verdicts if verdict.confidence is not None]:
        mean = round(sum(sure) / len(sure), 4)
        metrics["mean_confidence"] = Metric(mean, "Mean confidence", "share")
    outside = len(_unexamined(judged, OUT_OF_RANGE))
    metrics["out_of_range"] = Metric(outside, "Scans out of range", better="lower")
    return metrics


def _notes(judged: Sequence[_Judged], trained: Trained, study: StudyName) -> list[str]:
    notes = [SIMULATED_ONLY] * trained.simulated_only + [_NO_PROOF] * (study == "wires")
    windowed = [one.verdict for one in judged if one.verdict.windowed]
    left_out = [*_unexamined(judged, OUT_OF_RANGE), *_unexamined(judged, UNREADABLE)]
    knows_empty = trained.empty_class or getattr(trained.recogniser, "knows_empty", False)
    if study == "wires" and not knows_empty and len(left_out) < len(judged):
        notes.append(
            "This model has no class for empty ground, so every "
            f"{'window' if windowed else 'scan'} was forced into one of its classes "
            f"({listed(trained.classes)}). Expect false finds where nothing lies."
        )
    if any(verdict.searched for verdict in windowed):
        notes.append(
            "A detection has the confidence of the surest window over it, which flatters it. "
            "Objects closer than half a window may be listed as one."
        )
    names: dict[str, list[str]] = {}
    for one in judged:
        for note in one.notes:
            names.setdefault(note, []).append(one.name)
    remarks = [f"{one.name} was not examined. {one.verdict.note}" for one in left_out]
    remarks = remarks if len(judged) > 1 else []  # a lone scan's reason is the summary
    remarks += [f"{listed(files)}: {note}" for note, files in names.items()]
    more = ["The note column of predictions.csv has the rest."] * (len(remarks) > _REMARKS)
    return [*notes, *remarks[:_REMARKS], *more]


def _tables(judged: Sequence[_Judged], trained: Trained) -> list[Table]:
    caution = [SIMULATED_ONLY] * trained.simulated_only
    rows: list[list[Cell]] = []
    for name, verdict, notes, _ in judged:
        place = [verdict.place.x_m, verdict.place.depth_m] if verdict.place else [None, None]
        note = " ".join([verdict.note, *notes, *caution]).strip()
        rows.append([name, verdict.label, verdict.confidence, *place, note])
    columns = ("file", "label", "confidence", "x_m", "depth_m", "note")
    tables = [Table("predictions", "Predictions", columns, rows)]
    # With no line searched, an empty list of detections would read as "nothing found".
    if searched := [one for one in judged if one.verdict.searched]:
        tables.append(_marks_table("detections", "Detections", searched, caution))
        if any(one.verdict.candidates for one in searched):
            title = "Less sure candidates, and other echoes"
            tables.append(_marks_table("candidates", title, searched, caution))
    if spanned := [one for one in judged if one.verdict.spans]:
        tables.append(_spans_table(spanned, caution))
    return tables


def _marks_table(name: str, title: str, judged: Sequence[_Judged], caution: list[str]) -> Table:
    marks = [(one, mark) for one in judged for mark in getattr(one.verdict, name)]
    columns = ["file", "x_m", "depth_m", "time_ns", "label", "confidence"]
    columns += ["latitude", "longitude"] * any(mark.latitude is not None for _, mark in marks)
    columns += ["trace"] * any(not one.in_metres for one, _ in marks) + ["note"] * len(caution)
    rows = []
    for one, mark in marks:
        trace = None if one.in_metres else mark.position
        cells = mark._asdict() | {"file": one.name, "trace": trace, "note": "".join(caution)}
        rows.append([cells[column] for column in columns])
    return Table(name, title, columns, rows)


def _spans_table(judged: Sequence[_Judged], caution: list[str]) -> Table:
    traced = any(not one.in_metres for one in judged)
    columns = ["file", "from_m", "to_m", "label", "confidence", "note"]
    rows = []
    for one in judged:
        for start, end, label, confidence, note in one.verdict.spans:
            ends: list[list[Cell]] = [[start, end], [None, None]]
            metres, traces = ends if one.in_metres else ends[::-1]
            note = " ".join([note, *caution]).strip()
            rows.append([one.name, *metres, label, confidence, note, *traces * traced])
    return Table("stretches", "Stretches", columns + ["from_trace", "to_trace"] * traced, rows)
