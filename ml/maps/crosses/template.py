"""What this sheet's cross looks like, learnt from the sheet, and where exactly each one is."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from ml.maps.crosses.guesses import Guess, within

SMOOTH_PX = 0.8
CORE = 0.5  # of the template's darkest: where its strokes are
PRESENT = 0.6  # of an arm's ink
FAINTEST = 0.3  # of the template's ink
CLEAN = 0.004  # a misfit that no other start will beat
STARTS = 4
SAMPLES = 25


@dataclass(frozen=True)
class Template:
    """A square picture of the cross, centred and 0 on paper. Lines have an endless `arm_px`."""

    picture: np.ndarray
    angle: float
    arm_px: float

    @property
    def radius(self) -> int:
        return len(self.picture) // 2

    @property
    def is_lines(self) -> bool:
        return self.arm_px == np.inf

    @cached_property
    def sectors(self) -> np.ndarray:
        """(4, side, side): each arm's quarter of the picture."""
        quarter = np.rint((np.angle(_offsets(self.radius)) - self.angle) / (np.pi / 2)) % 4
        return quarter == np.arange(4)[:, None, None]

    @cached_property
    def core(self) -> np.ndarray:
        return self.picture > CORE * self.picture.max()

    @cached_property
    def band(self) -> np.ndarray:
        """The strokes, and paper of about their own width on either side."""
        width = 2 * cv2.distanceTransform(self.core.astype(np.uint8), cv2.DIST_L2, 3).max()
        return cv2.distanceTransform((~self.core).astype(np.uint8), cv2.DIST_L2, 3) <= width + 1

    @cached_property
    def arms(self) -> list[np.ndarray]:
        """Filters that give 1 on a whole arm, and 0 on an even tone."""
        filters = []
        for part in self.sectors & self.band:
            arm = (self.picture - self.picture[part].mean()) * part
            filters.append(arm / ((arm**2).sum() + 1e-6))
        return filters


def learn_template(ink: np.ndarray, guess: Guess) -> Template | None:
    """The median of the guessed crosses, in which whatever passes by any one of them is lost."""
    spacing_px = abs(guess.steps).min()
    radius = int(min(max(20 * guess.reduction, 0.15 * spacing_px), 0.4 * spacing_px))
    places = guess.places[:SAMPLES]
    angle = float(np.angle(guess.steps[0]))
    slack = int(3 * guess.reduction) + 1
    # Each cross is symmetric about its centre, which needs no template and fits any style.
    places = np.array([_centre(ink, place, int(8 * guess.reduction), slack) for place in places])
    picture = _median(ink, places[::2] if len(places) > 16 else places, radius)
    local = _offsets(radius) * np.exp(-1j * angle)
    strokes = (picture > CORE * picture.max()) & (abs(local) <= radius)
    if picture.max() < 8 or not 0 < strokes.mean() < 0.4:
        return None
    arm_px = float(np.maximum(abs(local.real), abs(local.imag))[strokes].max())
    if arm_px > radius - 2:
        arm_px, radius = np.inf, min(radius, int(max(16, 0.04 * spacing_px)))
    else:
        radius = int(1.3 * arm_px) + 4
    for _ in range(2):
        template = Template(_median(ink, places, radius), angle, arm_px)
        if not (template.sectors & template.core).any(axis=(1, 2)).all():
            return None
        matched = [locate(ink, template, place, slack) for place in places]
        places = np.array([place for place in matched if place is not None])
        if len(places) < max(3, len(matched) / 2):
            return None
    return Template(_median(ink, places, radius), angle, arm_px)


def locate(ink: np.ndarray, template: Template, near: complex, slack_px: int) -> complex | None:
    """The centre of the cross within `slack_px` of `near`, if one is to be seen there."""
    if not within(np.array(near), ink.shape):
        return None
    matches = []
    for start in _starts(ink, template, complex(np.round(near)), slack_px):
        place, misfit = _refine(ink, template, start)
        if misfit < CLEAN:
            return place
        if misfit < np.inf and abs(place - near) < 1.5 * slack_px + 1:
            matches.append((misfit, place))
    return min(matches, key=lambda match: match[0])[1] if matches else None


def _starts(ink: np.ndarray, template: Template, near: complex, slack_px: int) -> list[complex]:
    """The pixels at which the arms stand out best, and the one at which least ink is lacking."""
    window = _patch(ink, near, template.radius + slack_px)
    # Heavier ink must not outbid the cross's own.
    window = np.clip(window - np.median(window), 0, 1.2 * template.picture.max())
    arms = np.array([cv2.matchTemplate(window, arm, cv2.TM_CCORR) for arm in template.arms])
    axes = np.maximum(arms[:2], arms[2:]) if template.is_lines else arms
    score = axes.min(axis=0) + arms.mean(axis=0)
    if score.max() < FAINTEST:
        return []
    peaks = np.flatnonzero((score == cv2.dilate(score, np.ones((3, 3)))) & (score >= FAINTEST))
    pixels = peaks[np.argsort(-score.flat[peaks])[:STARTS]].tolist()
    # An arm that runs along a road stands out from nothing.
    inked = np.minimum(window / (0.8 * template.picture.max()), 1)
    core = (template.core / template.core.sum()).astype(np.float32)
    fullest = int((cv2.matchTemplate(inked, core, cv2.TM_CCORR) + 0.03 * score).argmax())
    y, x = np.divmod(list(dict.fromkeys([*pixels, fullest])), len(score))
    return list(near + (x - slack_px) + 1j * (y - slack_px))


