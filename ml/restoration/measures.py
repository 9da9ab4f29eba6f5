"""How far a picture is from its reference.

Both are arrays of one shape, grey or colour, each on the scale of its type (floats: white is 1).
They are converted a tile at a time. Errors are in grey levels of 255, and all channels count alike.
"""

import math
from collections.abc import Iterator

import cv2
import numpy as np

from ml.formats.rasters import white_level

IDENTICAL_DB = 100.0  # stands for infinity, which neither JSON nor a mean can hold
TILE_PX = 512  # a multiple of BLOCK_PX
BLOCK_PX = 8
SSIM_WINDOW_PX, SSIM_SIGMA_PX = 11, 1.5
_FLAT = 1e-8  # what rounding leaves of a zero variance, in squared grey levels


def _tiles(pixels: np.ndarray, window_px: int = 1) -> Iterator[np.ndarray]:
    """Planes in grey levels, overlapping so that each window lies whole in exactly one."""
    pixels, extra = np.atleast_3d(pixels), window_px - 1
    for top in range(0, pixels.shape[0] - extra, TILE_PX):
        for left in range(0, pixels.shape[1] - extra, TILE_PX):
            tile = pixels[top : top + TILE_PX + extra, left : left + TILE_PX + extra]
            for plane in np.moveaxis(tile, 2, 0):
                yield np.multiply(plane, 255 / white_level(pixels), dtype=np.float64, order="C")


def _pairs(
    reference: np.ndarray, picture: np.ndarray, window_px: int = 1
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    if np.atleast_3d(reference).shape != np.atleast_3d(picture).shape:
        raise ValueError(f"shapes {reference.shape} and {picture.shape} differ")
    return zip(_tiles(reference, window_px), _tiles(picture, window_px), strict=True)


def _decibels(power: float, error: float) -> float:
    if error == 0:
        return IDENTICAL_DB
    return max(min(10 * math.log10(max(power, 1e-300) / error), IDENTICAL_DB), -IDENTICAL_DB)


def psnr(reference: np.ndarray, picture: np.ndarray) -> float:
    squares = sum(np.vdot(d := x - y, d) for x, y in _pairs(reference, picture))
    return _decibels(255**2, squares / reference.size)


def pointwise(reference: np.ndarray, picture: np.ndarray) -> dict[str, float]:
    """PSNR, MSE, RMSE, MAE, SNR and Pearson's correlation, in one pass."""
    sums = np.zeros(7)
    for tile_x, tile_y in _pairs(reference, picture):
        x, y = tile_x.ravel(), tile_y.ravel()
        error = x - y
        sums += x.sum(), y.sum(), x @ x, y @ y, x @ y, error @ error, np.abs(error).sum()
    mean_x, mean_y, xx, yy, xy, mse, mae = (sums / reference.size).tolist()
    variances = xx - mean_x**2, yy - mean_y**2
    pcc = float(mse == 0)
    if min(variances) > _FLAT:
        pcc = max(min((xy - mean_x * mean_y) / math.sqrt(math.prod(variances)), 1), -1)
    return {
        "psnr": _decibels(255**2, mse),
        "mse": mse,
        "rmse": math.sqrt(mse),
        "mae": mae,
        "snr": _decibels(xx, mse),
        "pcc": pcc,
    }


def ssim(reference: np.ndarray, picture: np.ndarray) -> float:
    """Wang, Bovik, Sheikh and Simoncelli's (2004), with their Gaussian window."""
    side = min(SSIM_WINDOW_PX, *reference.shape[:2])
    window = cv2.getGaussianKernel(side, SSIM_SIGMA_PX)
    return _similarity(reference, picture, window, (0.01 * 255) ** 2, (0.03 * 255) ** 2)


def uiqi(reference: np.ndarray, picture: np.ndarray) -> float:
    """Wang and Bovik's (2002) universal image quality index, in sliding windows of 8×8."""
    side = min(BLOCK_PX, *reference.shape[:2])
    return _similarity(reference, picture, np.full(side, 1 / side), 0, 0)


def _similarity(
    reference: np.ndarray, picture: np.ndarray, window: np.ndarray, c1: float, c2: float
) -> float:
    def mean(plane: np.ndarray) -> np.ndarray:
        rows, columns = (side - len(window) + 1 for side in plane.shape)
        return cv2.sepFilter2D(plane, -1, window, window, anchor=(0, 0))[:rows, :columns]

    def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
        return np.divide(above, below, out=np.ones_like(below), where=below > _FLAT)

    total, count = 0.0, 0
    for x, y in _pairs(reference, picture, len(window)):
        mean_x, mean_y = mean(x), mean(y)
        product, squares = mean_x * mean_y, mean_x**2 + mean_y**2
        brightness = ratio(2 * product + c1, squares + c1)
        structure = ratio(2 * (mean(x * y) - product) + c2, mean(x * x + y * y) - squares + c2)
        total, count = total + np.vdot(brightness, structure), count + product.size
    return float(total / count)


def eme(picture: np.ndarray) -> float:
    """Agaian's measure of enhancement: the mean of 20 log10(max / min) over whole 8×8 blocks.

    It needs no reference. Levels under 1 count as 1, since black would make it infinite.
    """
    side = min(BLOCK_PX, *picture.shape[:2])
    height, width = (length // side * side for length in picture.shape[:2])
    block = np.ones((side, side), np.uint8)
    total = 0.0
    for plane in _tiles(picture[:height, :width]):
        high, low = (
            np.maximum(extreme(plane, block, anchor=(0, 0))[::side, ::side], 1)
            for extreme in (cv2.dilate, cv2.erode)
        )
        total += 20 * np.log10(high / low).sum()
    return float(total * side**2 / picture[:height, :width].size)


def all_measures(reference: np.ndarray, picture: np.ndarray) -> dict[str, float]:
    windowed = {"ssim": ssim(reference, picture), "uiqi": uiqi(reference, picture)}
    return pointwise(reference, picture) | windowed | {"eme": eme(picture)}
