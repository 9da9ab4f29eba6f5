"""Periodic noise: sinusoids that keep one amplitude and one phase over the whole picture.

They are sought in the differences of neighbouring pixels, weighted by how flat the picture is
there. A wave shows best where there is nothing else, and real stripes are missing from there.
"""

from itertools import permutations
from typing import NamedTuple

import cv2
import numpy as np
from scipy import fft

from ml.restoration.noise.filling import MARGIN_PX, filled, smoothed
from ml.restoration.noise.sample import Sample, blocks, is_clipped
from ml.restoration.steps import Step

SEARCH_PX = 512
_MOST_WAVES, _MOST_MISSES = 8, 2
_PEAK = 20  # times the power around it, which chance reaches about 15 times
_FAINTEST = 1.5 / 255
_FEWEST_CYCLES = 3


class Wave(NamedTuple):
    frequency: np.ndarray  # cycles per pixel, down and across
    phasors: np.ndarray  # each channel's complex amplitude at the picture's top left pixel

    @property
    def amplitude(self) -> float:
        return float(np.sqrt(np.mean(np.abs(self.phasors) ** 2)))

    @property
    def period_px(self) -> float:
        return 1 / float(np.hypot(*self.frequency))

    def over(self, sample: Sample) -> np.ndarray:
        carrier = _carrier(self.frequency, sample)[..., None]
        return np.asarray((carrier * self.phasors.astype(np.complex64)).real)


def find_waves(middle: Sample, sample: Sample) -> list[Wave]:
    """Seek them in the `middle`, one unbroken window, and confirm them over the whole `sample`."""
    waves: list[Wave] = []
    missed: list[np.ndarray] = []
    seen = [_unclipped(part) for part in (middle, sample)]
    while len(missed) < _MOST_MISSES:
        rests = [_without(part, waves) for part in (middle, sample)]
        frequency = _strongest(rests[0].images, seen[0], missed)
        if frequency is None:
            break
        wave = Wave(frequency, np.zeros(middle.images.shape[3], complex))
        wave = _fitted(wave, rests[0], seen[0], 4)
        if wave.amplitude > _FAINTEST and len(sample.images) > 1:
            wave = _fitted(wave, rests[1], seen[1], 3)
        if wave.amplitude > _FAINTEST and _is_everywhere(wave, rests[1], seen[1]):
            waves.append(wave)
        else:
            missed.append(frequency)
        if len(waves) > _MOST_WAVES:
            return []  # a ruled or woven pattern that fills the frame is the subject
    for index, wave in enumerate(waves if len(waves) > 1 else []):
        rest = _without(sample, waves[:index] + waves[index + 1 :])
        waves[index] = _fitted(wave, rest, seen[1], 2)
    return [] if not waves or _are_the_subject(waves, sample, seen[1]) else waves


def wave_step(waves: list[Wave], clipped: bool) -> Step:
    def apply(image: np.ndarray, origin: tuple[int, int]) -> np.ndarray:
        rest = _without(Sample(image[None], np.array([origin])), waves).images[0]
        if not clipped:
            return rest
        # Where the wave was cut off, subtracting it gives only a bound on the true value.
        black, white = image <= 0, image >= 1
        guess = filled(rest, black | white)
        guess = np.where(black, np.minimum(guess, rest), guess)
        return np.where(white, np.maximum(guess, rest), guess).clip(0, 1)

    shortest, longest = (end(wave.period_px for wave in waves) for end in (min, max))
    says = f"subtracted stripes with a period of {shortest:.1f} px"
    if len(waves) > 1:
        says = f"subtracted stripes with periods of {shortest:.1f} to {longest:.1f} px"
    return Step(says, apply, MARGIN_PX * clipped)


def _without(sample: Sample, waves: list[Wave]) -> Sample:
    return sample._replace(images=sample.images - sum(wave.over(sample) for wave in waves))


def _unclipped(sample: Sample) -> np.ndarray:
    """How far each slope can be trusted to show all of a wave, from 0 to 1."""
    images = sample.images
    inside = (images > 0) & (images < 1) if is_clipped(images) else np.ones(images.shape, bool)
    # Where noise is often cut off, the values that survive are a biased choice.
    clear = np.stack([smoothed(window, 3) for window in inside.astype(np.float32)]) ** 12
    trust = (inside * (clear + 1e-3))[:, :-1, :-1]
    return np.asarray(np.stack([inside[:, 1:, :-1], inside[:, :-1, 1:]]) * trust, np.float32)