def _refine(ink: np.ndarray, template: Template, start: complex) -> tuple[complex, float]:
    """The centre by Gauss-Newton, and its misfit, which is infinite if no cross is there.

    Other lines only ever add ink, so a surplus loses its weight, and a lack never does.
    """
    picture, band = template.picture, template.band
    slope_y, slope_x = np.gradient(picture)
    slope = np.hypot(slope_x, slope_y)
    edges = slope > 0.3 * slope.max()
    place, used = start, band
    for step in range(15):
        patch, gain = _levelled(_patch(ink, place, template.radius), template)
        if gain < FAINTEST or (step == 3 and _lacks_arms(patch, template, 0.7)):
            return place, np.inf
        if template.is_lines:  # which may end at the frame
            used = band & template.sectors[_coverage(patch, template) > PRESENT].any(axis=0)
        surplus = patch - picture
        # At first the shift itself is a surplus, so the limit starts wide.
        limit = max(3 * np.quantile(abs(surplus[edges]), 0.4), 0.08 * picture.max())
        limit = max(limit, 0.7**step * slope.max())
        foreign = cv2.dilate(surplus, np.ones((3, 3), np.uint8)).clip(0)
        weight = (1 - np.minimum(foreign / (2 * limit), 1) ** 2) ** 2
        design = np.column_stack([slope_x[used], slope_y[used]])
        weighted = design.T * weight[used]
        move = complex(*np.linalg.lstsq(weighted @ design, -weighted @ surplus[used])[0])
        place += move / max(1, abs(move))
        if abs(move) < 0.01 and step > 4:
            break
    if _lacks_arms(patch, template) or _is_other_ink(patch, template):
        return place, np.inf
    # Unlevelled, since a line that is heavier than the grid's is not the grid's.
    error = (gain * patch - picture)[used] / picture.max()
    return place, float(np.mean(4 * error.clip(max=0) ** 2 + error.clip(0, 0.25) ** 2))


def _levelled(patch: np.ndarray, template: Template) -> tuple[np.ndarray, float]:
    """The patch with the template's paper and ink, and how strong its own ink was."""
    patch = patch - np.median(patch[template.picture < 0.1 * template.picture.max()])
    ratios = patch[template.core] / template.picture[template.core]
    gain = float(np.quantile(ratios, 0.7 if template.is_lines else 0.5))
    if template.is_lines:
        gain = float(np.median(ratios[ratios >= gain / 3])) if gain > 0 else 0
    return patch / max(gain, FAINTEST), gain


def _coverage(patch: np.ndarray, template: Template) -> np.ndarray:
    """(4,): the share of each arm that is inked."""
    inked = patch > 0.5 * template.picture
    return np.array([inked[part].mean() for part in template.sectors & template.core])


def _lacks_arms(patch: np.ndarray, template: Template, strictness: float = 1) -> bool:
    covered = _coverage(patch, template) / strictness
    if template.is_lines:
        return bool(np.maximum(covered[:2], covered[2:]).min() < 0.85)
    return bool(covered.min() < PRESENT or covered.mean() < 0.8)


def _is_other_ink(patch: np.ndarray, template: Template) -> bool:
    """A blot, or a parcel corner whose lines run on where the cross's arms end."""
    dark = patch > CORE * template.picture.max()
    beside = template.band & (template.picture < 0.2 * template.picture.max())
    local = _offsets(template.radius) * np.exp(-1j * template.angle)
    across, along = np.sort([abs(local.real), abs(local.imag)], axis=0)
    beyond = (along > 1.1 * template.arm_px + 2) & (across < 1)
    run_on = sum(dark[part].sum() > 0.6 * part.sum() for part in template.sectors & beyond)
    return bool(dark[beside].sum() > 0.6 * beside.sum() or run_on >= 3)


def _centre(ink: np.ndarray, near: complex, radius: int, slack_px: int) -> complex:
    """The point near by about which the ink is most alike after a half turn."""
    window = _patch(ink, near, radius + 2 * slack_px)
    turned = _patch(ink, near, radius)[::-1, ::-1].copy()
    score = cv2.matchTemplate(window, turned, cv2.TM_CCOEFF_NORMED)
    y, x = divmod(int(score.argmax()), len(score))
    return near + complex(x - 2 * slack_px, y - 2 * slack_px) / 2


def _median(ink: np.ndarray, places: np.ndarray, radius: int) -> np.ndarray:
    """With all quarter turns, so that the result's centre is exactly the middle pixel's."""
    picture = np.median([_patch(ink, place, radius) for place in places], axis=0)
    picture = np.median([np.rot90(picture, turns) for turns in range(4)], axis=0)
    return np.maximum(picture - np.median(picture), 0)


def _patch(ink: np.ndarray, centre: complex, radius: int) -> np.ndarray:
    """A smoothed float32 square about a place between pixels."""
    side = (2 * radius + 1,) * 2
    patch = cv2.getRectSubPix(ink, side, (centre.real, centre.imag), patchType=cv2.CV_32F)
    return cv2.GaussianBlur(patch, (0, 0), SMOOTH_PX)


def _offsets(radius: int) -> np.ndarray:
    span = np.arange(-radius, radius + 1)
    return span + 1j * span[:, None]
