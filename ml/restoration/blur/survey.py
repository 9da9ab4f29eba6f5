"""One pass over a picture of any size, to find where its detail is."""

from dataclasses import dataclass

import cv2
import numpy as np

from ml.restoration.steps import as_image

WINDOW_PX = 512
BLOCK_PX = 32
_STRIP_PX = 8 * BLOCK_PX
_CRISP_BLOCKS = 96
_LUMA = np.array([0.299, 0.587, 0.114], np.float32)  # JPEG's, so its chroma errors cancel


@dataclass(frozen=True)
class Survey:
    window: np.ndarray  # the image's most detailed part, at most WINDOW_PX a side
    crisp: np.ndarray  # a stack of images, two blocks a side: the finest detail, wherever it is


def grey_of(image: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(image @ _LUMA if image.shape[-1] == 3 else image[..., 0])


def survey(pixels: np.ndarray) -> Survey:
    """`pixels` must be at least two blocks a side."""
    rows, columns = (side // BLOCK_PX for side in pixels.shape[:2])
    whole = pixels[: rows * BLOCK_PX, : columns * BLOCK_PX]
    strips = [_energies(whole[top : top + _STRIP_PX]) for top in range(0, len(whole), _STRIP_PX)]
    edges, fine = np.concatenate(strips, axis=1)

    span = (min(rows, WINDOW_PX // BLOCK_PX), min(columns, WINDOW_PX // BLOCK_PX))
    sums = cv2.boxFilter(np.sqrt(edges), -1, span[::-1], anchor=(0, 0))
    sums = sums[: rows - span[0] + 1, : columns - span[1] + 1]
    top, left = np.multiply(np.unravel_index(sums.argmax(), sums.shape), BLOCK_PX)
    window = as_image(pixels[top : top + WINDOW_PX, left : left + WINDOW_PX])

    best = np.unravel_index(np.argsort(-fine, axis=None)[:_CRISP_BLOCKS], fine.shape)
    side = 2 * BLOCK_PX
    corners = np.column_stack(best) * BLOCK_PX - BLOCK_PX // 2
    corners = corners.clip(0, np.subtract(pixels.shape[:2], side))
    crisp = [as_image(pixels[y : y + side, x : x + side]) for y, x in corners]
    return Survey(window, np.stack(crisp))


def _energies(strip: np.ndarray) -> np.ndarray:
    """Each block's mean squared gradient, and its mean squared Laplacian."""
    grey = grey_of(as_image(strip))
    blocks = (grey.shape[1] // BLOCK_PX, len(grey) // BLOCK_PX)
    edges = cv2.Sobel(grey, -1, 1, 0) ** 2 + cv2.Sobel(grey, -1, 0, 1) ** 2
    fine = cv2.Laplacian(grey, -1, ksize=3) ** 2
    return np.stack([cv2.resize(e, blocks, interpolation=cv2.INTER_AREA) for e in (edges, fine)])