def _slopes(images: np.ndarray) -> np.ndarray:
    return np.stack([images[:, 1:, :-1], images[:, :-1, 1:]]) - images[:, :-1, :-1]


def _weights(slopes: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """The inverse of the slopes' local variance."""
    energy = (slopes**2).reshape(-1, *slopes.shape[2:])
    local = np.stack([cv2.blur(window, (5, 5)) for window in energy]).reshape(slopes.shape)
    return np.asarray(seen / (local + np.float32(1.5 / 255) ** 2))


def _places(sample: Sample) -> tuple[np.ndarray, np.ndarray]:
    """The rows and the columns of the sample in the picture, shaped to broadcast."""
    rows, columns = (
        sample.origins[:, axis, None] + np.arange(sample.images.shape[1 + axis]) for axis in (0, 1)
    )
    return rows[:, :, None], columns[:, None, :]


def _carrier(frequency: np.ndarray, sample: Sample) -> np.ndarray:
    down, across = (
        np.exp(2j * np.pi * cycles * places).astype(np.complex64)
        for cycles, places in zip(frequency, _places(sample), strict=True)
    )
    return np.asarray(down * across)


def _gains(frequency: np.ndarray) -> np.ndarray:
    """What taking a difference multiplies a wave by."""
    return np.asarray(np.exp(2j * np.pi * frequency) - 1, np.complex64)


def _strongest(images: np.ndarray, seen: np.ndarray, missed: list[np.ndarray]) -> np.ndarray | None:
    """The frequency of the highest peak that stands alone in the spectrum."""
    slopes = _slopes(images)
    planes = (slopes * np.sqrt(_weights(slopes, seen)))[:, 0] @ np.ones(images.shape[3], np.float32)
    planes -= planes.mean((1, 2), keepdims=True)
    planes *= np.outer(*(np.hanning(side).astype(np.float32) ** 0.5 for side in planes.shape[1:]))
    shape = [fft.next_fast_len(side) for side in planes.shape[1:]]
    down, across = np.meshgrid(*map(fft.fftfreq, shape), indexing="ij", sparse=True)
    spectra = fft.fft2(planes, shape)
    size = np.abs(spectra[0] * _gains(-down) + spectra[1] * _gains(-across)) + np.float32(1e-9)
    logs = fft.fftshift(np.log(size))
    # A horizon or a post makes a ridge along an axis, which is no peak.
    around = np.max([cv2.blur(logs, box) for box in ((13, 13), (1, 25), (25, 1))], 0)
    score = fft.ifftshift(2 * (logs - around)) - np.euler_gamma
    for frequency, bins in [(np.zeros(2), _FEWEST_CYCLES), *((f, 3) for f in missed)]:
        for row, column in (frequency, -frequency):
            score[
                ((down - row) * shape[0]) ** 2 + ((across - column) * shape[1]) ** 2 < bins**2
            ] = 0
    row, column = np.unravel_index(score.argmax(), score.shape)
    if score[row, column] < np.log(_PEAK):
        return None
    near = size[np.ix_((row + np.arange(-1, 2)) % shape[0], (column + np.arange(-1, 2)) % shape[1])]
    offset = np.array([near[2, 1] - near[0, 1], near[1, 2] - near[1, 0]]) / near[1, 1] / 2
    return np.asarray([down[row, 0], across[0, column]] + offset.clip(-0.5, 0.5) / shape)


def _fitted(wave: Wave, sample: Sample, seen: np.ndarray, rounds: int) -> Wave:
    """Reweighted least squares for the phasors, and a Newton step for the frequency, in turn."""
    slopes = _slopes(sample.images)
    rows, columns = _places(sample)
    places = [(rows[:, :-1]).astype(np.float32), (columns[..., :-1]).astype(np.float32)]
    for remaining in reversed(range(rounds + 1)):
        weights = _weights(slopes - _slopes(wave.over(sample)), seen)
        carrier, gains = _carrier(wave.frequency, sample)[:, :-1, :-1], _gains(wave.frequency)
        # Both differences as one complex residual, whose expected value is the phasor.
        pull = np.tensordot(gains.conj(), weights * slopes, 1) * carrier.conj()[..., None]
        mass = np.tensordot(np.abs(gains) ** 2, weights, 1)
        mirror = np.tensordot(gains**2, weights, 1) * carrier[..., None] ** 2
        wave = Wave(wave.frequency, _solved(_totals(pull), _totals(mass), _totals(mirror)))
        if wave.amplitude < _FAINTEST / 2:
            break
        if remaining:
            phasors = wave.phasors.astype(np.complex64)
            turn = _summed(pull, phasors.conj()).imag + _summed(mirror, phasors**2 / 2).imag
            wave = _retuned(wave, turn, _summed(mass, np.abs(phasors) ** 2 / 2), places)
    return wave


def _summed(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Over the channels, for each pixel."""
    return np.asarray(values.reshape(-1, len(weights)) @ weights)


def _totals(values: np.ndarray) -> np.ndarray:
    """Over the pixels, for each channel."""
    flat = values.reshape(-1, values.shape[-1])
    return np.asarray(np.ones(len(flat), flat.dtype) @ flat, complex)


def _solved(pull: np.ndarray, mass: np.ndarray, mirror: np.ndarray) -> np.ndarray:
    """Solve `mass * p + conj(mirror * p) = 2 * pull`, which is singular at a period of 2 px."""
    mass = mass.real * 1.001 + 1e-9
    return np.asarray(2 * (mass * pull - (mirror * pull).conj()) / (mass**2 - np.abs(mirror) ** 2))


def _retuned(wave: Wave, turn: np.ndarray, mass: np.ndarray, places: list[np.ndarray]) -> Wave:
    """Fit a plane to the error of phase, `turn / mass`, and take it into the wave."""
    terms = np.stack(
        [term.ravel() for term in np.broadcast_arrays(np.float32(1), *places)], dtype=float
    )
    plane = np.linalg.lstsq(terms * mass @ terms.T, terms @ turn, 1e-12)[0]
    return Wave(wave.frequency + plane[1:] / (2 * np.pi), wave.phasors * np.exp(1j * plane[0]))


def _are_the_subject(waves: list[Wave], sample: Sample, seen: np.ndarray) -> bool:
    """Whether stripes that fill the frame are the picture itself, as lines of print are."""
    rest, amplitude = _without(sample, waves), max(wave.amplitude for wave in waves)
    if rest.images.std((0, 1, 2)).max() < 0.1 * amplitude:
        return True  # a test chart, with nothing beneath
    if is_clipped(sample.images):
        # Blank paper hides a wave's crests, but would show its troughs.
        blank = np.stack([smoothed((w >= 1).astype("f4"), 1) for w in sample.images]) > 0.9
        # A few burnt highlights may hide troughs too.
        most = 0.001 if blank.mean() > 0.1 else 0.03
        if np.mean(blank & (rest.images > 1 + amplitude / 2)) > most:
            return True
    overtones = any(_are_overtones(*pair) for pair in permutations(waves, 2))
    return _beat(waves, rest, seen > 0) > (0.03 if overtones else 0.08)


def _are_overtones(longer: Wave, shorter: Wave) -> bool:
    """The fundamental may be missing: lines of print can show only their third and fifth."""
    ratio = longer.period_px / shorter.period_px
    parallel = abs(longer.frequency @ shorter.frequency) * longer.period_px * shorter.period_px
    multiples = ratio * np.arange(1, 5 if parallel > 0.9999 else 2)
    return bool(ratio > 1.1 and (np.abs(multiples - multiples.round()) < 0.01).any())


def _beat(waves: list[Wave], rest: Sample, seen: np.ndarray) -> float:
    """How much the picture's own detail keeps step with a wave, as it would not with noise."""
    energy = _slopes(rest.images) ** 2
    busy = energy / (energy + max(np.median(energy.ravel()[::7]), (4 / 255) ** 2))
    busy = ((busy - busy[seen].mean()) * seen).sum((0, 4)) / seen.sum()
    carriers = (_carrier(wave.frequency, rest)[:, :-1, :-1] for wave in waves)
    return max(float(abs(np.sum(busy * carrier**n))) for carrier in carriers for n in (1, 2))


def _is_everywhere(wave: Wave, sample: Sample, seen: np.ndarray) -> bool:
    """Whether each part of the picture holds the wave at its full strength."""
    slopes, model = _slopes(sample.images), _slopes(wave.over(sample))
    weights = _weights(slopes - model, seen) * model
    side_px = min(
        max(slopes.shape[2:4]) // 5 if len(sample.images) == 1 else 120, *slopes.shape[2:4]
    )
    found, due = (
        blocks((weights * part).sum(0), side_px).sum((1, 2, 3)) for part in (slopes, model)
    )
    errors = np.abs(found / np.maximum(due, 1e-9) - 1)
    trust = np.minimum(due, np.median(due[due > 0])) if due.any() else 1 + due
    return bool(np.average(errors, weights=trust) < 0.2)
