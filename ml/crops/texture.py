"""Acar and Özerdem's texture features."""

from itertools import combinations_with_replacement

import numpy as np
from PIL import Image

SIDE = 64

GLCM_FEATURES = ("contrast", "correlation", "energy", "homogeneity", "entropy", "mean", "std")
GLCM_STEPS = {0: (0, 1), 45: (1, 1), 90: (1, 0), 135: (1, -1)}  # rows down, columns right

LAWS_VECTORS = {
    "L5": (1, 4, 6, 4, 1),
    "E5": (-1, -2, 0, 2, 1),
    "S5": (-1, 0, 2, 0, -1),
    "R5": (1, -4, 6, -4, 1),
}
LAWS_FEATURES = tuple(a + b for a, b in combinations_with_replacement(LAWS_VECTORS, 2))[1:]


def thumbnail(photo: Image.Image) -> np.ndarray:
    """Grey, (64, 64) uint8. Pillow's bicubic is antialiased, as MATLAB's is and OpenCV's is not."""
    return np.asarray(photo.convert("L").resize((SIDE, SIDE), Image.Resampling.BICUBIC))


def equalise(grey: np.ndarray) -> np.ndarray:
    """Replace each uint8 level by the share of pixels at or below it, on a scale of 255."""
    share = np.cumsum(np.bincount(grey.ravel(), minlength=256)) / grey.size
    return np.rint(255 * share).astype(np.uint8)[grey]


def glcm(grey: np.ndarray, levels: int = 8, angle_deg: int = 0) -> np.ndarray:
    """`GLCM_FEATURES`, (7,), of a uint8 picture, (h, w), as scikit-image defines them.

    The matrix counts ordered pairs of pixels one step apart, so it is not symmetric.
    """
    level = grey.astype(np.intp) * levels // 256
    down, right = GLCM_STEPS[angle_deg]
    height, width = level.shape
    start, stop = max(0, -right), width - max(0, right)
    pairs = levels * level[: height - down, start:stop] + level[down:, start + right : stop + right]
    counts = np.bincount(pairs.ravel())
    cells = np.flatnonzero(counts)
    p = counts[cells] / pairs.size
    i, j = np.divmod(cells, levels)

    mean = p @ i
    di, dj = i - mean, j - p @ j
    std_i, std_j = np.sqrt(p @ di**2), np.sqrt(p @ dj**2)
    correlation = p @ (di * dj) / (std_i * std_j) if min(std_i, std_j) > 1e-9 else 1.0
    gap = (i - j) ** 2
    return np.array(
        [p @ gap, correlation, np.sqrt(p @ p), p @ (1 / (1 + gap)), -p @ np.log(p), mean, std_i]
    )


def _filter_bank() -> np.ndarray:
    """(4 × 64, 64): the four vectors as matrices that filter a column, mirrored at its ends."""
    mirrored = np.pad(np.eye(SIDE, dtype=np.float32), ((2, 2), (0, 0)), mode="symmetric")
    shifted = np.array([mirrored[shift : shift + SIDE] for shift in range(5)])
    vectors = np.array(list(LAWS_VECTORS.values()), np.float32)
    return np.einsum("vs,sij->vij", vectors, shifted).reshape(-1, SIDE)


_BANK = _filter_bank()


def laws(grey: np.ndarray) -> np.ndarray:
    """`LAWS_FEATURES`, (9,), of a uint8 picture, (64, 64): the means of its energy maps.

    An energy map is the 15×15 moving average of a mask's absolute response. With mirrored
    borders that average keeps the mean, so the maps themselves are never needed. The responses
    are whole numbers under 2²⁴, which float32 holds exactly.
    """
    responses = np.abs(_BANK @ grey.astype(np.float32) @ _BANK.T)
    energy = responses.reshape(4, SIDE, 4, SIDE).sum(axis=1).mean(axis=2, dtype=float) / SIDE
    return ((energy + energy.T) / 2)[np.triu_indices(4)][1:]
