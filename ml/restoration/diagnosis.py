"""What is wrong with a picture, judged from the picture alone, and the steps that would mend it.

Impulses are sought first and stripes next, each in what the remedies before have left. Random
noise and blur come last, and share one remedy.
"""

from dataclasses import dataclass, field, replace

import numpy as np

from ml.restoration.blur.finding import Blur, find_blur
from ml.restoration.damage import KINDS
from ml.restoration.denoiser.use import Denoiser
from ml.restoration.noise import grain, impulses, levels, waves
from ml.restoration.noise.sample import Sample, centre, has_palette, is_clipped, is_drawn, spread
from ml.restoration.steps import Step
from ml.restoration.tiles import without_equal_channels

NONE = "none"
SMALLEST_PX = 48
# Film grain reaches the first. It is not independent between channels, as added noise is.
_FAINTEST_SIGMA = {1: 4.2 / 255, 3: 2 / 255}
_PLAIN_SIGMA = 6 / 255  # from here up, noise is named before blur
_HIDES_BLUR_SIGMA = 12 / 255
_BLUR_SEARCH_PX = 1024


@dataclass(frozen=True)
class Diagnosis:
    """`kind` is the main damage: one of `damage.KINDS`, or "none".

    `detail` is "camera noise", "shot noise", "hand shake" or empty. `sigma` is the deviation of
    the random noise, with white at 1. With no `steps`, `sentence` says why.
    """

    kind: str
    sentence: str
    strength: float = 0.0
    detail: str = ""
    sigma: float = 0.0
    kernel: np.ndarray | None = None
    steps: list[Step] = field(default_factory=list)

    @property
    def title(self) -> str:
        return self.detail or (KINDS[self.kind].title if self.kind in KINDS else "no damage")

    @property
    def unit(self) -> str:
        return KINDS[self.kind].unit if self.kind in KINDS else ""


@dataclass(frozen=True)
class _Finding:
    kind: str
    words: str
    strength: float
    harm: float  # roughly its RMS error, to rank it among the others
    step: Step | None
    detail: str = ""
    caution: str = ""


def diagnose(pixels: np.ndarray, denoiser: Denoiser) -> Diagnosis:
    """The steps are for `tiles.restore_pixels`."""
    if min(pixels.shape[:2]) < SMALLEST_PX:
        return Diagnosis(NONE, f"It is under {SMALLEST_PX} px, too small to judge.")
    pixels = without_equal_channels(pixels)
    sample = spread(pixels)
    found, lost_share = [], 0.0
    clipped = is_clipped(sample.images)
    if specks := impulses.find_impulses(sample.images):
        found.append(_impulse_finding(specks))
        lost_share = specks.share
    palette = has_palette(sample.images)
    sample = sample.after(_steps(found))
    drawn = is_drawn(sample.images)
    if not drawn and not palette:
        middle = centre(pixels, waves.SEARCH_PX).after(_steps(found))
        if stripes := waves.find_waves(middle, sample):
            found.append(_wave_finding(stripes, clipped))
            sample = sample.after(_steps(found[-1:]))
    if palette:
        return _summary(found, "It has few colours, as a drawing or a dithered picture does.")

    level = levels.noise_level(sample.images)
    if lost_share and level.sigma > (_FAINTEST_SIGMA[1] if level.white else _HIDES_BLUR_SIGMA):
        # Filled values hide some of the noise, and what they copy of it is harder to remove.
        level = level.scaled(max(1 - lost_share, 0.5) ** -2)._replace(white=True)
    noise = None if drawn else _noise_finding(sample, level, clipped, bool(found), denoiser)
    blur = None
    if level.sigma < _HIDES_BLUR_SIGMA:
        if found:
            pixels = centre(pixels, _BLUR_SEARCH_PX).after(_steps(found)).images[0]
        blur = find_blur(pixels, level.sigma, denoiser)
    found += _noise_and_blur(noise, blur)
    diagnosis = _summary(found, "It shows no noise or blur.")
    sigma = noise.harm if noise else level.sigma
    return replace(diagnosis, sigma=sigma, kernel=blur.kernel if blur else None)


