"""A kernel of any shape, found by turns with the picture's strong edges, from coarse to fine.

The edges come from an L0 gradient prior (Xu, Zheng and Jia 2013), which keeps steps and drops the
texture that would pull the estimate towards no blur at all.
"""

import cv2
import numpy as np
from scipy import fft, ndimage

_SCALES = 2 ** (-np.arange(5, -1, -1) / 2)
_ROUNDS = (10, 10, 10, 10, 8, 5)  # many rounds at full size let a textured picture drift to no blur
_PRICES = np.geomspace(2, 0.6, len(_SCALES))  # of an edge, in the variance of the local contrast
_LEAST_EDGE = 0.7  # in its deviation
_RIDGE = 0.3
_FAINT = 0.04  # of the heaviest weight
_SPECK = 0.08  # of the heaviest connected part


def trail(grey: np.ndarray, side_px: int, thrift: float) -> np.ndarray:
    """The kernel, `side_px` a side and centred on its mass. More `thrift` keeps fewer edges."""
    kernel, before = np.outer(*[np.array([0.15, 0.7, 0.15], np.float32)] * 2), _SCALES[0]
    for scale, price, rounds in zip(_SCALES, _PRICES, _ROUNDS, strict=True):
        small = cv2.resize(grey, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        kernel = enlarged(kernel, scale / before, round(side_px * scale) | 1)
        kernel, before = _refined(small, kernel, float(price * thrift), rounds), scale
    return kernel


def enlarged(kernel: np.ndarray, zoom: float, side_px: int) -> np.ndarray:
    """`kernel`, `zoom` times as large, with its centre of mass in the middle of a square."""
    y, x = side_px // 2 - zoom * np.array(ndimage.center_of_mass(kernel))
    matrix = np.array([[zoom, 0, x], [0, zoom, y]])
    moved = cv2.warpAffine(kernel, matrix, (side_px, side_px), flags=cv2.INTER_CUBIC).clip(0)
    return np.asarray(moved / moved.sum())


def extent_px(kernel: np.ndarray) -> int:
    """The longer side of the box round the trail."""
    return int(np.ptp(np.argwhere(kernel > 0.1 * kernel.max()), axis=0).max()) + 1


def is_cut_off(kernel: np.ndarray) -> bool:
    """A trail that runs into the rim is too long to see, or follows lines of the scene."""
    return bool(kernel[2:-2, 2:-2].sum() < 0.99)


def _refined(grey: np.ndarray, kernel: np.ndarray, price: float, rounds: int) -> np.ndarray:
    side = len(kernel)
    contrast = np.std(cv2.GaussianBlur(grey, (0, 0), 1) - cv2.GaussianBlur(grey, (0, 0), 8))
    observed = _periodic((grey - grey.mean()) / max(contrast, 1e-4), side)
    spectrum = fft.rfft2(observed)
    slopes = [fft.rfft2(each) for each in _gradients(observed)]
    inner, rim = np.zeros(observed.shape, np.float32), side // 3
    inner[rim : len(grey) - rim, rim : grey.shape[1] - rim] = 1
    for _ in range(rounds):
        edges = [each * inner for each in _edges(spectrum, observed.shape, kernel, price)]
        if not any(each.any() for each in edges):
            break
        kernel = cleaned(_kernel_between(edges, slopes, kernel))
        offset = np.round(side // 2 - np.array(ndimage.center_of_mass(kernel)))
        kernel = ndimage.shift(kernel, offset, order=0)
    return np.asarray(kernel / kernel.sum())


def _periodic(grey: np.ndarray, gap_px: int) -> np.ndarray:
    """`grey`, continued below and to the right so that it joins its other side smoothly."""
    for _ in range(2):
        gap = fft.next_fast_len(len(grey) + gap_px, real=True) - len(grey)
        blend = np.linspace(0, 1, gap + 2, dtype=np.float32)[1:-1, None]
        grey = np.vstack([grey, (1 - blend) * grey[-1] + blend * grey[0]]).T
    return np.ascontiguousarray(grey)


def _gradients(plane: np.ndarray) -> list[np.ndarray]:
    return [np.roll(plane, -1, axis) - plane for axis in (0, 1)]


def _transfer(kernel: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    spread = np.zeros(shape, np.float32)
    spread[: len(kernel), : len(kernel)] = kernel
    return fft.rfft2(np.roll(spread, -(len(kernel) // 2), (0, 1)))


def _edges(
    spectrum: np.ndarray, shape: tuple[int, ...], kernel: np.ndarray, price: float
) -> list[np.ndarray]:
    """The gradients of a sharp picture that pays `price` for each, by half-quadratic splitting."""
    transfer = _transfer(kernel, shape)
    pull, power = transfer.conj() * spectrum, np.abs(transfer) ** 2
    rows, columns = fft.fftfreq(shape[0])[:, None], fft.rfftfreq(shape[1])
    roughness = (4 * np.sin(np.pi * rows) ** 2 + 4 * np.sin(np.pi * columns) ** 2).astype("f4")
    weight, held = price / 48, np.float32(0)
    while True:
        sharp = fft.irfft2((pull + weight * held) * (1 / (power + weight * roughness)), shape)
        down, across = _gradients(sharp)
        weight *= 3
        kept = down * down + across * across > price / weight
        down *= kept
        across *= kept
        if price / weight < _LEAST_EDGE**2:
            return [down, across]
        held = fft.rfft2(np.roll(down, 1, 0) - down + np.roll(across, 1, 1) - across)


def _kernel_between(
    edges: list[np.ndarray], slopes: list[np.ndarray], start: np.ndarray
) -> np.ndarray:
    """The non-negative kernel that best blurs `edges` into the gradients with spectra `slopes`.

    The normal equations need only short lags, so FISTA runs on a grid twice the kernel's size.
    """
    side, shape = len(start), edges[0].shape
    spectra = [fft.rfft2(each) for each in edges]
    own = fft.irfft2(sum(np.abs(each) ** 2 for each in spectra), shape)
    cross = fft.irfft2(sum(e.conj() * s for e, s in zip(spectra, slopes, strict=True)), shape)
    near = np.arange(side) - side // 2
    target = cross[np.ix_(near, near)] / own[0, 0]
    size = fft.next_fast_len(2 * side, real=True)
    lags = np.round(fft.fftfreq(size, 1 / size)).astype(int)
    gram = fft.rfft2(own[np.ix_(lags % shape[0], lags % shape[1])] / own[0, 0]).real + _RIDGE
    rate = 1 / gram.max()
    kernel = ahead = start
    for done in range(40):
        blurred = fft.irfft2(fft.rfft2(ahead, (size, size)) * gram, (size, size))[:side, :side]
        moved = np.maximum(ahead + rate * (target - blurred), 0)
        kernel, ahead = moved, moved + done / (done + 3) * (moved - kernel)
    return kernel if kernel.any() else start


def cleaned(kernel: np.ndarray, faint: float = _FAINT) -> np.ndarray:
    """Without faint weights, and without specks that lie apart from the trail."""
    smooth = cv2.GaussianBlur(kernel, (0, 0), 0.7)
    kernel = np.where(smooth > faint * smooth.max(), kernel, 0)
    parts, _ = ndimage.label(kernel, np.ones((3, 3)))
    masses = np.bincount(parts.ravel(), kernel.ravel())
    kernel[masses[parts] < _SPECK * masses.max()] = 0
    return np.asarray(kernel / kernel.sum(), np.float32)
