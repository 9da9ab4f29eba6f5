"""Choosing the steps for one picture. Each method estimates what it is not given."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from ml.formats.images import Picture
from ml.restoration import filters
from ml.restoration.blur.finding import find_blur
from ml.restoration.deconvolution.step import Method as Deconvolution
from ml.restoration.deconvolution.step import deconvolution_step
from ml.restoration.denoiser.use import Denoiser
from ml.restoration.depth import by_used_bits
from ml.restoration.diagnosis import Diagnosis, describe_blur, diagnose
from ml.restoration.noise.grain import camera_step, grain_of
from ml.restoration.noise.impulses import find_impulses
from ml.restoration.noise.levels import Level, noise_level, white_step
from ml.restoration.noise.sample import centre, is_clipped, spread
from ml.restoration.noise.waves import SEARCH_PX, find_waves, wave_step
from ml.restoration.steps import Step
from ml.restoration.tiles import without_equal_channels
from ml.restoration.transparency import by_visible_part

SMALLEST_PX = 16  # less holds too little to estimate anything from
_DENSE_IMPULSES = 0.2  # beyond this share, they often outnumber the true values of 3 × 3 px
_DECONVOLUTIONS: dict[str, Deconvolution] = {
    "wiener": "wiener",
    "richardson_lucy": "richardson_lucy",
    "neural_deconvolution": "prior",
}


@dataclass(frozen=True)
class Request:
    """What the user has settled. `sigma` has white at 1, and None means to estimate."""

    method: str = "auto"
    sigma: float | None = None
    kernel: np.ndarray | None = None
    linear_light: bool = False
    denoiser: Denoiser = Denoiser()  # noqa: RUF009, since it is frozen


def plan(picture: Picture, request: Request) -> Diagnosis:
    """What was found or given, and the steps for `tiles.restore_pixels`. Not for "average"."""
    judge = partial(by_visible_part, partial(_plan, request=request), alpha=picture.alpha)
    return by_used_bits(judge, picture.pixels) if request.sigma is None else judge(picture.pixels)


def _plan(pixels: np.ndarray, request: Request) -> Diagnosis:
    pixels, method = without_equal_channels(pixels), request.method
    if method == "auto" and request.kernel is not None:
        method = "neural_deconvolution"
    elif method == "auto" and request.sigma is not None:
        method = "neural"
    if method in _DECONVOLUTIONS:
        return _deconvolution(pixels, request, _DECONVOLUTIONS[method])
    return _PLANNERS[method](pixels, request)


def _sigma(pixels: np.ndarray, request: Request) -> float:
    if request.sigma is not None:
        return request.sigma
    return noise_level(spread(pixels).images).sigma if _is_large_enough(pixels) else 0.0


def _is_large_enough(pixels: np.ndarray) -> bool:
    return min(pixels.shape[:2]) >= SMALLEST_PX


def _at_sigma(pixels: np.ndarray, request: Request, step: Callable[[float], Step]) -> Diagnosis:
    sigma = _sigma(pixels, request)
    given = request.sigma is not None
    sentence = f"Its noise was {'given as' if given else 'estimated at'} σ {255 * sigma:.1f}."
    if not sigma:
        return Diagnosis("none", sentence)
    return Diagnosis("gaussian_noise", sentence, 255 * sigma, sigma=sigma, steps=[step(sigma)])


def _neural(pixels: np.ndarray, request: Request) -> Diagnosis:
    denoiser, sample = request.denoiser, spread(pixels)
    images = sample.images
    level = noise_level(images) if request.sigma is None and _is_large_enough(pixels) else None
    if level and not level.white and (grain := grain_of(sample, denoiser)):
        sentence = "Its noise is not white, so the denoiser judged its strength."
        steps = [camera_step(grain, denoiser)]
        return Diagnosis("gaussian_noise", sentence, detail="camera noise", steps=steps)

    def white(sigma: float) -> Step:
        return white_step(Level(sigma, True, floor=sigma**2), is_clipped(images), denoiser)

    return _at_sigma(pixels, request, white)


def _median(pixels: np.ndarray, request: Request) -> Diagnosis:
    found = find_impulses(spread(pixels).images) if _is_large_enough(pixels) else None
    if found is None:
        return Diagnosis("none", "It shows no salt and pepper.", steps=[filters.median_step(3)])
    return Diagnosis(
        "salt_and_pepper",
        f"It has lost {found.share:.1%} of its values to salt and pepper.",
        found.share,
        steps=[filters.median_step(5 if found.share > _DENSE_IMPULSES else 3)],
    )


def _notch(pixels: np.ndarray, request: Request) -> Diagnosis:
    """Subtracting a fitted wave is the narrowest notch, and does not ring at the borders."""
    sample = spread(pixels)
    waves = find_waves(centre(pixels, SEARCH_PX), sample) if _is_large_enough(pixels) else []
    if not waves:
        return Diagnosis("none", "It shows no stripes that a notch could remove.")
    amplitude = 255 * max(wave.amplitude for wave in waves)
    sentence = f"It has stripes with an amplitude of {amplitude:.1f}."
    step = wave_step(waves, is_clipped(sample.images))
    return Diagnosis("periodic", sentence, amplitude, steps=[step])


def _deconvolution(pixels: np.ndarray, request: Request, method: Deconvolution) -> Diagnosis:
    sigma, kernel = _sigma(pixels, request), request.kernel
    kind, sentence, linear_light = "given", "Its blur was given.", request.linear_light
    if kernel is None:
        blur = find_blur(pixels, sigma, request.denoiser)
        if blur is None:
            return Diagnosis("none", "It shows no blur whose kernel can be found.", sigma=sigma)
        kind, _, words = describe_blur(blur)
        kernel, sentence = blur.kernel, f"It has {words}."
        linear_light |= blur.linear_light
        if blur.step is None:
            sentence += " That estimate is doubtful, so look for ringing."
        elif method == "prior" and request.sigma is None:
            return Diagnosis(kind, sentence, sigma=sigma, kernel=kernel, steps=[blur.step])
    step = deconvolution_step(kernel, sigma, request.denoiser, method, linear_light)
    return Diagnosis(kind, sentence, sigma=sigma, kernel=kernel, steps=[step])


_PLANNERS: dict[str, Callable[[np.ndarray, Request], Diagnosis]] = {
    "auto": lambda pixels, request: diagnose(pixels, request.denoiser),
    "median": _median,
    "adaptive_wiener": partial(_at_sigma, step=filters.adaptive_wiener_step),
    "notch": _notch,
    "non_local_means": partial(_at_sigma, step=filters.non_local_means_step),
    "neural": _neural,
}