def describe_blur(blur: Blur) -> tuple[str, str, str]:
    """Its kind, its detail, and its words."""
    return {
        "motion": ("motion", "", f"motion blur {blur.size_px:.1f} px long"),
        "shake": ("motion", "hand shake", f"hand shake {blur.size_px:.0f} px wide"),
        "defocus": ("defocus", "", f"defocus of radius {blur.size_px:.1f} px"),
        "gaussian": ("gaussian_blur", "", f"Gaussian blur of σ {blur.size_px:.1f} px"),
    }[blur.kind]


def _steps(found: list[_Finding]) -> list[Step]:
    return [finding.step for finding in found if finding.step]


def _summary(found: list[_Finding], if_clean: str) -> Diagnosis:
    if not found:
        return Diagnosis(NONE, if_clean)
    ranked, steps = sorted(found, key=lambda finding: -finding.harm), _steps(found)
    further = [f"It also has {finding.words}." for finding in ranked[1:]]
    cautions = [finding.caution for finding in ranked if finding.caution]
    sentence = " ".join([f"It has {ranked[0].words}.", *further, *cautions])
    if not steps:
        sentence += " Undoing that would do more harm than good."
    return Diagnosis(ranked[0].kind, sentence, ranked[0].strength, ranked[0].detail, steps=steps)


def _impulse_finding(specks: impulses.Impulses) -> _Finding:
    words = f"salt-and-pepper noise in {specks.share:.1%} of its values"
    harm = (0.3 * specks.share) ** 0.5
    return _Finding("salt_and_pepper", words, specks.share, harm, impulses.impulse_step(specks))


def _wave_finding(stripes: list[waves.Wave], clipped: bool) -> _Finding:
    amplitude = float(np.linalg.norm([wave.amplitude for wave in stripes]))
    words = f"periodic noise of amplitude {255 * amplitude:.1f}"
    step = waves.wave_step(stripes, clipped)
    return _Finding("periodic", words, 255 * amplitude, amplitude / 2**0.5, step)


def _noise_finding(
    sample: Sample, level: levels.Level, clipped: bool, mended: bool, denoiser: Denoiser
) -> _Finding | None:
    """`mended` says that the sample has been through other remedies, which leave faint traces."""
    faintest = _FAINTEST_SIGMA[1 if mended else sample.images.shape[3]]
    if level.white and level.sigma > faintest * (1 if level.power == levels.CONSTANT else 1.3):
        return _white_finding(level, levels.white_step(level, clipped, denoiser))
    measured = grain.grain_of(sample, denoiser)
    if not measured or not grain.is_noise(measured) or (mended and measured.removed < faintest):
        return None
    step, strength = grain.camera_step(measured, denoiser), 255 * measured.sigma
    if level.power == levels.SPECKLE and level.sigma > _FAINTEST_SIGMA[1]:
        return _white_finding(level, step)
    words = f"camera noise of σ {strength:.1f}"
    return _Finding("gaussian_noise", words, strength, measured.overall, step, "camera noise")


def _white_finding(level: levels.Level, step: Step) -> _Finding:
    if level.power == levels.CONSTANT:
        return _Finding("gaussian_noise", level.words, 255 * level.sigma, level.sigma, step)
    spread_at_grey = float(np.sqrt(level.variance(np.array(0.5)))) / 0.5
    detail = "shot noise" if level.power == levels.SHOT else ""
    return _Finding("speckle", level.words, spread_at_grey, level.sigma, step, detail)


def _noise_and_blur(noise: _Finding | None, blur: Blur | None) -> list[_Finding]:
    """Deconvolution removes noise too, so only one of the two keeps its step."""
    if blur is None:
        return [noise] if noise else []
    kind, detail, words = describe_blur(blur)
    found = _Finding(kind, words, blur.size_px, _PLAIN_SIGMA, blur.step, detail)
    if noise is None:
        return [found]
    # A camera's softness is its lens, and undoing it would raise the blotches of its noise.
    if blur.step is None or (noise.detail == "camera noise" and kind != "motion"):
        return [noise, replace(found, caution="The blur is not safe to undo.", step=None)]
    return [replace(noise, step=None), found]
