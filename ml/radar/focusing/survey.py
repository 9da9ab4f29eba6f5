"""wires.survey: a model for one unlabelled line, trained on simulation alone."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import median_low

import numpy as np
import torch

from ml.core.context import Context
from ml.core.errors import InputError, naming
from ml.core.items import Item
from ml.core.result import Metric, Result
from ml.core.runner import MODEL_NAME
from ml.core.threads import thread_limit
from ml.formats.text import rounded
from ml.learning.scores import accuracy_interval
from ml.learning.temperature import fit_temperature
from ml.learning.threads import in_threads
from ml.radar.files.line import Line
from ml.radar.files.reading import rescaled
from ml.radar.files.series import group_lines, read_line
from ml.radar.focusing import likeness
from ml.radar.focusing.hyperbolas import Focus
from ml.radar.focusing.lessons import Course, Seen, lessons_from, taught, views_of
from ml.radar.focusing.net import KINDS, KindNames, Net
from ml.radar.focusing.recogniser import Focusing, Settings
from ml.radar.focusing.survey_params import SurveyParams
from ml.radar.processing.pulse import direct_wave_ns
from ml.radar.recognition import prediction
from ml.radar.recognition.coverage import NO_DIRECT_WAVE, coverage_of
from ml.radar.recognition.predict_params import PredictParams
from ml.radar.recognition.sampling import frequency_mhz, is_blank, respaced
from ml.radar.recognition.stored import Trained, save
from ml.radar.scan import LIGHT_M_PER_NS

CLASSES = WIRE, OTHER, EMPTY = ["wire", "other object", "empty"]

_MEASURED_OVER_NOMINAL = 1.07  # the frequency of a simulated scan, over that of its Ricker source
_STEP_WAVES = (0.04, 0.17)  # finer lines are resampled, and coarser ones miss a hyperbola's flanks
_SHORTEST_WAVES, _FEWEST_PERIODS = 1, 4
_HIGHEST_WAVES, _WIDEST_WAVES = 0.5, 1
_SAMPLED_WINDOWS = 40
_THICKEST_CABLE_M = 0.06
_PIPES_ONLY = "At so low a frequency it seeks pipes. Use a higher one to find cables."


@thread_limit(1)  # the threads go to scans
def survey(items: Sequence[Item], params: SurveyParams, context: Context) -> Result:
    """The first line decides the model, which then examines them all."""
    files = group_lines(items)[0]
    line = rescaled(read_line(files, params.channel), params.step_m)
    with naming(files[0].name):
        line, focus = _surveyed(line)
        course = _course(line, focus, params)
    held = params.simulated // 10
    lessons = lessons_from(course, range(held, params.simulated), context.part(0, 0.72))

    def watch(share: float, losses: dict[str, float]) -> None:
        context.progress(0.72 + 0.15 * share, "Training")
        for loss in losses.values():
            axes = "Share of the training (%)", "Loss"
            context.curve("Learning curve", "simulated", 100 * share, loss, axes)

    net = Net(len(CLASSES), params.material)
    net.reader = taught(lessons, params.seed, watch)
    _name_kinds(net, params.material)
    context.progress(0.87, "Scoring it on other simulated scans")
    views = in_threads(lambda i: views_of(course, i, context), range(held), context.threads)
    temperature, metrics = _scored(net, [seen for each in views for seen in each], params, focus)

    description = _description(focus, params)
    about = Settings(focus=focus, classes=3, sought=params.material, description=description)
    coverage = coverage_of(_windows(line, focus), relative=True)
    trained = Trained(Focusing(about, net), CLASSES, WIRE, temperature, coverage, True, EMPTY)
    save(trained, "wires", context)
    model = Item.from_path(context.out / MODEL_NAME)
    applying = PredictParams(model=model, step_m=params.step_m, channel=params.channel)
    found = prediction.predict(items, applying, "wires", context.part(0.95, 1))
    low = likeness.RADIUS_WAVES[params.material][0] * 2 * focus.wave_m > _THICKEST_CABLE_M
    notes = [description, *[_PIPES_ONLY] * low, *found.notes]
    return replace(found, metrics=found.metrics | metrics, notes=notes)


def _surveyed(line: Line) -> tuple[Line, Focus]:
    """The line at a spacing that suits its wavelength, and how to look at it."""
    if not line.timed:
        raise InputError("A picture gives no frequency or sampling. Use the radar file.")
    if is_blank(line.data):
        raise InputError("Its traces are blank, so it shows no pulse to simulate.")
    if not line.step_m:
        raise InputError("It gives no trace spacing. Set step_m, the trace spacing.", "step_m")
    period_ns = float(f"{1000 * _MEASURED_OVER_NOMINAL / frequency_mhz(line):.2g}")
    wave_m, (finest, coarsest) = period_ns * LIGHT_M_PER_NS, _STEP_WAVES
    if line.step_m > coarsest * wave_m:
        raise InputError(
            f"Its traces are {rounded(line.step_m)} m apart, too coarse to show a hyperbola at "
            f"{rounded(1000 / period_ns)} MHz. They must be within {rounded(coarsest * wave_m)} m."
        )
    if line.step_m * line.data.shape[1] < _SHORTEST_WAVES * wave_m:
        raise InputError(f"It is too short. Bring at least {rounded(wave_m)} m of line.")
    step_m = line.step_m * int(np.ceil(0.95 * finest * wave_m / line.step_m))
    line = replace(respaced(line, step_m, ()), period_ns=period_ns)
    width = min(round(likeness.WINDOW_WAVES * wave_m / step_m), line.data.shape[1])
    arrivals = [direct_wave_ns(window) for window in _parts(line, width)]
    if 2 * arrivals.count(None) > len(arrivals):
        raise InputError(NO_DIRECT_WAVE)
    zero_ns = median_low(arrival for arrival in arrivals if arrival is not None) - line.start_ns
    periods = min(int((len(line.data) * line.dt_ns - zero_ns) / period_ns), likeness.PERIODS)
    if periods < _FEWEST_PERIODS:
        raise InputError("Its time window ends too soon after the direct wave to show a wire.")
    focus = Focus(
        period_ns=period_ns,
        zero_ns=zero_ns,
        periods=periods,
        step_waves=step_m / wave_m,
        traces=width,
        anchor="phase",
    )
    return line, focus


def _parts(line: Line, width: int) -> list[Line]:
    traces = line.data.shape[1]
    starts = np.linspace(0, traces - width, min(-(-traces // width), _SAMPLED_WINDOWS)).astype(int)
    return [replace(line, data=line.data[:, at : at + width], coordinates=None) for at in starts]


def _windows(line: Line, focus: Focus) -> list[Line]:
    """Stretches of the line, down to the time that was simulated."""
    samples = int((focus.zero_ns + (focus.periods + 1) * focus.period_ns) / line.dt_ns)
    return _parts(replace(line, data=line.data[:samples]), focus.traces)


def _course(line: Line, focus: Focus, params: SurveyParams) -> Course:
    separation = round(line.separation_m / focus.wave_m, 2) if line.separation_m else None
    height = None if params.height_m is None else round(params.height_m / focus.wave_m, 2)
    if (height or 0) > _HIGHEST_WAVES:
        most = rounded(_HIGHEST_WAVES * focus.wave_m)
        raise InputError(f"At its frequency, antennas can be up to {most} m high.", "height_m")
    if (separation or 0) > _WIDEST_WAVES:
        raise InputError("Its antennas are over a wavelength apart, which cannot be simulated.")
    doubt = 0.3 if line.simulated else 1
    return likeness.course_like(focus, params.material, separation, height, doubt)


def _class_of(kind: str, material: str) -> int:
    return CLASSES.index({material: WIRE, "none": EMPTY}.get(kind, OTHER))


@torch.no_grad()
def _name_kinds(net: Net, material: str) -> None:
    assert isinstance(net.names, KindNames)
    for number, kind in enumerate(KINDS):
        net.names.by_kind[number, _class_of(kind, material)] = 20


@torch.no_grad()
def _scored(
    net: Net, views: Sequence[Seen], params: SurveyParams, focus: Focus
) -> tuple[float, dict[str, Metric]]:
    """The temperature, and the scores. A wire that left no hyperbola counts as missed."""
    logits, truths, found, false = [], [], [], 0
    stretches: list[int] = []
    for number, seen in enumerate(views):
        rows = np.unique(seen.hyperbolas.apex, axis=0, return_index=True)[1]
        flat, facts = map(torch.from_numpy, seen.hyperbolas.take(rows)[2:])
        logits.append(net.names(net.reader.both_ways(flat, facts), facts)[0].numpy())
        kinds = [seen.buried[owner].kind if owner >= 0 else "none" for owner in seen.owner[rows]]
        truths.append(np.array([_class_of(kind, params.material) for kind in kinds]))
        called, wire = logits[-1][:, 0] > np.log(0.5), truths[-1] == 0
        false += int(np.sum(called & ~wire))
        named = {seen.buried[owner] for owner in seen.owner[rows][called & wire]}
        found += [one in named for one in seen.beneath if one.kind == params.material]
        stretches += [number // likeness.VIEWS] * (len(found) - len(stretches))
    length_m = len(views) * focus.traces * focus.step_waves * focus.wave_m
    metrics = {}
    if found:
        interval = accuracy_interval(np.array(found), np.array(stretches))
        rate = float(np.mean(found))
        metrics["detection_rate"] = Metric(
            rate, "Simulated wires found", "share", "higher", interval
        )
    metrics["false_alarms_per_m"] = Metric(
        false / length_m, "False alarms in simulation", "per m", "lower"
    )
    return fit_temperature(np.concatenate(logits), np.concatenate(truths)), metrics


def _description(focus: Focus, params: SurveyParams) -> str:
    def span(waves: tuple[float, float], scale: float) -> list[float]:
        return [float(f"{scale * end * focus.wave_m:.2g}") for end in waves]

    mm, deep_m = span(likeness.RADIUS_WAVES[params.material], 2000), span(likeness.DEPTH_WAVES, 1)
    return (
        f"Trained on simulation only: {params.material} wires {mm[0]:g} to {mm[1]:g} mm thick and "
        f"{deep_m[0]:g} to {deep_m[1]:g} m deep, among stones in dry to wet soil, for a pulse of "
        f"{rounded(1000 / focus.period_ns)} MHz. It has not learned thinner wires, and a find that "
        "it puts deeper is doubtful."
    )
