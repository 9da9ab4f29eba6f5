"""Choosing among no blur, the three plain shapes and hand shake, by evidence.

Evidence is how much better a kernel explains the spectrum than a scene that is merely soft does,
in the units of `Fit.cost`. Support is that evidence over what a right kernel would have had.
The thresholds were set on openly licensed photos with simulated blur; see docs/restoration-blur.md.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.signal import correlate

from ml.restoration.blur import checks, shake, shapes
from ml.restoration.blur.spectrum import Fit, fit_kernel, power_of
from ml.restoration.blur.survey import Survey, grey_of
from ml.restoration.deconvolution.step import to_linear

# A lens or a scanner alone does as much.
_LEAST_SIZE_PX = {"motion": 4.5, "defocus": 1.7, "gaussian": 0.95, "shake": 6}
_WIDEST_GAUSSIAN_PX = 7
_DISC_HANDICAP = 5  # in noise, a disc's first lobe can pass for a Gaussian
_WHITE_TILT = 1.2
_LEAST_EFFECT = 0.5 / 255
_ALIKE = 0.8  # the correlation of two kernels, where they overlap best
_MOST_GRAIN = 5  # where all edges run one way, any trail along them fits
_SEARCHES = ((37, 1), (27, 0.4), (31, 2.5))  # the kernel's side in px, and the thrift with edges


class View:
    """A survey in grey, as its values were stored or in linear light."""

    def __init__(self, seen: Survey, linear_light: bool) -> None:
        self.linear_light = linear_light
        self._seen, self._decode = seen, to_linear if linear_light else np.asarray
        self.grey = grey_of(self._decode(seen.window))
        self.power = power_of(self.grey)

    @cached_property
    def crisp(self) -> np.ndarray:
        return grey_of(self._decode(self._seen.crisp))

    @cached_property
    def plain(self) -> Fit:
        return shapes.unblurred(self.power)

    @cached_property
    def gaussian(self) -> Fit:
        return shapes.best_gaussian(self.power)

    def weighed(self, kind: str, found: Fit) -> "Estimate":
        """The rivals start from the kernel's floor too, so that it cannot win by its floor."""
        rival = min(self.plain.cost, shapes.unblurred(self.power, found).cost)
        evidence = rival - found.cost
        if kind == "shake":  # which can take any shape, a lens's too
            evidence = min(evidence, self.gaussian.cost - found.cost)
        size_px = shake.extent_px(found.kernel) if kind == "shake" else np.linalg.norm(found.shape)
        angle_deg = shapes.length_and_angle(found.shape)[1] if kind == "motion" else None
        support = evidence / checks.promised_evidence(found)
        return Estimate(kind, float(size_px), angle_deg, found, self, evidence, support)


@dataclass(frozen=True)
class Estimate:
    kind: str
    size_px: float
    angle_deg: float | None
    fit: Fit
    view: View
    evidence: float
    support: float
    safe: bool = False


def chosen(stored: View, linear: View) -> Estimate | None:
    """The blur that the whole picture has, if any."""
    shape, other = _best_shape(stored), _best_shape(linear)
    if other.evidence > 1.1 * shape.evidence + (60 if other.kind == "gaussian" else 0):
        shape = other
    best = _vetted_shape(shape)
    settled = shape.evidence > 40 if shape.kind == "gaussian" else shape.support > 0.7
    if not (best and settled):
        to_beat = 1.2 * best.evidence + 30 if best else 0
        if trail := _vetted_trail(stored, linear, to_beat):
            best = _reconciled(best, trail) if best else trail
    if best is None or checks.effect(best.fit) < _LEAST_EFFECT:
        return None
    mixed = checks.has_sharp_part(best.view.crisp, best.kind, best.fit.kernel, best.fit.floor)
    return None if mixed else best


def _reconciled(shape: Estimate, trail: Estimate) -> Estimate:
    """A trail that looks like the shape takes its name, and stands in if the shape is unsafe."""
    one, other = shape.fit.kernel, trail.fit.kernel
    if correlate(one, other).max() < _ALIKE * np.linalg.norm(one) * np.linalg.norm(other):
        return trail
    if shape.safe or not trail.safe:
        return shape
    return replace(trail, kind=shape.kind, size_px=shape.size_px, angle_deg=shape.angle_deg)


def _best_shape(view: View) -> Estimate:
    fits = {
        "motion": shapes.best_motion(view.power, view.plain),
        "defocus": shapes.best_disc(view.power),
        "gaussian": view.gaussian,
    }
    kind = min(fits, key=lambda kind: fits[kind].cost + _DISC_HANDICAP * (kind == "defocus"))
    if kind != "gaussian" and np.linalg.norm(fits[kind].shape) < _LEAST_SIZE_PX[kind]:
        kind = "gaussian"
    return view.weighed(kind, fits[kind])


def _vetted_shape(shape: Estimate) -> Estimate | None:
    if shape.size_px < _LEAST_SIZE_PX[shape.kind]:
        return None
    if shape.kind != "gaussian":
        if shape.evidence < 20 or (shape.support < 0.25 and shape.evidence < 200):
            return None
        return replace(shape, safe=shape.evidence > 60 and shape.support > 0.4)
    # A Gaussian has no dips to prove it. But a camera's own softness comes with coloured noise.
    if shape.fit.tilt < _WHITE_TILT:
        named = shape.evidence > (-20 if shape.size_px > 1.5 else 0)
    else:
        named = shape.evidence > 40 and shape.size_px > 2
    if not named or shape.size_px > _WIDEST_GAUSSIAN_PX:
        return None
    return replace(shape, safe=shape.size_px > 1.05 and shape.evidence > 10)


def _vetted_trail(stored: View, linear: View, to_beat: float) -> Estimate | None:
    """A promising kernel that fails a check is sought again in other ways."""
    named = None
    for side_px, thrift in _SEARCHES:
        trails = [_best_trail(view, side_px, thrift) for view in (stored, linear)]
        best = max(trails, key=lambda each: each.evidence * (1.15 if each.view is linear else 1))
        if best.evidence < max(to_beat, 100) or checks.grain(best.fit) > _MOST_GRAIN:
            break
        if best.support < 0.65 and checks.is_halo(best.fit.kernel):
            break
        wide = best.size_px >= _LEAST_SIZE_PX["shake"]
        likely = wide and best.evidence > 150 and best.support > 0.3
        if likely and checks.weakest_evidence(best.view.grey, best.fit) > 0:
            named = best
            if _is_safe(best):
                return replace(best, safe=True)
    return named


def _is_safe(trail: Estimate) -> bool:
    """Strong support excuses a long tail, and a little ringing in black."""
    grey, kernel = trail.view.grey, trail.fit.kernel
    if trail.evidence < 200 or trail.support < 0.42:
        return False
    if trail.support > 0.65:
        return checks.overshoot(grey, kernel) < 0.08
    return not shake.is_cut_off(kernel) and checks.overshoot(grey, kernel) < 0.035


def _best_trail(view: View, side_px: int, thrift: float) -> Estimate:
    """Faint parts of a trail may be the scene's, so the spectrum says how much to prune."""
    trail = shake.trail(view.grey, side_px, thrift)
    fits = [fit_kernel(view.power, shake.cleaned(trail, faint)) for faint in (0, 0.1, 0.2)]
    return view.weighed("shake", min(fits, key=lambda each: each.cost))
