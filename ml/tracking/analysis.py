"""tracker.analyze: the tracks in videos."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace

import numpy as np

from ml.core import limits
from ml.core.context import Context
from ml.core.errors import InputError, naming
from ml.core.items import Item
from ml.core.result import Cell, Figure, Metric, Result, Table
from ml.formats.text import counted
from ml.tracking import figures, mot
from ml.tracking.detection import Detector
from ml.tracking.detectors import class_indices, open_detector
from ml.tracking.hindsight import Recording
from ml.tracking.motion import MotionDetector
from ml.tracking.operations import AnalyzeParams
from ml.tracking.sway import Sway
from ml.tracking.tracks import Tracker
from ml.tracking.video import Video
from ml.tracking.view import Lens

_VIEW_DEG = 55.0  # the tracker works in subjects' own sizes, so the true view hardly matters
_SHOWN_VIDEOS = 4
_VIDEO_COLUMNS = ("file", "tracks_file", "frames", "seconds", "tracks", "most_at_once")
_TRACK_COLUMNS = ("file", "track", "class", "first_s", "last_s", "path_px", "height_px", "score")


@dataclass(frozen=True)
class _Analysis:
    rows: np.ndarray
    classes: list[str]  # of each track
    times_s: np.ndarray
    busiest: tuple[int, np.ndarray]  # a frame's number and picture
    notes: list[str]

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.rows[:, 0].astype(int) - 1, minlength=len(self.times_s))


def analyze(inputs: Sequence[Item], params: AnalyzeParams, context: Context) -> Result:
    if params.truth and len(inputs) > 1:
        raise InputError("A truth file scores one video. Choose that video alone.", "truth")
    truth = mot.read_rows(params.truth) if params.truth else None
    lenses = [_checked_lens(item) for item in inputs]
    detector, classes, notes = _detector(params, lenses[0], context)
    shown: list[Figure] = []
    videos: list[tuple[str, str, int, float, int, int]] = []
    tracks: list[list[Cell]] = []
    for done, (item, lens) in enumerate(zip(inputs, lenses, strict=True)):
        if isinstance(detector, MotionDetector):  # it remembers the last video's background
            detector = MotionDetector(lens)
        part = context.part(done / len(inputs), (done + 1) / len(inputs))
        with naming(item.name), Video(item.path, params.fps) as video:
            found = _follow(item.name, video, detector, Tracker(lens, classes, True), params, part)
        name = "tracks.txt" if len(inputs) == 1 else f"{item.name}/tracks.txt"
        (context.out / name).parent.mkdir(parents=True, exist_ok=True)
        mot.write_rows(context.out / name, found.rows)
        seconds, most = round(found.times_s[-1] + 1 / video.fps, 2), int(found.counts.max())
        videos.append((item.name, name, len(found.times_s), seconds, len(found.classes), most))
        tracks += _track_rows(item.name, found)
        notes += [f"{item.name}: {note}" for note in found.notes]
        if done < _SHOWN_VIDEOS:
            prefix = f"{item.name}: " if len(inputs) > 1 else ""
            shown += [replace(one, title=prefix + one.title) for one in _figures(found)]
    if len(inputs) > _SHOWN_VIDEOS:
        notes.append(f"Only the first {_SHOWN_VIDEOS} videos are drawn.")
    seconds, most = sum(row[3] for row in videos), max(row[5] for row in videos)
    summary = f"{counted(len(tracks), 'track')} in {seconds:,.1f} s of video" + (
        f", with at most {most} in view at once." if tracks else "."
    )
    summary += f" Detector: {detector.name}."
    metrics = {
        "tracks": Metric(len(tracks), "Tracks"),
        "most_at_once": Metric(most, "Most at once"),
    }
    if truth is not None:
        metrics = _scores(truth, found, notes) | metrics
        summary += f" MOTA is {metrics['mota'].value:.1%} and IDF1 {metrics['idf1'].value:.1%}."
    tables = [
        Table("subjects", "Tracks", _TRACK_COLUMNS, tracks),
        Table("videos", "Videos", _VIDEO_COLUMNS, videos),
    ]
    return Result(summary, metrics, notes, shown, tables=tables)


def _checked_lens(item: Item) -> Lens:
    """Every video is opened first, so that a bad one stops the run before the long work."""
    with naming(item.name), Video(item.path) as video:
        if video.stated_fps:  # without a rate, the count is a guess
            _check_length(video.stated_frames)
        return Lens(video.width, video.height, _VIEW_DEG)


def _check_length(frames: int) -> None:
    if frames > limits.VIDEO_FRAMES:
        raise InputError(f"It has over {limits.VIDEO_FRAMES:,} frames. Split it.")


def _detector(
    params: AnalyzeParams, lens: Lens, context: Context
) -> tuple[Detector, list[int] | None, list[str]]:
    context.progress(0, "Opening the detector")
    model = params.model
    with naming(model.name) if model and params.detector != "ssd" else nullcontext():
        detector, notes = open_detector(
            params.detector, model.path if model else None, lens, context.threads, context.cache
        )
    if not isinstance(detector, MotionDetector):
        return detector, class_indices(params.classes.split(","), detector.classes), notes
    return detector, None, [*notes, "Whatever moved was tracked: motion tells no classes apart."]


def _follow(
    name: str,
    video: Video,
    detector: Detector,
    tracker: Tracker,
    params: AnalyzeParams,
    context: Context,
) -> _Analysis:
    recording, busiest, best = Recording(), (1, video.first), 0.0
    sway = Sway(tracker.lens)
    for frame, (time_s, image) in enumerate(video, 1):
        _check_length(frame)
        context.progress(frame / max(video.stated_frames, frame + 1), name)
        sway.see(image)
        tracks = tracker.update(detector.detect(image, sway.pose), image, sway.pose, time_s)
        recording.add(tracks, time_s, sway.shift_px)
        weight = sum(t.score for t in tracks if t.seen and time_s - t.first_seen_s > 0.5)
        if weight > best:
            busiest, best = (frame, image), weight
    rows, kinds, fixtures = recording.finished(params.drop_fixtures)
    notes = []
    if not (params.fps or video.stated_fps):
        notes.append(f"It states no frame rate, so {video.fps:g} fps was taken. Give the true one.")
    if frame < 0.99 * video.stated_frames - 2:
        notes.append(
            f"{frame:,} frames were read of the {video.stated_frames:,} that its header gives. "
            "It may be cut short or damaged. Frame numbers count those that were read."
        )
    if fixtures:
        notes.append(f"Tracks left out as fixtures, being still and unsure: {fixtures:,}.")
    classes = [detector.classes[kind] for kind in kinds]
    return _Analysis(rows, classes, np.array(recording.times_s), busiest, notes)


def _track_rows(name: str, found: _Analysis) -> list[list[Cell]]:
    rows: list[list[Cell]] = []
    for number, path in mot.grouped(found.rows, 1).items():
        span_s = found.times_s[path[[0, -1], 0].astype(int) - 1].round(2).tolist()
        steps = np.diff(path[:, 2:4] + path[:, 4:6] / 2, axis=0)
        sizes_px = round(np.hypot(*steps.T).sum()), round(np.median(path[:, 5]))
        score = round(float(path[:, 6].mean()), 2)
        rows.append([name, number, found.classes[number - 1], *span_s, *sizes_px, score])
    return rows


def _figures(found: _Analysis) -> list[Figure]:
    frame, image = found.busiest
    boxes, time_s = found.rows[found.rows[:, 0] == frame], found.times_s[frame - 1]
    return [
        figures.boxes_figure(f"Frame {frame:,}, at {time_s:,.1f} s", boxes, image),
        figures.paths_figure(found.rows, image),
        figures.count_figure(found.counts, found.times_s),
    ]


def _scores(truth: np.ndarray, found: _Analysis, notes: list[str]) -> dict[str, Metric]:
    within = (truth[:, 0] >= 1) & (truth[:, 0] <= len(found.times_s))
    last = len(found.times_s)
    if not within.any():
        raise InputError(
            f"The truth file has no box within the video's frames, 1 to {last:,}.", "truth"
        )
    if not within.all():
        notes.append(
            f"{(~within).sum():,} true boxes lie outside the video's frames, 1 to {last:,}, "
            "and were not scored."
        )
    score = mot.score(truth[within], found.rows)
    return {
        "mota": Metric(score.mota, "MOTA", "share", "higher"),
        "idf1": Metric(score.idf1, "IDF1", "share", "higher"),
        "switches": Metric(score.switches, "Switches of number", better="lower"),
    }
